"""Finds the warnings that are stored with a result, about its host and its trials."""

from collections import defaultdict
from collections.abc import Iterator

from rosbench.model import kinds
from rosbench.model.host import ONE_KIND_WITHIN, Host
from rosbench.model.program_name import shown_name
from rosbench.model.result import Result, Trial, VariantResult
from rosbench.reason import Reason

# By default the kernel gives real-time threads 95% of each second. This is a little under that.
_REAL_TIME_PERCENT = 90


def warning_sentences(result: Result) -> list[str]:
    """Returns the warnings as the sentences that a result stores."""
    return [f"{warning}." for warning in result_warnings(result)]


def result_warnings(result: Result) -> Iterator[Reason]:
    trials = [trial for variant in result.variants for trial in variant.trials]
    yield from _steady_state_warnings(result)
    yield from host_warnings(result.host)
    yield from _trial_warnings(result)
    absences = (trial.absent.get("task_clock_percent") for trial in trials)
    if cause := next(filter(None, absences), None):
        yield Reason("no-perf", f"perf's counters are missing from the result: {cause}")
    yield from _isolation_warnings(result, trials)
    if any(len(trial.conditions.ran_on) > 1 for trial in trials) and mixed_cores(result.host):
        cause = "Trials ran on both big and little cores"
        yield Reason("mixed-cores", cause, "Give --cpus one kind, or omit it")
    if busy := [variant.name for variant in result.variants if _fills_a_core_in_real_time(variant)]:
        yield Reason(
            "real-time-throttling",
            f"{', '.join(busy)} kept a core busy under SCHED_FIFO. The kernel may stop such a "
            "thread for 50 ms of each second (kernel.sched_rt_runtime_us)",
            "Expect long tails",
        )
    if len(kernels := sorted({run.kernel for run in result.merged if run.variants})) > 1:
        cause = f"The merged runs had different kernels: {', '.join(kernels)}"
        yield Reason("mixed-kernels", cause)


def host_warnings(host: Host) -> Iterator[Reason]:
    if host.emulated:
        cause = "The CPU is emulated: this run proves that it works, and times nothing real"
        yield Reason("emulated", cause)
    if host.virtualization in ("WSL", "Docker Desktop", "OrbStack"):
        yield Reason(
            "desktop-vm",
            f"{host.virtualization} is a virtual machine that shares its cores with the desktop",
            "Use Linux on the hardware for figures to cite",
        )
    if host.cores < len(host.usable_cpus):
        yield Reason(
            "cpu-quota",
            f"A control group limits this run to {host.cpu_quota:g} cores, and stalls it at the "
            "limit",
            "Remove the limit, and use --cpus",
        )
    isolated = ",".join(str(cpu) for cpu in host.usable_cpus if cpu in host.isolated_cpus)
    if isolated and len(host.usable_cpus) > 1:
        yield Reason(
            "isolated-cores",
            f"The kernel spreads no load over the isolated cores ({isolated}), so probes that are "
            "not `pinned` may crowd onto one core",
            "Pin them, or leave those cores out",
        )


def _trial_warnings(result: Result) -> Iterator[Reason]:
    """Yields one warning for each code, with the noisiest trial that has it as the example."""
    trials = [(variant.name, trial) for variant in result.variants for trial in variant.trials]
    examples = defaultdict(list)
    for name, trial in sorted(trials, key=lambda named: _noise(named[1])):
        for code, text in trial.warnings.items():
            where = f"{shown_name(result.suite, name)}, round {trial.round}"
            examples[code].append(f"{where}: {text.removesuffix('.')}")
    for code, texts in examples.items():
        yield Reason(code, f"{len(texts)} of {len(trials)} trials, such as {texts[-1]}")


def _isolation_warnings(result: Result, trials: list[Trial]) -> Iterator[Reason]:
    access = result.provenance.access
    if opened := [*access.devices, *(["the host's network"] if access.network == "host" else [])]:
        cause = f"Trials could reach {' and '.join(opened)}, so the figures depend on what is there"
        yield Reason("open-access", cause)
    if access.dds_config:
        cause = f"{', '.join(access.dds_config)} ran with your DDS configuration"
        yield Reason("own-dds-config", cause)
    own_nodes = (variant for variant in result.variants if variant.kind == kinds.OWN_NODES)
    sandboxed = (trial.evidence for variant in own_nodes for trial in variant.trials)
    if any(evidence.get("root") and not evidence.get("capabilities") for evidence in sandboxed):
        yield Reason(
            "ran-as-root",
            "Your nodes ran as user 0 without capabilities, because no other user could both "
            "reach their files and be measured. They could still write to root's files",
        )
    shared = any(trial.evidence.get("isolation") == "localhost domain" for trial in trials)
    if shared and access.network != "host":
        place = "container" if result.host.container else "host"
        cause = f"Namespaces are not permitted, so trials shared localhost with the {place}"
        yield Reason("no-namespaces", cause)


def _steady_state_warnings(result: Result) -> Iterator[Reason]:
    for variant in result.variants:
        name = shown_name(result.suite, variant.name)
        if (timing := variant.timing) and timing.state == "idle":
            yield Reason(
                "idle",
                f"{name} is IDLE: once started, {timing.reason}",
                "If they wait for an input, a device or a lifecycle transition, give them that",
            )
        elif timing and timing.state == "unsettled":
            yield Reason(
                "unsettled",
                f"{name} NEVER SETTLED: for {timing.watched_s:.0f} s, {timing.reason}. Its "
                "figures apply only to the time that was measured",
            )


def _fills_a_core_in_real_time(variant: VariantResult) -> bool:
    return bool(variant.settings.priority) and any(
        name.startswith("cpu_percent.process.") and (percent or 0) > _REAL_TIME_PERCENT
        for trial in variant.trials
        for name, percent in trial.metrics.items()
    )


def _noise(trial: Trial) -> float:
    return (trial.conditions.other_load_percent or 0) + 5 * (trial.conditions.steal_percent or 0)


def mixed_cores(host: Host) -> bool:
    speeds = [policy.max_mhz for policy in host.usable_policies if policy.max_mhz]
    unlike = bool(speeds) and max(speeds) > ONE_KIND_WITHIN * min(speeds)
    return unlike or " + " in (host.cpu_model or "")
