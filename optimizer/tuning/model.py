"""The cost model: the logarithm of a schedule's time, against that of its region's recipe.

A small network, trained ahead, gives a first guess from the features of the two scheduled regions. During a search
its last layer is fitted anew after every measurement, as a Bayesian regression that also has a weight for each word
of the edits. That tells how unsure each guess is, too.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from optimizer.tuning.arrays import read_arrays, write_arrays
from optimizer.tuning.features import FEWER, Features, losses, weight

FORMAT = 1
SLOWEST = 0.9
"""Schedules that are slower still count as this, since only the order of the fast ones matters."""
Array = NDArray[np.float64]
_NOISE, _NOISE_OF_SLOW, _WORD, _UNITS, _SLOPE = 0.05, 0.25, 0.09, 0.1, 0.7
"""Standard deviations: of a measurement, of a slow one by its size, of a word, the units, and the guess's scale."""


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
            moves = dict(zip(arrays["words"].tolist(), map(float, arrays["moves"].tolist()), strict=True))
            network = Network(tuple(arrays["names"].tolist()), layers, moves)
            if not np.isfinite([network.guess({}, {})[0], *moves.values()]).all():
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


class _Regression:
    """Bayesian, of what a first guess misses."""

    def __init__(self, covariance: Callable[[Seen, Seen], float], noise: float) -> None:
        self._covariance = covariance
        self._noise = noise
        self._known: list[Seen] = []
        self._errors: list[float] = []
        self._matrix: Array = np.zeros((0, 0))
        self._inverse: Array = np.zeros((0, 0))
        self._weights = np.zeros(0)

    def learn(self, seen: Seen, time: float) -> None:
        self._known.append(seen)
        self._errors.append(time - seen.guess)
        self._matrix = np.pad(self._matrix, (0, 1))
        self._matrix[-1] = self._matrix[:, -1] = self._likeness(seen)
        # A slow schedule's time is the less sure, so that it does not tell against the edits that it shares.
        self._matrix[-1, -1] += self._noise**2 + (_NOISE_OF_SLOW * max(time, 0)) ** 2
        self._inverse = np.linalg.inv(self._matrix).astype(np.float64)
        self._weights = self._inverse @ np.array(self._errors)

    def predict(self, seen: Seen) -> tuple[float, float]:
        likeness = self._likeness(seen)
        spread = self._covariance(seen, seen) - likeness @ self._inverse @ likeness
        return seen.guess + float(likeness @ self._weights), max(float(spread), 0) ** 0.5

    def _likeness(self, seen: Seen) -> Array:
        return np.array([self._covariance(seen, each) for each in self._known])


class Model:
    """Of one region."""

    def __init__(self, network: Network, recipe: Features) -> None:
        self._network = network
        self._recipe = recipe
        self._whole = _Regression(_covariance, _NOISE)
        self._by_words = _Regression(_shared, 2 * _NOISE)

    def see(self, own: Features, words: Collection[str]) -> Seen:
        guess, units = self._network.guess(own, self._recipe)
        return Seen(guess, units / (1 + np.linalg.norm(units)), frozenset({*words, *losses(own, self._recipe)}))

    def learn(self, seen: Seen, time: float) -> None:
        self._whole.learn(seen, logarithm := min(float(np.log(time)), SLOWEST))
        self._by_words.learn(self._heard(word for word in seen.words if not word.startswith(FEWER)), logarithm)

    def predict(self, seen: Seen) -> tuple[float, float]:
        """The mean and the standard deviation."""
        return self._whole.predict(seen)

    def of_words(self, words: Collection[str]) -> tuple[float, float]:
        """The same for a move that has not been applied yet."""
        return self._by_words.predict(self._heard(words))

    def _heard(self, words: Iterable[str]) -> Seen:
        own = frozenset(words)
        return Seen(sum(self._network.moves.get(word, 0) for word in own), np.zeros(0), own)


def _shared(one: Seen, other: Seen) -> float:
    return _WORD**2 * sum(map(weight, one.words & other.words))


def _covariance(one: Seen, other: Seen) -> float:
    return _shared(one, other) + _SLOPE**2 * one.guess * other.guess + _UNITS**2 * float(one.units @ other.units)
