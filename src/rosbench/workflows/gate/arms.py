"""Talks to the workers of a gate's two arms, and has them run pairs of trials.

Each order and each answer is one line of JSON.
"""

import contextlib
import socket
import subprocess
import time
from collections import Counter
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from rosbench.engine.plan import Step
from rosbench.engine.schedules.gate_pairs import load_percent
from rosbench.engine.timing import costs_by_period
from rosbench.engine.trial import Hooks
from rosbench.errors import InputError
from rosbench.instruments.profile.flame import Drawings, Profiled
from rosbench.instruments.profile.layers import Stacks
from rosbench.machine.conditions import warnings_for
from rosbench.machine.process import describe_exit
from rosbench.model.base import Record
from rosbench.model.profiling import Profile
from rosbench.model.provenance import Access
from rosbench.model.result import Result, Timing, Trial, TrialKind, VariantResult
from rosbench.model.suite import Settings, Suite
from rosbench.model.wiring import Wiring
from rosbench.reason import Reason
from rosbench.workflows.gate.sources import Source
from rosbench.workloads.base import workload_of

PROTOCOL_VERSION = 7
NO_SUITE = "no-suite"
"""A worker answers with this error code if it cannot find the suite."""


class Load(Record):
    do: Literal["load"] = "load"
    suite: str | None
    """This is a name or a path. The default is the built-in suite for gates."""


class Prepare(Record):
    do: Literal["prepare"] = "prepare"
    suite: Suite
    variants: list[str]
    cpus: str | None
    access: Access
    folder: str
    """The logs of the user's own nodes go here."""
    owns_clocks: bool
    """One worker sets the governor for both."""


class Pilot(Record):
    do: Literal["pilot"] = "pilot"
    variant: str
    awaits_cue: bool = False


class SetClocks(Record):
    do: Literal["clocks"] = "clocks"
    variant: str


class RunTrial(Record):
    do: Literal["trial"] = "trial"
    variant: str
    round: int
    kind: TrialKind
    timing: Timing | None
    awaits_cue: bool = False
    """The worker reports when its probes are ready, and waits for a Cue."""
    core: int | None = None


class Sampled(Record):
    """This is what the head needs of the base's profile, to compare its own with it."""

    name: str
    stacks: list[tuple[tuple[str, ...], int]]
    charged: dict[str, int]
    cpu_percent: float

    @classmethod
    def of(cls, profiled: Profiled) -> "Sampled":
        return cls(
            name=profiled.name,
            stacks=list(profiled.stacks.counts.items()),
            charged=profiled.stacks.charged,
            cpu_percent=profiled.cpu_percent,
        )

    def profiled(self) -> Profiled:
        stacks = Stacks(Counter(dict(self.stacks)), charged=Counter(self.charged))
        return Profiled(self.name, stacks, self.cpu_percent)


class TakeProfile(Record):
    do: Literal["profile"] = "profile"
    variant: VariantResult
    """Its timing and its measured CPU set how long and how often perf samples."""
    arm: str
    against: Sampled | None


class Cue(Record):
    do: Literal["cue"] = "cue"
    at_ns: int


Order = Load | Prepare | Pilot | SetClocks | RunTrial | TakeProfile | Cue
ORDERS: TypeAdapter[Order] = TypeAdapter(Order)


class Answer(Record):
    error: str | None = None
    error_code: str = "worker-error"
    version: int | None = None
    """A worker's first answer has only its protocol version."""
    suite: Suite | None = None
    result: Result | None = None
    counters: bool = False
    """This comes with a result, and tells whether the host has hardware counters."""
    ready_at_ns: int | None = None
    timing: Timing | None = None
    trial: Trial | None = None
    profile: Profile | None = None
    drawings: Drawings | None = None
    sampled: Sampled | None = None


# A worker ends its trial and restores the governor before it goes.
_EXIT_S = 45


class WorkerError(InputError):
    """A worker could not carry out an order."""

    def __init__(self, arm: str, reason: Reason) -> None:
        super().__init__(f"in the {arm}: {reason}")
        self.reason = reason


