"""The commands' calls into the engine, with the plan or the progress that they print."""

import contextlib
import dataclasses
import os
import shlex
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, Progress, TextColumn

from rosbench import resources, store
from rosbench.cli import output
from rosbench.cli.ending import print_ending, verdict_of
from rosbench.engine import result_folder, session
from rosbench.engine.options import FLAGS, Options, chosen_studies, read_access
from rosbench.engine.plan import Plan, Step, runnable, trial_s
from rosbench.engine.runner import Listener
from rosbench.engine.schedules.base import Observer
from rosbench.engine.timing import SHORTEST_PILOT_S, pilot_key
from rosbench.errors import InputError, RosbenchError
from rosbench.machine import process_view
from rosbench.machine.facts import allowed_cpus
from rosbench.machine.system import format_cpus
from rosbench.model.program_name import shown_name
from rosbench.model.rate_search import RateSearch
from rosbench.model.result import Result, Trial, VariantResult, timed
from rosbench.model.suite import Component, Method, Suite
from rosbench.suite.rules import DEFAULTS
from rosbench.views import figures
from rosbench.views.measures import trial_outcome
from rosbench.views.terminal.result import print_result
from rosbench.workflows import attach as attaching
from rosbench.workflows.resume import needing_consent, open_run, require_consent
from rosbench.workflows.run import default_suite as default_ladder
from rosbench.workflows.run import measure as measure_suite
from rosbench.workflows.run import plan_run
from rosbench.workloads.shared.run import LONGEST_PILOT_S

_STUDIES = {"profile": "under perf record, and longer for a light load", "trace": "under eBPF"}


def read_options(
    only: Sequence[str] = (),
    devices: Sequence[str] = (),
    network: str = "none",
    dds_config: Sequence[Path] = (),
    profile: bool = False,
    trace: bool = False,
    **others: Any,
) -> Options:
    """Turns the options that commands share into the engine's. `others` keep their names."""
    return Options(
        only=",".join(only) if only else None,
        access=read_access(devices, network, dds_config),
        studies=chosen_studies(profile, trace),
        **others,
    )


def with_assignments(options: Options, assignments: Sequence[str], suite: Suite) -> Options:
    """Treats `--set repeats=3` as `--repeats 3`, so that it too overrides --quick."""
    for text in assignments:
        key = text.partition("=")[0].strip().removeprefix("suite.")
        if key in FLAGS:
            if getattr(options, key) is not None:
                raise InputError(f"--set {text} and {FLAGS[key]} set one key. Keep one.")
            options = dataclasses.replace(options, **{key: getattr(suite, key)})
    return options


def default_suite(*name: str) -> str:
    return default_ladder(output.say, *name)


def plan_of(suite: Suite, options: Options) -> Plan:
    return session.plan_only(suite, options, output.say)


def require_runnable(suite: Suite, options: Options) -> None:
    if not runnable(variants := plan_of(suite, options).variants):
        raise InputError(f"{variants[0].reason}.")


def set_up(suite: Suite) -> None:
    _print_variants(suite, session.set_up(suite, output.say))


def run(
    suite: Suite,
    options: Options,
    out: Path | None,
    dry_run: bool,
    listener: Listener | None = None,
) -> None:
    """Runs a suite, prints its result and exits. A dry run prints the plan and returns."""
    if not dry_run:
        folder = out or result_folder.new_folder(suite.name)
        sys.exit(print_ending(measure(suite, options, folder, listener), folder / store.FILE_NAME))
    plan = plan_run(suite, options, output.say)
    if shard := options.shard_of(suite):
        divided = figures.plural(len(shard.only or suite.variants), "variant")
        output.echo(f"Shard {shard} has {len(plan.variants)} of {divided}.")
    if plan.variants:
        _print_plan(plan)


def measure(
    suite: Suite, options: Options, folder: Path, listener: Listener | None = None
) -> Result:
    with _showing_progress(suite, options, folder) as progress:
        return measure_suite(suite, options, folder, progress, listener)


def resume(folder: Path, trust: bool, dry_run: bool, listener: Listener | None) -> None:
    with open_run(folder, output.say) as run:
        if isinstance(run, Result):
            verdict, exit_code = verdict_of(run)
            output.echo(f"{folder} is complete: nothing is left to run.\n{verdict}")
            sys.exit(exit_code)
        if agreed := require_consent(run.suite, run.options, trust or dry_run):
            output.say(
                "\n  ".join(["beside rosbench's own probes, resuming this run uses:", *agreed])
            )
        state = "has no trial yet"
        if run.result:
            finished = sum(len(variant.trials) for variant in run.result.variants)
            state = f"has {figures.plural(finished, 'trial')} and lacks {len(run.steps)}"
        if dry_run:
            output.echo(f"{run.runner.folder} {state}.")
            return
        output.say(f"resuming {run.runner.folder}, which {state}")
        with _showing_progress(run.suite, run.options, run.runner.folder, resumed=True) as progress:
            result = run.finish(progress, listener)
    sys.exit(print_ending(result, run.runner.folder / store.FILE_NAME))


