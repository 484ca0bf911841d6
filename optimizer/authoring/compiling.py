"""Put the meanings and clauses of a file before the compiler, much as a call does, and place each of its messages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from optimizer.authoring.entries import clauses_of, meaning_of
from optimizer.authoring.faults import Faults
from optimizer.authoring.located import ELSEWHERE, Located
from optimizer.backend.handles import accessor_lines, accessors, slot
from optimizer.errors import suggestion
from optimizer.frontend.clauses import Scope, TextError, blank_comments
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.declarations import Complaint, Declarations, Prototype
from optimizer.frontend.lexicon import FUNCTION_NAME, OVERLAP_FORMS
from optimizer.frontend.meanings import c_dialect, cxx_dialect
from optimizer.frontend.models import SAME_ARRAY
from optimizer.library.catalog import Catalog, Library, Routine, namespace_of
from optimizer.library.handles import handles_of
from optimizer.library.instances import ALLOCATE
from optimizer.yamlfile import Place

_CALLED = re.compile(r"\b[\w:]+(?=\s*\()")
_OVERLAP = re.compile(rf"\A({'|'.join(OVERLAP_FORMS)})(?=\s*\()")
_ALIAS = re.compile(r"\bannopt_\d+_")
_UNKNOWN = re.compile(r"(?:undeclared (?:identifier|function)|unknown type name|implicit declaration of \w+) '(\w+)'")
_NO_MEMBER = re.compile(r"no member named '(\w+)' in '(.*?)'")
_COMPARISON = re.compile(r"[=!]=|(?<![-<>])[<>](?![<>])")
_WARNINGS = ("-Wreturn-type", "-Wuninitialized", "-Wimplicit-int", "-Wint-conversion", "-Wincompatible-pointer-types")
_ALLOWED = "-Wno-incompatible-pointer-types-discards-qualifiers"
_NO_POINTER = re.compile(r".*passing '(.*?)'.* of.* type 'const volatile void \*'.*")
_C_SUPPORT = "void annopt_overlap(const volatile void *, const volatile void *);\n"
_CXX_SUPPORT = f"""template <class T, class U> bool disjoint(T, U);
template <class T, class U> bool same_or_disjoint(T, U);
template <class T> T *{ALLOCATE}(long);
template <class T, class U> bool {SAME_ARRAY}(T *, U *);
#define ANNOPT_REQUIRES(...) (void)(__VA_ARGS__)
"""


class Compiled:
    """Making one adds the faults of the file's texts to `faults`."""

    def __init__(
        self, library: Library, routines: Sequence[Routine], catalog: Catalog, command: CompileCommand, faults: Faults
    ) -> None:
        self.is_sound = True
        """Whether a call could use any of the meanings."""
        self.lacks_header = False
        self._library, self._catalog, self._faults = library, catalog, faults
        self._scope = Scope(library.path, library.prelude, library.prelude_line, bool(library.headers), self._is_pure)
        self._own = dict.fromkeys(routine for routine in routines if routine.means)
        self._aliases: dict[Routine, str] = {}
        self._clauses: dict[Routine, list[Located]] = {}
        self._unparsed: list[tuple[Located, Place, str]] = []
        for routine in self._own:
            self._check_form(routine)
        if library.is_cxx:
            self.text = Located.joined(self._cxx_parts())
            self.declared = Declarations(*cxx_dialect("annotations.cpp"), self.text.encoded())
        else:
            self.text = Located.joined(self._c_parts())
            own, arguments = c_dialect(command, (command.file.parent, library.path.parent))
            self.declared = Declarations(own, [*arguments, *_WARNINGS, _ALLOWED], self.text.encoded())
        self._report(list(self.declared.complaints()))

    def alias(self, routine: Routine) -> str:
        """The name of its meaning in `text`."""
        return self._aliases[routine]

    def prototype(self, routine: Routine) -> Prototype | None:
        """None if its head is at fault."""
        found = self.declared.prototype(self._aliases.get(routine, ""))
        if found is None or self.lacks_header:
            return None
        body = self.text.encoded().find(b"{", found.offset)
        return None if any(found.start <= offset < body for offset in self._errors) else found

    def _is_pure(self, name: str) -> bool:
        return any(callee.effects == "pure" for callee in self._catalog.get(name.removeprefix("__builtin_"), ()))

    def _fail(self, place: Place, cause: str) -> None:
        self.is_sound = False
        self._faults.error(place, cause)

    def _check_form(self, routine: Routine) -> None:
        """The checks of loading. What passes them goes on to the compiler."""
        means, parameters = meaning_of(routine), None
        try:
            if not self._library.is_cxx:
                parameters = self._scope.check_meaning(routine.name, means.text, routine.line)
            elif "{" not in blank_comments(means.text):
                return self._fail(means.places[0], "`means` must define a function")
        except TextError as error:
            if not error.is_syntax:
                return self._fail(means.places[error.offset], error.cause)
            self._unparsed.append((means, means.places[error.offset], error.cause))
        if re.search(r"\A[^{]*\{[\s;]*\}[\s;]*\Z", blank_comments(means.text)) and not self._library.is_cxx:
            cause = (
                f"the meaning of `{routine.name}` is empty, so its calls are dropped; if that is right, write `return;`"
            )
            self._faults.warn(means.places[0], cause)
        self._clauses[routine] = []
        for key, clause in clauses_of(routine):
            try:
                if not self._library.is_cxx:
                    is_rule = key in ("covers", "requires")
                    self._scope.check_clause(clause.text, routine.line, parameters, overlap_forms=is_rule)
                self._clauses[routine].append(clause)
            except TextError as error:
                self._fail(clause.places[error.offset], error.cause)
            if key == "usually" and len(_COMPARISON.findall(clause.text)) > 1 and not self._library.is_cxx:
                self._faults.warn(clause.places[0], "a clause of `usually` is one comparison; list each by itself")
        return None

    def _c_parts(self) -> Iterator[Located]:
        for routine in self._clauses:
            self._name(routine, ())
        own, document = self._library, self._library.document
        libraries = dict.fromkeys((*(routine.library for routine in self._aliases), own))
        for library in libraries:
            for at, header in enumerate(library.headers):
                yield Located.at(f"#include <{header}>\n", document.places("headers", at * (library == own))[0])
        yield Located.at("#include <math.h>\n" * (not own.shipped) + _C_SUPPORT, ELSEWHERE)
        for library in libraries:
            yield from self._handles() if library == own else [Located.at(f"{accessors(library)}\n", ELSEWHERE)]
            yield self._prelude() if library == own else Located.at(f"{library.prelude}\n", ELSEWHERE)
        for routine, alias in self._aliases.items():
            names = {callee.name: self._aliases.get(callee, callee.name) for callee in self._callees(routine)}
            means = meaning_of(routine) if routine in self._own else Located.at(routine.means, ELSEWHERE)
            yield self._with_clauses(routine, _renamed(means, names | {routine.name: alias}))

    def _cxx_parts(self) -> Iterator[Located]:
        library, document = self._library, self._library.document
        yield Located.at(f"{_CXX_SUPPORT}namespace {namespace_of(library)} {{\n", ELSEWHERE)
        yield self._prelude()
        for index, entry in enumerate(document.value.types):
            for values in entry.variants or ({},):
                yield Located.of(document, entry.means, "types", index, "means").filled(values).between("", "\n")
        for at, routine in enumerate(sorted(self._clauses, key=lambda routine: not routine.internal)):
            means = meaning_of(routine)
            if not routine.internal:
                means = means.sub(FUNCTION_NAME, lambda word: f"annopt_{at}_{word[0]}", count=1)  # noqa: B023
            yield self._with_clauses(routine, means)
        yield Located.at("}\n", document.place("functions"))

    def _handles(self) -> Iterator[Located]:
        library, document = self._library, self._library.document
        for at, handle in enumerate(handles_of(library)):
            snippets = {slot(keys): (keys, snippet) for keys, snippet in handle.snippets.items()}
            for line in accessor_lines(library, handle, is_frame=True):
                if line.strip() in snippets:
                    keys, snippet = snippets[line.strip()]
                    yield Located.of(document, snippet.text, "handles", at, *keys).between("", "\n")
                else:
                    yield Located.at(f"{line}\n", document.place("handles", at))

    def _prelude(self) -> Located:
        return Located.of(self._library.document, self._library.prelude, "prelude").between("", "\n")

    def _callees(self, routine: Routine) -> Iterator[Routine]:
        for name in dict.fromkeys(_CALLED.findall(routine.means)):
            if name != routine.name and len(found := self._catalog.get(name, ())) == 1 and found[0].means:
                yield found[0]

    def _name(self, routine: Routine, callers: tuple[Routine, ...]) -> None:
        """After those that it calls."""
        if routine not in (*self._aliases, *callers) and (routine in self._clauses or routine not in self._own):
            for callee in self._callees(routine):
                self._name(callee, (*callers, routine))
            self._aliases[routine] = f"annopt_{len(self._aliases)}_{routine.name}"

    def _with_clauses(self, routine: Routine, means: Located) -> Located:
        body = blank_comments(means.text).index("{") + 1
        tests = [
            each.sub(_OVERLAP, lambda _: "annopt_overlap").between("", "\n;")
            if _OVERLAP.match(each.text) and not self._library.is_cxx
            else each.between("(void)!(", "\n);")
            for each in self._clauses.get(routine, ())
        ]
        return Located.joined((means.cut(0, body), *tests, means.cut(body).between("", "\n")))

    def _report(self, complaints: list[Complaint]) -> None:
        self._errors = [each.offset for each in complaints if each.is_error]
        self.lacks_header = any(is_missing(each) for each in complaints)
        faulty = {routine.name for routine in self._own if routine not in self._clauses}
        for each in complaints:
            place, unknown = self.text.place_of_byte(each.offset), _UNKNOWN.search(each.cause)
            self.is_sound &= not each.is_error
            if place == ELSEWHERE and each.is_error:
                self._fail(self._library.document.place("functions"), f"in what the meanings use: {worded(each)}")
            elif place != ELSEWHERE and not (unknown and unknown[1] in faulty):
                is_error = each.is_error or _NO_POINTER.match(each.cause)
                (self._fail if is_error else self._faults.warn)(place, worded(each) + self._hint(each))
        blamed = {self.text.place_of_byte(offset) for offset in self._errors}
        for means, place, cause in self._unparsed:
            self.is_sound = False
            if blamed.isdisjoint((*means.places, *self._prelude().places)):
                self._fail(place, cause)

    def _hint(self, complaint: Complaint) -> str:
        if self._library.is_cxx:
            unknown = _UNKNOWN.search(complaint.cause)
            near = self.text.text[max(complaint.offset - 400, 0) : complaint.offset]
            return suggestion(unknown[1], re.findall(r"[A-Za-z_]\w*", near)) if unknown else ""
        if member := _NO_MEMBER.search(complaint.cause):
            fields = self.declared.fields(member[2])
            return suggestion(member[1], fields) or (f"; it has {', '.join(fields)}" if fields else "")
        if not (unknown := _UNKNOWN.search(complaint.cause)):
            return ""
        everywhere = {unaliased(name) for name in self.declared.names}
        if "function" in complaint.cause:
            if unknown[1] in self._catalog:
                return "; list the header that declares it in `headers`"
            return suggestion(unknown[1], {*OVERLAP_FORMS, *everywhere, *self._catalog})
        own = self.declared.locals_at(complaint.offset) if "identifier" in complaint.cause else set()
        listed = f"; the names here are {', '.join(sorted(own))}" if own else ""
        return suggestion(unknown[1], own) or (len(unknown[1]) > 3 and suggestion(unknown[1], everywhere)) or listed


def unaliased(text: str) -> str:
    return _ALIAS.sub("", text)


def is_missing(complaint: Complaint) -> bool:
    return "file not found" in complaint.cause


def worded(complaint: Complaint) -> str:
    cause = unaliased(complaint.cause).partition("; ISO C99")[0]
    cause = _NO_POINTER.sub(r"this must be a pointer, not '\1'", cause)
    cause = re.sub(r"(?<!\w)'(.+?)'(?!\w)", r"`\1`", cause)
    if is_missing(complaint):
        cause += "; name its folder after `--`, as in `-- -Iinclude`"
    return f"in {complaint.within}: {cause}" if complaint.within else cause


def _renamed(text: Located, names: dict[str, str]) -> Located:
    return text.sub(_CALLED, lambda word: names.get(word[0], word[0]))
