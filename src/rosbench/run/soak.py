"""A trial of any length, whose records are drained as it goes. docs/suites/soak.md describes it."""

import contextlib
import time
from collections.abc import Iterator

from rosbench.errors import ProbeError
from rosbench.meters import ring
from rosbench.meters.delivery import Window
from rosbench.meters.perf import Perf, PerfMeter
from rosbench.meters.records import Log
from rosbench.model.metrics import Readings
from rosbench.model.result import Trial
from rosbench.run import evidence, findings, readiness, soak_state, upsets, window
from rosbench.run.launch import Job, Launched, launch
from rosbench.run.soak_proof import Proof
from rosbench.run.soak_state import DRAIN_EVERY_S, SoakState
from rosbench.run.window import Meters, Surroundings

_EXIT_S = 2
_CHECKPOINTS, _SHORTEST_GAP_S, _LONGEST_GAP_S = 60, 1, 60
_HEARTBEAT_DRAINS = 10


class _InvalidError(Exception):
    """Going on would measure something else than the variant."""


def run_trial(trial: Trial, job: Job, perf: Perf, around: Surroundings) -> None:
    """Fills in `trial`, again at each checkpoint. It keeps that whatever ends it."""
    soak_state.rehearse()
    timeout_s = readiness.timeout_s(job.suite, job.wiring.graph)
    with launch(job, min(window.longest_s(job.suite, job.wiring), ring.RING_S)) as launched:
        group, began = launched.group, time.monotonic()
        group.await_ready(timeout_s)
        trial.phases.discovery_s = round(time.monotonic() - began, 4)
        with PerfMeter(perf, group.pids, hardware=trial.kind == "counters") as meter:
            meter.await_attached()
            try:
                _Soak(trial, job, launched, around).run(perf, meter)
            except _InvalidError as error:
                trial.status, trial.reason = "invalid", str(error)
        upsets.warn_of_pauses(trial, group.children)
        group.stop(timeout_s)
        if not launched.box.private:
            group.await_exit(_EXIT_S)


class _Soak:
    """Starts the probes on construction."""

    def __init__(self, trial: Trial, job: Job, launched: Launched, around: Surroundings) -> None:
        self._trial, self._job, self._group, self._around = trial, job, launched.group, around
        self._rings = ring.Rings({each.name: each.buffer for each in self._group.probes})
        self._proof: Proof | None = Proof(job, launched)
        start_ns, open_ns, _ = window.start(job, self._group, around)
        self._window = Window(start_ns, open_ns, open_ns + round(job.suite.duration_s * 1e9))
        self._state = SoakState(job.wiring, self._group, self._window)
        self._whole = True
        """False while records have been taken and are not yet counted."""

    def run(self, perf: Perf, meter: PerfMeter) -> None:
        try:
            self._warm_up()
            subject = window.subject_of("soak", self._group, self._job.suite.duration_s)
            meters = Meters(self._job, self._group, meter, self._around, subject)
            self._measure(meters)
            self._finish(perf, meter, meters)
        except (KeyboardInterrupt, ProbeError, OSError, KeyError, _InvalidError) as error:
            if self._whole and self._state.measured_s:
                if isinstance(error, KeyboardInterrupt):
                    with contextlib.suppress(OSError, KeyError, _InvalidError):
                        self._state.sample(self._drain())
                self._save(Readings())
            if isinstance(error, OSError | KeyError):
                # A probe that dies while /proc is read has a better story to tell than the read.
                self._group.sleep_until(time.monotonic_ns() + _EXIT_S * 10**9)
            raise

    def _warm_up(self) -> None:
        for _ in self._drains(self._window.start_ns, self._window.open_ns):
            self._drain()
        self._group.sleep_until(self._window.open_ns)
        self._trial.phases.warmup_s = self._job.suite.warmup_s
        self._state.open()

    def _measure(self, meters: Meters) -> None:
        state, duration_s = self._state, self._job.suite.duration_s
        gap_s = min(_LONGEST_GAP_S, max(_SHORTEST_GAP_S, duration_s / _CHECKPOINTS))
        next_s: float = _SHORTEST_GAP_S
        for _ in self._drains(self._window.open_ns, self._window.close_ns):
            state.sample(self._drain())
            meters.sample()
            if state.measured_s >= next_s or state.check_is_due:
                self._trial.conditions = meters.conditions_so_far()
                self._save(Readings())
                next_s = (state.measured_s // gap_s + 1) * gap_s
            elif self._around.pulse:
                self._around.pulse(state.checkpoint())
        self._group.sleep_until(self._window.close_ns)

    def _finish(self, perf: Perf, meter: PerfMeter, meters: Meters) -> None:
        trial, readings = self._trial, meters.readings
        cpu_percent, trial.conditions = meters.finish()
        self._state.sample(self._drain())
        for delay_ns in window.DRAIN_LOOKS_NS:
            self._group.sleep_until(self._window.close_ns + delay_ns)
            self._drain()
            if not any(self._state.tally.in_flight(self._window.open_ns).values()):
                break
        self._prove(time.monotonic_ns())
        findings.add_footprint(readings, cpu_percent, window.views_of(self._group).items(), perf)
        trial.evidence |= meter.read(readings)
        self._save(readings, complete=True)

    def _drains(self, from_ns: int, until_ns: int) -> Iterator[None]:
        """Yields when each is due. One that is missed is not made up for."""
        period_ns = round(DRAIN_EVERY_S * 1e9)
        while True:
            number = max(0, time.monotonic_ns() - from_ns) // period_ns + 1
            if (due_ns := from_ns + number * period_ns) >= until_ns:
                return
            self._group.sleep_until(due_ns)
            yield
            if number % _HEARTBEAT_DRAINS == 0:
                self._around.heartbeat()

    def _drain(self) -> int:
        """Returns the time up to which it has the records."""
        self._whole, now_ns = False, time.monotonic_ns()
        records = self._rings.drain()
        if names := self._rings.overflowed:  # what is left would count as loss
            raise _InvalidError(
                f"the record buffer of probe '{names[0]}' overflowed, because rosbench was held "
                f"up for more than {ring.RING_S:g} s. The figures are those of the last checkpoint"
            )
        self._state.tally.add(Log(records))
        self._whole = True
        if self._proof:
            self._proof.records += records
            if now_ns >= self._window.start_ns + self._proof.length_ns:
                self._prove(now_ns)
        return now_ns

    def _prove(self, now_ns: int) -> None:
        if self._proof:
            proof, self._proof, start_ns = self._proof, None, self._window.start_ns
            self._trial.evidence |= proof.gather(Window(start_ns, start_ns, now_ns))
            if faults := list(evidence.contradictions(self._job, self._trial.evidence)):
                raise _InvalidError("; ".join(faults))

    def _save(self, readings: Readings, complete: bool = False) -> None:
        trial = self._trial
        checkpoint = self._state.write_into(trial, readings, complete)
        assert trial.soak
        leaks = "; ".join(trial.soak.leaks)
        trial.status, trial.reason = ("failed", leaks) if leaks else ("ok", None)
        if "transport" in trial.evidence:
            trial.warnings |= evidence.warnings_for(trial.evidence, self._job.wiring)
        if untold := self._state.tally.untold:
            trial.warnings["untold"] = (
                f"{untold} messages arrived so long after so many others went missing that they "
                "cannot be told from duplicates. They count as lost."
            )
        self._around.keep(trial, checkpoint)
