"""The inputs of one function: what can be chosen, likely choices, and variations on them.

Nothing here has to be right. An input is valid if the original runs cleanly on it, and useful if a fast path takes it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import get_args

import numpy as np

from optimizer.frontend.entries import Place
from optimizer.frontend.text import words_of
from optimizer.verification.driver import SETTINGS, Pattern, Settings, Table
from optimizer.verification.objects import Recipe

TARGET, DELTA, PITCH, LOW, HIGH, SHIFT, FIXED = range(7)
"""The settings of a pointer."""
KEEP = SETTINGS - 1
_NOWHERE, _LINK = -1, -2
_HANDLES = 8
"""In an array of a library's objects."""
_WIDEST = 3

_STRIDE = re.compile(r"(?i)inc(_?[a-z]|r\w*|rement)?|\w*_?stride\w*")
_LEADING = re.compile(r"(?i)ld_?\w{0,4}|tda|\w*pitch|leading\w*")
_REPEATS = re.compile(r"(?i)\w*(steps|iter|sweep|times|tries|rounds|epochs|repeat|reps|degree|radius|tmax)\w*|n_?t")
_START = re.compile(r"(?i)(\w+_|[a-z])?(first|start|begin|lo|low|lower|offset)|lb|[ijk]0")
_OFFSETS = re.compile(r"(?i)\w*(ptr|start|offs)\w*|ia|[a-z]?p|xadj")
_PROMISES = re.compile(r"restrict|noalias|simd|ivdep|aligned")
"""The original may be wrong for shared or unaligned arrays, with no sanitizer to say so."""
_WHOLE_GRAPH = re.compile(r"[:;]\s+(level-synchronize|converge)\s")
"""Steps whose guards read all of a graph. An array that ends where the original stops breaks their premise."""
_DEMANDED = re.compile(r"(\w+) != (-?\d+\.?\d*)[fUL]*\)\s*return 0")
_EQUAL = re.compile(r"([^\W\d]\w*) != (?:\(\w+\))?([^\W\d]\w*)\)\s*return 0")


@dataclass(frozen=True)
class Size:
    """`times * n ** power + plus`, where n is one of an input's dimensions, or the widest."""

    dimension: int = 0
    plus: int = 0
    times: int = 1
    power: int = 1

    def of(self, dimensions: Sequence[int]) -> int:
        return int(self.times * (*dimensions, max(dimensions))[self.dimension] ** self.power + self.plus)


Choice = Size | float | str
Knob = tuple[int, int]
"""The number of a place, and which of its choices."""


@dataclass(frozen=True)
class Input:
    dimensions: tuple[int, ...]
    choices: Mapping[Knob, Choice]
    seed: int = 1
    threads: int = 2
    reals: tuple[float, float] = (-1, 1)
    """The range of the elements."""
    width: int = 3
    """The mean length of a sparse row."""
    is_banded: bool = False
    shift: int = 0
    """By so many elements, arrays start after an aligned address."""
    aliases: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """Pointers that lead into another's array, with the distance in elements."""

    def number(self, knob: Knob) -> float:
        choice = self.choices[knob]
        assert not isinstance(choice, str)
        return choice.of(self.dimensions) if isinstance(choice, Size) else choice

    def choosing(self, choices: Mapping[Knob, Choice]) -> Input:
        return replace(self, choices={**self.choices, **choices})


_DIMENSIONS = (Size(0), Size(1), Size(2))
_LENGTHS = (*_DIMENSIONS, Size(0, 1), Size(_WIDEST, 2), Size(_WIDEST, 8, 8), Size(_WIDEST, power=2))


