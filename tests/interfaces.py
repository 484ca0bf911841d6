"""What users' scripts and files rely on: the Python API, the command line and the keys of the YAML formats.

Each is a set of owners, such as a function, with members, such as its parameters, and facts about those. Run this file
to add what is new to the saved sample.
"""

import dataclasses
import inspect
import json
import sys
import typing
from pathlib import Path

import pydantic
import typer.main

import optimizer
from optimizer import plugin
from optimizer.checking import baseline
from optimizer.cli.app import app
from optimizer.components.registry import COMPONENTS, parameters
from optimizer.harness.case import Case
from optimizer.library.schema import AnnotationFile
from optimizer.planning.formats import EdgeFormat, Format
from optimizer.planning.lock import LockFile
from optimizer.planning.patterns import PatternFile
from optimizer.planning.schedule import ScheduleFile
from optimizer.scope.config import Settings
from optimizer.scope.rules import RULES

SAVED = Path(__file__).parent / "stored/interfaces.json"
SCHEMAS = {
    "annotations": AnnotationFile,
    "baseline": baseline._File,
    "case": Case,
    "configuration": Settings,
    "descriptor": optimizer.Descriptor,
    "edge format": EdgeFormat,
    "lock": LockFile,
    "pattern": PatternFile,
    "schedule": ScheduleFile,
    "sparse format": Format,
}
BUILT_BY_USERS = {"Baseline", "Budget", "InputError", "KernelOptions", "Options", "Program", "Component", "Refusal"}
RESULTS = ("Conformance.verdicts", "Diagnostic.rule", "Kernel.variants", "Lint.faults", "Tuning.regions")
RESULTS += ("Verification.regions", "list_annotations.return", "read_matrix.return", "show_routine.return")
"""Where classes are found that have no public name."""
INTERNAL = {"Description.union", "Diagnostic.file", "Diagnostic.region", "Options.config_file", "Options.names"}


def commands(group=None, path=()):
    for name, each in (group or typer.main.get_command(app)).commands.items():
        yield from commands(each, (*path, name)) if hasattr(each, "commands") else [(" ".join((*path, name)), each)]


def current():
    found = dict([*_python(optimizer), *_python(plugin), *_command_line()])
    for name, model in SCHEMAS.items():
        schema = model.model_json_schema()
        found |= _keys(f"format {name}", schema, schema.get("$defs", {}), ())
    for name, component in COMPONENTS.items():
        found[f"component {name}"] = {key: {"type": type(v).__name__} for key, v in parameters(component).items()}
    return json.loads(json.dumps(found | {"rules": {name: {} for name in RULES}}))


def breaks(saved, now):
    """A list may grow, a required member may become optional, and a new one must be optional."""
    for owner, members in saved.items():
        if owner not in now:
            yield f"{owner} is gone"
            continue
        yield from (f"{owner}: {name} is gone" for name in members if name not in now[owner])
        for name, facts in now[owner].items():
            if facts.get("required") and not members.get(name, {}).get("required"):
                yield f"{owner}: {name} is newly required"
            for key, old in members.get(name, {}).items():
                new = facts.get(key)
                if key != "required" and not (set(old) <= set(new or ()) if isinstance(old, list) else old == new):
                    yield f"{owner}: the {key} of {name} was {old}, and is {new}"


def _python(module):
    yield module.__name__, {name: {} for name in module.__all__}
    for name in module.__all__:
        value, owner = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.isfunction(value) or name in BUILT_BY_USERS:
            yield f"{owner}()", _signature(value)
        if module is optimizer and inspect.isclass(value) and not issubclass(value, pydantic.BaseModel):
            yield from _attributes(owner, value)
    for place in RESULTS if module is optimizer else ():
        name, member = place.split(".")
        hint = typing.get_type_hints(getattr(optimizer, name))[member]
        yield from _attributes(f"optimizer.{place}", next(iter(typing.get_args(hint)), hint))


def _attributes(owner, kind):
    names = {each.name for each in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    names = {n for n in names | vars(kind).keys() if not n.startswith("_") and f"{kind.__name__}.{n}" not in INTERNAL}
    methods = {name for name in names if inspect.isfunction(getattr(kind, name, None))}
    yield owner, {name: {"is_method": name in methods} for name in sorted(names)}
    yield from ((f"{owner}.{name}()", _signature(getattr(kind, name))) for name in sorted(methods))


def _signature(function):
    members = {}
    for at, (name, each) in enumerate(inspect.signature(function).parameters.items()):
        facts = members[name] = {} if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else {"position": at}
        if each.default is each.empty:
            facts["required"] = each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        elif not callable(each.default):
            facts["default"] = repr(each.default)
    return members


def _command_line():
    for name, command in [("", typer.main.get_command(app)), *commands()]:
        members = {"--": {}} if getattr(command, "takes_flags", False) else {}
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            facts = {"required": each.required}
            facts |= {"repeatable": True} if each.multiple or each.nargs == -1 else {}
            facts |= {"choices": list(map(str, kinds))} if (kinds := each.type_descriptor.choices) else {}
            if each in arguments:
                members[f"argument {arguments.index(each)}"] = facts
            else:
                facts |= {"is_flag": each.is_flag} | ({} if each.default is None else {"default": str(each.default)})
                first, *others = sorted([*each.opts, *each.secondary_opts])
                members |= {first: facts} | dict.fromkeys(others, facts | {"required": False})
        yield f"annopt {name}".strip(), members


def _keys(owner, schema, definitions, around):
    """An owner for each mapping with fixed keys. One that holds its own kind is entered once."""
    found = {}
    for each in _alternatives(schema, definitions):
        for inner in (each.get("items"), each.get("additionalProperties")):
            found |= _keys(owner, inner, definitions, around) if isinstance(inner, dict) else {}
        if each in around:
            continue
        for key, value in each.get("properties", {}).items():
            forms = list(_alternatives(value, definitions))
            facts = {"required": key in each.get("required", ()), "types": [f.get("type", "any") for f in forms]}
            if choices := [c for form in forms for c in form.get("enum", [form["const"]] if "const" in form else [])]:
                facts["choices"] = choices
            facts |= {"default": repr(value["default"])} if not isinstance(value.get("default", {}), dict) else {}
            found.setdefault(owner, {})[key] = facts
            found |= _keys(f"{owner}.{key}", value, definitions, (*around, each))
    return found


def _alternatives(schema, definitions):
    if "$ref" in schema:
        yield from _alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif "anyOf" in schema:
        yield from (each for member in schema["anyOf"] for each in _alternatives(member, definitions))
    else:
        yield schema


if __name__ == "__main__":
    now = current()
    if broken := list(breaks(json.loads(SAVED.read_text()) if SAVED.exists() else {}, now)):
        sys.exit("\n".join(broken))
    owners = (
        f"{json.dumps(owner)}: {{" + ",".join(f"\n  {json.dumps(k)}: {json.dumps(v)}" for k, v in members.items()) + "}"
        for owner, members in sorted(now.items())
    )
    SAVED.write_text("{\n" + ",\n".join(owners) + "\n}\n")
