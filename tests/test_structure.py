"""Reading matrices, mining their pieces, describing them, and making synthetic ones."""

import gzip
import json
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pytest
import yaml
from commandline import annopt, put
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

import optimizer
from optimizer.structure.choice import choose
from optimizer.structure.descriptor import all_parts
from optimizer.structure.matrix import Matrix
from optimizer.structure.pieces import mine

GENERAL = "%%MatrixMarket matrix coordinate real general\n"


def banded(n=2000):
    return sparse.diags_array([1.0, -2.0, 4.0, 3.0], offsets=[-40, -1, 0, 7], shape=(n, n), format="csr")


def scattered(n=2000, seed=0):
    return sparse.random_array((n, n), density=6 / n, rng=seed, format="csr")


def blocked(n=2001):
    return sparse.kron(scattered(n // 3), np.ones((3, 3)), format="csr")


def places(csr):
    return sorted(zip(*(each.tolist() for each in csr.tocoo().coords), strict=True))


def expanded(pieces):
    found = []
    for piece in pieces:
        own = [piece.at]
        for each in piece.repeat:
            own = [(r + k * each.step[0], c + k * each.step[1]) for k in range(each.times) for r, c in own]
        found += own
    return found


REPEATS = st.lists(st.tuples(st.integers(2, 9), st.integers(0, 4), st.integers(-3, 5)), max_size=3)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 60), REPEATS), max_size=12))
def test_the_pieces_and_the_remainder_are_exactly_the_entries(shapes):
    dense = np.zeros((90, 110))
    for row, column, repeats in shapes:
        own = [(row, column)]
        for times, down, across in repeats:
            own = [(r + k * down, c + k * across) for k in range(times) for r, c in own]
        for r, c in own:
            dense[r % 90, c % 110] = 1
    union = mine(Matrix.of(csr := sparse.csr_array(dense)))
    rest = zip(*(each.tolist() for each in union.remainder), strict=True)
    assert sorted([*expanded(union.pieces), *rest]) == places(csr)


def test_a_regular_matrix_is_a_few_pieces_and_its_descriptor_gives_it_back(tmp_path):
    csr = sparse.block_diag([banded(), sparse.kron(sparse.eye_array(50), np.ones((4, 5)), format="csr")], format="csr")
    found = optimizer.describe(csr).descriptor
    assert found.exact
    assert len(found.pieces) <= 12
    loaded = optimizer.load_descriptor(put(tmp_path / "a.yaml", optimizer.descriptor_yaml(found)))
    assert loaded == found
    assert places(optimizer.synthesize(loaded).csr) == places(csr)


@pytest.mark.parametrize(("make", "best"), [(banded, "diagonals"), (blocked, "blocks-3"), (scattered, "slices")])
def test_a_synthetic_matrix_is_like_the_real_one(make, best):
    real = optimizer.describe(make() + sparse.csr_array(([1.0], ([5], [900])), shape=make().shape)).descriptor
    rough = real.model_copy(update={"exact": False, "pieces": (), "entries": {}})
    again = optimizer.describe(optimizer.synthesize(rough, seed=3)).descriptor
    assert choose(real)[0] == choose(again)[0] == best
    assert again.nonzeros == pytest.approx(real.nonzeros, rel=0.05)
    jsonschema.validate(yaml.safe_load(optimizer.descriptor_yaml(real)), json.loads(optimizer.descriptor_schema()))


