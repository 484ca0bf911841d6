"""What `annopt annotation test` needs to know beyond a meaning. docs/annotation-testing.md describes it for users."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from optimizer.library.exercises import Exercise
from optimizer.yamlfile import Strict

Role = Literal["size", "stride", "number", "offsets", "indices", "permutation"]


class ObjectTesting(Strict):
    """How arguments of one of the library's types are made."""

    type: str = Field(min_length=1)
    """The type as a parameter has it, less `const`: `Vec`, or `gsl_spmatrix *`."""
    name: str = ""
    """With a name, it serves only the arguments that ask for it by `object`."""
    sizes: tuple[str, ...] = ()
    """Variables of type `long` for `create`, which the test sets to sizes of 0 or more."""
    options: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """Further variables for `create`, each with the values that it may take."""
    create: str = Field(min_length=1)
    """C statements that set `self`, best over arrays from `ANNOPT_ARRAY(type, count)`."""
    view: str = ""
    """C statements that pass what else a call may change in `self` to `ANNOPT_OBSERVE(number)`."""
    destroy: str = ""
    """C statements that release `self`, but not the arrays from `ANNOPT_ARRAY`."""

    @model_validator(mode="after")
    def _check_variables(self) -> Self:
        names = [*self.sizes, *self.options]
        if bad := [name for name in names if not name.isidentifier() or names.count(name) > 1]:
            raise ValueError(f"`{bad[0]}` cannot name a variable here")
        if empty := [name for name, values in self.options.items() if not values]:
            raise ValueError(f"the option `{empty[0]}` has no values")
        return self


class FileTesting(Strict):
    """How the library's routines are tested."""

    packages: tuple[str, ...] = ()
    """Packages whose compiler and linker flags `pkg-config` gives."""
    flags: tuple[str, ...] = ()
    """Compiler flags that the library's headers need, such as a `-I`. Those of the command come first."""
    headers: tuple[str, ...] = ()
    """The library's headers that only `test` and `lint` need. They follow the file's own."""
    prelude: str = ""
    """C that only the test needs, such as helpers of `create`. It follows the file's own."""
    setup: str = ""
    """C statements that run once before all calls, such as the library's initialization."""
    teardown: str = ""
    """C statements that run once after all calls."""
    objects: tuple[ObjectTesting, ...] = ()
    """How to make arguments of the types that are more than plain structs."""
    exercises: tuple[Exercise, ...] = ()
    """For a C++ file: the uses through which its meanings are tested."""


class ArgumentTesting(Strict):
    """What to pass for one parameter or field, where its type and its use in the meaning do not tell."""

    type: str = ""
    """What a `void *` points to, such as `double` for complex numbers that are pairs of doubles."""
    object: str = ""
    """The `name` of the item of `objects` that makes it."""
    role: Role | None = None
    """What an integer is (`size`, `stride`, `number`), or an array of them (`offsets`, `indices`, `permutation`)."""
    values: tuple[float, ...] = ()
    """The only values that it, or each of its elements, takes."""
    range: tuple[float, float] | None = None
    """The least and the greatest value that it, or each of its elements, takes."""
    finite: bool = False
    """Keeps NaN and infinity out of the elements that the meaning does not read."""
    extremes: bool = False
    """Also tries huge and tiny magnitudes, NaN and infinity in the elements that the meaning reads."""

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.values and self.range:
            raise ValueError("give either `values` or `range`")
        if self.range and not self.range[0] <= self.range[1]:
            raise ValueError("`range` starts with its least value")
        return self


class EntryTesting(Strict):
    """How one routine is tested."""

    arguments: dict[str, ArgumentTesting] = Field(default_factory=dict)
    """By the name of a parameter, or of a field as in `a->rows`."""
    prepare: str = ""
    """C statements on the parameters that adjust the generated arrays before each call."""
    only: tuple[str, ...] = ()
    """Clauses that limit the tested calls further, where the library's builds disagree."""
    tolerance: float | None = Field(default=None, ge=0)
    """The relative error allowed, for a routine that approximates."""
    skip: str = ""
    """Why the routine cannot be tested. It is then listed, and never counted as passed."""
