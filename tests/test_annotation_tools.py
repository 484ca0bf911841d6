"""`annopt annotation show`, `list` and `schema`."""

import json
import re

import jsonschema
import pytest
import yaml
from commandline import ROOT, annopt, put, succeed

from optimizer.authoring.reference import annotation_reference, annotation_schema
from optimizer.authoring.show import routine_text, show_routine
from optimizer.errors import InputError

MINE = """\
format: 1
library: mine
prelude: "typedef struct { int rows; const int *start, *column; const double *value; } csr;"
functions:
  - name: product
    requires: [a->rows >= 0]
    means: |
      void product(const csr *a, const double *x, double *y, double *unused) {
        for (int i = 0; i < a->rows; i++) {
          double *out = y + i, sum = 0;
          for (int k = a->start[i]; k < a->start[i + 1]; k++) sum += a->value[k] * x[a->column[k]];
          *out = sum;
        }
      }
  - {name: tick, effects: clock}
  - {name: later, unfinished: true}
"""


def test_show_prints_the_meaning_and_what_follows_from_it(tmp_path):
    text = succeed(tmp_path, "annotation", "show", "cblas_daxpy").stdout.decode()
    for row in ("Requires: +incy != 0", r"Reads: +x\[\], y\[\]", r"Writes: +y\[\]", "Pattern: +map"):
        assert re.search(rf"(?m)^  {row}$", text), text
    assert "y[incy * i] += alpha * x[incx * i]\n" in text
    assert "y[0 .. n * incy - incy]" in text


def test_accesses_are_traced_to_the_parameters(tmp_path):
    (view,) = show_routine("product", [put(tmp_path / "mine.yaml", MINE)])
    assert view.footprint.writes == ("y[]",)
    assert {each for each in view.footprint.reads if "[" in each} == {"a->start[]", "a->column[]", "a->value[]", "x[]"}
    assert [(case.patterns, case.writes) for case in view.cases] == [(("row product",), ("y[0 .. a->rows - 1]",))]


def test_each_setting_of_the_options_is_shown():
    (view,) = show_routine("dgemv_")
    assert sorted(case.title for case in view.cases) == ["*trans is 'C' or 'T' or 'c' or 't'", "*trans is 'N' or 'n'"]


def test_routines_without_loops_of_their_own(tmp_path):
    assert "clock: it reads a clock" in routine_text(show_routine("tick", [put(tmp_path / "mine.yaml", MINE)]))
    assert "it is a template" in routine_text(show_routine("std::accumulate"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cblas_daxpi", "did you mean `cblas_daxpy`?"), ("later", "is unfinished"), ("", "--annotations")],
)
def test_show_on_a_miss(tmp_path, name, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        show_routine(name, [put(tmp_path / "mine.yaml", MINE)])


def test_list_tells_where_each_file_came_from(tmp_path):
    put(tmp_path / "prefix/share/annopt/mine.yaml", MINE)
    text = succeed(tmp_path, "annotation", "list", "--", "-Iprefix/include").stdout.decode()
    assert re.search(r"(?m)^cblas-vector +\d+ +0 +0 +shipped ", text)
    assert re.search(r"(?m)^mine +1 +1 +1 +prefix \S+ +prefix/share/annopt/mine.yaml$", text)
    put(tmp_path / "prefix/share/annopt/bad.yaml", MINE.replace("effects", "efects"))
    done = annopt(tmp_path, "annotation", "list", "mine", "--", "-Iprefix/include")
    assert [line.split()[0] for line in done.stdout.decode().splitlines()] == ["Routine", "product", "tick", "later"]
    assert (done.returncode, b"bad.yaml:15:18: error" in done.stderr) == (2, True)


def test_the_schema_accepts_the_shipped_files_and_no_slip(tmp_path):
    schema = json.loads(succeed(tmp_path, "annotation", "schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in (ROOT / "annotations").glob("*.yaml"):
        validator.validate(yaml.load(path.read_text(), yaml.CSafeLoader))
    assert validator.is_valid(yaml.safe_load(MINE))
    for right, wrong in [("requires", "require"), ("clock", "watch"), ("name: tick, ", ""), (", effects: clock", "")]:
        assert not validator.is_valid(yaml.safe_load(MINE.replace(right, wrong))), wrong


def test_every_key_is_described():
    schema = annotation_schema()
    models = [schema, *schema["$defs"].values()]
    assert [key for each in models for key, value in each["properties"].items() if not value.get("description")] == []


def test_the_reference_is_current():
    hint = "run `annopt annotation schema --markdown > docs/annotation-reference.md`"
    assert (ROOT / "docs/annotation-reference.md").read_text() == annotation_reference(), hint
