"""Refusing a graph whose services could not run as written."""

from collections.abc import Iterator

from rosbench.errors import suggest
from rosbench.model.graph import ECHO, NATIVE_CALLS, Graph, Service
from rosbench.model.message_types import IMAGE, PAYLOAD_BYTES
from rosbench.suite.explain import Location
from rosbench.suite.source import Problem
from rosbench.suite.walk import callbacks_of


def check_declarations(graph: Graph) -> Iterator[Problem]:
    for name, service in graph.services.items():
        at = ("services", name)
        yield from _check_type(at, service)
        if taken := [each for each in (name, *service.topics(name)) if each in graph.topics]:
            yield Problem(at, f"this service and the topic '{taken[0]}' share a name. Rename one.")


def _check_type(at: Location, service: Service) -> Iterator[Problem]:
    known = [*NATIVE_CALLS, IMAGE, *PAYLOAD_BYTES]
    if service.type not in known:
        hint = suggest(service.type, known)
        yield Problem((*at, "type"), f"unknown service type '{service.type}'. {hint}")
    elif service.type in (ECHO, IMAGE) and not service.size_bytes:
        yield Problem(at, f"{service.type} needs a size. Give it size_bytes.")
    elif service.type not in (ECHO, IMAGE) and service.size_bytes:
        message = f"{service.type} has a fixed size. Remove size_bytes, or use {ECHO}."
        yield Problem((*at, "size_bytes"), message)


def check_ends(graph: Graph) -> Iterator[Problem]:
    """Each service has callers, and one server unless it says otherwise."""
    served = set()
    for at, callback in callbacks_of(graph):
        if (name := callback.serve) is None:
            continue
        if name in served:
            yield Problem((*at, "serve"), f"'{name}' already has a server. Keep one.")
        elif not graph.services[name].served:
            yield Problem((*at, "serve"), f"'{name}' has 'served: false', so nothing may serve it.")
        served.add(name)
    called = {name for _, callback in callbacks_of(graph) for name in callback.call}
    for name, service in graph.services.items():
        if name not in called:
            yield Problem(("services", name), f"nothing calls '{name}'. Call it or remove it.")
        elif service.served and name not in served:
            yield Problem(
                ("services", name),
                f"'{name}' has no server. Give a callback 'serve: {name}', or set 'served: false' "
                "to measure calls to an absent one.",
            )
