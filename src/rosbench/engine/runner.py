"""The runner locks a result's folder, follows a schedule, and saves the result as it grows."""

import contextlib
import errno
import functools
import json
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from rosbench import store
from rosbench.analysis.budgets import check_budgets
from rosbench.analysis.warnings import warning_sentences
from rosbench.engine import result_folder
from rosbench.engine.bench import Bench, LocalBench
from rosbench.engine.plan import Step
from rosbench.engine.schedules.base import Observer, Schedule
from rosbench.engine.timing import SHORTEST_PILOT_S, for_both, needs_pilot, pilot_key
from rosbench.engine.trial import Hooks
from rosbench.errors import RosbenchError
from rosbench.files import adopt_parents_owner
from rosbench.model.result import Result, Timing, Trial
from rosbench.model.soak import Checkpoint, LeakCheck


class Listener(Protocol):
    """A listener follows a run's figures as they come."""

    def saved(self, result: Result) -> None: ...

    def pulse(self, variant: str, checkpoint: Checkpoint) -> None: ...


class Runner:
    """A runner is a context, in which no other command writes to its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = result_folder.locked(folder)

    def __enter__(self) -> "Runner":
        self._lock.__enter__()
        return self

    def __exit__(self, *fault: Any) -> None:
        self._lock.__exit__(*fault)

    def run(
        self,
        schedule: Schedule,
        bench: Bench,
        observer: Observer,
        files: Sequence[str] = (store.FILE_NAME,),
        listener: Listener | None = None,
    ) -> None:
        """Runs the schedule's steps, and saves each of its results to the file of that position."""
        saver = _Saver(schedule, [self.folder / name for name in files], observer, listener)
        if run_pilots(schedule, bench, observer) or listener:
            saver.save()
        step = None
        try:
            for step in schedule.steps():
                observer.trial_began(step, schedule.remaining)
                variant = schedule.variants(step.variant)[0]
                if step.study:
                    assert isinstance(bench, LocalBench)
                    outcome = bench.study(step, variant, Hooks(observer.heartbeat))
                    schedule.record(step, [])
                    observer.study_ended(step, outcome)
                else:
                    trials = bench.run(step, variant.timing, saver.hooks(step))
                    schedule.record(step, trials)
                    observer.trial_ended(step, trials[0])
                saver.save()
        except BaseException:
            if step:  # A signal may come between the end of a trial and its saving.
                schedule.judge(step.variant)
                with contextlib.suppress(RosbenchError):  # The last save stands.
                    saver.save(now=True)
            raise
        saver.save(now=True)


def run_pilots(schedule: Schedule, bench: Bench, observer: Observer) -> bool:
    """Gives the variants that need one a pilot run, and tells whether there were any.

    A gate's head may start later or repeat more slowly than its base, so the timing suits both.
    `Runner.run` calls this, unless its caller needed the timings and has called it already.
    """
    if schedule.is_piloted:
        return False
    schedule.is_piloted = True
    suite, shared = schedule.results[0].suite, dict[str, list[Timing | None]]()
    firsts = (schedule.variants(name)[0] for name in schedule.names())
    keys = {first.name: pilot_key(suite, first) for first in firsts if needs_pilot(suite, first)}
    # Of a budget that the user gave, half is left for the trials.
    watching_s = ((suite.stopping and suite.stopping.budget_s) or math.inf) / 2
    for name, key in keys.items():
        if not all(shared.get(key, [None])):
            pilot_s = max(SHORTEST_PILOT_S, watching_s / len(set(keys.values())))
            shared[key] = bench.pilot(name, Hooks(observer.heartbeat, pilot_s=pilot_s))
        if timings := list(filter(None, shared[key])):
            for variant in schedule.variants(name):
                variant.timing = functools.reduce(for_both, timings)
    return bool(shared)


class _Saver:
    """A saver writes the results, and a line for each of a soak's checkpoints."""

    def __init__(
        self, schedule: Schedule, paths: list[Path], observer: Observer, listener: Listener | None
    ) -> None:
        self._schedule, self._observer, self._listener = schedule, observer, listener
        self._files = [store.Autosave(path) for path in paths]
        self._checkpoints = store.checkpoints_of(paths[0])
        self._began = time.monotonic() - schedule.results[0].elapsed_s
        self._announced: LeakCheck | None = None
        self._is_failing = False

    def save(self, now: bool = False) -> None:
        self._schedule.before_saving()
        for result, file in zip(self._schedule.results, self._files, strict=True):
            result.elapsed_s = round(time.monotonic() - self._began, 2)
            result.warnings, result.budgets = warning_sentences(result), check_budgets(result)
            file.save(result)
            if now:
                file.flush()
            if self._listener:
                self._listener.saved(result)

    def hooks(self, step: Step) -> Hooks:
        """Returns hooks by which a soak's trial is in the result from its first checkpoint on."""
        pulse = functools.partial(self._listener.pulse, step.variant) if self._listener else None

        def checkpoint(trial: Trial, counts: Checkpoint) -> None:
            self._schedule.add(step.variant, trial)
            self._announce_leak_check(step, trial, counts)
            self._save_checkpoint(step, counts)
            if pulse:
                pulse(counts)

        return Hooks(self._observer.heartbeat, checkpoint=checkpoint, pulse=pulse)

    def _announce_leak_check(self, step: Step, trial: Trial, checkpoint: Checkpoint) -> None:
        if not (soak := trial.soak) or not soak.checks or soak.checks[-1] is self._announced:
            return
        self._announced = check = soak.checks[-1]
        verdict = "; ".join(soak.leaks) or f"no leak (at most {check.growth_percent:.1f}%)"
        counts = checkpoint.counts
        keys = ("lost", "sent", "timeouts", "calls")
        known = ", ".join(f"{counts[key]:,} {key}" for key in keys if key in counts)
        found = "; ".join(filter(None, (known, verdict)))
        self._observer.say(f"{step.variant}, after {check.at_s / 60:.0f} min: {found}")

    def _save_checkpoint(self, step: Step, checkpoint: Checkpoint) -> None:
        """Saves a checkpoint. A full disk is reported once and ends nothing, as it may pass."""
        try:
            self._append({"variant": step.variant, "round": step.round, **checkpoint.model_dump()})
            self.save(now=True)
            self._is_failing = False
        except RosbenchError as error:
            if not self._is_failing:
                self._observer.say(f"{error} The soak goes on, and tries again at each checkpoint.")
            self._is_failing = True

    def _append(self, line: dict[str, object]) -> None:
        try:
            with self._checkpoints.open("ab", buffering=0) as file:
                end, text = file.tell(), json.dumps(line).encode() + b"\n"
                if file.write(text) != len(text):
                    file.truncate(end)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                os.fsync(file.fileno())
        except OSError as error:
            raise RosbenchError(f"cannot write {self._checkpoints}: {error.strerror}.") from None
        adopt_parents_owner(self._checkpoints)
