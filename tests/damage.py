"""Hypothesis strategies that damage a sound file, and what any reader must then do."""

import copy
import os
import re
import signal
import warnings
from contextlib import contextmanager

import yaml
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from optimizer.errors import InputError

EXAMPLES = int(os.environ.get("ANNOPT_FUZZ_EXAMPLES", "0"))
_HUNG = 30
"""Seconds of processor time, where a reader takes milliseconds."""
_TOKEN = re.compile(rb"\w+|/\*|\*/|\r\n|.", re.DOTALL)
_NOISE = [bytes([each]) for each in b"\0\t\n\r\f \"'\\#%,;:|()[]{}*&!-+.e0\x80\xff"]
_NOISE += [each.encode() for each in ("\ufeff", "\xa0", "\x85", "\u2028", "\N{SUPERSCRIPT TWO}", "\u0663", "\xe9")]
_NOISE += [b"\r\n", b"/*", b"*/", b"//", b"\\\n", b'""', b"-1", b"nan", b"1e999", b"9" * 20, b"9" * 5000, b"x" * 300]
_SCALARS = st.one_of(
    st.integers(-3, 70),
    st.sampled_from([None, True, False, 2**31, -(2**63), 10**30, 0.5, 1.0, 1e-300, float("inf"), float("nan")]),
    st.sampled_from(["", " ", "1", "yes", "~x", "%00", "a\0", "a\nb", "a: b", "[", "**/", "x" * 300, "\U0001f600"]),
    st.text(max_size=4),
)


def fuzzed(quick, *, slower=1):
    """So many examples, the same in each run. `ANNOPT_FUZZ_EXAMPLES` asks for more, and for new ones."""
    return settings(
        max_examples=max(EXAMPLES // slower, quick),
        derandomize=not EXAMPLES,
        phases=(Phase.explicit, Phase.generate),  # The files are small, and shrinking them takes minutes.
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def damaged(draw, *texts, words=()):
    """Tokens and lines are lost, repeated, replaced or put in, or the end is cut off."""
    text = draw(st.sampled_from(texts))
    new = st.sampled_from(_NOISE) | st.sampled_from([*words, *dict.fromkeys(_TOKEN.findall(text))])
    for _ in range(draw(st.integers(1, 4))):
        parts = text.splitlines(keepends=True) if draw(st.integers(0, 3)) == 3 else _TOKEN.findall(text)
        at = draw(st.sampled_from(range(len(parts) + 1)))
        match draw(st.sampled_from(["replace", "insert", "lose", "repeat", "replace", "insert", "cut"])):
            case "cut":
                del parts[at:]
            case "repeat":
                parts[at:at] = parts[at : at + 1]
            case kind:
                parts[at : at + (kind != "insert")] = [] if kind == "lose" else [draw(new)]
        text = b"".join(parts)
    return text


@st.composite
def altered(draw, *texts):
    """Still YAML, but values are lost, repeated, replaced or moved."""
    root = [yaml.load(draw(st.sampled_from(texts)), yaml.CSafeLoader)]
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(root))
        (parent, key), (other, other_key) = draw(st.sampled_from(places[::-1])), draw(st.sampled_from(places))
        match draw(st.sampled_from(["near", "near", "any", "any", "lose", "move", "repeat"])):
            case "near" if type(parent[key]) is int:
                parent[key] += draw(st.integers(-3, 3))
            case "lose" if parent is not root:
                del parent[key]
            case "repeat" if isinstance(parent, list):
                parent.append(copy.deepcopy(parent[key]))
            case "move":
                parent[key] = copy.deepcopy(other[other_key])
            case _:
                parent[key] = draw(_SCALARS | _SCALARS | st.lists(_SCALARS, max_size=2) | st.just({}).map(dict))
    return yaml.dump(root[0], Dumper=yaml.CSafeDumper, sort_keys=False).encode()


def damaged_yaml(*texts):
    return altered(*texts) | damaged(*texts)


def _places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def check_error(error, path, data):
    assert error.path == path
    lines = len(re.findall(rb"\r\n|[\r\n]|\xc2\x85|\xe2\x80[\xa8\xa9]", data)) + 2
    assert error.line == 0 if path.suffix == ".npz" else 1 <= error.line <= lines, error
    assert error.cause.strip()
    assert "a bug in annopt" not in error.cause, error


@contextmanager
def read_or_refused(path, data):
    """Writes the file. The block ends without a warning, or raises an `InputError` that passes `check_error`."""

    def hung(*_):
        raise AssertionError("the reader hangs")

    path.write_bytes(data)
    before = signal.signal(signal.SIGVTALRM, hung)
    signal.setitimer(signal.ITIMER_VIRTUAL, _HUNG)
    try:
        with warnings.catch_warnings(action="error"):
            yield
    except InputError as error:
        check_error(error, path, data)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
