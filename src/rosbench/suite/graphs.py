"""Reading a graph file, and refusing one that could not run as written."""

import itertools
import math
from collections.abc import Iterator
from graphlib import CycleError

from rosbench.errors import suggest
from rosbench.model.graph import Callback, Graph
from rosbench.model.wiring import WiredCallback, Wiring, trigger_order
from rosbench.suite import copies, own_nodes, paths, services, topics
from rosbench.suite.explain import Location
from rosbench.suite.source import Problem, Source, refuse
from rosbench.suite.walk import callbacks_of


def read_graph(source: Source) -> Graph:
    with source.reporting():
        return resolve(source.parse(Graph))


def resolve(written: Graph) -> Graph:
    """The graph as it runs: with its copies made, and no parameters left."""
    # Each stage relies on what the ones before it established.
    for stage in (_check_parts, paths.check, copies.check, _check_publishers):
        refuse(stage(written))
    graph = copies.expand(written).model_copy(update={"parameters": {}})
    for stage in (services.check_ends, _check_cycles, _check_joins, _check_chains):
        refuse(copies.as_written(written, each) for each in stage(graph))
    return graph


def _check_parts(graph: Graph) -> Iterator[Problem]:
    yield from topics.check(graph)
    yield from own_nodes.check(graph)
    yield from services.check_declarations(graph)
    for name, node in graph.nodes.items():
        if not (node.callbacks or node.own or node.bag):
            yield Problem(("nodes", name, "callbacks"), f"{name} has no callbacks. Give it one.")
    for at, callback in callbacks_of(graph):
        # How often one of the user's nodes publishes may be the very question.
        if callback.rate_hz or callback.trigger or not graph.nodes[str(at[1])].own:
            yield from _check_timing(at, callback)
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
    for at, callback in callbacks_of(graph):
        if len(callback.trigger) < 2 or graph.nodes[str(at[1])].own:
            continue
        rates = [wiring.topic_rates[topic] for topic in callback.trigger]
        if shared := [topic for topic in callback.trigger if len(wiring.writers[topic]) > 1]:
            fault = f"'{shared[0]}' has several publishers"
        elif not math.isclose(min(rates), max(rates)):
            fault = f"their rates differ ({', '.join(f'{rate:g} Hz' for rate in rates)})"
        elif not (fault := _numbered_apart(callback.trigger, wiring)):
            continue
        yield Problem(
            (*at, "trigger"),
            f"these topics cannot be matched into sets: {fault}. "
            "Trigger on one and read the others as 'latest'.",
        )


def _numbered_apart(inputs: list[str], wiring: Wiring) -> str:
    """A timer's numbers count periods, and a server's count requests, so they can drift apart."""

    def origin(topic: str) -> WiredCallback:
        writer = next(each for each in wiring.callbacks if topic in each.spec.publish)
        return origin(writer.spec.trigger[0]) if writer.spec.trigger else writer

    for one, other in itertools.permutations(inputs, 2):
        if origin(one).spec.serve and origin(one) != origin(other):
            return f"'{one}' is numbered by requests, and '{other}' by something else"
    return ""


def _check_chains(graph: Graph) -> Iterator[Problem]:
    links = {
        (read, written)
        for _, callback in callbacks_of(graph)
        for read in (*callback.trigger, *callback.latest)
        for written in callback.publish
    }
    for name, chain in graph.chains.items():
        for index, (read, written) in enumerate(itertools.pairwise(chain), start=1):
            if (read, written) not in links:
                yield Problem(
                    ("chains", name, index),
                    f"no callback reads '{read}' and publishes '{written}'. "
                    "List every topic along the chain, in order.",
                )
