"""Whatever a file holds, its reader gives a result or names the file, the line and the cause.

`ANNOPT_FUZZ_EXAMPLES` sets how many files each test tries, and makes them differ from run to run.
"""

import gzip
import io
import json
import re
from contextlib import suppress

import numpy as np
import pytest
import yaml
from commandline import put
from damage import check_error, damaged, damaged_yaml, fuzzed, read_or_refused
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from test_stored import STORED

import optimizer
from optimizer.backend import edits, markers
from optimizer.backend.marked import Marked
from optimizer.components.registry import COMPONENTS, parameters
from optimizer.errors import InputError
from optimizer.frontend.database import Database
from optimizer.frontend.notes import notes_in
from optimizer.frontend.promises import KINDS, promises_in
from optimizer.frontend.text import SourceText
from optimizer.library.catalog import load_catalog
from optimizer.library.schema import Entry
from optimizer.planning.lock import Lock
from optimizer.planning.recipes import Recipes
from optimizer.planning.schedule import Schedule
from optimizer.scope.config import load_config
from optimizer.scope.profile import load_profile
from optimizer.scope.suppressions import suppressions
from optimizer.structure.choice import hint
from optimizer.tuning.model import Network
from optimizer.tuning.records import entries_in, record

MARKED = b"""\
/* annopt:begin v1 source=03bc72501fe2ca28
   For `step`: fuse i. */
#define annopt_step_1(n) 0
/* annopt:end */
MINE1;
    /* annopt:begin v1 */
    if (!annopt_step_1(n)) {
    /* annopt:end */
    MINE2("/*", '"');
    /* annopt:begin v1 */
    }
    /* annopt:end */
MINE3; /* annopt:open v1 */ if (!annopt_step_1(n)) { /* annopt:close */MINE4;/* annopt:open v1 */ } /* annopt:close */
MINE5;
"""
DECLARED = b"""\
/* annopt:
 *   requires: n >= 0; disjoint(x, y)
 *   summation: open
 *   means:
 *     for (int i = 0; i < n; i++) y[i] += x[i];
 */
void add(int n, const double *x, double *y);
#pragma annopt effects: pure
double ramp(double x);
void f(int n, int *to, double *x, double *y, double sum) {
    add(n, x, y);
    /* annopt: independent, scratch(x) */
    for (int i = 0; i < n; i++) {
        y[to[i]] = ramp(i);
#pragma annopt commutes(sum)
        sum += i;
    }
    // NOANNOPTBEGIN(missed-optimization)
    // annopt: distribute(n) results(y[i * n : n])
    for (int i = 0; i < n; i++) y[i * n] = 0; // NOANNOPT
    // NOANNOPTEND
}
"""
NESTS = """\
void sweep(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1];
        for (int j = 1; j < n - 1; j++) a[j] = b[j];
    }
}
void product(int n, const double *a, const double *b, double *c) {
    for (int t = 0; t < n; t++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) c[t * n + j] += a[t * n + i] * b[i * n + j];
}
"""
EDGES = (b"# a graph\n0 1\n1 2\n2 0\n", b'from,to,weight\n"a, b",c,1.5\nc,d,2\n', b"1;2;3;2020-01-02\n2;3;1d0;x\n")
MARKETS = tuple(
    b"%%MatrixMarket matrix " + each
    for each in (
        b"coordinate real general\n% a note\n3 4 2\n1 1 1.5\n3 4 -2e1\n",
        b"coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 1 2\n",
        b"array integer skew-symmetric\n3 3\n1\n0\n3\n",
        b"coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n",
    )
)
PARTS = b"""\
format: 1
shape: [40, 40]
symmetry: symmetric
parts:
  - {rows: [0, 20], band: [-3, 3], diagonals: [{offset: 0}, {offset: 1, nonzeros: 9}], nonzeros: 60}
  - rows: [20, 40]
    columns: [20, 40]
    blocks: {shape: [2, 2], fill: 0.9}
    row_lengths: [{least: 2, most: 6, rows: 20}]
    clusters: [{rows: [20, 24], columns: [20, 24], nonzeros: 9}]
"""
PROFILES = (
    b"solver 18924  2726.505272:    2000000 cpu-clock:pppH: \n\t 137a step+0x4a (/a)\n\t 137b main+0x4 (/a)\n\n",
    (
        b"Flat profile:\n 60.00 0.06 0.06 10 6.00 6.00 step\n-----\n"
        b" 0.06 0.00 10/10 main [2]\n[1] 60.0 0.06 0.00 10 step [1]\n"
    ),
)


