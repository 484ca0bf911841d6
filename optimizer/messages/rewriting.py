"""Rewrite a file whose communication changes: first its passages, then the regions of the text that results."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

from optimizer.backend import edits
from optimizer.backend.marked import JOINT
from optimizer.backend.rendering import Lines, render, wrapped
from optimizer.errors import InputError
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Source
from optimizer.ir.types import Span
from optimizer.ir.walk import statements
from optimizer.library.routines import Routines
from optimizer.messages.draft import Draft, Replacement
from optimizer.messages.exchanges import MAX_TRANSFERS
from optimizer.messages.library import Passing
from optimizer.messages.overlap import overlapped
from optimizer.messages.passages import Passage, find_passages
from optimizer.messages.votes import Vote, with_outputs, with_vote
from optimizer.normalize.sites import Site, Sites
from optimizer.options import Setup
from optimizer.planning.plan import NoGain
from optimizer.planning.search import Loops, Skipped
from optimizer.report.findings import Finding
from optimizer.rewriter import Rewriter, _Region
from optimizer.scope.selection import Selection, Wanted

_PLAIN = ("no-gain", "no-loop", "effects")
"""Reasons that tell nothing of the statements in a passage."""
Reparse = Callable[[bytes], tuple[Unit, Routines, Setup]]


@dataclass
class _Cluster:
    """Passages and regions that overlap. They are one region to the user."""

    start: int
    end: int
    passages: list[Passage] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    insertions: list[edits.Insertion] = field(default_factory=list)


class Messages:
    """The passages of one file."""

    def __init__(self, passing: Passing, selection: Selection, setup: Setup) -> None:
        unit = passing.unit
        used = [word for word in (*unit.taken_names, *unit.words) if word.startswith("annmsg")]
        prefixes = (f"annmsg{number or ''}_" for number in count())
        self.prefix = next(each for each in prefixes if not any(word.startswith(each) for word in used))
        self.passing = passing
        self.text = unit.text_of(unit.main)
        self._selection = selection
        self._options = setup.options
        self._without_votes: set[Function] = set()
        self._find()

    def _find(self) -> None:
        def may_vote(function: Function) -> bool:
            return self._options.target != "cuda" and function not in self._without_votes

        self.passages, skipped = find_passages(self.passing, self._selection, self.prefix, may_vote)
        self.findings = [self._skipped(function, each.sources[0].start, each) for function, each in skipped]
        if self._options.shadow:
            why = Skipped((), Refusal("shadow", None, "a checking build would have to send each message twice"))
            self.findings += [self._skipped(each.function, each.start, why) for each in self.passages if each.steps]
            self.passages = []

    def _skipped(self, function: Function, start: int, skipped: Skipped) -> Finding:
        line, why = self.text.line(start), skipped.refusal
        return Finding("", function.name, line, line, "skipped", why.cause, why.code, str(why.origin or ""))

    def rewriter(self, reparse: Reparse, wanted: Wanted, *, timed: bool) -> tuple[Rewriter, list[Finding]] | None:
        """None if no passage is worth having."""
        while self.passages:
            replacements = {each: self._replacement(each) for each in self.passages}
            holders = {edits.with_comment(self.text, each.holder.start) for each in self.passages}
            flags = [f"int {vote.flag};" for each in self.passages for vote in each.votes]
            declared = "\n".join([*self.support(self.passages, is_defined=False), *flags, ""]).encode()
            draft = Draft(self.text, [*replacements.values(), Replacement(min(holders), min(holders), declared)])
            try:
                unit, routines, setup = reparse(draft.text.raw)
            except InputError as error:
                why = Skipped(
                    (), Refusal("unmodelled", None, f"with its calls changed it would not compile: {error.cause}")
                )
                self.findings += [self._skipped(each.function, each.start, why) for each in self.passages if each.steps]
                return None
            earlier = [(draft.forth(start), draft.forth(end)) for start, end in wanted.earlier]
            selection = Selection(unit, routines, replace(wanted, earlier=earlier))
            file = _DraftRewriter(unit, routines, setup, selection, timed=timed)
            extents = {passage: draft.extent(each) for passage, each in replacements.items()}
            findings, idle = file.run(self, draft, extents)
            if not idle:
                return file, findings
            self.passages = [each for each in self.passages if each not in idle]
            if voting := {each.function for each in idle if each.votes}:
                self._without_votes |= voting
                self._find()
        return None

    def _replacement(self, passage: Passage) -> Replacement:
        indent = edits.indent_at(self.text, self.text.next_token(passage.start))
        lines = [line if line.startswith("#") else indent + line for line in passage.lines]
        text = (
            "\n".join(["", *lines])
            if self.text.raw[passage.start] == ord("#") or lines[0][0] == "#"
            else "\n".join(lines).lstrip()
        )
        return Replacement(passage.start, passage.end, text.encode(errors="surrogateescape"))

    def support(self, passages: Sequence[Passage], *, is_defined: bool) -> Lines:
        text = "".join(line for each in passages for line in each.lines)
        transfers = {call.name: call.message for each in passages for call in each.transfers}
        uses = {name for name in ("part", "copy") if f"{self.prefix}{name}(" in text}
        values = {"p": self.prefix, "names": self.passing.names, "transfers": transfers, "capacity": MAX_TRANSFERS}
        lines = render("messages", uses=uses, is_defined=is_defined, **values) if uses or transfers else []
        macros = self.passing.unit.preprocessor.macros

        def own(word: re.Match[str]) -> str:
            """The project may have a macro such as `root` or `size`."""
            is_taken = word[0] in macros and word[0].islower() and not self.passing.is_constant(word[0])
            return f"{self.prefix}own_{word[0]}" if is_taken else word[0]

        return wrapped(re.sub(r"\w+", own, line) for line in lines)


class _DraftRewriter(Rewriter):
    """Its unit is the draft. Its output is the user's text, with insertions."""

    def run(
        self, messages: Messages, draft: Draft, extents: dict[Passage, tuple[int, int]]
    ) -> tuple[list[Finding], list[Passage]]:
        """With the findings come the passages that have turned out to gain nothing."""
        self._messages, self._draft = messages, draft
        self._waits = {
            f"{messages.prefix}wait(&{state});".encode(): (state, is_real)
            for each in extents
            for state, is_real in each.waits
        }
        self._votes = {
            vote: [draft.text.raw.index(mark.encode()) for mark, _ in vote.detours]
            for each in extents
            for vote in each.votes
        }
        self._counted: set[Vote] = set()
        self._parts = [_Cluster(start, end, [passage]) for passage, (start, end) in extents.items()]
        found = [each for function, holder in self.unit.functions() for each in self.optimize(function, holder)]
        self._generated = [range(self._text.line(a), self._text.line(b) + 1) for a, b in extents.values()]
        own = [range(draft.clean.line(each.start), draft.clean.line(each.end) + 1) for each in extents]
        findings = [
            self._told(each)
            for each in found
            if each.status == "skipped" and not (each.code in _PLAIN and any(each.line in lines for lines in own))
        ]
        emitted = [each for part in self._parts for each in part.findings]
        for each in (each for each in found if each.status == "optimized" and each not in emitted):
            line, end_line = draft.line(each.line), draft.line(each.end_line, is_end=True)
            findings.append(replace(self._told(each), line=line, end_line=end_line))
        clusters: list[_Cluster] = []
        for part in sorted(self._parts, key=lambda each: each.start):
            if clusters and part.start < clusters[-1].end:
                last = clusters[-1]
                last.end = max(last.end, part.end)
                last.passages, last.findings = last.passages + part.passages, last.findings + part.findings
                last.insertions += part.insertions
            else:
                clusters.append(part)
        idle = [p for each in clusters for p in each.passages if p.is_optional and (each.start, each.end) == extents[p]]
        idle += [passage for passage in extents if not self._counted.issuperset(passage.votes)]
        if idle:
            return [], idle
        within = {id(insertion) for each in clusters for insertion in each.insertions}
        rest = [draft.carried(each) for each in self._insertions if id(each) not in within]
        # At one offset, what ends earlier statements comes first, and a fast path follows the support code it calls.
        self._insertions, numbers = [each for each in rest if not each.is_first], count(1)
        for cluster in clusters:
            if cluster.passages:
                findings.append(self._passage(cluster, next(numbers)))
            else:
                findings += map(self._told, cluster.findings)
                self._insertions += map(draft.carried, cluster.insertions)
        self._insertions += (each for each in rest if each.is_first)
        self._text = draft.clean
        self._file_names()
        return findings, []

    def _vote_in(self, site: Site) -> Vote | None:
        """One all of whose doubted work it holds, if its guards know the outputs."""
        for vote, (first, *_, last) in self._votes.items():
            if site.start < first and self._text.previous_token(last) <= site.end and with_outputs(site, vote):
                return vote
        return None

    def _attempt(self, sites: Sites, site: Site, around: Loops, holder: Span) -> _Region:
        vote = self._vote_in(site)
        return super()._attempt(sites, (vote and with_outputs(site, vote)) or site, around, holder)

    def _planned(self, site: Site, region: Region, around: Loops, holder: Span) -> _Region:
        """A region that gains nothing by itself is still worth having for a vote, or for an overlap."""
        if vote := self._vote_in(site):
            region = with_vote(region, vote, lambda at: at.file == self.unit.main and at.line in self._draft.seeming)
        try:
            return super()._planned(site, region, around, holder)
        except NoGain:
            if not (vote or self._wait_before(site)):
                raise
            setup, self._setup = self._setup, replace(self._setup, stand_alone=True)
            try:
                with suppress(Refusal):
                    found = super()._planned(site, region, around, holder)
                    if vote or self._overlapped(found):
                        return found
            finally:
                self._setup = setup
            raise

    def _wait_before(self, site: Site) -> Source | None:
        if self._setup.options.target == "cuda" or site.asides:
            return None
        end = self._text.previous_token(site.start)
        sources = (each for each in statements(site.function.body) if isinstance(each, Source) and each.end == end)
        return next((each for each in sources if self._text.code[each.start : end] in self._waits), None)

    def _overlapped(self, found: _Region) -> _Region:
        """The wait becomes part of the user's statements, which run if the fast path declines."""
        site, wait = found.site, self._wait_before(found.site)
        if not wait or found.call or not self._text.is_balanced(wait.start, site.end):
            raise Refusal("schedule", None, "no exchange comes just before it")
        state, is_real = self._waits[self._text.code[wait.start : wait.end]]
        is_real &= self._semantics.strict_aliasing
        region = overlapped(found.plan.region, self._messages.prefix, state, is_real=is_real)
        planned = replace(found.plan, region=region, needs_threads=False)
        return replace(found, site=replace(site, start=wait.start, sources=(wait, *site.sources)), plan=planned)

    def _emit(self, versions: Sequence[_Region], holder: Span) -> Finding:
        remark = ""
        if vote := self._vote_in(versions[0].site):
            self._counted.add(vote)
            versions = [replace(each, plan=replace(each.plan, needs_threads=False)) for each in versions]
        if len(versions) == 1 and self._wait_before(versions[0].site):
            try:
                versions = [self._overlapped(versions[0])]
            except Refusal as refusal:
                remark = f"; it waits for the exchange, as {refusal.cause}"
        earlier, site = len(self._insertions), versions[0].site
        finding = super()._emit(versions, holder)
        inside = [each for each in self._insertions[earlier:] if each.offset > site.function.span.start]
        finding = replace(finding, reason=finding.reason + remark)
        self._parts.append(_Cluster(site.start, site.end, [], [finding], inside))
        return finding

    def _lines(self, start: int, end: int) -> tuple[int, int]:
        draft = self._draft
        return draft.clean.line(draft.back(start)), draft.clean.line(draft.back(end, is_end=True) - 1)

    def _told(self, finding: Finding) -> Finding:
        """In the user's lines and names."""
        file, _, line = finding.blocked_at.rpartition(":")
        blocked_at = f"{file}:{self._draft.line(int(line))}" if file == self.unit.main else finding.blocked_at
        reason, code, prefix = finding.reason, finding.code, self._messages.prefix
        is_generated = file == self.unit.main and any(int(line) in lines for lines in self._generated)
        if re.search(rf"`{prefix}(?!\d)", reason) or (is_generated and code == "unmodelled"):
            reason, code = "it communicates with other ranks", "effects"
        reason = re.sub(r"(?<=\bline )\d+", lambda found: str(self._draft.line(int(found[0]))), reason)
        clocks = tuple(map(self._draft.line, finding.clock_lines))
        reason = re.sub(rf"{prefix}\d+_", "", reason)
        finding = replace(
            finding, declaration_line=finding.declaration_line and self._draft.line(finding.declaration_line)
        )
        return replace(finding, blocked_at=blocked_at, reason=reason, code=code, clock_lines=clocks)

    def _passage(self, cluster: _Cluster, number: int) -> Finding:
        """Adds its insertions."""
        messages, clean, first = self._messages, self._draft.clean, cluster.passages[0]
        wrappers = list({wrapper: None for each in cluster.passages for wrapper in each.wrappers})
        steps = [*(f"inline {each.name}" for each in wrappers), *(s for each in cluster.passages for s in each.steps)]
        steps = steps or ["start the exchange"]
        switch = f"{messages.prefix}passage_{number}"
        is_joint = any(each.merges for each in cluster.passages)
        digest = hashlib.sha256(
            " ".join(word for each in cluster.passages for line in each.lines for word in line.split()).encode(
                errors="surrogateescape"
            )
        )
        note = f"source={digest.hexdigest()[:16]}\nFor `{first.function.name}`: {'; '.join(steps)}.{JOINT * is_joint}"
        lines = [*messages.support(cluster.passages, is_defined=True), f"#define {switch}() 1"]
        self._insertions.append(edits.before(clean, edits.with_comment(clean, first.holder.start), lines, note))
        used = [f"(void){each.name};" for each in self._nameable(wrappers)]
        for vote in (vote for each in cluster.passages for vote in each.votes):
            used.append(f"int {vote.flag} = 0;")
            for offset, (_, detour) in zip(self._votes[vote], vote.detours, strict=True):
                cluster.insertions.append(edits.before(self._draft.text, offset, detour))
        self._insertions += self._draft.switched(cluster.start, cluster.end, switch, used, cluster.insertions)
        inner = list(map(self._told, cluster.findings))
        whole = inner[0] if inner else Finding(self.unit.main, first.function.name, 0, 0, "optimized", "")
        line, end_line = self._lines(cluster.start, cluster.end)
        return replace(
            whole,
            line=line,
            end_line=end_line,
            reason="; ".join([f"messages: {', '.join(steps)}", *(each.reason for each in inner)]),
            steps=(*steps, *(step for each in inner for step in each.steps)),
            guards=tuple({guard: None for each in inner for guard in each.guards}),
        )

    def _nameable(self, wrappers: Sequence[Function]) -> Iterator[Function]:
        """A compiler warns of a static function that has lost its last call. An overloaded name cannot stand alone."""
        unit = self._messages.passing.unit
        names = [each.spelling for each in unit.declarations()]
        for each in wrappers:
            is_method = any(parameter.storage == "receiver" for parameter in each.parameters)
            if not unit.is_cxx or (not is_method and names.count(each.name.rpartition("::")[2]) == 1):
                yield each
