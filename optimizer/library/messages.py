"""What an annotation says of a library that passes messages between ranks. docs/mpi.md describes it for users."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from optimizer.yamlfile import Strict

Role = Literal[
    "send",
    "receive",
    "shared",
    "count",
    "datatype",
    "operation",
    "root",
    "peer",
    "tag",
    "communicator",
    "request",
    "requests",
    "status",
    "reads",
    "writes",
    "value",
]
BUFFERS = ("send", "receive", "shared")
TRANSFER = ("count", "datatype", "peer", "tag")
"""The parameters that follow each buffer of a transfer."""
_ACCESS = {"send": "read", "reads": "read"} | dict.fromkeys(
    ("receive", "shared", "request", "requests", "status", "writes"), "write"
)


class Message(Strict):
    """How a routine that `communicates` does so."""

    kind: Literal["collective", "transfer", "completes", "local", "ends"]
    """All ranks call a `collective`. A `transfer` is between two ranks, and one with a `request` only starts."""
    parameters: tuple[Role, ...]
    """The role of each. A `shared` buffer is read at the root and written at the other ranks."""
    merges: bool = False
    """Whether it treats each element alike, so that one call on joined buffers does the work of several."""
    nonblocking: tuple[str, ...] = ()
    """For each buffer of a `transfer`, the routine that only starts it."""

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        roles = self.parameters
        buffers = [at for at, role in enumerate(roles) if role in BUFFERS]
        if self.merges:
            kinds = [roles[at] for at in buffers]
            rest = [role for role in roles if role not in (*BUFFERS, "operation", "root")]
            is_rooted = kinds == ["shared"] and "root" in roles
            if self.kind != "collective" or not (is_rooted or kinds == ["send", "receive"]):
                raise ValueError("`merges` needs a collective with `send` and `receive`, or with `shared` and `root`")
            if sorted(rest) != ["communicator", "count", "datatype"]:
                raise ValueError("`merges` needs one `count`, one `datatype` and one `communicator`")
        if self.kind == "transfer":
            is_whole = all(roles[at] != "shared" and roles[at + 1 : at + 5] == TRANSFER for at in buffers)
            if not (buffers and is_whole and "communicator" in roles):
                raise ValueError(f"a transfer needs a `communicator`, and {', '.join(TRANSFER)} after each buffer")
        if self.nonblocking and (self.kind != "transfer" or len(self.nonblocking) != len(buffers)):
            raise ValueError("`nonblocking` needs a transfer, and names one routine for each of its buffers")
        return self

    def access(self, position: int) -> str | None:
        """`read` or `write`, if the call has done with the pointer at this position when it returns."""
        role = self.parameters[position] if position < len(self.parameters) else "value"
        return None if role in BUFFERS and "request" in self.parameters else _ACCESS.get(role)


class Messaging(Strict):
    """The names that code needs in order to communicate through the library. A call that succeeds returns 0."""

    communicator: str
    """The type of a communicator."""
    datatype: str
    """The type of a datatype."""
    request: str
    """The type of a request."""
    status: str
    """The type of what a `status` parameter points to."""
    complete: str
    """A C expression that waits for `count` of the `requests`, and fills `statuses`."""
    part: str
    """C statements that return 1 at the `root` of `communicator`, plus 2 at each rank whose data it reduces."""
    extent: str
    """C statements that set `first` and `last` around the bytes that `count` items of `datatype` take in a buffer."""
    nobody: str
    """The `peer` with which nothing is transferred."""
    no_request: str
    """The request that needs no wait."""
    in_place: str = ""
    """The `send` argument which says that the data is in the `receive` buffer."""
    ignored: tuple[str, ...] = ()
    """The `status` arguments that ask for none."""
    datatypes: dict[str, str] = Field(default_factory=dict)
    """The predefined datatypes, each with its C type."""
    operations: dict[str, Literal[0, 1] | None] = Field(default_factory=dict)
    """The predefined operations. Of 0 and 1, each may name the one that results only if every rank gives it."""
    timing: tuple[str, ...] = ()
    """Prefixes of the names by which a program can tell when a message was sent. Its file keeps its transfers."""