def stored(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(STORED.glob(pattern))]


@fuzzed(30)
@given(damaged(MARKED, MARKED.replace(b"\n", b"\r\n"), words=[b"/* annopt:end */", b'R"(', b')"']))
@example(re.sub(rb"(?s)(    /\* annopt:end \*/\n)(    MINE2.*?\n)(.*?\n)", rb"//\1//\2//\3", MARKED, count=1))
def test_revert_keeps_the_users_text_or_refuses(tmp_path, text):
    path, is_reverted = tmp_path / "a.c", False
    with read_or_refused(path, text):
        for error in optimizer.revert([path]).errors:
            raise error
        pieces, is_reverted = Marked(text, path).pieces, True
        rest = path.read_bytes()
        for piece in pieces:
            rest = rest[: piece.start] + piece.text + rest[piece.start :]
            assert piece.text.lstrip().startswith(b"/* annopt:")
            assert len(re.findall(rb"/\* annopt:(?:end|close) \*/", piece.text)) <= 1
        assert rest == text
    assert is_reverted or path.read_bytes() == text


_USERS = ["x;", " ", "\t", "\n", "\r\n", "\r", "\\\n", "// c\n", "/* c */", '"/* annopt:end */"', "'\"'", "\f", "\xe9"]
_USERS += ["// c\r", "#if A\nx;\n#endif\n", "1'0 ", 'R"(/*)"']


@fuzzed(60)
@given(st.booleans(), st.lists(st.sampled_from(_USERS), max_size=12), st.text(max_size=8), st.booleans(), st.data())
def test_revert_undoes_any_insertions(tmp_path, has_bom, words, note, line_directives, data):
    raw = ("\ufeff" * has_bom + "".join([*words, "x;", *words[::-1]])).encode()
    text, insertions = SourceText(raw), []
    for statement in re.finditer(rb"x;", text.code):
        if data.draw(st.booleans()):
            around = (
                edits.before(text, statement.start(), ["if (fast) {"], note),
                edits.after(text, statement.end(), "}"),
            )
            insertions += edits.around(text, *statement.span(), around)
    assert markers.revert(edits.apply(text, insertions, line_directives=line_directives), tmp_path) == raw


@pytest.mark.parametrize("raw", [b"// c\rx;\r", b"\rx;\n\n"])
def test_revert_after_a_lone_carriage_return(tmp_path, raw):
    text = SourceText(raw)
    insertions = edits.before(text, raw.index(b"x"), "{"), edits.after(text, raw.index(b";") + 1, "}")
    assert markers.revert(edits.apply(text, insertions, line_directives=False), tmp_path) == raw


@fuzzed(30)
@given(damaged(DECLARED, words=[each.encode() for each in (*KINDS, "@annopt", "NOANNOPTNEXTLINE")]))
@example(b"// annopt: pure\nint f();" + b"/* " * 100_000)
@example(b"// annopt: " + b"independent " * 2000 + b"\nfor (;;);")
def test_declarations_and_suppressions(tmp_path, text):
    path = tmp_path / "a.c"
    for read in (promises_in, suppressions, lambda *given: notes_in(*given, Entry.model_fields)):
        with read_or_refused(path, text):
            read(SourceText(text), str(path))


@pytest.mark.exhaustive
@fuzzed(6, slower=10)
@given(damaged(DECLARED, words=[each.encode() for each in (*KINDS, *Entry.model_fields)]))
def test_declarations_in_a_whole_run(tmp_path, text):
    path = put(tmp_path / "a.c", text)
    outcome = optimizer.optimize([path], flags=[])
    for error in outcome.errors:
        check_error(error, path, text)
    assert [markers.revert(each.output, path) for each in outcome.rewrites] == [text] * (not outcome.errors)


@fuzzed(25)
@given(damaged_yaml(*stored("schedule.yaml", "patterns/*")))
def test_schedules_and_patterns(tmp_path, text):
    for read in (Schedule.load, lambda path: Recipes.load([path])):
        with read_or_refused(path := tmp_path / "a.yaml", text):
            read(path)


