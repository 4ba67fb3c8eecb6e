"""Reading a graph file, and refusing one that could not run as written."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from graphlib import CycleError

from rosbench.errors import suggest
from rosbench.model.graph import Callback, Graph
from rosbench.model.wiring import WiredCallback, Wiring, trigger_order
from rosbench.suite import bounds, copies, own_nodes, paths, placement, services, topics
from rosbench.suite.explain import Location
from rosbench.suite.source import Problem, refuse
from rosbench.suite.walk import callbacks_of


def resolve(written: Graph) -> Graph:
    """The graph as it runs: with its copies made, rates for its periods, and no parameters left."""
    # Each stage relies on what the ones before it established.
    for stage in (bounds.check, _check_periods):
        refuse(stage(written))
    written = _with_rates(written)
    for stage in (_check_parts, paths.check, copies.check, _check_publishers):
        refuse(stage(written))
    graph = copies.expand(written).model_copy(update={"parameters": {}})
    for stage in (services.check_ends, _check_cycles, _check_joins, _check_chains):
        refuse(copies.as_written(written, each) for each in stage(graph))
    return graph


def _check_periods(graph: Graph) -> Iterator[Problem]:
    for at, callback in callbacks_of(graph):
        if callback.period_ms and callback.rate_hz:
            yield Problem(
                (*at, "period_ms"), "a timer has rate_hz or period_ms, not both. Keep one."
            )
        elif callback.period_ms and callback.causes:
            cause = "serve" if callback.serve else "trigger"
            yield Problem((*at, cause), f"a callback has period_ms or {cause}, not both. Keep one.")


def _with_rates(graph: Graph) -> Graph:
    def with_rate(callback: Callback) -> Callback:
        if not callback.period_ms:
            return callback
        rate_hz = float(1000 / Fraction(str(callback.period_ms)))
        return callback.model_copy(update={"rate_hz": rate_hz, "period_ms": None})

    nodes = {
        name: node.model_copy(update={"callbacks": list(map(with_rate, node.callbacks))})
        for name, node in graph.nodes.items()
        if any(each.period_ms for each in node.callbacks)
    }
    return graph.model_copy(update={"nodes": graph.nodes | nodes})


def _check_parts(graph: Graph) -> Iterator[Problem]:
    yield from topics.check(graph)
    yield from own_nodes.check(graph)
    yield from placement.check(graph)
    yield from services.check_declarations(graph)
    for name, node in graph.nodes.items():
        if not (node.callbacks or node.own or node.bag):
            yield Problem(("nodes", name, "callbacks"), f"{name} has no callbacks. Give it one.")
    for at, callback in callbacks_of(graph):
        # How often one of the user's nodes publishes may be the very question.
        if callback.rate_hz or callback.trigger or not graph.nodes[str(at[1])].own:
            yield from _check_timing(at, callback)
        if callback.control and not callback.rate_hz:
            yield Problem((*at, "control"), "a control loop runs on a timer. Give it rate_hz.")
        for key in ("trigger", "latest", "publish"):
            yield from _check_names((*at, key), getattr(callback, key), graph, "topics")
        yield from _check_names((*at, "call"), callback.call, graph, "services")
        if callback.serve is not None:
            yield from _check_names((*at, "serve"), [callback.serve], graph, "services")
    for name, chain in graph.chains.items():
        yield from _check_names(("chains", name), chain, graph, "topics")


def _check_timing(at: Location, callback: Callback) -> Iterator[Problem]:
    if callback.serve is not None and (callback.rate_hz or callback.trigger):
        yield Problem((*at, "serve"), "requests run this callback. Remove its rate_hz or trigger.")
    elif callback.rate_hz and callback.trigger:
        yield Problem(
            (*at, "trigger"),
            "a callback has rate_hz or trigger, not both. Use 'latest' to read a topic on a timer.",
        )
    elif not callback.rate_hz and not callback.trigger and callback.serve is None:
        yield Problem(at, "nothing runs this callback. Give it rate_hz or trigger, or serve.")
    elif callback.phase_ms is not None:
        if not callback.rate_hz:
            yield Problem((*at, "phase_ms"), "only a timer has a phase. Remove phase_ms.")
        elif callback.phase_ms >= (period_ms := 1000 / callback.rate_hz):
            yield Problem((*at, "phase_ms"), f"phase_ms must be under the period, {period_ms:g}.")


def _check_names(at: Location, names: list[str], graph: Graph, under: str) -> Iterator[Problem]:
    declared, seen = getattr(graph, under), set()
    for index, name in enumerate(names):
        if name not in declared:
            hint = suggest(name, declared)
            if name in graph.services:
                hint = "It is a service, which only 'call' and 'serve' take."
            elif "," in name:
                hint = f"Write a list: [{', '.join(each.strip() for each in name.split(','))}]."
            yield Problem((*at, index), f"'{name}' is not declared under '{under}'. {hint}")
        elif name in seen:
            yield Problem((*at, index), f"'{name}' is listed twice. Remove one.")
        seen.add(name)


def _check_publishers(graph: Graph) -> Iterator[Problem]:
    published = {topic for _, callback in callbacks_of(graph) for topic in callback.publish}
    unused = dict.fromkeys(name for name in graph.topics if name not in published)
    for at, callback in callbacks_of(graph):
        for key in ("trigger", "latest"):
            for index, topic in enumerate(getattr(callback, key)):
                if topic not in published:
                    unused.pop(topic, None)
                    yield Problem(
                        (*at, key, index),
                        f"{at[1]} subscribes to '{topic}', which has no publisher. "
                        "Add it to a callback's 'publish'.",
                    )
    for topic in unused:
        yield Problem(("topics", topic), f"'{topic}' has no publisher. Publish it or remove it.")


def _check_cycles(graph: Graph) -> Iterator[Problem]:
    try:
        trigger_order(graph)
    except CycleError as error:
        cycle = error.args[1]
        at = next(
            at
            for at, callback in callbacks_of(graph)
            if cycle[-2] in callback.causes and cycle[-1] in callback.outputs
        )
        yield Problem(
            (*at, "trigger"),
            f"the triggers form a cycle: {' -> '.join(cycle)}. "
            "Break it with a timer that reads one of these topics as 'latest'.",
        )


def _check_joins(graph: Graph) -> Iterator[Problem]:
    """Sets are matched by sequence number, which needs one counter a topic, all in step."""
    wiring = Wiring(graph)
    origins = _origins(wiring)
    for at, callback in callbacks_of(graph):
        if len(callback.trigger) < 2 or graph.nodes[str(at[1])].own:
            continue
        rates = [wiring.topic_rates[topic] for topic in callback.trigger]
        if shared := [topic for topic in callback.trigger if len(wiring.writers[topic]) > 1]:
            fault = f"'{shared[0]}' has several publishers"
        elif not math.isclose(min(rates), max(rates)):
            fault = f"their rates differ ({', '.join(f'{rate:g} Hz' for rate in rates)})"
        elif not (fault := _numbered_apart(callback.trigger, origins)):
            continue
        yield Problem(
            (*at, "trigger"),
            f"these topics cannot be matched into sets: {fault}. "
            "Trigger on one and read the others as 'latest'.",
        )


def _origins(wiring: Wiring) -> dict[str, WiredCallback]:
    """For each topic, the timer or the server whose numbers its messages carry."""
    origins = {topic: each for each in reversed(wiring.callbacks) for topic in each.spec.publish}
    for topic in trigger_order(wiring.graph):
        if topic in origins and (triggers := origins[topic].spec.trigger):
            origins[topic] = origins[triggers[0]]
    return origins


def _numbered_apart(inputs: list[str], origins: dict[str, WiredCallback]) -> str:
    """A timer's numbers count periods, and a server's count requests, so they can drift apart."""
    served = next((topic for topic in inputs if origins[topic].spec.serve), None)
    for other in inputs:
        if served and origins[other] is not origins[served]:
            return f"'{served}' is numbered by requests, and '{other}' by something else"
    return ""


def _check_chains(graph: Graph) -> Iterator[Problem]:
    readers: dict[str, set[Location]] = defaultdict(set)
    writers: dict[str, set[Location]] = defaultdict(set)
    for at, callback in callbacks_of(graph):
        for topic in (*callback.trigger, *callback.latest):
            readers[topic].add(at)
        for topic in callback.publish:
            writers[topic].add(at)
    for name, chain in graph.chains.items():
        for index, (read, written) in enumerate(itertools.pairwise(chain), start=1):
            if readers[read].isdisjoint(writers[written]):
                yield Problem(
                    ("chains", name, index),
                    f"no callback reads '{read}' and publishes '{written}'. "
                    "List every topic along the chain, in order.",
                )