def test_unlike_rows_become_parts():
    found = optimizer.describe(sparse.block_diag([banded(3072), blocked(3072), scattered(3072)], format="csr"))
    leaves = [(part.name, rows) for part, rows, _, _ in all_parts(found.descriptor) if not part.parts]
    for row, kind in ((100, "diagonals"), (2900, "diagonals"), (3200, "blocks"), (6000, "blocks"), (6300, "scattered")):
        assert [name for name, rows in leaves if rows[0] <= row < rows[1]] == [kind]
    assert set(choose(found.descriptor)) >= {"diagonals", "blocks-3", "slices"}


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(
    ("field", "symmetry"),
    [(f, s) for f in ("real", "integer", "complex") for s in ("general", "symmetric", "skew-symmetric")]
    + [("complex", "hermitian"), ("pattern", "general"), ("pattern", "symmetric")],
)
def test_matrix_market_as_scipy_writes_it(tmp_path, field, symmetry, dense):
    a = np.random.default_rng(1).integers(-2, 3, (7, 7)) * {"real": 0.25, "complex": 1 + 2j}.get(field, 1)
    a = {"symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}.get(symmetry, a)
    is_array = dense and field != "pattern"
    io.mmwrite(tmp_path / "a.mtx", a if is_array else sparse.coo_array(a), field=field, symmetry=symmetry)
    packed = put(tmp_path / "a.mtx.gz", gzip.compress((tmp_path / "a.mtx").read_bytes()))
    for path in (tmp_path / "a.mtx", packed):
        assert (optimizer.read_matrix(path).csr.toarray() == (a != 0 if field == "pattern" else a)).all()


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1 2\n2 0\n",
        "\ufeff# From To\r\n0\t1\r\n\r\n1\t2\r\n2\t0",
        "source,target\n0,1\n1,2\n2,0\n",
        "0;1\n1;2\n2;0\n",
        "% names\nash birch\nbirch cedar\ncedar ash\n",
        '"0", "1"\n"1", "2"\n"2", "0"\n',
        "target,source\n1,0\n2,1\n0,2\n",
        ",source,target\n0,0,1\n1,1,2\n2,2,0\n",
        "weight;from;to\n7;0;1\n8;1;2\n9;2;0\n",
        "from,to\nC,C#\n,\nC#,F# # a note\n \f\nF#,C\n",
        '0,1,"on two\nlines"\n1,2,x"\n2,0,x # "a note\n',
        "0 1# a note\n1 2\n2 0\n",
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    matrix = optimizer.read_matrix(put(tmp_path / "edges.txt", text.encode()))
    assert (matrix.kind, places(matrix.csr)) == ("graph", [(0, 1), (1, 2), (2, 0)])


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.mtx", f"{GENERAL}2 2 3\n1 1 1\n2 2 1\n", 4),
        ("a.mtx", f"{GENERAL}2 2 1\n1 1 1\n% more\n2 2 1\n", 5),
        ("a.mtx", f"{GENERAL}2 2 2\n1 1 1\n\n3 1 1\n", 5),
        ("a.mtx", f"{GENERAL}2 2 2\n1 1 1\n2 1\n", 4),
        ("a.mtx", f"{GENERAL}2 2 2\n1 1 x\n2 1 1\n", 3),
        ("a.mtx", f"{GENERAL}2 2 999999999999\n", 2),
        ("a.mtx", "2 2 1\n1 1 1\n", 1),
        ("a.csv", "from,to,weight\n0,1,n/a\n1,2,3\n", 2),
        ("a.csv", "from,to\nid,id\n0,1\n1,2\n", 2),
        ("a.txt", "0 1\n1 2\n3\n", 3),
        pytest.param("a.txt", "0 1\n" * 200_000 + "x y\n", 200_001, id="late"),
        ("a.txt", "0.0 1.0\n1.5 2.0\n", 2),
        ("a.csv", '0,1,a\n1,2,"b\n2,0,c\n', 2),
        ("a.csv", "a,b\n,\nb,\n", 3),
        ("a.yaml", "format: 1\nshape: [4, 4]\nentries:\n  1: [2]\n  2: [9]\n", 5),
        ("a.yaml", "format: 1\nshape: [4, 4]\ndiagonals:\n  - offset: 9\n", 4),
        ("a.yaml", "format: 1\nshape: [4, 4]\nbandz: [0, 1]\n", 3),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, text, line):
    path = put(tmp_path / name, text)
    with pytest.raises(optimizer.InputError) as caught:
        (optimizer.load_descriptor if name.endswith("yaml") else optimizer.read_matrix)(path)
    assert caught.value.line == line, caught.value


def test_the_command(tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.block_diag([banded(3072), blocked(3072)], format="csr"))
    done = annopt(tmp_path, "describe", "a.npz", "-o", "a.yaml", "--spy", "a.svg")
    assert done.returncode == 0, done.stderr
    assert b"3x3 blocks" in done.stdout
    assert [each.get("class") for each in ElementTree.parse(tmp_path / "a.svg").findall("{*}g")] == ["c0", "c1"]
    assert annopt(tmp_path, "describe", "a.yaml", "--generate", "b.mtx").returncode == 0
    assert io.mmread(tmp_path / "b.mtx").shape == (6144, 6144)

    put(tmp_path / "cut.mtx.gz", gzip.compress((tmp_path / "b.mtx").read_bytes())[:5000])
    for name in ("cut.mtx.gz", "none.mtx", put(tmp_path / "bad.npz", b"PK").name):
        done = annopt(tmp_path, "describe", name, "-o", "c.yaml")
        assert (done.returncode, done.stderr.startswith(name.encode()), (tmp_path / "c.yaml").exists()) == (
            2,
            True,
            False,
        )
