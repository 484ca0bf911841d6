"""NetworkX graphs: their structure, and PageRank."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from optimizer.operators.compiled import library
from optimizer.operators.kernel import arrays, checked_threads
from optimizer.structure.matrix import Matrix
from optimizer.structure.survey import Description, describe


def _adjacency(graph: Any, weight: str | None) -> Any:
    if not len(graph):
        return sparse.csr_array((0, 0))
    return nx.to_scipy_sparse_array(graph, weight=weight, dtype=np.dtype(float))


def describe_graph(graph: Any, *, weight: str | None = "weight") -> Description:
    """Nodes are numbered in the graph's own order."""
    return describe(replace(Matrix.of(_adjacency(graph, weight)), kind="graph"))


def pagerank(
    graph: Any,
    alpha: float = 0.85,
    *,
    personalization: Mapping[Hashable, float] | None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    weight: str | None = "weight",
    threads: int | None = None,
) -> dict[Hashable, float]:
    """As `networkx.pagerank`, whose `PowerIterationFailedConvergence` it raises."""
    if not (count := len(graph)):
        return {}
    links = _adjacency(graph, weight)
    totals = links.sum(axis=1)
    shares = np.divide(1, totals, out=np.zeros(count), where=totals != 0)
    matrix = Matrix.of((sparse.diags_array(shares) @ links).T)
    jump = np.array([1 if personalization is None else personalization.get(node, 0) for node in graph], dtype=float)
    if not jump.sum():
        raise ValueError("personalization gives no weight to any node of the graph")
    rank, vectors = np.full(count, 1 / count), (jump / jump.sum(), (totals == 0).astype(float), np.empty(count))
    sizes = (checked_threads(threads), count, int(max_iter), float(alpha), float(count * tol))
    if not library("pagerank", matrix, is_constant=False).call("pagerank", *sizes, *arrays(matrix), *vectors, rank):
        raise nx.PowerIterationFailedConvergence(max_iter)
    return dict(zip(graph, rank.tolist(), strict=True))
