"""A trial with `exit_on`: hyperfine times whole processes of the graph's last node."""

import os
import statistics
import time
from collections.abc import Iterator

from rosbench.host.conditions import Watch
from rosbench.meters.cpu import CpuMeter, last_cpus
from rosbench.meters.process import view_process
from rosbench.meters.stamps import divide, take_stamps
from rosbench.model.metrics import Readings
from rosbench.model.result import Evidence, Trial
from rosbench.run import hyperfine, outside
from rosbench.run.hyperfine import Hyperfine
from rosbench.run.launch import Job, launch
from rosbench.run.window import Surroundings
from rosbench.stats import distribution

_LEAST_RUNS = 3
_EXIT_S = 2
# The runs are counted out beforehand, so the other nodes' timers must outlast any guess.
_UNTIL_STOPPED_NS = 10**16


def run_trial(trial: Trial, job: Job, around: Surroundings) -> None:
    """Fills in `trial`. Raises ProbeError."""
    suite, phases, timed = job.suite, trial.phases, list(job.wiring.graph.nodes)[-1]
    assert job.settings.exit_on
    # Nothing reads the other nodes' records, so their buffers may overflow.
    with launch(job, recording_s=0, held_back=[timed]) as launched:
        group, began = launched.group, time.monotonic()
        group.await_ready(suite.timeout_s)
        phases.discovery_s = round(time.monotonic() - began, 4)
        group.start(time.monotonic_ns(), time.monotonic_ns() + _UNTIL_STOPPED_NS)

        stamps = launched.home / "stamps.jsonl"
        command = [str(job.program), "--once", str(launched.folder / f"{timed}.json"), str(stamps)]
        tool = Hyperfine(launched, timed, command, stamps, suite.timeout_s, around.heartbeat)
        began = time.monotonic()
        run_s = _warm_up(tool, suite.warmup_s)
        phases.warmup_s = round(time.monotonic() - began, 4)

        count = max(_LEAST_RUNS, round(suite.duration_s / run_s))
        watch = Watch(around.system, around.thermal, job.cpus)
        others_cpu = CpuMeter({"the harness": os.getpid(), **group.pids})
        began = time.monotonic()
        timings = tool.time(count)
        phases.window_s = round(time.monotonic() - began, 4)
        others = others_cpu.percent()
        own_percent = sum(others.values()) + 100 * count * timings.mean_cpu_s / phases.window_s
        conditions = watch.finish(own_percent, set().union(*map(last_cpus, group.pids.values())))
        conditions.harness_cpu_percent = round(others["the harness"], 4)

        root = stamps.exists() and stamps.stat().st_uid == 0
        runs = take_stamps(stamps, count)
        views = {each.name: view_process(each.process.pid, 0) for each in group.probes}
        group.stop(suite.timeout_s)
        if not launched.box.private:
            group.await_exit(_EXIT_S)

    readings = Readings({"runs": count, "cpu_per_run_us": timings.mean_cpu_s * 1e6})
    for name, samples in divide(runs, timings.wall_s, job.settings.exit_on).items():
        readings.values.update(distribution.describe(name, samples))
        trial.histograms[name] = distribution.histogram(samples)
    outside.record(trial, readings, conditions)
    said = [each.evidence for each in runs]
    said += [probe.events["ready"].get("evidence", {}) for probe in group.probes]
    trial.evidence |= _joined(said) | outside.evidence_of(launched.box, views)
    trial.evidence |= {
        "root": root,
        "hyperfine": hyperfine.version(),
        "hyperfine_shell": hyperfine.needs_shell(),
    }
    if faults := list(_contradictions(job, trial.evidence)):
        trial.status, trial.reason = "invalid", "; ".join(faults)


def _warm_up(tool: Hyperfine, seconds: float) -> float:
    """Returns how long a run takes. There is always one, to find that out."""

    def run(count: int) -> float:
        wall_s = tool.time(count).wall_s
        take_stamps(tool.progress, count)
        return max(statistics.mean(wall_s), 0.001)

    deadline = time.monotonic() + seconds
    run_s = run(1)
    more = int((deadline - time.monotonic()) / run_s)
    return run(more) if more > 0 else run_s


def _joined(said: list[dict[str, str]]) -> Evidence:
    keys = sorted(set().union(*said) - {"preallocated_at"})
    return {key: "+".join(sorted({each.get(key, "") for each in said})) for key in keys}


def _contradictions(job: Job, evidence: Evidence) -> Iterator[str]:
    for key in ("rmw", "executor", "threads", "timer_slack_us"):
        wanted = getattr(job.settings, key)
        if wanted is not None and str(wanted) != evidence.get(key):
            yield f"{key} should be {wanted}, but the probe ran with {evidence.get(key, 'none')}"
