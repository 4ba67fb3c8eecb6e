"""One variant, run once in fresh processes."""

import time

from rosbench.errors import ProbeError
from rosbench.host.conditions import warnings_for
from rosbench.meters.messages import Traffic, measure_messages, pool_hit_percent
from rosbench.meters.perf import Perf, PerfMeter
from rosbench.model.metrics import HARDWARE_COUNTERS, Readings
from rosbench.model.result import Trial
from rosbench.model.suite import RECORDER
from rosbench.run import bag, evidence
from rosbench.run.launch import Job, Launched, launch
from rosbench.run.probe_group import ProbeGroup
from rosbench.run.verdict import mark_stalled, remedy_for_loss
from rosbench.run.window import EXTRA_RECORDING_S, Observation, Surroundings, await_silence, observe
from rosbench.stats import distribution

_EXIT_S = 2
# The load is steady for a second past the window, so a reading that is a little late is still good.
_LATE_S = 0.5


def run_trial(trial: Trial, job: Job, perf: Perf, around: Surroundings) -> None:
    """Fills in `trial`. A probe's fault becomes its status, and is not raised."""
    try:
        _run(trial, job, perf, around)
    except ProbeError as error:
        trial.status, trial.reason = "failed", str(error)
    except OSError as error:
        trial.status, trial.reason = "failed", f"the probes could not be run: {error}"


def _run(trial: Trial, job: Job, perf: Perf, around: Surroundings) -> None:
    suite, readings = job.suite, Readings()
    with launch(job, suite.warmup_s + suite.duration_s + EXTRA_RECORDING_S) as launched:
        group, box, began = launched.group, launched.box, time.monotonic()
        group.await_ready(suite.timeout_s)
        trial.phases.discovery_s = round(time.monotonic() - began, 4)
        with PerfMeter(perf, group.pids, hardware=trial.kind == "counters") as meter:
            meter.await_attached()
            seen = _observe(job, group, meter, around)
            perf_evidence = meter.read(readings)
        if job.settings.record:
            trial.evidence["record"] = _close_bag(job, launched, seen, readings)
        overflowed = [probe.name for probe in group.probes if probe.buffer.overflowed()]
        group.stop(suite.timeout_s)
        if job.settings.log_per_callback:
            trial.evidence |= evidence.of_logging(group)
        if not box.private:  # namespaces take what DDS leaves in /dev/shm with them
            group.await_exit(_EXIT_S)
        said = [probe.events["ready"].get("evidence", {}) for probe in group.probes]

    trial.phases.warmup_s, trial.phases.window_s = suite.warmup_s, suite.duration_s
    traffic = measure_messages(seen.log, job.wiring, seen.window, readings)
    trial.evidence |= evidence.gather(job, said, seen, traffic.deliveries, box.private)
    trial.evidence |= perf_evidence
    if events := readings.values["events"]:
        cpu_us = sum(seen.cpu_percent.values()) / 100 * suite.duration_s * 1e6
        readings.values["cpu_per_event_us"] = cpu_us / events
    if job.settings.pooled and (hits := pool_hit_percent(seen.log, job.wiring, seen.window)):
        readings.values["pool_hit_percent"] = trial.evidence["pool_hit_percent"] = round(hits, 2)
    if perf.why_no_hardware:
        for metric in HARDWARE_COUNTERS.values():
            readings.add_absent(metric, perf.why_no_hardware)
    _record(trial, seen, traffic, readings)

    if seen.late_s > min(_LATE_S, max(suite.duration_s / 2, _LATE_S / 4)):
        mark_stalled(trial, seen.late_s)
        return
    faults = [f"the record buffer of probe '{name}' overflowed" for name in overflowed]
    faults += evidence.contradictions(job, trial.evidence)
    if faults:
        trial.status, trial.reason = "invalid", "; ".join(faults)
    elif silent := [e.subscription for e in traffic.deliveries if e.expected and not len(e.ids)]:
        names = ", ".join(f"{each.node}'s subscription to {each.topic}" for each in silent)
        trial.status = "failed"
        trial.reason = f"no message ever arrived at {names}. {remedy_for_loss(trial)}"


def _observe(job: Job, group: ProbeGroup, meter: PerfMeter, around: Surroundings) -> Observation:
    try:
        return observe(job, group, meter, around)
    except (OSError, KeyError):
        # A probe that dies while /proc is read has a better story to tell than the read has.
        group.sleep_until(time.monotonic_ns() + _EXIT_S * 10**9)
        raise


def _close_bag(job: Job, launched: Launched, seen: Observation, readings: Readings) -> str:
    group = launched.group
    await_silence(group, seen.window)
    group.stop_companion(RECORDER, job.suite.timeout_s)
    namespace = launched.box.ros_namespace
    return bag.measure(launched.home, namespace, group.read_log(), job.wiring, readings)


def _record(trial: Trial, seen: Observation, traffic: Traffic, readings: Readings) -> None:
    readings.add_per_process("cpu_percent", seen.cpu_percent)
    for quantity in ("rss_mib", "pss_mib", "threads"):
        readings.add_per_process(quantity, {n: getattr(v, quantity) for n, v in seen.views.items()})
    for name, samples in traffic.distributions.items():
        readings.values.update(distribution.describe(name, samples))
        trial.histograms[name] = distribution.histogram(samples)
    trial.metrics = {
        name: None if value is None else round(value, 4)
        for name, value in sorted(readings.values.items())
    }
    trial.absent = readings.absent
    trial.conditions = seen.conditions
    trial.warnings = warnings_for(seen.conditions) | evidence.warnings_for(trial.evidence)
