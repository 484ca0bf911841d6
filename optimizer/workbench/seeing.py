"""Pictures of a region, and of the sparse matrices at hand, as SVG."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import InputError
from optimizer.workbench.choices import Choice
from optimizer.workbench.desk import Desk
from optimizer.workbench.steering import steered

_MATRICES = (".mtx", ".mtx.gz", ".mm", ".npz", ".edges", ".el")


@dataclass(frozen=True)
class Pictures:
    flow: str
    roofline: str


@dataclass(frozen=True)
class Spied:
    plot: str
    summary: str


def pictures(desk: Desk, choice: Choice, site: int) -> Pictures | None:
    """Of its version for the processor. None for a site that has no such region."""
    from optimizer.pictures.flow import flow_picture
    from optimizer.pictures.roofline import roofline_picture

    found = steered(desk, choice)[1]
    for attempt in found.attempts_for(finding := found.finding(site))[:1]:
        if attempt.planned and finding.status == "optimized":
            versions = attempt.region, attempt.planned
            return Pictures(flow_picture(*versions, choice.file), roofline_picture(*versions))
    return None


def matrices(desk: Desk) -> list[str]:
    return list(_matrices(desk))


def spy(desk: Desk, name: str) -> Spied:
    from optimizer.pictures.spy import spy_plot
    from optimizer.structure.descriptor import is_descriptor, load_descriptor
    from optimizer.structure.reading import read_matrix
    from optimizer.structure.summary import structure_summary
    from optimizer.structure.survey import describe
    from optimizer.structure.synthetic import synthesize

    if (path := _matrices(desk).get(name)) is None:
        raise InputError(name, 0, "it is none of the matrices under the folder, or of `--data`")
    try:
        found = describe(synthesize(load_descriptor(path)) if is_descriptor(path) else read_matrix(path))
    except ValueError as error:
        raise InputError(path, 0, str(error)) from None
    return Spied(spy_plot(found, by="pieces"), f"{'a synthetic ' * is_descriptor(path)}{structure_summary(found)}")


def _matrices(desk: Desk) -> dict[str, Path]:
    project = desk.project
    given = {f"{name}={project.name(path)}": path for name, path in project.options.data.items()}
    found = (name for name in project.others(*_MATRICES) if project.root / name not in given.values())
    return given | {name: Path(name) for name in found}
