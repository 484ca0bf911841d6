"""Fast paths for a program that wants no threads from annopt."""

from __future__ import annotations

from dataclasses import replace

from optimizer.ir.expr import ONE
from optimizer.ir.machine import WORKERS
from optimizer.ir.region import Allocate, Guard, Let, Region
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import loops, rewrite
from optimizer.planning.cost import estimate
from optimizer.planning.plan import NoGain, Plan


def on_one_thread(planned: Plan, original: Region, *, is_scheduled: bool) -> Plan:
    """The threads that the program or its library has now stay, unless one thread beats them."""
    region = planned.region
    body = rewrite(region.body, lambda stmt: (replace(stmt, parallel=False) if isinstance(stmt, Loop) else stmt,))
    steps = tuple(step for step in region.steps if not step.startswith("parallelize"))
    region = replace(region, guards=tuple(map(_for_one, region.guards)), body=body, steps=steps)
    if planned.needs_threads:
        raise NoGain("no-threads", None, "threads are its only gain, and they are turned off")
    had_threads = any(loop.parallel for loop in loops(planned.region.body))
    if (
        had_threads
        and not is_scheduled
        and any(loop.origin.threaded and not loop.origin.routine for loop in loops(original.body))
    ):
        before = estimate(original, threads=2, is_original=True)
        if planned.original is None or before < estimate(region, threads=1, is_original=False):
            raise NoGain("no-threads", None, "it has threads of its own, which a fast path without any would lose to")
    return replace(planned, region=region)


def _for_one(guard: Guard) -> Guard:
    if isinstance(guard, Let):
        return Let(guard.symbol, substitute(guard.value, {WORKERS: ONE}))
    return replace(guard, shared=True) if isinstance(guard, Allocate) else guard
