"""Which schedules to measure next: Monte Carlo tree search under the cost model, or chance alone."""

from __future__ import annotations

import math
import random
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from optimizer.ir.region import Region
from optimizer.planning.schedule import RawStep, Step
from optimizer.tuning.features import Features, features, words
from optimizer.tuning.model import SLOWEST, Model, Network, Seen
from optimizer.tuning.space import Edits, State, followed, root

_EDITS = 1.5
"""How many decisions a random schedule changes, on average."""
_DRAWS = 12
"""Of moves, before a decision counts as having no new one."""
_CURIOSITY, _HOPE = 0.1, 1.0
_PER_TRIAL = 12
"""New schedules that the model sees for each one that is measured, if there is time."""
_FRUITLESS, _LENIENCE = 300, 0.005
_LONGER = 3
"""How much longer the search may look while it has nothing that could beat the best."""
_PATIENCE = 2
"""A schedule is given up once it has taken a second, and so many times as long to apply as the recipe."""


class _TooSlow(BaseException):
    pass


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """Of the processor's time. Only the main thread can be interrupted."""

    def interrupt(*_: object) -> None:
        raise _TooSlow

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


@dataclass(eq=False)
class Candidate:
    variant: str
    edits: Edits
    steps: tuple[Step, ...]
    features: Features
    seen: Seen
    time: float | None = None
    """Against the recipe's, once it is measured."""
    is_taken: bool = False
    """Whether it has been given out to be measured."""
    value: float = 0
    """The logarithm of its time, as measured or as hoped for."""


@dataclass
class _Statistics:
    visits: int = 0
    below: list[Candidate] = field(default_factory=list)


class Search:
    """Of one region. Without guidance it changes the recipe at random, with the same moves."""

    def __init__(self, region: Region, target: str, network: Network, *, seed: int = 0, guided: bool = True) -> None:
        start = time.process_time()
        self._root = root(region, target)
        self._dice = random.Random(seed)
        self._guided = guided
        self._fruitless = 0
        self._statistics: dict[State, _Statistics] = defaultdict(_Statistics)
        self.candidates: dict[str, Candidate] = {}
        path = followed(self._root, {})
        self._patience = _PATIENCE * (time.process_time() - start) + 1
        self._last: tuple[State, RawStep] | None = None
        self._chance = _EDITS / max(len(path) - 1, _EDITS)
        self.model = Model(network, features(path[-1][0].region, path[-1][0].steps))
        self.recipe = self.best = self._reached(path)
        self.recipe.time, self.recipe.is_taken, self.recipe.value = 1, True, 0

    def recall(self, edits: Edits) -> Candidate:
        return self._reached(followed(self._root, edits))

    def record(self, candidate: Candidate, ratio: float | None) -> None:
        """None if it has failed."""
        candidate.time, candidate.is_taken = ratio or math.exp(SLOWEST), True
        if self._guided:
            self.model.learn(candidate.seen, candidate.time)
        for each in self.candidates.values() if self._guided else ():
            self._appraise(each)

    def propose(self, count: int, seconds: float) -> list[Candidate]:
        """Looks for about so long, but until it has that many. Fewer means that no new ones are to be found."""
        start, known, self._fruitless = time.monotonic(), len(self.candidates), 0
        while self._fruitless < _FRUITLESS:
            if len(waiting := self.waiting()) >= count:
                effort = 1 if waiting[count - 1].value < self.best.value else _LONGER
                has_enough = len(self.candidates) - known >= count * _PER_TRIAL * effort * self._guided
                if has_enough or time.monotonic() - start > seconds * effort:
                    break
            before = len(self.candidates)
            try:
                with _limited(self._patience):
                    self._simulate()
            except _TooSlow:
                if self._last:
                    self._last[0].forbid(self._last[1])
            self._fruitless = 0 if len(self.candidates) > before else self._fruitless + 1
        chosen = self.waiting()[:count]
        for each in chosen:
            each.is_taken = True
        return chosen

    def waiting(self) -> list[Candidate]:
        """The most promising first."""
        found = [each for each in self.candidates.values() if not each.is_taken]
        return sorted(found, key=lambda each: each.value) if self._guided else found

    def _simulate(self) -> None:
        """Down the tree to the decision that is to be changed, and on from there as the best so far has gone."""
        state, path, is_in_tree = self._root, list[tuple[State, RawStep]](), self._guided
        self._last = None
        while state.decision:
            move = self._select(state) if is_in_tree else None
            lean = (0.6 if state.may_add else 1.6) * (1 if is_in_tree else 0.3) if self._guided else 1
            is_new = self._dice.random() < self._chance * lean
            if is_new and (drawn := self._new_move(state)) is not None:
                move, is_in_tree = drawn, False
            elif not is_in_tree and self._guided and state.after(own := self.best.edits.get(state.decision)):
                move = own
            path.append((state, move))
            if not (child := state.after(move)):
                edited, edit = next(each for each in reversed(path) if each[1] is not None)
                edited.forbid(edit)
                return
            state = child
        self._reached([*path, (state, None)])

    def _select(self, state: State) -> RawStep:
        """By the best that each child has led to, and by how seldom it has been visited."""
        total = math.log(self._statistics[state].visits + 2)

        def bound(child: State) -> float:
            own = self._statistics[child]
            least = min((each.value for each in own.below), default=0)
            return least - _CURIOSITY * math.sqrt(total / (own.visits + 1))

        known = {key: bound(child) for key, child in state.children.items() if child}
        return state.moves[min(known, key=lambda key: known[key])] if known else None

    def _new_move(self, state: State) -> RawStep:
        """Under guidance, in the order of one draw from the model's belief about each, if that beats the best's move.

        The longer nothing new is found, the less it has to."""
        moves = [move for _ in range(_DRAWS) if (move := state.draw(self._dice)) is not None]
        if self._guided:
            bar, _ = self.model.of_words(words(state, self.best.edits.get(state.decision)))
            hopes = {repr(move): self._dice.gauss(*self.model.of_words(words(state, move))) for move in moves}
            moves = [move for move in moves if hopes[repr(move)] < bar + self._fruitless * _LENIENCE]
            moves.sort(key=lambda move: hopes[repr(move)])
        earlier = self._last
        for move in moves:
            self._last = state, move
            if state.after(move):
                return move
        self._last = earlier
        return None

    def _reached(self, path: Iterable[tuple[State, RawStep]]) -> Candidate:
        *steps, (last, _) = path
        if (candidate := self.candidates.get(last.variant)) is None:
            edits = {state.decision: move for state, move in steps if move is not None}
            own = features(last.region, last.steps)
            seen = self.model.see(own, {word for state, move in steps for word in words(state, move)})
            candidate = Candidate(last.variant, edits, last.steps, own, seen)
            self.candidates[last.variant] = candidate
            self._appraise(candidate)
        for state in (*(state for state, _ in steps), last):
            statistics = self._statistics[state]
            statistics.visits += 1
            statistics.below += [] if candidate in statistics.below else [candidate]
        return candidate

    def _appraise(self, candidate: Candidate) -> None:
        mean, spread = self.model.predict(candidate.seen)
        candidate.value = mean - _HOPE * spread if candidate.time is None else (mean + math.log(candidate.time)) / 2