class Inputs:
    def __init__(self, table: Table, code: str, recipes: Sequence[Recipe]) -> None:
        """`code` is that of the fast paths, whose guards tell which values they wait for."""
        self.table = table
        self.options: dict[Knob, list[Choice]] = {}
        """The first of each is the most likely."""
        self.lengths: list[Knob] = []
        self.is_bulk: dict[int, bool] = {}
        self.recipes = {recipe.made.type: (at, recipe.made) for at, recipe in enumerate(recipes)}
        self._text = f"{table.entry.text}\n{code}"
        self._demanded = [(name, float(value)) for name, value in _DEMANDED.findall(code)]
        self.reads_whole_graph = bool(_WHOLE_GRAPH.search(code))
        self._is_promised = bool(_PROMISES.search(table.entry.text))
        self._links: dict[int, list[int]] = {}
        self._sharable: list[int] = []
        for root in table.entry.roots:
            if root is not table.entry.result:
                self._visit(root, home=None, is_bulk=False)
        for variable in table.entry.variables:
            if variable.is_initialized:
                self.options[table.number(variable.place), KEEP] = [1, 0]
        self._named = [
            knob
            for knob, options in self.options.items()
            if _last(table.places[knob[0]]) in self._text and options != ["any"]
        ]
        self._classes = {name: name for pair in _EQUAL.findall(code) for name in pair}
        """For each size that a guard compares with another, one name for all that must be equal."""
        for one, other in _EQUAL.findall(code):
            old, new = self._classes[one], self._classes[other]
            self._classes = {name: new if each == old else each for name, each in self._classes.items()}

    def likely(self, size: int) -> Iterator[Input]:
        """All sizes are equal in these, which satisfies most relations among them."""
        usual = Input((size,) * 3, {knob: options[0] for knob, options in self.options.items()})
        if any(self.table.places[at].kind == "container" for at, _ in self.lengths):
            usual = replace(usual, width=1)
        yield usual
        yield replace(usual, reals=(0.1, 1)).choosing({knob: 0 for knob in self.options if knob[1] == KEEP})
        for knob in self.options:
            yield from (usual.choosing({knob: each}) for each in self._demands(self.table.places[knob[0]])[1:])
        free = [knob for knob in self.lengths if self.options[knob][0] == Size(0)]
        for length in (Size(_WIDEST, 2), Size(_WIDEST, power=2), Size(_WIDEST, 64, 8, 3)) if free else ():
            yield usual.choosing(dict.fromkeys(free, length))

    def varied(self, base: Input, random: Random, changes: int) -> Input:
        """With other data, and so many other choices."""
        knobs = random.sample(self._named, min(changes, len(self._named)))
        small = 1 / max(*base.dimensions, 2)
        return replace(
            base.choosing({knob: random.choice(self.options[knob]) for knob in knobs}),
            seed=random.randrange(2**30),
            threads=random.choice((2, 3, 4)),
            reals=random.choice((base.reals, (-1, 1), (-1, 1), (0.1, 1), (-small, small), (-4, 4))),
            width=random.choice((base.width, base.width, 1, 5, 9)),
            is_banded=random.random() < 0.35,
            shift=0 if self._is_promised else random.choice((0, 0, 1, 2, 3, 5)),
            aliases={},
        )

    def apart(self, base: Input, random: Random) -> Input:
        """With its sizes spread over the dimensions, but for those that the guards want equal."""
        drawn: dict[object, Choice] = {}
        sizes = {knob: self._class(knob) for knob, choice in base.choices.items() if choice in _DIMENSIONS}
        return base.choosing({knob: drawn.setdefault(key, random.choice(_DIMENSIONS)) for knob, key in sizes.items()})

    def _class(self, knob: Knob) -> object:
        place = self.table.places[knob[0]]
        name = _flat(place)
        endings = {"container": (("_rows", "_size"), ("_cols",))[knob[1] > 0]}.get(place.kind, ("",))
        if place.kind == "handle":
            endings = (f"_{self.recipes[place.why][1].sizes[knob[1]]}",)
        return next((self._classes[name + each] for each in endings if name + each in self._classes), knob)

    def sharings(self) -> list[dict[int, tuple[int, int]]]:
        """The ways in which two pointers may share an array."""
        places, found = self.table.places, []
        for one in self._sharable:
            for other in (each for each in self._sharable if each < one):
                if _pointed(places[one]) == _pointed(places[other]):
                    distances = (0, 1, -1) if places[one].parts and not places[one].parts[0].parts else (0,)
                    found += [{one: (other, distance)} for distance in distances]
        return [] if self._is_promised else found

    def settings(self, chosen: Input) -> Settings:
        """The extents of the arrays are left to a survey."""
        rows = np.zeros((len(self.table.places), SETTINGS))
        for at, place in enumerate(self.table.places):
            values = self._settings(at, place, chosen) if at in self.is_bulk else ()
            rows[at, : len(values)] = values
            is_kept = (at, KEEP) in chosen.choices and chosen.number((at, KEEP))
            rows[at, KEEP] = 2 if place is self.table.entry.result else is_kept
        return rows

    def _settings(self, at: int, place: Place, chosen: Input) -> Sequence[float]:
        knobs = [(at, which) for which in range(SETTINGS - 1) if (at, which) in chosen.choices]
        choice = chosen.choices.get((at, 0))
        if isinstance(choice, str):
            return chosen.reals if place.kind == "real" else _pattern(choice, chosen, place)
        numbers = [chosen.number(knob) for knob in knobs]
        match place.kind:
            case "real":
                return numbers * 2
            case "signed" | "unsigned":
                return [0, *numbers]
            case "container":
                return [numbers[0], numbers[-1], chosen.width, chosen.is_banded]
            case "handle":
                shared = chosen.aliases.get(at, (_NOWHERE,))[0]
                return [self.recipes[place.why][0], shared, *chosen.reals, chosen.width, chosen.is_banded, *numbers]
            case "pointer" if place.is_link:
                home = next((home for home, links in self._links.items() if at in links), None)
                if home is None:
                    return [_NOWHERE]
                links = self._links[home]
                return [_LINK, links.index(at) + 1, len(links), home, chosen.dimensions[0]]
            case "pointer":
                (target, delta), element = chosen.aliases.get(at, (at, 0)), place.parts[0]
                if _holds_objects(element):
                    count = _HANDLES if element.kind == "handle" and self._is_subscripted(place) else 1
                    return [target, 0, 0, 0, (target == at) * count * element.size, 0, 1]
                shift = chosen.shift * element.size * (not element.parts)
                return [target, delta, numbers[0] + 8 if numbers else max(chosen.dimensions) + 8, 0, 0, shift]
        return numbers

    def _visit(self, place: Place, home: int | None, *, is_bulk: bool) -> None:
        at, name = self.table.number(place), _last(place)
        self.is_bulk[at] = is_bulk
        if place.kind in ("signed", "unsigned"):
            self.options[at, 0] = self._integers(place, is_bulk=is_bulk)
        elif place.kind == "real":
            usual = 0.2 + 0.6 * Random(at).random()
            scalars: list[Choice] = [usual, -usual, usual, 1.5 + usual, 1e-3 * usual, 1e-9, 0, 1, -1]
            small = [1e-9] if re.search(r"(?i)tol|eps|goal", name) else []
            self.options[at, 0] = [*self._demands(place), *(["any"] if is_bulk else [*small, *scalars])]
        elif place.kind == "function":
            self.options[at, 0] = list(range(len(place.targets)))
        elif place.kind == "container":
            is_offsets = place.parts[0].kind in ("signed", "unsigned") and self._are_offsets(name)
            self.options |= {(at, 0): [Size(0, is_offsets), *_LENGTHS], (at, 1): list(_DIMENSIONS)}
            self.lengths.append((at, 0))
        elif place.kind == "handle":
            made = self.recipes[place.why][1]
            options: list[list[Choice]] = [list(_DIMENSIONS) for _ in made.sizes]
            for option, values in made.options.items():
                demanded = self._demands(Place("signed", f"{place.name}.{option}", "", 0))
                options.append([*(each for each in demanded if each in values), *values])
            self.options |= {(at, which): each for which, each in enumerate(options)}
        elif place.is_link and home is not None:
            self._links.setdefault(home, []).append(at)
        elif place.kind == "pointer" and is_bulk:
            self.options[at, 0] = [Size(_WIDEST), Size(_WIDEST, 5), Size(_WIDEST, times=4), 1024]
        if not is_bulk and (place.kind == "handle" or (place.kind == "pointer" and place.parts)):
            self._sharable.append(at)
        for part in place.parts:
            if place.kind == "pointer":
                is_one = place.is_reference or not self._is_subscripted(place)
                self._visit(part, at, is_bulk=is_bulk or not is_one)
            else:
                self._visit(part, home, is_bulk=is_bulk or place.kind != "record")

    def _is_subscripted(self, pointer: Place) -> bool:
        name, text = re.escape(_last(pointer)), self._text
        if pointer.parts[0].kind in ("record", "container", "handle"):
            return bool(re.search(rf"\b{name}\s*(\[(?!0\])|\+)|\+\+\s*{name}\b", self.table.entry.text))
        if re.search(rf"\b{name}\s*\[(?!0\])|\b{name}\s*\+|\+\+\s*{name}\b", text):
            return True
        return not re.search(rf"[^\w\s*]\s*\*\s*{name}\b", text)

    def _are_offsets(self, name: str) -> bool:
        is_paired = re.search(rf"(\b|_){re.escape(name)}\s*\[[^]]*\+ ?1\]", self._text)
        return bool(is_paired or _OFFSETS.fullmatch(name))

    def _integers(self, place: Place, *, is_bulk: bool) -> list[Choice]:
        name, demands = _last(place), self._demands(place)
        if place.choices:
            return ["flags"] if is_bulk and place.choices == (1, 0) else [*demands, *place.choices]
        if place.size == 1:
            letters = [ord(each) for each in re.findall(r"'(\w)'", self._text)]
            bulk: list[Choice] = ["letters", "flags"] if place.type.endswith("char") else ["flags"]
            return [*demands, *(["bytes"] * ("unsigned" in place.type) + bulk) * is_bulk, *letters, *b"NT", 0, 1]
        if is_bulk:
            usual = "offsets" if self._are_offsets(name) else "indices"
            return [usual, usual, usual, "offsets", "indices", "rotated", "flags", "numbers", Size(0), 1]
        if _STRIDE.fullmatch(name):
            return [*demands, 1, 1, 1, 2, 3, -1, 0, Size(_WIDEST)]
        if _LEADING.fullmatch(name):
            return [*demands, Size(_WIDEST), Size(_WIDEST, 3), Size(_WIDEST, 1), Size(0), Size(1)]
        if _REPEATS.fullmatch(name):
            return [*demands, 3, 1, 2, 4, 5, 0, 13, 40]
        if _START.fullmatch(name):
            return [*demands, 0, 1, 2, 5, *_DIMENSIONS[:2]]
        return [*demands, *_DIMENSIONS, *_DIMENSIONS, Size(_WIDEST, 3), Size(_WIDEST, power=2), 0, 1, 2, 3, -1, 13]

    def _demands(self, place: Place) -> list[Choice]:
        name = _flat(place)
        is_scalar = place.kind in ("signed", "unsigned", "real")
        return list(dict.fromkeys(v for each, v in self._demanded if is_scalar and each in (name, _last(place))))


