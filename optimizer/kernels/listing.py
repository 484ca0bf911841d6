"""The text of a kernel's file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from optimizer.backend.markers import as_comment
from optimizer.backend.rendering import Lines, render, wrapped
from optimizer.kernels.dispatch import UNTUNED
from optimizer.kernels.isa import InstructionSet, resolve
from optimizer.kernels.plain import REFUSE, Plain, Signature


def declarations(plain: Plain, name: str) -> str:
    """What the public function needs in order to parse."""
    signature = Signature.of(plain.root)
    prototypes = [f"{signature};", f"{replace(signature, name=UNTUNED)};"]
    return "\n".join([*_includes(plain, name), *_preludes(plain), *prototypes, ""])


def kernel(plain: Plain, name: str, fixed: Mapping[str, str], isa: InstructionSet | None, tuned: str) -> str:
    """`tuned` is the public function as the pipeline has rewritten it."""
    tuned = _unmarked(tuned).replace(UNTUNED, plain.root.name)
    lines = (resolve(tuned, isa) if isa else tuned).strip().splitlines()
    body = len(lines) - lines[::-1].index("{")
    head = max(at for at in range(body - 1) if not lines[at].startswith(" "))
    definitions = plain.definitions(name)
    text = render(
        "kernel",
        name=name,
        routine=next(iter(plain.routines)),
        library=as_comment(plain.root.library.name),
        fixed=as_comment(", ".join(f"{key}={value}" for key, value in fixed.items())),
        isa=isa,
        includes=_includes(plain, name),
        refuse=REFUSE if any(REFUSE in line for line in definitions) else "",
        prototype=wrapped([f"{replace(Signature.of(plain.root), name=name)};"]),
        preludes=_preludes(plain),
        plain=definitions,
        tuned=[*lines[:head], "", *lines[head:body], *_nested(lines[body:])],
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*text, ""]))


def _includes(plain: Plain, name: str) -> Lines:
    """A header may declare the routine with other qualifiers or integer types than the meaning's."""
    headers = dict.fromkeys(header for library in plain.libraries for header in library.headers)
    includes = [f"#include <{header}>" for header in headers]
    return [f"#define {name} {name}_as_declared", *includes, f"#undef {name}"] if includes else []


def _preludes(plain: Plain) -> Lines:
    return [line for library in plain.libraries for line in library.prelude.splitlines()]


def _unmarked(text: str) -> str:
    """A kernel has no original to go back to, so `optimize` and `revert` must not take its fast paths out."""
    text = re.sub(r"(?m)^ */\* annopt:\w+( v\d+)? \*/\n", "", text)
    text = re.sub(r"/\* annopt:\w+ v\d+ \*/ ?| ?/\* annopt:\w+ \*/", "", text)
    return re.sub(r"(?m)^/\* annopt:begin v\d+ (source=\w+\s+)?", "\n/* ", text)


def _nested(body: Lines) -> Iterator[str]:
    """Indented anew, since the pipeline moves no line that it puts braces around."""
    depth, brackets = 1, 0
    for line in map(str.strip, body):
        closed = len(line) - len(line.lstrip("} "))
        yield "    " * (depth - line.count("}", 0, closed) + 2 * bool(brackets)) + line
        depth += line.count("{") - line.count("}")
        brackets += line.count("(") - line.count(")")