@st.composite
def steps(draw):
    name = draw(st.sampled_from(sorted(name for name, each in COMPONENTS.items() if not each.plugin)))
    loops = st.sampled_from(["t", "i", "j", "i.outer", "i.inner", "."])
    numbers = st.sampled_from([2, 4, 0, 1, 3, 64, -1, 2**20, 2**30, 2**70])
    kinds = {bool: st.booleans(), int: numbers, float: st.floats(), str: loops | st.just("any")}
    values = {key: kinds[type(value)] for key, value in parameters(COMPONENTS[name]).items()}
    return {name: draw(st.fixed_dictionaries({}, optional={draw(st.sampled_from(["loop", "within"])): loops} | values))}


@pytest.mark.exhaustive
@fuzzed(6, slower=10)
@given(st.sampled_from(["sweep", "product"]), st.lists(steps(), min_size=1, max_size=3))
def test_schedules_in_a_whole_run(tmp_path, function, own):
    source, text = put(tmp_path / "a.c", NESTS), yaml.safe_dump({"format": 1, "steps": own}).encode()
    with read_or_refused(path := tmp_path / "a.yaml", text):
        options = optimizer.Options(schedule=path, functions=[function])
        outcome = optimizer.optimize([source], flags=[], options=options)
        for error in outcome.errors:
            raise error
        assert not [each for each in outcome.findings if "bug" in each.reason]


@fuzzed(25)
@given(damaged_yaml(*stored("lock.yaml")))
def test_a_lock_is_written_as_it_was_read(tmp_path, text):
    entries = ()
    with read_or_refused(path := tmp_path / "a.yaml", text):
        for error in Lock.load(path, "node (family 25, model 1), 2 cores").steps.values():
            isinstance(error, InputError) and check_error(error, path, text)
        entries = entries_in(path)
    for entry in entries[-1:]:
        record(path, entry)
        kept = {each.key: each.model_dump_json() for each in entries}
        assert [each.model_dump_json() for each in entries_in(path)] == list(kept.values())


@fuzzed(40)
@given(damaged_yaml(PARTS, *stored("*descriptor.yaml")))
def test_descriptors(tmp_path, text):
    descriptor = None
    with read_or_refused(path := tmp_path / "a.yaml", text):
        descriptor = optimizer.load_descriptor(path)
        if max(descriptor.shape) < 10_000:
            assert optimizer.synthesize(descriptor).shape == descriptor.shape
            hint("a", path)
    if descriptor:
        assert optimizer.load_descriptor(put(path, optimizer.descriptor_yaml(descriptor))) == descriptor


@pytest.mark.exhaustive
def test_a_descriptor_of_many_parts(tmp_path):
    parts = b"".join(b"- {rows: [%d, %d]}\n" % (at, at + 1) for at in (*range(5000), 4321))
    with pytest.raises(InputError, match="yaml:5004: error: the part overlaps"):
        optimizer.load_descriptor(put(tmp_path / "a.yaml", b"format: 1\nshape: [5000, 9]\nparts:\n" + parts))


@fuzzed(60)
@given(damaged(*EDGES, *MARKETS), st.sampled_from(["a.txt", "a.txt", "a.gz"]))
def test_edge_lists_and_matrix_market(tmp_path, text, name):
    with read_or_refused(path := tmp_path / name, text):
        if name == "a.gz":
            path.write_bytes(gzip.compress(text))
        matrix = optimizer.read_matrix(path)
        matrix.csr.check_format(full_check=True)
        if max(matrix.shape) < 10_000:
            assert optimizer.describe(matrix).descriptor.nonzeros == matrix.csr.nnz


@fuzzed(30)
@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), st.integers(1, 9)), min_size=1, max_size=12),
    st.sampled_from([" ", "\t", ",", ", ", ";", " ; ", "|", "   "]),
    st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\n# a note\n", "\n% a note\n"]),
    st.sampled_from(["", "\ufeff", "# nodes: 3\n", "source{0}target{0}weight\n", '"From"{0}"To"{0}"Cost"\n']),
    st.sampled_from(["{}", '"{}"', "{:02}", "{:.1f}", "{:.18e}"]),
)
def test_an_edge_list_means_the_same_however_it_is_saved(tmp_path, edges, separator, end, head, number):
    text = head.format(separator) + end.join(separator.join(map(number.format, edge)) for edge in edges)
    found = optimizer.read_matrix(put(tmp_path / "a.csv", text)).csr.todok()
    assert dict(found.items()) == {edge[:2]: sum(w for *own, w in edges if tuple(own) == edge[:2]) for edge in edges}


def arrays_of(layout):
    sparse.save_npz(stream := io.BytesIO(), sparse.csr_array(np.tri(4, 6)).asformat(layout))
    return dict(np.load(io.BytesIO(stream.getvalue())))