class Arm:
    """An arm is a running worker. Its faults are InputErrors, as they allow no verdict."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._channel, workers_end = socket.socketpair()
        with workers_end:
            if source.in_container:
                self._process = subprocess.Popen(
                    source.command,
                    stdin=workers_end.fileno(),
                    stdout=workers_end.fileno(),
                    start_new_session=True,
                )
            else:  # A local worker keeps the terminal, so that it can ask before sudo.
                command, kept = [*source.command, str(workers_end.fileno())], [workers_end.fileno()]
                self._process = subprocess.Popen(command, env=source.environment, pass_fds=kept)
        self._lines = self._channel.makefile("rb")

    def __enter__(self) -> "Arm":
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        # The worker gets a signal or a hang-up. Both at once would cut its clean-up short.
        if fault is KeyboardInterrupt:
            self._process.terminate()
        else:
            with contextlib.suppress(OSError):
                self._channel.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_S)
        self._lines.close()
        self._channel.close()
        self._process.kill()
        self._process.wait()

    def check_version(self) -> None:
        if self.receive().version != PROTOCOL_VERSION:
            raise self._version_error()

    def ask(self, order: Order) -> Answer:
        self.send(order)
        return self.receive()

    def send(self, order: Order) -> None:
        with contextlib.suppress(ConnectionError):  # The missing answer reports it.
            self._channel.sendall(f"{order.model_dump_json()}\n".encode())

    def receive(self) -> Answer:
        line = b""
        with contextlib.suppress(ConnectionError):
            line = self._lines.readline()
        if not line:
            raise self._exit_error()
        try:
            answer = Answer.model_validate_json(line)
        except ValidationError:
            raise self._version_error() from None
        if answer.error:
            raise WorkerError(self.source.name, Reason(answer.error_code, answer.error))
        return answer

    def _exit_error(self) -> InputError:
        ending = "hung up"
        with contextlib.suppress(subprocess.TimeoutExpired):
            ending = describe_exit(self._process.wait(_EXIT_S))
        advice = " It must be built on this rosbench's image." if self.source.in_container else ""
        return InputError(f"the {self.source.name} ({self.source.label}) {ending}.{advice}")

    def _version_error(self) -> InputError:
        return InputError(
            f"the {self.source.name} ({self.source.label}) has another version of rosbench. "
            "Build it on this one's image."
        )


class PairBench:
    """This bench runs a pair of trials. The arms take turns to go first, so drift cancels."""

    def __init__(self, base: Arm, head: Arm, result: Result) -> None:
        self._arms, self._suite, self._cpus = [base, head], result.suite, result.host.usable_cpus
        self._pairing = result.pairing

    def pilot(self, variant: str, hooks: Hooks) -> list[Timing | None]:
        """Watches both arms at once if their trials may run so, and in turn unless both settle."""
        if self._pairing and variant in self._pairing.interleaved:
            answers = self._at_once(Pilot(variant=variant), self._arms)
            timings = [answer.timing for answer in answers]
            if all(timing and timing.state == "steady" for timing in timings):
                return timings
        return [arm.ask(Pilot(variant=variant)).timing for arm in self._arms]

    def run(self, step: Step, timing: Timing | None, hooks: Hooks) -> list[Trial]:
        self._arms[0].ask(SetClocks(variant=step.variant))
        arms = self._arms if step.round % 2 else self._arms[::-1]
        order = RunTrial(variant=step.variant, round=step.round, kind=step.kind, timing=timing)
        if step.way == "in turn":
            answers = {arm: arm.ask(order) for arm in arms}
            return [_trial(answers[arm]) for arm in self._arms]
        if step.way == "interleaved":
            order.core = self._cpus[(step.round - 1) // 2 % len(self._cpus)]
        base, head = map(_trial, self._at_once(order, arms))
        _discount_partners_load(base, head)
        _discount_partners_load(head, base)
        return [base, head]

    def _at_once(self, order: Pilot | RunTrial, arms: list[Arm]) -> list[Answer]:
        """Returns the base's and the head's answers. The arms begin half a timer period apart."""
        order.awaits_cue = True
        for arm in arms:
            arm.send(order)
        answers = {arm: arm.receive() for arm in arms}
        # An arm that failed on its way has given its last answer already.
        ready = {arm: at_ns for arm, answer in answers.items() if (at_ns := answer.ready_at_ns)}
        tick_ns = round(time.clock_getres(_CLOCK_MONOTONIC_COARSE) * 1e9)
        apart_ns = stagger_ns(Wiring(self._suite.graph_of(order.variant)), tick_ns)
        for place, arm in enumerate(ready):
            arm.send(Cue(at_ns=max(ready.values()) + place * apart_ns))
        answers |= {arm: arm.receive() for arm in ready}
        return [answers[arm] for arm in self._arms]


def can_share_a_core(settings: Settings) -> bool:
    """Tells whether trials wait for a cue, and ask nothing about cores or the scheduler."""
    if settings.soak or settings.containers > 1:
        return False
    asks_for_cores = settings.pinned or settings.stress or settings.priority
    return workload_of(settings).follows_schedule and not asks_for_cores


# Much further apart, the two would no longer meet the same noise.
_LONGEST_HALF_NS = 25_000_000
# The resolution of this clock is the kernel's tick.
_CLOCK_MONOTONIC_COARSE = 6


def stagger_ns(wiring: Wiring, tick_ns: int) -> int:
    """Returns about half of the costliest timers' period, and an odd half of the fastest's.

    What a wake-up costs depends on how near the kernel's tick is. So the stagger is a whole number
    of ticks, unless the fastest timers of the two arms would then meet.
    """
    costs = {round(period_s * 1e9): cost for period_s, cost in costs_by_period(wiring).items()}
    if not costs or (fastest_ns := min(costs)) > 2 * _LONGEST_HALF_NS:
        return _LONGEST_HALF_NS // tick_ns * tick_ns
    wanted_ns = min(max(costs, key=costs.__getitem__) // 2, _LONGEST_HALF_NS)
    halfway_ns = (wanted_ns - 1) // fastest_ns * fastest_ns + fastest_ns // 2
    in_ticks_ns = round(halfway_ns / tick_ns) * tick_ns
    return in_ticks_ns if abs(in_ticks_ns - halfway_ns) <= 0.3 * fastest_ns else halfway_ns


def _trial(answer: Answer) -> Trial:
    assert answer.trial
    return answer.trial


def _discount_partners_load(trial: Trial, partner: Trial) -> None:
    """Takes the partner's CPU out of the other load, so that it excuses no shortfall."""
    conditions = trial.conditions
    if conditions.other_load_percent is not None:
        rest = conditions.other_load_percent - load_percent(partner)
        conditions.other_load_percent = round(max(0, rest), 2)
        trial.warnings.pop("load", None)
        trial.warn(*warnings_for(conditions))
