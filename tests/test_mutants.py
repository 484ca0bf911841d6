"""`annotation test` must catch slips that are planted in the shipped meanings.

Every mutant that survives counts against it, even one that means the same as the original, so the rate is a lower
bound. ANNOPT_MUTANTS=all mutates every place of each entry, and `pytest -s` shows the figures.
"""

import os
import random
import re
from collections import Counter
from dataclasses import replace

import pytest
from meanings import CATALOG
from shipped import MEANINGS, is_installed

from optimizer.conformance.meanings import Subject
from optimizer.conformance.run import try_subjects

LOOP = r"(\bfor \([^;]*; *\w+) < ([^;]+);"
KINDS = {
    "sign": [(r" \+ ", " - "), (r" - ", " + "), (r" \+= ", " -= "), (r" -= ", " += "), (r"= -(?=[a-z])", "= ")],
    "one too many": [(LOOP, r"\1 <= \2;")],
    "one too few": [(LOOP, r"\1 + 1 < \2;"), (r"(\bfor \(\w+ \w+ = [^;,]+);", r"\1 + 1;")],
    "+= for =": [(r"(?m)(\]|^ *\*[a-z]+) = (?!\{)", r"\1 += ")],
    "= for +=": [(r" [-+*/]= ", " = ")],
    "operation": [(r" \*= ", " /= "), (r" /= ", " *= "), (r"\] \* ", "] / "), (r"\] / ", "] * ")],
    "condition": [(r" == ", " != "), (r" != ", " == ")],
    "other stride": [(r"\bincx\b(?=.*\bincy\b)", "incy"), (r"->tda\b", "->size2"), (r" \* \w+->stride\b", "")],
}


def mutants(routine, kind):
    start = routine.means.index("{")
    return [
        replace(routine, means=routine.means[: found.start()] + found.expand(text) + routine.means[found.end() :])
        for pattern, text in KINDS[kind]
        for found in re.compile(pattern).finditer(routine.means, start)
    ]


def calls(routine, name):
    """Whether it calls that internal routine, itself or through others."""
    callees = set(re.findall(r"\b(\w+)\(", routine.means)) - {routine.name}
    inner = (CATALOG[callee][0] for callee in callees if callee in CATALOG)
    return name in callees or any(each.internal and calls(each, name) for each in inner)


def subjects(mutant):
    if not mutant.internal:
        return [Subject(mutant)]
    callers = [each for each in MEANINGS[mutant.library] if not each.internal and calls(each, mutant.name)]
    callers = callers[::6] if len(callers) > 24 else callers  # A survivor takes one build for each.
    return [Subject(caller, {mutant.name: mutant}) for caller in callers]


def planted(library, places):
    """For each entry and kind, so many mutants of one of the entry's routines."""
    draw = random.Random(library.name)
    for index in sorted({routine.index for routine in MEANINGS[library]}):
        for kind in KINDS:
            routine = draw.choice([each for each in MEANINGS[library] if each.index == index])
            found = mutants(routine, kind)
            yield from ((kind, routine, mutant) for mutant in draw.sample(found, min(places, len(found))))


def survivors(chosen):
    """They are of one file. The callers of an internal routine are tried in turn, until one catches the mutant."""
    waiting, left = [(each, subjects(each[-1])) for each in chosen], []
    while waiting:
        left += [each for each, rest in waiting if not rest]
        waiting = [(each, rest) for each, rest in waiting if rest]
        verdicts = try_subjects([rest[0] for _, rest in waiting], CATALOG, shrinks=False)
        waiting = [(each, rest[1:]) for (each, rest), got in zip(waiting, verdicts, strict=True) if not got.failed]
    return left


def change(routine, mutant):
    lines = zip(routine.means.splitlines(), mutant.means.splitlines(), strict=True)
    return next(f"{routine.name}: {old.strip()}  =>  {new.strip()}" for old, new in lines if old != new)


@pytest.mark.exhaustive
def test_nearly_all_mutants_of_the_shipped_meanings_are_caught():
    places = 1000 if os.environ.get("ANNOPT_MUTANTS") == "all" else 1
    made, left = [], []
    for library in filter(is_installed, MEANINGS):
        made += (chosen := list(planted(library, places)))
        left += survivors(chosen)
    totals, missed = Counter(kind for kind, *_ in made), Counter(kind for kind, *_ in left)
    print("", *(change(routine, mutant) for _, routine, mutant in left), sep="\n")
    print(*(f"{kind}: {totals[kind] - missed[kind]} of {totals[kind]}" for kind in KINDS), sep="\n")
    print(f"caught {len(made) - len(left)} of {len(made)}")
    assert min(totals[kind] for kind in KINDS) >= 20
    assert len(left) <= 0.05 * len(made)


def test_every_mutant_of_gemv_is_caught():
    (routine,) = CATALOG["cblas_dgemv"]
    kinds = ("sign", "one too many", "one too few", "+= for =", "= for +=")
    chosen = [(kind, routine, mutant) for kind in kinds for mutant in mutants(routine, kind)]
    assert {kind for kind, *_ in chosen} == set(kinds)
    assert [change(routine, mutant) for *_, mutant in survivors(chosen)] == []
