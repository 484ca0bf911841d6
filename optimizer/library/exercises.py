"""The uses through which `annopt annotation test` reaches the meanings of a C++ library."""

from __future__ import annotations

from pydantic import Field

from optimizer.yamlfile import Strict


class Exercise(Strict):
    """Statements that use a C++ library, and the objects that they work on."""

    arguments: str
    """A parameter list of numbers and pointers to numbers. The test makes up their values."""
    before: str = ""
    """Statements that make the library's objects from the arguments. The real library runs them."""
    uses: tuple[str, ...] = Field(min_length=1)
    """Each is a test of its own: statements that run once in the real library and once with the meanings."""
    after: str = ""
    """Statements that copy what the objects hold to the pointers, where it is compared. The real library runs them."""
    variants: tuple[dict[str, str], ...] = ()
    """Placeholder values. The exercise is read once for each."""
