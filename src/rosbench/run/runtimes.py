"""The settings of Go's runtime and of glibc's malloc, which both read from the environment."""

from collections.abc import Collection, Iterator

from rosbench.meters.process import ProcessView
from rosbench.model.result import Evidence
from rosbench.model.suite import Settings


def environment(settings: Settings) -> dict[str, str]:
    wanted = {
        "GOGC": settings.gogc,
        "GOMEMLIMIT": settings.gomemlimit_mib and f"{settings.gomemlimit_mib}MiB",
        "GOMAXPROCS": settings.gomaxprocs,
        "MALLOC_ARENA_MAX": settings.malloc_arenas,
    }
    return {name: str(value) for name, value in wanted.items() if value}


def gather(settings: Settings, views: Collection[ProcessView]) -> Evidence:
    """The arenas are counted in the baseline too, so that a cap shows what it changed."""
    if settings.allocator != "system":
        return {}
    return {"malloc_arenas": max(view.malloc_arenas for view in views)}


def contradictions(settings: Settings, evidence: Evidence) -> Iterator[str]:
    if (most := settings.malloc_arenas) and (used := int(evidence["malloc_arenas"])) > most:
        yield f"malloc_arenas is {most}, but a probe had {used}"
