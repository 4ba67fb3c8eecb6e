"""Draws many comparisons from a few runs' real trials, and has rosbench's code judge them."""

import random
from collections import Counter

from calibration.runs import SLOWED, Run
from rosbench.analysis.compare.metric import default_thresholds
from rosbench.analysis.compare.results import find_changes
from rosbench.engine.plan import Step
from rosbench.engine.schedules.gate_pairs import GatePairs
from rosbench.model.judgement import Outcome, outcome_of
from rosbench.model.metrics import quantity_of
from rosbench.model.result import Result, Trial, VariantResult
from rosbench.reason import NOT_RUN

Pool = dict[str, list[tuple[Trial, Trial]]]

_USUAL_LIMIT = 1.05
_OF_DELIVERY = ("lost", "sent", "received")


def pool_of(runs: list[Run]) -> Pool:
    """Returns every pair of trials, including those that delivered too little."""
    pool: Pool = {}
    for run in runs:
        for base, head in zip(run.base.variants, run.head.variants, strict=True):
            pairs = zip(base.trials, head.trials, strict=True)
            gated = {*default_thresholds(base, run.base.suite.graph_of(base.name))}
            pool.setdefault(base.name, []).extend(
                (_with_needed_metrics(one, gated), _with_needed_metrics(other, gated))
                for one, other in pairs
                if one.kind == "timing"
            )
    return pool


def replay_gates(
    runs: list[Run], count: int, percent: float = 0, swap: bool = False
) -> Counter[Outcome]:
    """Replays whole gates on A/A pairs, with the head's CPU raised by `percent`.

    Without `swap` the arms keep their places, so a real bias shows. But so does a small pool's
    accidental lean to one side.
    """
    pool, generator, template = pool_of(runs), random.Random(1), runs[0]
    pairs = sum(len(variant.trials) for run in runs for variant in run.base.variants)
    pair_s = sum(run.base.elapsed_s for run in runs) / pairs
    now = 0.0

    def run_pair(step: Step) -> list[Trial]:
        nonlocal now
        now += pair_s
        is_swapped = swap and generator.random() < 0.5
        parity = (step.round + is_swapped) % 2  # It says which arm started first.
        pair = generator.choice([it for it in pool[step.variant] if it[0].round % 2 == parity])
        base, head = pair[::-1] if is_swapped else pair
        factor = 1 + percent / 100 if step.variant.endswith(SLOWED) else 1
        return [_copy(base, step.round), _copy(head, step.round, factor)]

    outcomes: Counter[Outcome] = Counter()
    for _ in range(count):
        base, head = _unstarted(template.base), _unstarted(template.head)
        schedule = GatePairs(base, head, False, lambda _: None, lambda: now)
        for step in schedule.steps():
            schedule.record(step, run_pair(step))
        outcomes[outcome_of(find_changes(base, head))] += 1
    return outcomes


def replay_compares(runs: list[Run], count: int, trials: int) -> Counter[Outcome]:
    """Replays `compare` on two random samples of the same trials, which hides any drift."""
    trials_of, generator = _trials_by_variant(runs), random.Random(1)
    samples = (
        {k: generator.sample(v, 2 * trials) for k, v in trials_of.items()} for _ in range(count)
    )
    return Counter(_compare_halves(runs[0].base, sample) for sample in samples)


def compare_stretches(runs: list[Run], trials: int) -> Counter[Outcome]:
    """Replays `compare` on each stretch of trials against the next, which keeps the drift."""
    trials_of = _trials_by_variant(runs)
    starts = range(min(map(len, trials_of.values())) - 2 * trials + 1)
    samples = ({k: v[at : at + 2 * trials] for k, v in trials_of.items()} for at in starts)
    return Counter(_compare_halves(runs[0].base, sample) for sample in samples)


def _trials_by_variant(runs: list[Run]) -> dict[str, list[Trial]]:
    return {name: [t for pair in pairs for t in pair] for name, pairs in pool_of(runs).items()}


def _compare_halves(template: Result, samples: dict[str, list[Trial]]) -> Outcome:
    base, head = (_unstarted(template).model_copy(update={"pairing": None}) for _ in range(2))
    for before, after in zip(base.variants, head.variants, strict=True):
        sample = [_copy(trial, number) for number, trial in enumerate(samples[before.name])]
        before.trials, after.trials = sample[: len(sample) // 2], sample[len(sample) // 2 :]
        for variant in (before, after):
            variant.mark("ok")
    return outcome_of(find_changes(base, head))


def ratios(pool: Pool) -> dict[str, list[float]]:
    return {name: [_cpu(head) / _cpu(base) for base, head in pool[name]] for name in pool}


def usual_alarms(pool: Pool) -> list[bool]:
    """Tells for each round whether the usual rule fails it, on any variant's pair of trials."""
    return [max(of_round) > _USUAL_LIMIT for of_round in zip(*ratios(pool).values(), strict=False)]


def usual_smallest_percent(pool: Pool, caught: float) -> float:
    """Returns the change that lifts that share of the slowed variant's pairs past the limit."""
    found = next(values for name, values in ratios(pool).items() if name.endswith(SLOWED))
    both_ways = sorted([*found, *(1 / ratio for ratio in found)])
    return 100 * (_USUAL_LIMIT / both_ways[round((1 - caught) * len(both_ways))] - 1)


def _cpu(trial: Trial) -> float:
    return trial.metrics["cpu_percent"] or 0


def _with_needed_metrics(trial: Trial, gated: set[str]) -> Trial:
    """Drops the metrics that no gate reads. The parts of the CPU stay, to name the processes."""
    needed = ("cpu_percent", "callbacks_cpu_percent", *_OF_DELIVERY)
    metrics = {k: v for k, v in trial.metrics.items() if k in gated or quantity_of(k) in needed}
    return trial.model_copy(update={"metrics": metrics, "histograms": {}})


def _copy(trial: Trial, number: int, factor: float = 1) -> Trial:
    metrics = trial.metrics | {"cpu_percent": _cpu(trial) * factor}
    return trial.model_copy(update={"round": number, "metrics": metrics})


def _unstarted(result: Result) -> Result:
    assert result.pairing
    variants = [
        VariantResult(
            name=variant.name,
            status="unavailable",
            reason=str(NOT_RUN),
            reason_codes=[NOT_RUN.code],
            kind=variant.kind,
            headline=variant.headline,
            settings=variant.settings,
        )
        for variant in result.variants
    ]
    in_turn: dict[str, list[str]] = {"interleaved": [], "side_by_side": [], "counted": []}
    pairing = result.pairing.model_copy(update=in_turn, deep=True)
    return result.model_copy(update={"variants": variants, "pairing": pairing})
