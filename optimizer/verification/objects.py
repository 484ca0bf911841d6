"""The recipes by which annotation files make their libraries' objects: the `testing` key."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from string import Template

from optimizer.backend.rendering import environment
from optimizer.library.catalog import Catalog, Library
from optimizer.library.testing import FileTesting, ObjectTesting


@dataclass(frozen=True)
class Recipe:
    library: Library
    testing: FileTesting
    made: ObjectTesting


def recipes_of(catalog: Catalog) -> dict[str, Recipe]:
    """By type. An item with a name serves a special need of one routine, and is passed over."""
    found = {}
    for library in dict.fromkeys(catalog[name][0].library for name in catalog):
        if testing := library.document.value.testing:
            for values in library.document.value.families or ({},):
                for made in (_filled(each, values) for each in testing.objects if not each.name):
                    found[made.type] = Recipe(library, testing, made)
    return found


def objects_source(recipes: Collection[Recipe]) -> str:
    files = dict.fromkeys(recipe.library for recipe in recipes)
    testings = [(library, library.document.value.testing or FileTesting()) for library in files]
    return (
        environment()
        .get_template("verify/objects.c.j2")
        .render(
            headers=_distinct(header for library, own in testings for header in (*library.headers, *own.headers)),
            preludes=_distinct(text for library, own in testings for text in (library.prelude, own.prelude)),
            setups=_distinct(own.setup for _, own in testings),
            recipes=[recipe.made for recipe in recipes],
        )
    )


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _filled(made: ObjectTesting, values: dict[str, str]) -> ObjectTesting:
    texts = {key: Template(getattr(made, key)).safe_substitute(values) for key in ("type", "create", "view")}
    return made.model_copy(update=texts)
