"""What the user asks of a run, and what is loaded for it once."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.preprocessor import Premises
from optimizer.ir.region import Hint
from optimizer.ir.types import Span
from optimizer.library.catalog import Catalog, Routine, load_catalog
from optimizer.library.discovery import Finder
from optimizer.library.installed import with_installed
from optimizer.library.reliance import Reliance
from optimizer.normalize.sites import Site
from optimizer.planning.lock import Lock
from optimizer.planning.patterns import shipped
from optimizer.planning.recipes import Recipes
from optimizer.planning.schedule import Schedule
from optimizer.planning.watch import Watch
from optimizer.recognition.library import routines_of
from optimizer.scope import globs
from optimizer.scope.config import Config, load_config, nearest
from optimizer.scope.profile import Profile, load_profile
from optimizer.scope.selection import Wanted, earlier_regions


@dataclass(frozen=True)
class Options:
    """Where one is None, the `.annopt.yaml` nearest to each source decides."""

    fp: Literal["strict", "reassociate"] | None = None
    """Whether the sums of the user's own loops may be reordered. By default they may not."""
    annotations: Sequence[Path] = ()
    """They are loaded after those of the configuration."""
    schedule: Path | None = None
    line_directives: bool = False
    """Keeps `__LINE__` and the compiler's messages true, for output that is compiled in place of the original."""
    prefer_library: str | None = None
    """The annotated library to call for loops that equal one of its routines. It needs `fp="reassociate"`."""
    threads: bool | None = None
    """Whether fast paths may start threads. By default they may."""
    functions: Sequence[str] = ()
    """If any are named, the others stay as they are. A name may leave out namespaces and classes."""
    include: Sequence[str] = ()
    """Patterns as in `.gitignore`, from the working folder. They replace those of the configuration."""
    exclude: Sequence[str] = ()
    """They follow those of the configuration."""
    profile: Path | None = None
    """The output of `perf script` or gprof."""
    hot: float | None = None
    """The least percentage of the profile's time for which code is optimized."""
    config: Path | bool = True
    """The configuration file for all sources. True is the one nearest to each, and False is none."""
    data: Mapping[str, Path] = field(default_factory=dict, hash=False)
    """For sparse matrices, by the names of their variables: a file with such a matrix, or its descriptor."""
    target: Literal["openmp", "cuda"] | None = None
    """With "cuda", regions also get kernels for a GPU. By default they do not."""
    cublas: bool | None = None
    """Whether those may call cuBLAS for large products. By default they may not."""
    shadow: bool = False
    """Makes a checking build, in which each region runs both of its branches and compares their results."""
    tolerance: float | None = None
    """For `shadow`: the relative difference within which reals agree. By default, what rounding can explain."""
    discovery: bool | None = None
    """Whether to look for annotations beside headers and among those that are installed. By default annopt does."""
    patterns: Sequence[Path] = ()
    """Files or folders of patterns and schedules. They are loaded after those of the configuration."""
    advise: bool = False
    """Whether to seek the declaration that would free each site that is left alone."""
    lock: Path | None = None
    """A file from `tune`. Its schedules stand for the recipes."""
    machine: str | None = None
    """Whose entries of `lock` count. By default this machine's."""

    def config_file(self, folder: Path) -> Path | None:
        if isinstance(self.config, bool):
            return nearest(folder) if self.config else None
        return Path(self.config)

    def names(self, function: str) -> bool:
        return not self.functions or any(f"::{function}".endswith(f"::{n.removeprefix('::')}") for n in self.functions)


