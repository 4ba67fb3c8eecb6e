"""A worker runs in one arm's workspace or image, and runs the trials that the gate orders."""

import contextlib
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import psutil

from rosbench.build.steps import Say
from rosbench.build.toolbox import Toolbox
from rosbench.engine.bench import LocalBench
from rosbench.engine.options import Options
from rosbench.engine.plan import Step
from rosbench.engine.session import open_session
from rosbench.engine.trial import Hooks
from rosbench.errors import InputError, RosbenchError
from rosbench.machine import scratch
from rosbench.machine.clocks import Clocks
from rosbench.machine.programs.procfs import with_descendants
from rosbench.machine.system import System
from rosbench.model.metrics import INSTRUCTIONS_PER_MESSAGE, USER_INSTRUCTIONS
from rosbench.model.result import Trial
from rosbench.suite import catalog
from rosbench.suite.load import load_suite
from rosbench.workflows.gate.arms import (
    NO_SUITE,
    ORDERS,
    PROTOCOL_VERSION,
    Answer,
    Cue,
    Load,
    Order,
    Pilot,
    Prepare,
    RunTrial,
    SetClocks,
    TakeProfile,
)
from rosbench.workflows.gate.profiles import take_profile
from rosbench.workflows.run import default_suite

_NO_CLOCKS = {"governor": None, "frequency_mhz": None}


class _GateEndedError(Exception):
    pass


def serve(orders: BinaryIO, answers: BinaryIO, say: Say) -> None:
    """Carries out orders until the gate hangs up, and then restores the host."""
    with contextlib.ExitStack() as stack, contextlib.suppress(_GateEndedError):
        worker = _Worker(orders, answers, say, stack)
        worker.answer(Answer(version=PROTOCOL_VERSION))
        while True:
            try:
                worker.answer(worker.carry_out(worker.next_order()))
            except RosbenchError as error:
                worker.answer(Answer(error=str(error)))


class _Worker:
    def __init__(
        self, orders: BinaryIO, answers: BinaryIO, say: Say, stack: contextlib.ExitStack
    ) -> None:
        self._orders, self._answers, self._stack = orders, answers, stack
        self._say = say
        self._bench: LocalBench | None = None

    def next_order(self) -> Order:
        with contextlib.suppress(ConnectionError):
            if line := self._orders.readline():
                return ORDERS.validate_json(line)
        raise _GateEndedError

    def answer(self, answer: Answer) -> None:
        rest = memoryview(f"{answer.model_dump_json()}\n".encode())
        try:
            while rest:
                rest = rest[self._answers.write(rest) :]
        except ConnectionError:
            raise _GateEndedError from None

    def carry_out(self, order: Order) -> Answer:
        if isinstance(order, Load):
            name = order.suite or default_suite(lambda _: None, catalog.GATE_SUITE)
            try:
                catalog.find_suite(name)
            except InputError as error:
                return Answer(error=str(error), error_code=NO_SUITE)
            return Answer(suite=load_suite(name))
        if isinstance(order, Prepare):
            return self._prepare(order)
        assert self._bench
        if isinstance(order, TakeProfile):
            return take_profile(order, self._bench, Toolbox(catalog.stacks(), self._say))
        assert isinstance(order, SetClocks | Pilot | RunTrial)
        job = self._bench.jobs[order.variant]
        if isinstance(order, SetClocks):  # This comes ahead of the trial, which reads them back.
            self._bench.host.clocks.apply(job.settings.governor, job.settings.frequency_mhz)
            return Answer()
        # A pilot run must see the start-up, which a trial in turn does not wait for.
        waits = isinstance(order, RunTrial) and bool(job.wiring.graph.own_nodes)
        hooks = Hooks(cue=lambda: self._await_cue(waits)) if order.awaits_cue else Hooks()
        if isinstance(order, Pilot):
            return Answer(timing=self._bench.pilot(order.variant, hooks)[0])
        cpus = None if order.core is None else [order.core]
        step = Step(order.variant, order.round, order.kind)
        (trial,) = self._bench.run(step, order.timing, hooks, cpus)
        _add_instructions_per_message(trial)
        return Answer(trial=trial)

    def _prepare(self, order: Prepare) -> Answer:
        options = Options(only=",".join(order.variants), cpus=order.cpus, access=order.access)
        folder = Path(order.folder)
        with open_session(order.suite, options, folder, self._say) as session:
            result, jobs = session.new_result(session.plan), session.bench.jobs
        self._stack.enter_context(scratch.for_this_run())  # The trials come after the session.
        if not order.owns_clocks:
            jobs = {
                name: replace(job, settings=job.settings.model_copy(update=_NO_CLOCKS))
                for name, job in jobs.items()
            }
        system, cpus = System(), session.plan.cpus if order.owns_clocks else []
        clocks = self._stack.enter_context(Clocks(system, cpus))
        perf = replace(session.bench.host.perf, hardware=USER_INSTRUCTIONS)
        self._bench = LocalBench(jobs, replace(session.bench.host, clocks=clocks, perf=perf))
        return Answer(result=result, counters=perf.hardware_obstacle is None)

    def _await_cue(self, after_start_up: bool) -> int:
        if after_start_up:
            _await_start_up()
        self.answer(Answer(ready_at_ns=time.monotonic_ns()))
        cue = self.next_order()
        assert isinstance(cue, Cue)
        return cue.at_ns


def _add_instructions_per_message(trial: Trial) -> None:
    (per_s,) = (trial.metrics.get(metric) for metric in USER_INSTRUCTIONS.values())
    messages = (trial.metrics.get("received") or 0) + 2 * (trial.metrics.get("replies") or 0)
    if per_s and messages:
        trial.metrics[INSTRUCTIONS_PER_MESSAGE] = round(per_s * trial.phases.window_s / messages, 4)


_LONGEST_START_UP_S, _POLL_S = 15, 0.02
_QUIET_POLLS = 3


def _await_start_up() -> None:
    """Waits until no node runs or waits for the core, as it does while starting, or times out."""
    deadline, quiet = time.monotonic() + _LONGEST_START_UP_S, 0
    while quiet < _QUIET_POLLS and time.monotonic() < deadline:
        time.sleep(_POLL_S)
        quiet = 0 if any(map(_is_busy, with_descendants([os.getpid()])[1:])) else quiet + 1


def _is_busy(pid: int) -> bool:
    with contextlib.suppress(psutil.Error):  # It has ended since.
        return psutil.Process(pid).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return False
