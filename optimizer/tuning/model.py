"""The cost model: the logarithm of a schedule's time, against that of its region's recipe.

A small network, trained ahead, gives a first guess from the features of the two scheduled regions. During a search
its last layer is fitted anew after every measurement, as a Bayesian regression that also has a weight for each word
of the edits. That tells how unsure each guess is, too.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from optimizer.tuning.arrays import read_arrays, write_arrays
from optimizer.tuning.features import Features

FORMAT = 1
SLOWEST = 0.9
"""Schedules that are slower still count as this, since only the order of the fast ones matters."""
Array = NDArray[np.float64]
_NOISE, _OWN, _WORD, _UNITS, _SLOPE = 0.04, 0.05, 0.06, 0.15, 0.4
"""Standard deviations: of a measurement, what only one schedule has, a word, the units, and the guess's scale."""


@dataclass(frozen=True)
class Network:
    names: tuple[str, ...]
    """Of the features that it reads."""
    layers: tuple[tuple[Array, Array], ...]
    """The weights and the biases of each. All but the last are rectified."""
    moves: Mapping[str, float]
    """What each general word of an edit adds on average."""

    @staticmethod
    def untrained() -> Network:
        return Network((), ((np.zeros((0, 1)), np.zeros(1)),), {})

    @staticmethod
    def load(path: Path | None = None) -> Network:
        """By default the one that is shipped."""
        path = path or Path(str(files("optimizer.patterns"))) / "tuning" / "model.npz"
        with read_arrays(path, FORMAT, "a cost model") as arrays:
            layers = tuple((arrays[f"weights{at}"], arrays[f"biases{at}"]) for at in range(int(arrays["layers"])))
            moves = dict(zip(arrays["words"].tolist(), arrays["moves"].tolist(), strict=True))
            network = Network(tuple(arrays["names"].tolist()), layers, moves)
            if not np.isfinite(network.guess({}, {})[0]):
                raise ValueError("it has weights that are no numbers")
        return network

    def save(self, path: Path) -> None:
        arrays = {"format": FORMAT, "layers": len(self.layers), "names": np.array(self.names, str)}
        arrays |= {"words": np.array(list(self.moves), str), "moves": np.array(list(self.moves.values()))}
        for at, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights{at}": weights.astype(np.float32), f"biases{at}": biases.astype(np.float32)}
        write_arrays(path, arrays)

    def guess(self, own: Features, recipe: Features) -> tuple[float, Array]:
        """With the units of its last hidden layer. Both are 0 for the recipe itself."""
        values = np.array([inputs(self.names, each, recipe) for each in (own, recipe)])
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        units = values[0] - values[1]
        return float(units @ self.layers[-1][0][:, 0]), units


def inputs(names: Sequence[str], own: Features, recipe: Features) -> list[float]:
    """What the schedule changes, and then, more faintly, what it is a change of."""
    return [*(own.get(name, 0) - recipe.get(name, 0) for name in names), *(recipe.get(name, 0) / 8 for name in names)]


@dataclass(frozen=True, eq=False)
class Seen:
    """A schedule, as the model sees it."""

    guess: float
    units: Array
    words: frozenset[str]


class Model:
    """Of one region."""

    def __init__(self, network: Network, recipe: Features) -> None:
        self._network = network
        self._recipe = recipe
        self._known: list[Seen] = []
        self._errors: list[float] = []
        self._inverse = np.zeros((0, 0))
        self._weights = np.zeros(0)

    def see(self, own: Features, words: Collection[str]) -> Seen:
        guess, units = self._network.guess(own, self._recipe)
        return Seen(guess, units / (1 + np.linalg.norm(units)), frozenset(words))

    def learn(self, seen: Seen, time: float) -> None:
        self._known.append(seen)
        self._errors.append(min(float(np.log(time)), SLOWEST) - seen.guess)
        likeness = np.array([self._likeness(each) for each in self._known])
        self._inverse = np.linalg.inv(likeness + np.eye(len(likeness)) * (_NOISE**2 + _OWN**2))
        self._weights = self._inverse @ np.array(self._errors)

    def predict(self, seen: Seen) -> tuple[float, float]:
        """The mean and the standard deviation."""
        likeness = self._likeness(seen)
        spread = _covariance(seen, seen) + _OWN**2 - likeness @ self._inverse @ likeness
        return seen.guess + float(likeness @ self._weights), max(float(spread), 0) ** 0.5

    def of_words(self, words: Collection[str]) -> tuple[float, float]:
        """The same for a move that has not been applied yet."""
        likeness = np.array([_WORD**2 * len(each.words.intersection(words)) for each in self._known])
        usual = sum(self._network.moves.get(word, 0) for word in words)
        spread = _WORD**2 * len(words) - likeness @ self._inverse @ likeness
        return usual + float(likeness @ self._weights), max(float(spread), 0) ** 0.5

    def _likeness(self, seen: Seen) -> Array:
        return np.array([_covariance(seen, each) for each in self._known])


def _covariance(one: Seen, other: Seen) -> float:
    shared = _WORD**2 * len(one.words & other.words) + _SLOPE**2 * one.guess * other.guess
    return shared + _UNITS**2 * float(one.units @ other.units)