@dataclass(frozen=True)
class Setup:
    """What all files of a run share. `for_file` adds what the configuration says of one."""

    options: Options
    catalog: Catalog
    schedule: Schedule | None
    stand_alone: bool = False
    """Whether the calls go to a meaning's plain loops, not to a tuned library, so that every rewrite gains."""
    preferred: Sequence[Routine] = ()
    profile: Profile | None = None
    config: Config | None = None
    """Set once `options` has its settings."""
    hints: tuple[Hint, ...] = ()
    recipes: Recipes = field(default_factory=Recipes)
    finder: Finder = field(default_factory=Finder, compare=False)
    lock: Lock | None = None
    reliance: Reliance | None = None
    """Set once the file is parsed. `catalog` then has just what holds for it."""
    watch: Watch | None = None
    _configured: dict[Path | None, Setup] = field(default_factory=dict, init=False, repr=False, compare=False)

    def for_file(self, path: Path) -> Setup:
        """Raises `InputError` for a fault in the configuration, or in a file that it names."""
        if self.config or self.stand_alone:
            return self
        if (file := self.options.config_file(path.parent)) not in self._configured:
            self._configured[file] = self._with(load_config(file))
        return self._configured[file]

    def selects(self, path: Path) -> bool:
        """Whether the globs let this file be rewritten."""
        config, own, here = self.for_file(path).config, self.options, Path.cwd()
        if config is None:
            return True
        if (excluded := globs.verdict(own.exclude, here, path)) is None:
            excluded = globs.verdict(config.settings.exclude, config.folder, path)
        include, base = (own.include, here) if own.include else (config.settings.include, config.folder)
        return not excluded and (not include or bool(globs.verdict(include, base, path)))

    def wanted(self, text: bytes, path: Path) -> Wanted:
        """`text` is the file as it stands."""
        earlier = earlier_regions(text, path) if self.options.functions or self.profile else ()
        return Wanted(self.options.names, self.profile, self.options.hot or 0, earlier)

    def schedule_for(self, function: str, first_line: int, last_line: int, target: str = "openmp") -> Schedule | None:
        given = (*(self.watch.schedules if self.watch else ()), self.schedule, *reversed(self.recipes.schedules))
        every = (each for each in given if each and each.target == target)
        return next((each for each in every if each.covers(function, first_line, last_line)), None)

    def add_annotations(self, premises: Premises, site: Site, holder: Span, called: Routine | None) -> None:
        """See `Reliance.add_to`."""
        if self.reliance:
            self.reliance.add_to(premises, site.function, site.sources, site.guessed, holder, called)

    def fingerprint(self, path: Path) -> str:
        """Of all that can change what `pipeline.rewrite` makes of this file."""
        own = self.for_file(path)
        options = replace(own.options, annotations=(), patterns=(), include=(), exclude=(), profile=None)
        options = replace(options, config=True, data={}, lock=None)
        narrowed = (options.functions or own.profile) and own.wanted(read_source(path), path).earlier
        parts = (
            options,
            own.catalog.digests,
            own.schedule,
            own.profile and own.profile.digest,
            narrowed or (),
            own.hints,
            own.recipes,
            own.lock and (own.lock.digest, own.lock.machine),
            own.finder.roots if options.discovery else (),
        )
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def _with(self, config: Config) -> Setup:
        settings, given = config.settings, self.options
        fp = given.fp or settings.fp
        library = settings.prefer_library if given.prefer_library is None else given.prefer_library
        options = replace(
            given,
            fp=fp,
            annotations=(*filter(None, map(config.path, settings.annotations)), *given.annotations),
            prefer_library=library if fp == "reassociate" else None,
            threads=settings.threads if given.threads is None else given.threads,
            functions=tuple(given.functions),
            target=given.target or settings.target,
            cublas=settings.cublas if given.cublas is None else given.cublas,
            profile=given.profile or config.path(settings.profile),
            lock=given.lock or config.path(settings.lock),
            machine=given.machine or settings.machine or None,
            hot=settings.hot if given.hot is None else given.hot,
            discovery=settings.discovery if given.discovery is None else given.discovery,
        )
        catalog = _catalog(options) if settings.annotations else self.catalog
        try:
            preferred = _preferred(options, catalog)
        except InputError:
            if not options.discovery:
                raise
            catalog = with_installed(catalog, self.finder, str(library))
            preferred = _preferred(options, catalog)
        recipes = Recipes.load(filter(None, map(config.path, settings.patterns))) + self.recipes
        own = replace(self, options=options, catalog=catalog, preferred=preferred, recipes=recipes)
        lock = self.lock if options.machine == given.machine and self.lock else _lock(options)
        return replace(own, profile=self.profile or _profile(options), config=config, lock=lock)


def prepare(options: Options) -> Setup:
    if options.fp not in ("strict", "reassociate", None):
        raise ValueError(f"fp must be 'strict' or 'reassociate', not {options.fp!r}")
    if options.target not in ("openmp", "cuda", None):
        raise ValueError(f"target must be 'openmp' or 'cuda', not {options.target!r}")
    if options.prefer_library is not None and options.fp != "reassociate":
        raise ValueError("prefer_library needs fp='reassociate'")
    if options.hot is not None and not 0 <= options.hot <= 100:
        raise ValueError(f"hot must be a percentage, not {options.hot}")
    if options.tolerance is not None and not 0 <= options.tolerance < 1:
        raise ValueError(f"tolerance must be at least 0 and less than 1, not {options.tolerance}")
    for name in ("functions", "include", "exclude"):
        if isinstance(getattr(options, name), str):
            raise ValueError(f"{name} must be a list of strings")
    shipped()
    schedule = Schedule.load(Path(options.schedule)) if options.schedule else None
    recipes = Recipes.load(map(Path, options.patterns))
    setup = Setup(options, _catalog(options), schedule, profile=_profile(options), hints=_hints(options))
    return replace(setup, recipes=recipes, lock=_lock(options))


def _lock(options: Options) -> Lock | None:
    return Lock.load(Path(options.lock), options.machine) if options.lock else None


def _hints(options: Options) -> tuple[Hint, ...]:
    if not options.data:
        return ()
    from optimizer.structure.choice import hint  # It loads SciPy.

    return tuple(hint(name, Path(path)) for name, path in options.data.items())


def _catalog(options: Options) -> Catalog:
    return load_catalog([Path(path) for path in options.annotations])


def _preferred(options: Options, catalog: Catalog) -> Sequence[Routine]:
    return () if options.prefer_library is None else routines_of(options.prefer_library, catalog)


def _profile(options: Options) -> Profile | None:
    return load_profile(Path(options.profile)) if options.profile else None
