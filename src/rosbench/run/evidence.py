"""Proof that a variant's mechanisms were active. A silent fallback makes a trial invalid."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from rosbench.build.libraries import ALLOCATORS
from rosbench.meters.delivery import Delivery
from rosbench.meters.records import Kind
from rosbench.model.result import Evidence
from rosbench.model.suite import FAST_DDS
from rosbench.run import allocation
from rosbench.run.launch import Job
from rosbench.run.probe_group import ProbeGroup
from rosbench.run.window import Observation

_BOTH = "shared-memory+udp"
_LOG_LINE = "]: handled "
_DDS_LIBRARY = re.compile(r"lib(fastrtps|fastdds|ddsc)(-\w+)?\.so.*")
_DDS_SEGMENT = re.compile(r"/dev/shm/fast(rtps|dds)_[0-9a-f]+")
_DATA_SHARING_POOL = "/dev/shm/fast_datasharing_"
_ICEORYX_PORTS = "/dev/shm/iceoryx_mgmt"
# Fast DDS's discovery and acknowledgements can outweigh a small payload.
_CHATTER_BYTES = 2**20


def gather(
    job: Job,
    said: list[dict[str, str]],
    seen: Observation,
    delivered: list[Delivery],
    private: bool,
) -> Evidence:
    """`said` is what each probe reported of itself. Values that differ are joined with '+'."""
    views = seen.views.values()
    libraries = [{PurePath(path).name for path in view.mapped_files} for view in views]
    evidence: Evidence = {
        key: _joined({each.get(key, "") for each in said}) for key in sorted(set().union(*said))
    }
    evidence["processes"] = len(views)
    evidence["allocator"] = _joined({_allocator(each) for each in libraries})
    if dds := {name for each in libraries for name in each if _DDS_LIBRARY.fullmatch(name)}:
        evidence["dds_library"] = _joined(dds)
    evidence["received"] = sum(len(each.ids) for each in delivered)
    evidence["zero_copy"] = sum(each.zero_copy for each in delivered)
    if evidence.pop("preallocated_at", None) is not None:
        pools = {
            node: [int(address) for address in each["preallocated_at"].split()]
            for node, each in zip(job.wiring.graph.nodes, said, strict=True)
        }
        evidence["preallocated"] = allocation.count_preallocated(job.wiring, seen, delivered, pools)
        evidence["loaned"] = allocation.count_loaned(job.wiring, seen, delivered)
    evidence["transport"] = _transport(job, seen, delivered, private)
    if private and job.settings.transport:
        evidence["loopback_bytes"] = seen.loopback_bytes
    evidence["isolation"] = "namespaces" if private else "localhost domain"
    evidence["cpus"] = _joined({view.cpus for view in views})
    evidence["root"] = any(view.uid == 0 for view in views)
    evidence["capabilities"] = any(view.privileged for view in views)
    return evidence


def of_logging(group: ProbeGroup) -> Evidence:
    """Over the whole trial, once the probes have stopped."""
    log = group.read_log()
    return {
        "callbacks": len(log.all(Kind.TICK)) + len(log.all(Kind.RECEIVE)),
        "log_lines": sum(probe.count_in_log(_LOG_LINE) for probe in group.probes),
    }


def contradictions(job: Job, evidence: Evidence) -> Iterator[str]:
    settings = job.settings
    for key in ("rmw", "executor", "threads", "allocator", "timer_slack_us", "record"):
        wanted = getattr(settings, key)
        if wanted is not None and str(wanted) != evidence.get(key):
            yield f"{key} should be {wanted}, but the probe ran with {evidence.get(key, 'none')}"
    zero_copy, received = evidence["zero_copy"], evidence["received"]
    if settings.intra_process and zero_copy != received:
        yield f"intra_process is on, but only {zero_copy} of {received} messages were not copied"
    if settings.rmw and not settings.intra_process and zero_copy:
        yield f"intra_process is off, but {zero_copy} messages were handed over by pointer"
    if settings.pooled and not evidence.get("pool_hit_percent"):
        yield "pooled is on, but no image's buffer was reused"
    if (lines := evidence.get("log_lines")) != (callbacks := evidence.get("callbacks")):
        yield f"log_per_callback is on, but {callbacks} callbacks logged {lines} lines"
    for kind in ("preallocated", "loaned"):
        count, due = evidence.get(kind, 0), received if kind == settings.allocation else 0
        if count != due:
            yield (
                f"allocation is {settings.allocation}, but {count} of {received} messages "
                f"were {kind} at both ends"
            )
    yield from _transport_contradictions(job, str(evidence["transport"]))


def _transport_contradictions(job: Job, used: str) -> Iterator[str]:
    asked = job.settings.transport
    if job.dds == FAST_DDS and asked in (None, "shared-memory") and used == "udp":
        yield (
            "Fast DDS fell back from shared memory to UDP. Make /dev/shm larger (shm_size in "
            "Docker), or lower dds.shm_segment_bytes"
        )
    elif asked and used != asked:
        yield f"transport should be {asked}, but it was {used}"


def warnings_for(evidence: Evidence) -> dict[str, str]:
    if evidence["transport"] != _BOTH:
        return {}
    return {
        "transport": "Fast DDS sent most of the payload by UDP although shared memory is on, "
        "as version 2.9 does for best-effort topics."
    }


def _joined(values: set[str]) -> str:
    return "+".join(sorted(values))


def _allocator(libraries: set[str]) -> str:
    for name, (library, _) in ALLOCATORS.items():
        if any(each.startswith(library) for each in libraries):
            return name
    return "system"


def _transport(job: Job, seen: Observation, delivered: list[Delivery], private: bool) -> str:
    wiring = job.wiring
    crossing = [
        each
        for each in delivered
        if any(w.node != each.subscription.node for w in wiring.writers[each.subscription.topic])
        and each.expected
    ]
    if job.settings.layout == "single" or len(wiring.graph.nodes) == 1:
        return "in-process"
    if not crossing:
        return "none"
    topics = wiring.graph.topics
    payloads = [e.expected * topics[e.subscription.topic].payload_bytes for e in crossing]
    # Had any one topic fallen back, all of its payload would have crossed the loopback device.
    carried = seen.loopback_bytes if private else 0
    if all(_both_ends_map(_ICEORYX_PORTS, job, seen, each) for each in crossing):
        return "udp" if carried >= min(payloads) else "shared-memory"
    if all(_both_ends_map(_DATA_SHARING_POOL, job, seen, each) for each in crossing):
        return "udp" if carried >= max(min(payloads), _CHATTER_BYTES) else "data-sharing"
    # A reader maps its writer's segment beside its own once data has come through it.
    readers = (seen.views[each.subscription.node] for each in crossing)
    if any(sum(map(bool, map(_DDS_SEGMENT.fullmatch, r.mapped_files))) < 2 for r in readers):
        return "udp"
    return _BOTH if carried > max(sum(payloads) / 2, _CHATTER_BYTES) else "shared-memory"


def _both_ends_map(prefix: str, job: Job, seen: Observation, delivery: Delivery) -> bool:
    reader = delivery.subscription
    files = {each for each in seen.views[reader.node].mapped_files if each.startswith(prefix)}
    return all(files & seen.views[w.node].mapped_files for w in job.wiring.writers[reader.topic])
