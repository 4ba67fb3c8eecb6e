"""Two results against each other: each variant's status, then each gated metric."""

from collections.abc import Iterator

from rosbench.compare.comparable import (
    check_citable,
    check_no_arm,
    check_same_host,
    check_same_work,
    listed,
    suite_edits,
)
from rosbench.compare.metric import Samples, judge_metric
from rosbench.compare.statuses import check_something_compared, left_out, shortfall, status_changes
from rosbench.model import rate_search
from rosbench.model.judgement import Finding, Judgement, outcome_of
from rosbench.model.metrics import FROM_COUNTERS_TRIALS, INSTRUCTIONS_PER_MESSAGE, quantity_of
from rosbench.model.result import Pairing, Result, TrialKind, VariantResult
from rosbench.model.suite import Gate
from rosbench.stats.comparison import by_round

DEFAULT_METRICS = ("cpu_percent", "lost", "timeouts", "process_time_p50_us", "op_time_us")


def compare_results(
    base: Result, head: Result, names: tuple[str, str], gate: Gate | None = None
) -> Judgement:
    """By the base's thresholds, unless `gate` has others. Raises InputError."""
    for result, name in zip((base, head), names, strict=True):
        check_citable(result, name)
    check_same_work(base, head)
    if (pairing := pairing_of(base, head)) is None:
        for result, name in zip((base, head), names, strict=True):
            check_no_arm(result, name)
        check_same_host(base, head)
    findings = find_changes(base, head, gate)
    check_something_compared(base, findings)
    notes = [*(pairing.notes if pairing else ()), *left_out(base, head, findings)]
    notes += [
        f"The head breaks a budget, which is no part of this verdict: {each.finding}."
        for each in head.budgets
        if each.status == "broken"
    ]
    if not pairing and (edits := suite_edits(base.suite, head.suite)):
        notes.append(f"The suites differ, and the base's thresholds hold: {listed(edits)}.")
    notes += _other_conditions(base, head)
    if pairing and outcome_of(findings) == "inconclusive" and any(e.trials for e in findings):
        notes.append(
            f"The budget was {base.suite.gate.budget_s:g} s. More pairs may settle it: raise "
            "--budget, or narrow the gate with --only."
        )
    return Judgement(
        suite=base.suite.name,
        outcome=outcome_of(findings),
        base=base.pairing.source if base.pairing else names[0],
        head=head.pairing.source if head.pairing else names[1],
        findings=findings,
        notes=notes,
    )


def pairing_of(base: Result, head: Result) -> Pairing | None:
    """The base's, if the two are the arms of one gate."""
    one, other = base.pairing, head.pairing
    return one if one and other and one.id == other.id and one.arm != other.arm else None


def find_changes(base: Result, head: Result, gate: Gate | None = None) -> list[Finding]:
    gate, pairing = gate or base.suite.gate, pairing_of(base, head)
    heads = {each.name: each for each in head.variants}
    findings = list(status_changes(base, head))
    pairs = [
        (each, heads[each.name])
        for each in base.variants
        if each.name in heads and each.status == heads[each.name].status == "ok"
    ]
    tests = [each for pair in pairs for each in _samples(*pair, gate, pairing)]
    ran = [each for each in base.variants if pairing and each.name in heads]
    count = len(tests) + sum(shortfall(each, heads[each.name], 1) is not None for each in ran)
    shares = pairing.shares if pairing else {}
    findings += filter(
        None, (shortfall(each, heads[each.name], count / shares.get(each.name, 1)) for each in ran)
    )
    for samples in tests:
        findings.append(found := judge_metric(samples, count / shares.get(samples.variant, 1)))
        if not (samples.base and samples.head):
            pair = next(each for each in pairs if each[0].name == samples.variant)
            found.reason = _why_no_figure(*pair, samples.metric) or found.reason
    tested = {each.metric for each in tests}
    findings += [
        Finding(variant="all", metric=each.metric, verdict="inconclusive", reason="none has it")
        for each in gate.metrics
        if each.metric not in tested and any(not one.settings.highest_rate for one, _ in pairs)
    ]
    return findings


def _samples(
    base: VariantResult, head: VariantResult, gate: Gate, pairing: Pairing | None
) -> Iterator[Samples]:
    thresholds = {each.metric: each.threshold_percent for each in gate.metrics}
    thresholds = thresholds or dict.fromkeys(DEFAULT_METRICS)
    if base.settings.highest_rate:  # the other figures of a search are each at another rate
        thresholds = {rate_search.METRIC: thresholds.get(rate_search.METRIC)}
    if pairing and base.name in pairing.counted:
        thresholds.setdefault(INSTRUCTIONS_PER_MESSAGE)
    for metric, threshold in thresholds.items():
        kind: TrialKind = "counters" if quantity_of(metric) in FROM_COUNTERS_TRIALS else "timing"
        before, after = (by_round(each, metric, kind) for each in (base, head))
        # A metric of another graph's topic is none of this variant's.
        if not before and not (gate.metrics and metric in base.summary):
            continue
        if pairing:
            before = {number: before[number] for number in before if number in after}
            after = {number: after[number] for number in before}
        figures = list(before.values()), list(after.values())
        limit = threshold or gate.threshold_percent
        yield Samples(base.name, metric, limit, *figures, paired=bool(pairing))


def _why_no_figure(base: VariantResult, head: VariantResult, metric: str) -> str | None:
    for arm, variant in (("base", base), ("head", head)):
        if (found := variant.summary.get(metric)) is None:
            return f"the {arm} has no such metric"
        if found.pooled:
            return "one trial has too few samples for it. Use longer trials"
        if found.median is None:
            return f"the {arm} has no figure: {found.reason}"
    return None


def _other_conditions(base: Result, head: Result) -> Iterator[str]:
    for arm, result in (("base", base), ("head", head)):
        trials = [trial for each in result.variants for trial in each.trials]
        if disturbed := sum(
            bool({"steal", "load", "throttling"} & set(t.warnings)) for t in trials
        ):
            yield f"The host disturbed {disturbed} of the {arm}'s {len(trials)} trials."
    heads = {each.name: each for each in head.variants if each.status == "ok"}
    for each in base.variants:
        if each.status == "ok" and each.name in heads and each.notes != heads[each.name].notes:
            before, after = ("; ".join(v.notes) or "as written" for v in (each, heads[each.name]))
            yield f"{each.name} did not run alike. Base: {before}. Head: {after}."
