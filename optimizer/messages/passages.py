"""Find the runs of statements whose communication should change, and write the text that replaces each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby

from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Source, While
from optimizer.ir.types import Span
from optimizer.ir.walk import statements
from optimizer.messages.batches import Batch
from optimizer.messages.exchanges import Exchange, Exchanger
from optimizer.messages.library import Communication, Passing
from optimizer.messages.matching import unmatched
from optimizer.messages.merging import Merger, merged_text
from optimizer.messages.series import series_of, series_text
from optimizer.messages.steps import Statement, Step, Steps
from optimizer.messages.votes import Vote, voting_text
from optimizer.normalize.sites import OLD_C
from optimizer.normalize.sources import inner_blocks
from optimizer.planning.search import Skipped
from optimizer.scope.rules import MISSED
from optimizer.scope.selection import Selection


@dataclass(frozen=True, eq=False)
class Passage:
    function: Function
    holder: Span
    start: int
    end: int
    lines: tuple[str, ...]
    steps: tuple[str, ...]
    merges: bool
    is_optional: bool
    """Whether it only prepares a region, and is not worth having without one."""
    wrappers: tuple[Function, ...]
    transfers: tuple[Communication, ...]
    waits: tuple[tuple[str, bool], ...]
    """The variable of each exchange that work follows, and whether it receives only real numbers."""
    votes: tuple[Vote, ...]


class _Run:
    """Statements of one block, with no directive between them."""

    def __init__(
        self, owner: Steps, holder: Span, run: Sequence[Statement], selection: Selection, *, may_vote: bool
    ) -> None:
        self._owner = owner
        self._holder = holder
        self._steps = [step for each in run for step in each.steps]
        self._statements = [each for each in run for _ in each.steps]
        """The one of each step."""
        self.merger = Merger(owner, self._steps, may_vote=may_vote)
        self._exchanger = Exchanger(owner, self._steps)
        for position, step in enumerate(self._steps):
            body = _loop_body(step.source) if step.text and not step.frame.path else []
            inner = list(_runs(owner, selection, body, is_listed=True)) if owner.passing.calls(body) else []
            steps = [step for each in inner[0] for step in each.steps] if [*map(len, inner)] == [len(body)] else []
            try:
                batch = series_of(owner, step, position, steps, may_vote=may_vote) if steps else None
            except Refusal:
                continue  # Most loops with a collective are a solver's steps.
            self.merger.batches += [batch] if batch else []

    def skipped(self, refused: dict[Batch, Refusal]) -> Iterator[Skipped]:
        merges = [
            *self.merger.refusals,
            *((self._steps[b.first], refused[b]) for b in self.merger.batches if b in refused),
        ]
        uses = [each for each in dict.fromkeys(self._statements) if self._owner.passing.calls((each.source,))]
        for each in uses if len(uses) > 1 else ():
            if (why := each.steps[0].obstacle) and why.code == "wrapper":
                yield Skipped((each.source,), why)
        for what, refusals in (("is not merged with the next", merges), ("stays as it is", self._exchanger.refusals)):
            for step, refusal in refusals:
                name = self._owner.passing.calls((step.source,))[0].callee.name
                cause = f"its call of `{name}` {what}, as {refusal.cause}"
                yield Skipped(
                    (self._statements[self._steps.index(step)].source,), Refusal(refusal.code, refusal.origin, cause)
                )

    def passages(self, refused: dict[Batch, Refusal], helper: str) -> Iterator[Passage]:
        changes: list[Batch | Exchange] = [each for each in self.merger.batches if each not in refused]
        changes += self._exchanger.exchanges
        spans = [(each.first, each.last) for each in changes] + list(self._fusable())
        joined: list[list[int]] = []
        for first, last in sorted(spans):
            first = self._statements.index(self._statements[first])
            last = self._statements.index(self._statements[last]) + len(self._statements[last].steps) - 1
            if joined and first <= joined[-1][1]:
                joined[-1][1] = max(joined[-1][1], last)
            else:
                joined.append([first, last])
        for first, last in joined:
            yield self._passage(
                first, last, {each.first: each for each in changes if first <= each.first <= last}, helper
            )

    def _fusable(self) -> Iterator[tuple[int, int]]:
        """The loop of a wrapper may fuse with the one before its call."""
        is_after_work = False
        for at, (step, statement) in enumerate(zip(self._steps, self._statements, strict=True)):
            if step.obstacle or step.has_work:
                if is_after_work and step.frame.path and not step.obstacle and statement.wrappers:
                    yield at, at
                is_after_work = not step.obstacle

    def _passage(self, first: int, last: int, changes: dict[int, Batch | Exchange], helper: str) -> Passage:
        lines: list[str] = []
        waits, votes, position = [], list[Vote](), first
        while position <= last:
            change = changes.get(position)
            if isinstance(change, Batch) and change.series:
                new, own_vote = series_text(self._owner, change, self._owner.stem(), helper)
                lines += new
                votes += [own_vote] if own_vote else []
            elif isinstance(change, Batch) and change.doubted:
                new, vote = voting_text(self._owner, change, self._owner.stem(), helper)
                lines += new
                votes.append(vote)
            elif isinstance(change, Batch):
                lines += merged_text(change, self._owner.stem(), helper)
            elif change:
                state = f"{self._owner.stem()}halo"
                lines += self._exchanger.text(change, helper, state)
                waits += [(state, change.is_real)] if change.has_work else []
            else:
                lines.append(self._steps[position].text)
            position = (change.last if change else position) + 1
        own = list(dict.fromkeys(self._statements[first : last + 1]))
        merges = any(isinstance(change, Batch) for change in changes.values())
        # A wrapper with its own loops has its exchange changed where it stands.
        is_copy = any(self._owner.passing.routines.has_work(each.body) for one in own for each in one.wrappers)
        return Passage(
            self._owner.function,
            self._holder,
            own[0].source.start,
            own[-1].end,
            tuple(line for text in lines for line in text.split("\n")),
            tuple(step for _, change in sorted(changes.items()) for step in change.summary),
            merges,
            not merges and (is_copy or not any(change.summary for change in changes.values())),
            tuple({wrapper: None for each in own for wrapper in each.wrappers}),
            tuple(call for each in changes.values() if isinstance(each, Exchange) for call in each.transfers),
            tuple(waits),
            tuple(votes),
        )


def find_passages(
    passing: Passing, selection: Selection, prefix: str, may_vote: Callable[[Function], bool]
) -> tuple[list[Passage], list[tuple[Function, Skipped]]]:
    """With them come the calls that are left alone. All new names start with `prefix`."""
    runs: list[tuple[Function, _Run]] = []
    closed: list[tuple[Function, Skipped]] = []
    stems = (f"{prefix}{number}_" for number in count(1))
    for function, holder in passing.unit.functions():
        if passing.calls(function.body):
            owner = Steps(passing, function, stems)
            blocks = (block for each in function.body if isinstance(each, Source) for block in _blocks(each))
            found = (run for block in blocks if passing.calls(block) for run in _runs(owner, selection, block))
            own = [(function, _Run(owner, holder, run, selection, may_vote=may_vote(function))) for run in found]
            if why := _why_closed(passing, function):
                changed = (each for _, run in own for each in run.passages({}, prefix) if each.steps)
                sources = {each.start: each for each in statements(function.body) if isinstance(each, Source)}
                closed += [(function, Skipped((sources[each.start],), why)) for each in changed]
            else:
                runs += own
    batches = [batch for _, run in runs for batch in run.merger.batches]
    refused = unmatched(passing, batches) if batches else {}
    passages = [passage for _, run in runs for passage in run.passages(refused, prefix)]
    # An `if` that is part of an exchange has runs of its own.
    outer = [(each.start, each.end) for each in passages]
    passages = [each for each in passages if not any(a < each.start < b for a, b in outer)]
    skipped = [(function, each) for function, run in runs for each in run.skipped(refused)]
    return sorted(passages, key=lambda each: each.start), closed + skipped


def _why_closed(passing: Passing, function: Function) -> Refusal | None:
    """A passage declares variables among the statements, and is the same for all instances of a template."""
    unit, cause = passing.unit, ""
    if function.type_test:
        cause = "it is in a template"
    elif not unit.is_cxx:
        cause = "this C has no declarations among statements" * any(map(OLD_C.fullmatch, unit.command.flags))
    elif found := unit.words_reached(unit.main, function.span.start, function.span.end) & {"goto", "case"}:
        cause = f"a `{min(found)}` may jump past a declaration"
    return Refusal("unmodelled", None, f"its communication stays as it is, as {cause}") if cause else None


def _blocks(source: Source) -> Iterator[list[Source]]:
    for block in inner_blocks(source):
        yield block
        for each in block:
            yield from _blocks(each)


def _loop_body(source: Source) -> list[Source]:
    """The statements that a loop repeats, with or without braces. Empty for any other statement."""
    loop = source.body[-1] if source.body and not source.pragma else None
    inner = [each for each in loop.body if isinstance(each, Source)] if isinstance(loop, While) else []
    is_braced = len(inner) == 1 and not inner[0].opens and all(isinstance(each, Source) for each in inner[0].body)
    whole = isinstance(loop, While) and len(inner) == len(loop.body)
    return ([each for each in inner[0].body if isinstance(each, Source)] if is_braced else inner) if whole else []


def _runs(
    owner: Steps, selection: Selection, block: Sequence[Source], *, is_listed: bool = False
) -> Iterator[list[Statement]]:
    unit, function = owner.passing.unit, owner.function
    text = unit.text_of(unit.main)

    def is_free(source: Source) -> bool:
        """Whether every build has it, directly between braces."""
        conditionals = (each for each in text.conditionals if function.span.start < each.start < (source.end or 0))
        is_open = is_listed or text.code.endswith((b";", b"{", b"}"), 0, text.previous_token(source.start))
        if not (source.opens and source.end and is_open) or any(source.start < each.end for each in conditionals):
            return False
        if any(isinstance(each, Source) and each.promises for each in statements((source,))):
            return False
        is_suppressed = selection.suppression(function, MISSED.name, source.start, source.end)
        return not (is_suppressed or selection.why_unwanted(function, block))

    def checked(statement: Statement) -> Statement:
        spans = (each.span for each in statement.wrappers)
        if not any(b"NOANNOPT" in unit.text_of(span.file).raw[span.start : span.end] for span in spans):
            return statement
        why = Refusal("suppressed", statement.source.origin, "a `NOANNOPT` comment is in a helper that it calls")
        step: Step = replace(statement.steps[0], obstacle=why, calls=())
        return Statement(statement.source, statement.end, (step,))

    run, keys = 0, []
    for before, source in zip((None, *block), block, strict=False):
        is_joined = before and before.end and not text.lexed[before.end : source.start].strip()
        run += not is_joined
        keys.append(run if is_free(source) else None)
    for key, group in groupby(zip(keys, block, strict=True), lambda pair: pair[0]):
        if key is not None:
            yield [checked(owner.statement(source)) for _, source in group]
