"""Files that earlier versions wrote or read still open whole, and mean what they meant."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from commandline import ROOT
from interfaces import SCHEMAS

import optimizer
from optimizer import yamlfile
from optimizer.harness.results import Compiler
from optimizer.library.catalog import load_catalog
from optimizer.planning.patterns import Pattern
from optimizer.scope.config import load_config
from optimizer.tuning.model import Network
from optimizer.tuning.records import entries_in, record
from optimizer.tuning.training import load_samples
from optimizer.verification.results import Verdict

STORED = Path(__file__).parent / "stored"
ORIGINAL = (STORED / "solver.c").read_bytes()
REWRITTEN = ["in-place.c", "with-lines.c", "gpu.c"]
FILES = {
    "annotations": "annotations/*",
    "baseline": "baseline.json",
    "configuration": "configuration.yaml",
    "descriptor": "*descriptor.yaml",
    "lock": "lock.yaml",
    "pattern": "patterns/*",
    "schedule": "schedule.yaml",
    "sparse format": "sparse-format.yaml",
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def shift(**options):
    options = optimizer.Options(functions=["shift"], **options)
    (finding,) = optimizer.optimize([STORED / "solver.c"], flags=[], options=options).findings
    return finding


def missing(saved, now, *, loose=(), place=""):
    """What `now` lacks of a saved report. Under the `loose` keys only the type counts."""
    if isinstance(saved, dict):
        for key, value in saved.items():
            if key not in now or (key in loose and type(value) is not type(now[key])):
                yield f"{place}.{key}"
            elif key not in loose:
                yield from missing(value, now[key], loose=loose, place=f"{place}.{key}")
    elif isinstance(saved, list) and len(saved) == len(now):
        yield from (each for pair in zip(saved, now, strict=True) for each in missing(*pair, loose=loose, place=place))
    elif saved != now:
        yield place


def report(name):
    return json.loads((STORED / f"reports/{name}.json").read_text())


@pytest.mark.parametrize("kind", FILES)
def test_every_value_is_read(kind):
    paths = list(STORED.glob(FILES[kind]))
    assert paths
    for path in paths:
        read = yamlfile.load(path, SCHEMAS[kind]).value.model_dump(mode="json", by_alias=True)
        assert list(missing(json.loads(json.dumps(yaml.safe_load(path.read_text()))), read)) == [], path


def test_annotations_patterns_and_a_configuration_load():
    paths = sorted(STORED.glob(FILES["annotations"]))
    assert {each.document.path for each in load_catalog(paths).libraries} >= set(paths)
    assert [len(Pattern.load(path).recipe) for path in sorted(STORED.glob(FILES["pattern"]))] == [4, 17, 3]
    config = load_config(STORED / "configuration.yaml")
    assert config.path(config.settings.lock) == STORED / "lock.yaml"


def test_descriptors_give_their_matrices():
    exact = optimizer.synthesize(optimizer.load_descriptor(STORED / "exact-descriptor.yaml"))
    assert list(zip(exact.rows, exact.columns, strict=True)) == [(0, 1), (1, 2), (2, 3), (3, 0), (3, 2)]
    rough = optimizer.synthesize(optimizer.load_descriptor(STORED / "descriptor.yaml"))
    assert (rough.shape, rough.csr.nnz) == ((500, 500), pytest.approx(2898, rel=0.02))


@pytest.mark.exhaustive
def test_a_schedule_and_a_lock_are_followed():
    assert "split i by 256" in shift(schedule=STORED / "schedule.yaml").steps
    assert "split i by 512" in shift(lock=STORED / "lock.yaml", machine="node (family 25, model 1), 2 cores").steps


def test_a_lock_loses_nothing_when_it_is_written_again(here):
    entries = entries_in(here / "lock.yaml")
    record(here / "lock.yaml", entries[0])
    assert entries_in(here / "lock.yaml") == entries


def test_a_cost_model_and_its_samples():
    network = Network.load(STORED / "model.npz")
    assert (network.guess({"loops": 3}, {"loops": 1})[0], network.moves) == (0.5, {"skip fuse": 0.125})
    (sample,) = load_samples(STORED / "samples.npz")
    assert (sample.features, sample.recipe) == ({"loops": 2}, {"loops": 1})
    assert (sample.words, sample.time) == ({"skip fuse"}, -0.25)


def test_rewritten_sources_revert(here):
    assert optimizer.revert(here / "rewritten" / name for name in REWRITTEN).errors == ()
    assert {path.name: path.read_bytes() for path in here.glob("rewritten/*")} == dict.fromkeys(REWRITTEN, ORIGINAL)


@pytest.mark.exhaustive
def test_rewritten_sources_are_not_stale_and_are_renewed(here):
    assert optimizer.check(["rewritten/in-place.c"], flags=[]).diagnostics == ()
    outputs = set()
    for name in ("solver.c", *(f"rewritten/{name}" for name in REWRITTEN)):
        (here / "solver.c").write_bytes((STORED / name).read_bytes())
        outputs.add(optimizer.optimize(["solver.c"], flags=[]).rewrites[0].output)
    assert len(outputs - {ORIGINAL}) == len(outputs) == 1


@pytest.mark.exhaustive
@pytest.mark.usefixtures("here")
def test_a_baseline_and_the_reports_of_optimize_and_check():
    review = optimizer.check(["solver.c", "gone.c"], flags=[])
    rest = optimizer.Baseline.load(Path("baseline.json")).subtract(review)
    assert (rest.diagnostics, rest.in_baseline) == ((), 2)
    now = json.loads(optimizer.review_json(review))
    assert list(missing(report("check"), now, loose=("message", "gain", "diff", "cause"))) == []
    now = json.loads(optimizer.json_report(optimizer.optimize(["solver.c", "gone.c"], flags=[])))
    loose = ("reason", "steps", "guards", "patterns", "missing_flags", "gain", "traffic", "cause")
    assert list(missing(report("optimize"), now, loose=loose)) == []


def test_the_reports_of_verify_and_bench():
    saved = report("verify")
    regions, errors = (Verdict(**saved["regions"][0]),), (optimizer.InputError("gone.c", 0, "cannot read"),)
    now = optimizer.verification_json(optimizer.Verification(regions, errors, "line 1 differs", ("a note",)))
    assert list(missing(saved, json.loads(now))) == []
    seconds = {"original": 4.0, "annopt": 2.0, "expert": 1.0}
    cases = (optimizer.Measurement("dense/step", "A step.", "ok", seconds, ("a note",)),)
    now = optimizer.Benchmark("a processor", 2, 3, dict.fromkeys(seconds, Compiler("gcc 12", ("-O3",))), cases)
    assert list(missing(report("bench"), json.loads(optimizer.benchmark_json(now)))) == []


@pytest.mark.parametrize("kind", FILES)
def test_a_newer_version_is_refused_by_name(kind, tmp_path):
    text = next(STORED.glob(FILES[kind])).read_text()
    (path := tmp_path / "new.yaml").write_text(re.sub(r'(?m)^(format|\{"format"): 1', r"\1: 2", text))
    with pytest.raises(optimizer.InputError, match="unsupported format 2; this version of annopt reads format 1"):
        yamlfile.load(path, SCHEMAS[kind])


def test_the_page_links_to_what_exists():
    links = re.findall(r"\]\(([\w-]+\.md)#?([\w-]*)\)", (ROOT / "docs/formats.md").read_text())
    assert len(links) > len(FILES)
    for page, anchor in links:
        headings = re.findall(r"(?m)^#+ (.*)", (ROOT / "docs" / page).read_text())
        assert anchor in {"", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)}, page
