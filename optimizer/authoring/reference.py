"""The format of annotation files as JSON Schema, for editors, and as a reference page."""

from __future__ import annotations

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, get_args

from pydantic import BaseModel

from optimizer.library.schema import AnnotationFile

Schema = dict[str, Any]

_WORDS = {"string": "text", "integer": "integer", "number": "number", "boolean": "`true` or `false`"}
_PLURALS = {"text": "texts", "integer": "integers", "number": "numbers"}
_INTRODUCTION = """\
# Annotation reference

Every key of an annotation file. [Annotations](annotations.md) explains how they work together, and
`annopt annotation schema` prints the same as JSON Schema for an editor.

`annopt annotation schema --markdown` generates this page from the schema.
"""


def annotation_schema() -> Schema:
    schema = AnnotationFile.model_json_schema()
    # Pydantic can read the docstrings itself, but every run of annopt would pay for that.
    for model in _models(AnnotationFile):
        properties = (schema if model is AnnotationFile else schema["$defs"][model.__name__])["properties"]
        for name, text in _docstrings(model):
            properties[model.model_fields[name].alias or name]["description"] = text
    schema["$defs"]["Entry"]["allOf"] = [
        {"oneOf": [{"required": [key]} for key in ("name", "names")]},
        {"anyOf": [{"required": [key]} for key in ("means", "effects", "unfinished")]},
    ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "annopt annotations"}


def annotation_reference() -> str:
    """In Markdown, with a section for each kind of mapping."""
    schema = annotation_schema()
    titles: dict[str, str] = {}
    sections = [("The file", "", schema)]
    for _, path, own in sections:
        for key, value in own["properties"].items():
            for name in (name for name in _references(value) if name not in titles):
                titles[name] = f"{path}{key}"
                sections.append((f"`{titles[name]}`", f"{titles[name]}.", schema["$defs"][name]))
    lines = [_INTRODUCTION]
    for title, _, own in sections:
        lines += [f"## {title}", "", " ".join(own.get("description", "").split()), ""]
        lines += ["| Key | Value | Default | Meaning |", "| --- | --- | --- | --- |"]
        for key, value in own["properties"].items():
            default = "required" if key in own.get("required", ()) else _default(value.get("default"))
            cells = (f"`{key}`", _kind(value, titles), default, value.get("description", "").replace("|", r"\|"))
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        for field in annotation.model_fields.values():
            yield from _models(field.annotation)
    for argument in get_args(annotation):
        yield from _models(argument)


def _docstrings(model: type[BaseModel]) -> Iterator[tuple[str, str]]:
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str() as text)):
                yield name, " ".join(text.split())


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2]
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _references(inner)


def _kind(schema: Schema, titles: dict[str, str]) -> str:
    if "$ref" in schema:
        title = titles[next(_references(schema))]
        return f"[mapping](#{title.replace('.', '')})"
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(_kind(each, titles) for each in schema["anyOf"] if each.get("type") != "null"))
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else ()):
        return ", ".join(f"`{each}`" for each in choices)
    if "prefixItems" in schema:
        return f"[{', '.join(_kind(each, titles) for each in schema['prefixItems'])}]"
    if inner := schema.get("items") or schema.get("additionalProperties"):
        kind = _kind(inner, titles)
        plural = _PLURALS.get(kind) or kind.replace("mapping", "mappings", 1).replace("list", "lists", 1)
        return f"list of {plural}" if "items" in schema else f"mapping to {plural}"
    return _WORDS.get(schema.get("type", ""), "any")


def _default(value: object) -> str:
    is_absent = value is None or value in ("", [], {})
    return "" if is_absent else f"`{value if isinstance(value, str) else json.dumps(value)}`"
