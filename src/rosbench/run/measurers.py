"""Which kind of trial measures a variant."""

import functools

from rosbench.meters.perf import Perf
from rosbench.model.result import Trial
from rosbench.run import (
    benchmark,
    cyclictest,
    ddsperf,
    findings,
    memory_limit,
    own_trial,
    rate_trial,
    soak,
    startup,
    stress,
)
from rosbench.run.launch import Job
from rosbench.run.trial import run_trial
from rosbench.run.window import Surroundings
from rosbench.suite import catalog


def measure(trial: Trial, job: Job, perf: Perf, around: Surroundings) -> None:
    """Fills in `trial`."""
    if job.settings.highest_rate:
        rate_trial.run_trial(trial, job, around, functools.partial(_once, perf=perf, around=around))
    else:
        _once(trial, job, perf, around)


def _once(trial: Trial, job: Job, perf: Perf, around: Surroundings) -> None:
    with (
        stress.beside(trial, job),
        memory_limit.applied(trial, job, around.system) as limited,
        findings.faults_as_status(trial),
    ):
        _measure(trial, limited, perf, around)


def _measure(trial: Trial, job: Job, perf: Perf, around: Surroundings) -> None:
    if job.own:
        own_trial.run_trial(trial, job, perf, around)
    elif job.settings.benchmark:
        benchmark.run_trial(trial, job, around)
    elif job.settings.exit_on:
        startup.run_trial(trial, job, around)
    elif job.settings.stack == "cyclictest":
        cyclictest.run_trial(trial, job, perf, around)
    elif catalog.stacks()[job.settings.stack].tool:
        ddsperf.run_trial(trial, job, perf, around)
    elif job.settings.soak:
        soak.run_trial(trial, job, perf, around)
    else:
        run_trial(trial, job, perf, around)