def archive_of(arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


@st.composite
def damaged_archives(draw, *sound):
    """Its bytes are damaged, or one array is lost, cut, reshaped, converted or given another element."""
    arrays = dict(draw(st.sampled_from(sound)))
    own = arrays.pop(name := draw(st.sampled_from(sorted(arrays)))).copy()
    match draw(st.sampled_from(["element", "element", "bytes", "cut", "reshape", "convert", "lose"])):
        case "bytes":
            data = bytearray(archive_of(arrays | {name: own}))
            data[draw(st.sampled_from(range(len(data))))] ^= draw(st.sampled_from([1, 6, 128, 255]))
            return bytes(data)
        case "element" if own.size:
            own.flat[draw(st.sampled_from(range(own.size)))] = draw(st.sampled_from([0, 1, -1, 7, 2**31 - 1]))
            arrays[name] = own
        case "cut":
            arrays[name] = own.ravel()[: own.size // 2]
        case "reshape":
            arrays[name] = own[None]
        case "convert":
            kind = draw(st.sampled_from([str, object, *["f2", "u1", ">i8", complex, bool] * (own.dtype.kind in "if")]))
            arrays[name] = np.abs(own).clip(0, 99).astype(kind) if own.dtype.kind in "if" else own.astype(kind)
    return archive_of(arrays)


@fuzzed(60)
@given(damaged_archives(*map(arrays_of, ["csr", "csc", "coo", "bsr", "dia"])))
@example(archive_of(arrays_of("csc") | {"indptr": np.array([0, 10**8, 0, 0, 0, 0, 0])}))
def test_matrix_archives(tmp_path, data):
    with read_or_refused(path := tmp_path / "a.npz", data):
        matrix = optimizer.read_matrix(path)
        matrix.csr.check_format(full_check=True)
        if max(matrix.shape) < 10_000:
            assert optimizer.describe(matrix).descriptor.nonzeros == matrix.csr.nnz


@fuzzed(30)
@given(damaged_archives(dict(np.load(STORED / "model.npz"))))
def test_cost_models(tmp_path, data):
    with read_or_refused(path := tmp_path / "a.npz", data):
        network = Network.load(path)
        assert np.isfinite(network.guess(dict.fromkeys(network.names, 1.0), {})[0])
        assert np.isfinite(sum(network.moves.values()) + 0.5)


@pytest.mark.exhaustive
@fuzzed(30)
@given(damaged_yaml(*stored("baseline.json")))
@example(stored("baseline.json")[0].replace(b"solver", b"x" * 300))
def test_baselines(tmp_path, text):
    with read_or_refused(path := tmp_path / "a.json", text):
        optimizer.Baseline.load(path).updated(optimizer.Review(())).save()


@pytest.mark.exhaustive
@fuzzed(30)
@given(damaged_yaml(stored("configuration.yaml")[0].replace(b"[patterns, schedule.yaml]", b"[]")))
@example(rb'lock: "a\0"')
def test_configurations(tmp_path, text):
    (tmp_path / "annotations").mkdir(exist_ok=True)
    with read_or_refused(path := tmp_path / "a.yaml", text):
        config = load_config(path)
        with suppress(InputError):
            Lock.load(config.path(config.settings.lock or "none"), "any")


@pytest.mark.exhaustive
@fuzzed(8, slower=10)
@given(damaged_yaml(*stored("annotations/*")))
def test_annotations(tmp_path, text):
    with read_or_refused(path := tmp_path / "a.yaml", text):
        load_catalog([path])


@pytest.mark.exhaustive
@fuzzed(30)
@given(damaged(json.dumps([{"directory": "/", "file": "a.c", "command": "cc 'a.c'"}] * 2, indent=1).encode()))
def test_compile_databases(tmp_path, text):
    with read_or_refused(path := tmp_path / "a.json", text):
        assert all(isinstance(word, str) for entry in Database(path) for word in entry.words())


@pytest.mark.exhaustive
@fuzzed(30)
@given(damaged(*PROFILES))
@example(PROFILES[0].replace(b"2000000", b"9" * 5000))
@example(PROFILES[1].replace(b"0.06", b"9" * 400 + b".0"))
def test_profiles(tmp_path, text):
    with read_or_refused(path := tmp_path / "a.txt", text):
        assert sum(load_profile(path).shares.values()) == pytest.approx(1)
