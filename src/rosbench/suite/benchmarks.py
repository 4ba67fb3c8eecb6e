"""Refusing a microbenchmark that could not run as written."""

from collections.abc import Iterator

from rosbench.errors import suggest
from rosbench.model.graph import Graph
from rosbench.model.stack import Stack
from rosbench.model.suite import Settings
from rosbench.suite import catalog
from rosbench.suite.own_nodes import NO_GRAPH

_TAKEN = ("stack", "benchmark", "layout", "rmw", "governor", "frequency_mhz")


def faults(settings: Settings, stack: Stack) -> Iterator[tuple[str, str]]:
    """The first key that is at fault, with a message."""
    name, stacks = settings.benchmark, catalog.stacks()
    if name is None:
        if stack.benchmarks:
            hint = f"Choose from: {', '.join(stack.benchmarks)}."
            yield "stack", f"{settings.stack} needs the key 'benchmark'. {hint}"
    elif name not in stack.benchmarks:
        able = " or ".join(each for each in stacks if name in stacks[each].benchmarks)
        known = stack.benchmarks or [each for other in stacks.values() for each in other.benchmarks]
        hint = f"Use the stack {able}." if able else suggest(name, dict.fromkeys(known))
        yield "benchmark", f"{settings.stack} has no benchmark '{name}'. {hint}"
    elif key := _not_taken(settings, stack):
        yield key, f"a benchmark on {settings.stack} does not take '{key}'. Remove it."


def faults_with(graph: Graph) -> Iterator[tuple[str, str]]:
    if graph != NO_GRAPH:
        yield "graph", "a benchmark runs no graph. Remove 'graph'."


def _not_taken(settings: Settings, stack: Stack) -> str | None:
    # A language with a collector does not call malloc.
    taken = {*_TAKEN, *stack.options, *(() if stack.collector else ["allocator"])}
    usual = Settings()
    return next((k for k, value in settings if k not in taken and value != getattr(usual, k)), None)
