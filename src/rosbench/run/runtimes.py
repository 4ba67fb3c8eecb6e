"""The settings of Go's runtime and of glibc's malloc, which both read from the environment."""

from rosbench.model.suite import Settings


def environment(settings: Settings) -> dict[str, str]:
    wanted = {
        "GOGC": settings.gogc,
        "GOMEMLIMIT": settings.gomemlimit_mib and f"{settings.gomemlimit_mib}MiB",
        "GOMAXPROCS": settings.gomaxprocs,
        "MALLOC_ARENA_MAX": settings.malloc_arenas,
    }
    return {name: str(value) for name, value in wanted.items() if value}
