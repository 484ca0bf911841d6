"""What the user can do about each kind of obstacle."""

from __future__ import annotations

import re

from optimizer.report.findings import Finding

_SCHEDULE = "`--schedule` rewrites it whatever the estimate says"
_REMEDIES = {
    "allocation": "allocate or resize the array before these statements, with a length that they do not compute",
    "cold": "profile a run that spends time here, or lower `--hot`",
    "communicator": "name the communicator alike in both calls, if it is the same one",
    "count": "give the count as a number, or put the values into one buffer yourself",
    "datatype": "name a predefined datatype and operation in the call, and pass a pointer to the data's own type",
    "declaration": "declare the variable before these statements, and assign it within them",
    "dependence": "if the iterations are not meant to meet, write to a second array",
    "distributed": "a distributed loop is rewritten where it stands, and the code around it is left to call it",
    "early-exit": "test the condition after the loop, or in a loop of its own",
    "effects": "move that call out of the loop; the statements on either side are then sites of their own",
    "invisible": "declare that name at file scope, before the function",
    "library-threads": "link a BLAS that uses OpenMP or no threads, and annotate its routines with `threaded: false`",
    "lists": "walk each list from its start to its end with one iterator, which no later code uses",
    "macro": "write the macro out, or move the directive so that it encloses whole statements",
    "namesake": "rename one of the two functions, or annotate both; a file given with `--annotations` is for either",
    "no-gain": f"put it next to other loops over the same arrays, so that they can fuse; {_SCHEDULE}",
    "no-loop": "give the loop a counter, with a bound that its body does not change",
    "no-threads": "allow threads with `--threads`, or with `threads: true` in .annopt.yaml",
    "ordered-sum": "`--fp reassociate`, or an OpenMP `reduction` clause on this loop, lets annopt reorder the sum",
    "overlap": "receive into a local variable, and store it after the last call",
    "pragma": "remove the pragma, or use only the OpenMP clauses that annopt models",
    "promise": "change the loop or its declaration as the cause says",
    "precondition": "compute the arguments of that call before these statements",
    "recursion": "annotate the function with a meaning that loops, and pass the file with `--annotations`",
    "shadow": "bound the loop by a count in a checking build, or check the whole program with `annopt verify`",
    "shared-store": "let each query write its own element or row, or declare the loop `independent`",
    "shared": "move the code to a source file that is built in one way; `annopt cc` optimizes each build apart",
    "signature": "annotate the routine with the types of this call, and pass the file with `--annotations`",
    "status": "ignore the status and the result, and keep the requests in local variables that only this exchange uses",
    "single-sweep": "move the loop that repeats the sweeps into this function, or keep the graph in compressed rows",
    "suppressed": "remove the `NOANNOPT` comment",
    "timing": "move the exchange to a file that does not depend on when messages arrive",
    "too-deep": "split the longest expression or `else if` chain",
    "too-large": "split the statement, or annotate its largest helper with a shorter meaning",
    "traversal": "clear the marks, seed the queue and search in one function, and mark each vertex where it is added",
    "unbounded-access": "make the subscript a plain function of the counters, or read it from an index array",
    "unmatched": "let all ranks make these calls through the same statements, or give the function a file of its own",
    "unsequenced": "give the call a statement of its own",
    "unsure-list": "walk every list to its end, and put the condition around what is done with an entry",
    "varying-pointer": "index one array from a fixed base, in place of a pointer that changes or is loaded",
    "version": "if `annopt annotation test` passes against this version of the library, widen the file's `versions`",
    "visible-order": "keep the queue local, and work out parents or an order from the levels afterwards",
    "wrapper": "give the wrapper one `return`, at its end, and define it before its callers",
}
_GENERAL = "move that construct out of the loop, or into a helper that an annotation gives a meaning to"


def remedy(finding: Finding) -> list[str]:
    if finding.code != "unknown-call":
        return [_REMEDIES.get(finding.code, _GENERAL)]
    if "through a pointer" in finding.reason or not (called := re.search(r"calls `([\w:]+)`", finding.reason)):
        return ["call the function by its name"]
    name = called[1]
    return [
        f"if `{name}` is in the project, pass `-p BUILD`; else annotate it in a file for `--annotations`:",
        "  format: 1",
        "  library: mine",
        "  functions:",
        f"    - name: {name}",
        "      effects: pure   # or, unless it only computes a number, `means:` and its body in C",
    ]
