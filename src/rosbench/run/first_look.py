"""One longer run of the user's own nodes, which sets the warm-up and the window of their trials."""

import time

from rosbench.errors import ProbeError
from rosbench.meters.delivery import Integers
from rosbench.meters.records import Kind
from rosbench.model.result import Trial
from rosbench.model.suite import Settings, Suite
from rosbench.model.timing import Timing
from rosbench.run import own_trial, settling, tape, window
from rosbench.run.kept import keep
from rosbench.run.launch import Job, launch
from rosbench.run.window import Surroundings

_SPARE_S = 2


class _DeathError(ProbeError):
    pass


def is_needed(suite: Suite, settings: Settings) -> bool:
    return settings.runs_own_nodes and bool(suite.automatic)


def likeness(suite: Suite, name: str, settings: Settings) -> str:
    """Variants that agree in this start and repeat alike, and so share a look."""
    keys = {"command", "components", "directory", "environment", "layout", "rmw"}
    return f"{suite.graph_of(name).name} {settings.model_dump_json(include=keys)}"


def look(trial: Trial, job: Job, around: Surroundings) -> Timing | None:
    """None if a process died, which `trial` then says. Raises ProbeError."""
    try:
        return _look(job, around)
    except _DeathError as error:
        trial.status, trial.reason = "invalid", str(error)
        return None


def _look(job: Job, around: Surroundings) -> Timing:
    began, graph = time.monotonic(), job.wiring.graph
    # A longer tape could fill the temporary folder.
    bag_s = tape.length_s(graph)
    longest_s = settling.LONGEST_S if bag_s is None else min(bag_s, settling.SHORTEST_S)
    with launch(job, longest_s + _SPARE_S) as launched, keep(job, launched) as kept:
        group = launched.group
        kept.begin()
        own_trial.await_ready(job, group, kept)
        start_ns = time.monotonic_ns() + window.LEAD_NS
        group.start(start_ns, start_ns + round((longest_s + _SPARE_S) * 1e9))
        group.sleep_until(start_ns)

        def arrivals() -> list[Integers]:
            log = group.read_log()
            listeners = (e for e in job.wiring.subscriptions if not graph.nodes[e.node].own)
            return [log.of(Kind.RECEIVE, each.id)["time"] for each in listeners]

        def sleep_until(time_ns: int) -> bool:
            try:
                group.sleep_until(time_ns)
            except ProbeError:
                if not kept.has_finished:
                    raise
            return not kept.has_finished

        def check() -> None:
            around.heartbeat()
            if death := kept.first_death():
                raise _DeathError(death)

        watcher = settling.Watcher([kept.root], [kept.root], arrivals)
        timing = watcher.watch(job.suite, sleep_until, check, longest_s)
        watched_s = (time.monotonic_ns() - start_ns) / 1e9
    if bag_s is not None or kept.has_finished:  # A trial has no more time than the look had.
        room_s = min(bag_s or watched_s - 1, timing.warmup_s + timing.window_s) - timing.window_s
        timing.warmup_s = round(max(room_s, job.suite.warmup_s), 2)
    timing.overhead_s = round(time.monotonic() - began - watched_s, 2)
    return timing
