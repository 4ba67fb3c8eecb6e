"""The sizes of a variant's DDS buffers, where they are not the middleware's own."""

from collections.abc import Iterable

from rosbench.model.graph import Graph
from rosbench.model.suite import FAST_DDS, ZENOH, Dds, Settings, Suite, Transport

STOCK_SEGMENT_BYTES = 2**19
"""Of Fast DDS."""
ROOMY_SOCKET_BYTES = 4 * 2**20
"""Holds a few camera images."""

_LEAST_ROOMY_SEGMENT_BYTES = 8 * 2**20
# Fast DDS writes every byte of a segment at the start, so room for more than two bursts is capped.
_MOST_SPARE_BYTES = 64 * 2**20
_LARGEST_SEGMENT_BYTES = 2**31 - 1


def has_segment(rmw: str | None, transport: Transport | None) -> bool:
    if rmw == ZENOH:
        return transport == "shared-memory"
    return rmw == FAST_DDS and transport in (None, "shared-memory")


def buffers_of(rmw: str | None, settings: Settings, suite: Suite) -> Dds:
    """The variant's sizes, else the suite's. One that this RMW has no use for is None."""
    segment = settings.shm_segment_bytes or suite.dds.shm_segment_bytes
    socket = settings.socket_buffer_bytes or suite.dds.socket_buffer_bytes
    if not has_segment(rmw, settings.transport):
        segment = None
    # Zenoh's shared memory is off unless it is asked for, and its proof needs the pool's size.
    elif segment == "auto" or (rmw == ZENOH and segment is None):
        segment = roomy_segment_bytes(suite.graphs.values())
    return Dds(shm_segment_bytes=segment, socket_buffer_bytes=None if rmw == ZENOH else socket)


def segment_bytes(rmw: str | None, settings: Settings, suite: Suite) -> int:
    """What each process has of shared memory, if it has any."""
    return buffers_of(rmw, settings, suite).shm_segment_bytes or STOCK_SEGMENT_BYTES


def roomy_segment_bytes(graphs: Iterable[Graph]) -> int:
    """It holds a few times the most that one callback sends."""
    burst = largest_burst_bytes(graphs)
    needed = min(2 * burst + min(2 * burst, _MOST_SPARE_BYTES), _LARGEST_SEGMENT_BYTES)
    return max(needed, _LEAST_ROOMY_SEGMENT_BYTES)


def largest_burst_bytes(graphs: Iterable[Graph]) -> int:
    return max((size for graph in graphs for size in _bursts(graph)), default=0)


def _bursts(graph: Graph) -> Iterable[int]:
    sizes = {name: each.payload_bytes for name, each in (graph.topics | graph.services).items()}
    for node in graph.nodes.values():
        for each in node.callbacks:
            yield sum(sizes[name] for name in each.outputs) + sizes.get(each.serve or "", 0)
