"""A project of several files, built and run before and after annopt."""

import json
import re

from commandline import put

import optimizer
from optimizer.harness.programs import execute

VEC_H = """\
#ifndef VEC_H
#define VEC_H
#ifdef __cplusplus
extern "C" {
#endif
typedef struct { int n; double *data; } vec;
void vec_scale(vec *y, double a);
void vec_axpy(vec *y, double a, const vec *x);
#ifdef __cplusplus
}
#endif
#endif
"""
VEC_C = """\
#include "vec.h"

void vec_scale(vec *y, double a)
{
    for (int i = 0; i < y->n; i++)
        y->data[i] *= a;
}

void vec_axpy(vec *y, double a, const vec *x)
{
    for (int i = 0; i < y->n; i++)
        y->data[i] += a * x->data[i];
}
"""
STEP_C = """\
#include "vec.h"

void step(vec *y, const vec *x)
{
    vec_scale(y, 0.5);
    vec_axpy(y, 2.0, x);
    vec_axpy(y, -0.25, x);
}
"""
MAIN_C = """\
#include <stdio.h>
#include "vec.h"

void step(vec *y, const vec *x);
static void (*volatile run)(vec *, const vec *) = step;
static double a[1001], b[1001];

int main(void)
{
    vec x = {1000, a}, y = {1000, b}, shifted = {1000, b + 1};
    int i = 0;
next:
    a[i] = i % 7, b[i] = i % 5;
    if (++i < 1001) goto next;
    run(&y, &x);
    run(&shifted, &y);
    printf("%a %a %a %a\\n", b[0], b[3], b[9], b[1000]);
    return 0;
}
"""
FILES = {"vec.h": VEC_H, "vec.c": VEC_C, "step.c": STEP_C, "main.c": MAIN_C}


class Project:
    def __init__(self, folder, files=None, *, flags=None, also=()):
        """`files` replace or join the usual ones. `flags` go by file, or by "*". `also` has more entries."""
        self.folder = folder
        self.files = {name: text for name, text in (FILES | (files or {})).items() if text is not None}
        for name, text in self.files.items():
            put(folder / name, text)
        flags = flags or {}
        sources = [name for name in self.files if name.endswith((".c", ".cpp"))]
        self.commands = [self._command(name, [*flags.get("*", ()), *flags.get(name, ())]) for name in sources]
        listed = [*self.commands, *(self._command(*each) for each in also)]
        entries = [{"directory": str(folder), "file": command[-1], "arguments": command} for command in listed]
        put(folder / "compile_commands.json", json.dumps(entries))

    @staticmethod
    def _command(name, flags):
        return ["g++" if name.endswith(".cpp") else "gcc", "-O2", "-fopenmp", "-I.", *flags, "-c", name]

    def optimize(self, *names, **arguments):
        return optimizer.optimize([self.folder / name for name in names], build=self.folder, **arguments)

    def run(self, *more):
        """What it prints, and how often a fast path ran to its end."""
        kept = {name: (self.folder / name).read_bytes() for name in self.files}
        for name, text in kept.items():
            put(
                self.folder / name,
                re.sub(rb"(?m)^(\s+)return 1;(?=\r?$)", rb'\1return __builtin_printf("fast\\n"), 1;', text),
            )
        objects = [f"{at}.o" for at in range(len(self.commands))]
        for command, output in zip(self.commands, objects, strict=True):
            execute([*command, "-Wall", "-Werror", *more, "-o", output], cwd=self.folder)
        execute(["g++", "-fopenmp", *objects, "-o", "program"], cwd=self.folder)
        for name, text in kept.items():
            put(self.folder / name, text)
        printed = execute([self.folder / "program"]).stdout
        return printed.replace("fast\n", ""), printed.count("fast\n")

    def rewritten(self):
        """Rewrites in place, and checks that the results hold."""
        before, _ = self.run()
        outcome = optimizer.save(self.optimize())
        assert not outcome.errors, outcome.errors
        after, self.fast = self.run()
        assert after == before
        return outcome


def verdicts(outcome, function="step"):
    return [(finding.status, finding.reason) for finding in outcome.findings if finding.function.endswith(function)]