def _last(place: Place) -> str:
    return (words_of(place.name) or [place.name])[-1]


def _flat(place: Place) -> str:
    """A fast path calls `x->stride` by the name `x_stride`."""
    return "_".join(words_of(place.name))


def _pointed(place: Place) -> str:
    return (place.parts[0].type if place.parts else place.why).removeprefix("const ")


def _holds_objects(place: Place) -> bool:
    """These are made before the call, and not as their memory is touched."""
    return place.kind in ("container", "handle") or (place.kind != "pointer" and any(map(_holds_objects, place.parts)))


def _pattern(choice: str, chosen: Input, place: Place) -> tuple[int, int, int]:
    limit = min(chosen.dimensions)
    patterns: dict[str, tuple[Pattern, int, int]] = {
        "offsets": ("even_offsets" if chosen.is_banded else "offsets", 0, chosen.width),
        "indices": ("banded", limit, chosen.width) if chosen.is_banded else ("scattered", limit, 0),
        "rotated": ("rotated", limit, 0),
        "flags": ("scattered", 2, 0),
        "bytes": ("scattered", 256, 0),
        "numbers": ("scattered", 19, -9 * (place.kind == "signed")),
        "letters": ("letters", 0, 0),
    }
    pattern, value, width = patterns[choice]
    return get_args(Pattern).index(pattern), value, width