def attach(
    pids: Sequence[int],
    patterns: Sequence[str],
    chains: Sequence[str],
    out: Path | None,
    **shared: Any,
) -> None:
    roots = process_view.find_processes(pids, patterns)
    description = ", ".join([*(f"process {pid}" for pid in pids), *map(repr, patterns)])
    options = Options(cpus=format_cpus(allowed_cpus()), **shared)
    folder = out or result_folder.new_folder(attaching.NAME)
    path = folder / store.FILE_NAME
    store.check_writable(folder)
    try:
        result = attaching.observe(roots, description, options, folder, output.say, chains)
    except KeyboardInterrupt:
        if path.exists():
            output.say(f"the finished windows are in {path}")
        raise
    sys.exit(print_ending(result, path))


@contextlib.contextmanager
def serving_metrics(address: str | None, port: int | None) -> Iterator[Listener | None]:
    if port is None:
        yield None
        return
    from rosbench.views.export import live  # Only a run that serves metrics pays for this.

    with live.serving(address or "127.0.0.1", port) as (metrics, url):
        output.say(f"serving metrics at {url}")
        yield metrics


@contextlib.contextmanager
def _showing_progress(
    suite: Suite, options: Options, folder: Path, resumed: bool = False
) -> Iterator["RunProgress"]:
    """Shows the progress. If the run ends early, says what was saved and how to finish it."""
    progress = RunProgress()
    try:
        with progress:
            yield progress
    except (KeyboardInterrupt, RosbenchError) as error:
        path, interrupted = folder / store.FILE_NAME, isinstance(error, KeyboardInterrupt)
        if progress.started and interrupted:
            if any(variant.settings.soak for variant in suite.variants):
                advice = "`show` on it gives the verdict so far"
                output.say(f"what was measured is in {path}, and {advice}")
            else:
                output.say(f"the finished trials are in {path}")
        if progress.started or (interrupted and (resumed or result_folder.has_request(folder))):
            sudo = "sudo " if resources.is_root() and "SUDO_UID" in os.environ else ""
            trust = " --trust" if needing_consent(suite, options) else ""
            command = f"{resources.command()} run --resume {shlex.quote(str(folder))}"
            output.say(f"to finish the run: {sudo}{command}{trust}")
        raise


def _print_plan(plan: Plan) -> None:
    suite = plan.suite
    output.echo(f"{suite.name}: {suite.description}" if suite.description else suite.name)
    _print_variants(suite, plan.variants)
    if keys := list(_other_keys(suite)):
        output.echo(f"Suite: {' '.join(keys)}")
    graphs = dict.fromkeys(suite.graph_of(variant.name).name for variant in plan.variants)
    output.echo(f"Graph{'s' * (len(graphs) > 1)}: {', '.join(graphs)}")
    if not plan.steps:
        output.echo("There is nothing to run here.")
        return
    groups = len({step.group for step in plan.steps if step.kind == "counters"})
    counters = f" and {'one' if groups == 1 else groups} for hardware counters" if groups else ""
    timings = (timed(suite, variant.timing) for variant in runnable(plan.variants))
    window = figures.span(timing.duration_s for timing in timings)
    output.echo(
        f"Each variant: {figures.plural(suite.repeats, 'trial')}"
        f"{counters}, of {suite.warmup_s:g} s warm-up "
        f"and a {window} window, on cores {format_cpus(plan.cpus)}."
    )
    watches = {pilot_key(suite, variant) for variant in plan.piloted}
    if watches:
        names = (shown_name(suite, variant.name) for variant in plan.piloted)
        output.echo(
            f"First {figures.some(names)} will be watched for "
            f"{SHORTEST_PILOT_S} to {LONGEST_PILOT_S} s, and may get a longer warm-up or "
            "window."
        )
    if any(variant.settings.highest_rate for variant in plan.variants):
        output.echo(
            "With highest_rate, a trial is a search, and each of its steps takes that long."
        )
    for kind in dict.fromkeys(step.study for step in plan.steps if step.study):
        output.echo(f"Then each variant gets one more trial, {_STUDIES[kind]}.")
    total = figures.duration(plan.total_s + len(watches) * SHORTEST_PILOT_S)
    output.echo(
        f"In all: {figures.plural(len(plan.steps), 'trial')}, "
        f"{'at least' if watches else 'about'} {total}, apart from any set-up."
    )
    if rule := _stopping_rule(plan):
        output.echo(f"{rule[0].upper()}{rule[1:]}.")


def _stopping_rule(plan: Plan) -> str | None:
    """Says how the number of rounds may differ from the plan's, if it may."""
    if not (stopping := plan.suite.stopping):
        return None
    limit = figures.duration(stopping.seconds)
    if plan.total_s > stopping.seconds:
        return f"it takes one round, and more if they fit in {limit}" if stopping.budget_s else None
    has_ratios = len(runnable(plan.variants)) > 1
    if not has_ratios and not stopping.precision_percent:
        return None
    return (
        f"more rounds follow until {'every ratio' if has_ratios else 'the main figure'} is known "
        f"to within {stopping.percent:g}%, or {limit} have passed"
    )


