"""Specialized kernels from Python, against SciPy, NetworkX and PyTorch themselves."""

import copy
import gc

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.sparse.linalg import cg, lsqr
from torch.nn.utils import prune

import optimizer
from optimizer.operators import compiled


def laplacian(side=40, scale=1.0):
    line = sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line) * scale)


def test_conjugate_gradients_accept_the_operator():
    a, b = laplacian(), np.random.default_rng(0).random(1600)
    x, failed = cg(optimizer.linear_operator(a), b, rtol=1e-10)
    assert not failed
    assert a @ x == pytest.approx(b)


@pytest.mark.parametrize("dtype", [np.int32, pytest.param(np.float32, marks=pytest.mark.exhaustive), np.complex128])
def test_every_product_is_scipys(dtype):
    random = np.random.default_rng(1)
    a = (sparse.random_array((300, 200), density=0.05, rng=random) * (9 + 4j if dtype is np.complex128 else 9)).astype(
        dtype
    )
    operator = optimizer.linear_operator(a, threads=2)
    for x in (random.random(400)[::2], random.random((200, 1)), random.random((21, 200)).T, random.random(200) * 1j):
        assert operator @ x == pytest.approx(a @ x, rel=1e-5)
    assert operator.H @ (y := random.random(300)) == pytest.approx(a.conj().T @ y, rel=1e-5)
    assert lsqr(operator, y, iter_lim=3)[0] == pytest.approx(lsqr(a * 1.0, y, iter_lim=3)[0], rel=1e-2, abs=1e-5)
    with pytest.raises(ValueError, match=r"mismatch|shape"):
        operator @ np.ones(199)


def test_an_operator_forgets_its_matrix():
    """Each of these may get the addresses of the last."""
    x = np.arange(1600.0)
    for scale in (1.0, 2.0, 3.0, 4.0):
        a = laplacian(scale=scale)
        operator, expected = optimizer.linear_operator(a), a @ x
        a.data[:] = 0
        assert operator @ x == pytest.approx(expected)
        del operator
        gc.collect()


def test_kernels_are_cached_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path))
    monkeypatch.setattr(compiled, "_loaded", {})
    optimizer.linear_operator(laplacian())
    monkeypatch.setattr(compiled, "_loaded", {})
    monkeypatch.setattr(compiled, "_build", None)
    assert optimizer.linear_operator(a := laplacian(30)) @ np.ones(900) == pytest.approx(a.sum(axis=1))


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(optimizer.CompilerError, match="cannot run the C compiler `no-such-cc`"):
        optimizer.linear_operator(laplacian())


def test_pagerank_is_that_of_networkx():
    graph = nx.relabel_nodes(nx.gnp_random_graph(900, 0.004, seed=1, directed=True), lambda node: f"n{node}")
    nx.set_edge_attributes(graph, {edge: at % 5 + 1 for at, edge in enumerate(graph.edges)}, "weight")
    for given in ({}, {"personalization": {"n3": 2, "n7": 1}, "weight": None}):
        expected = nx.pagerank(graph, tol=1e-13, max_iter=500, **given)
        assert optimizer.pagerank(graph, tol=1e-13, max_iter=500, **given) == pytest.approx(expected, abs=1e-11)
    with pytest.raises(nx.PowerIterationFailedConvergence):
        optimizer.pagerank(graph, max_iter=1)
    found = optimizer.describe_graph(graph).descriptor
    assert (found.kind, found.nonzeros) == ("graph", graph.number_of_edges())
    assert optimizer.pagerank(nx.Graph()) == {}


def test_a_pruned_layer_gives_what_it_gave():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(130, 200), torch.nn.ReLU(), torch.nn.Linear(200, 3))
    prune.l1_unstructured(model[0], "weight", amount=0.9)
    inputs = [torch.randn(shape) for shape in ((130,), (1, 130), (70, 130), (4, 9, 130), (0, 130))]
    expected = [model(x).detach() for x in inputs]
    model[0] = optimizer.sparse_linear(model[0])
    with torch.inference_mode():
        for x, y in zip(inputs, expected, strict=True):
            torch.testing.assert_close(copy.deepcopy(model)(x), y)
    with pytest.raises(RuntimeError, match="no gradient"):
        model(torch.randn(130, requires_grad=True))