def _other_keys(suite: Suite) -> Iterator[str]:
    """Yields the suite's changed keys that affect a trial and have no line of their own."""
    tolerances = (key for key in Method.model_fields if key.endswith("_tolerance_percent"))
    for key in ("timeout_s", *tolerances):
        if getattr(suite, key) != Method.model_fields[key].default:
            yield f"{key}={getattr(suite, key):g}"
    for key, value in suite.dds.model_dump(exclude_defaults=True).items():
        yield f"dds.{key}={value}"


def _print_variants(suite: Suite, variants: list[VariantResult]) -> None:
    names = [shown_name(suite, variant.name) for variant in variants]
    width = max(map(len, names))
    for name, variant in zip(names, variants, strict=True):
        if variant.is_pending:
            # A switch that is on by default is shown only when it is off.
            shown = ((k, v) for k, v in variant.settings if bool(v) != (DEFAULTS[k] is True))
            text = " ".join(f"{key}={_as_text(value)}" for key, value in shown)
        else:
            text = f"{variant.status}: {variant.reason}"
        output.echo(f"  {name:{width}}  {text}")
    for line in figures.note_lines(variants):
        output.echo(line)


def _as_text(value: object) -> str:
    if isinstance(value, RateSearch):
        return "{" + ", ".join(f"{key}: {limit:g}" for key, limit in value) + "}"
    if isinstance(value, list):
        return repr(
            " ".join(item.plugin if isinstance(item, Component) else item for item in value)
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


class RunProgress(Observer):
    """Observes a run. The bar has no refresh thread, which would use CPU during a measurement."""

    def __init__(self) -> None:
        super().__init__(output.say)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            console=output.console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("")
        self._live = self._bar.console.is_interactive
        self.started = False
        self._done = self._total = 0
        self._label = ""
        self._names: dict[str, str] = {}
        self._planned_trial_s = self._began = self._ends = 0.0
        self._planned_s: dict[Step, float] = {}
        self._planned_so_far_s = 0.0
        self._headlines: dict[str, str] = {}

    def __enter__(self) -> "RunProgress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._live and self.started:
            self._bar.stop()

    def began(self, plan: Plan) -> None:
        self._names = {v.name: shown_name(plan.suite, v.name) for v in plan.suite.variants}
        self._planned_s = {step: plan.seconds_of(step) for step in plan.steps}
        self._planned_trial_s = (
            plan.total_s / len(plan.steps) if plan.steps else trial_s(plan.suite)
        )
        self._headlines = {variant.name: variant.headline for variant in plan.variants}
        self._began = time.monotonic()
        self.started = True
        if plan.steps:
            length = figures.duration(plan.total_s)
            planned = f"{plan.suite.name}: {figures.plural(len(plan.steps), 'trial')}, {length}"
            output.say("; ".join(filter(None, (planned, _stopping_rule(plan)))))
        if self._live:
            self._bar.start()

    def trial_began(self, step: Step, remaining: int) -> None:
        self._total = self._done + remaining
        extra = step.study or ("hardware counters" if step.kind == "counters" else None)
        name = self._names[step.variant]
        self._label = f"{name} ({extra})" if extra else name
        now = time.monotonic()
        # One imaginary trial at the planned pace steadies the first estimates.
        mean_s = self._planned_trial_s
        pace = (now - self._began + mean_s) / (self._planned_so_far_s + mean_s)
        own_s = self._planned_s.pop(step, mean_s)
        later_s = statistics.fmean(self._planned_s.values() or [mean_s])
        self._ends = now + (own_s + (remaining - 1) * later_s) * pace
        self._planned_so_far_s += own_s
        self.heartbeat()

    def heartbeat(self) -> None:
        if self._live:
            text = f"{self._done + 1}/{self._total}  {self._time_left()} left  {self._label}"
            self._bar.update(
                self._task, description=text, completed=self._done, total=self._total, refresh=True
            )

    def trial_ended(self, step: Step, trial: Trial) -> None:
        self._done += 1
        if trial.status != "ok":
            outcome = f"{trial.status}: {(trial.reason or '').splitlines()[0]}"
        elif self._live:
            return
        else:
            figure = trial_outcome(trial, self._headlines[step.variant])
            outcome = f"{figure}, {self._time_left()} left"
        self._print(outcome)

    def study_ended(self, step: Step, outcome: str) -> None:
        self._done += 1
        self._print(outcome)

    def first_round_ended(self, result: Result) -> None:
        heading = "First figures, from one trial each, so without intervals or high percentiles:"
        output.echo(f"\n{heading}", stderr=True)
        print_result(self._bar.console, result, brief=True)

    def _print(self, outcome: str) -> None:
        output.echo(f"[{self._done}/{self._total}] {self._label}: {outcome}", stderr=True)

    def _time_left(self) -> str:
        return figures.duration(max(0, self._ends - time.monotonic()))
