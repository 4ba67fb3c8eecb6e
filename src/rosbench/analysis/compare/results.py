"""Compares a head with its base: each variant's status, its gated metrics, and the budgets."""

from collections.abc import Iterator

from rosbench.analysis.budgets import check_budgets
from rosbench.analysis.compare.causes import explain, name_functions
from rosbench.analysis.compare.comparable import (
    check_citable,
    check_no_arm,
    check_same_defaults,
    check_same_host,
    check_same_work,
    listed,
    suite_edits,
)
from rosbench.analysis.compare.metric import (
    FALSE_ALARM_RATE,
    LOPSIDED,
    Samples,
    aligned,
    is_final,
    judge_metric,
    samples_of,
)
from rosbench.analysis.compare.modes import TWO_MODES, Starts
from rosbench.analysis.compare.traced import TracedArms
from rosbench.analysis.compare.work import (
    PROCESSES,
    doubt_surplus,
    judge_processes,
    process_samples,
    unseen,
    withhold_gains,
)
from rosbench.analysis.stats.estimates import by_round
from rosbench.analysis.stats.shift import TRIM, sign_test
from rosbench.errors import InputError
from rosbench.model import kinds, offsets
from rosbench.model.judgement import Finding, Judgement, Verdict, outcome_of
from rosbench.model.metrics import nearest_to
from rosbench.model.result import BudgetCheck, Pairing, Result, VariantResult
from rosbench.model.sharding import left_to_other_shards
from rosbench.model.suite import Budget, Gate
from rosbench.reason import DISTURBANCES, Reason

_NO_PAIR = Reason("too-few-trials", "the gate ended before a pair of its trials counted")


def compare_results(
    base: Result,
    head: Result,
    names: tuple[str, str],
    gate: Gate | None = None,
    budgets: bool = True,
) -> Judgement:
    """Compares by the base's thresholds, unless `gate` has others. Raises InputError."""
    for result, name in zip((base, head), names, strict=True):
        check_citable(result, name)
    check_same_work(base, head)
    check_same_defaults(base, head)
    if (pairing := pairing_of(base, head)) is None:
        for result, name in zip((base, head), names, strict=True):
            check_no_arm(result, name)
        check_same_host(base, head)
    findings = find_changes(base, head, gate, budgets)
    check_something_compared(base, findings)
    _add_modes(base, head, gate or base.suite.gate, findings)
    notes = [*(pairing.notes if pairing else ()), *left_out(base, head, findings)]
    if not pairing and (edits := suite_edits(base.suite, head.suite)):
        notes.append(f"The suites differ, and the base's thresholds apply: {listed(edits)}.")
    notes += _other_conditions(base, head)
    notes += [
        f"{variant.name} was measured for {timing.window_s:g} s after {timing.warmup_s:g} s."
        for variant in head.variants
        if (timing := variant.timing)
    ]
    traced = _traced_arms(base, head)
    for variant in base.variants:
        arms = traced.get(variant.name)
        notes += arms.notes() if arms else ()
        notes += unseen(variant, base.suite.graph_of(variant.name), findings, pairing, arms)
    notes += unchecked_budgets(base, head) if budgets else ()
    if pairing and outcome_of(findings) == "inconclusive" and any(map(_lacks_pairs, findings)):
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


def _add_modes(base: Result, head: Result, gate: Gate, findings: list[Finding]) -> None:
    """Looks for two modes in each gated figure. A gate's interim analyses do not report them."""
    rows, pairing = {(row.variant, row.metric): row for row in findings}, pairing_of(base, head)
    for before, after in _in_both(base, head):
        starts = Starts(before, after, pairing)
        for samples in samples_of(before, after, base.suite.graph_of(before.name), gate, pairing):
            if row := rows.get((samples.variant, samples.metric)):
                starts.explain(row, samples)


def _in_both(base: Result, head: Result) -> list[tuple[VariantResult, VariantResult]]:
    heads = {variant.name: variant for variant in head.variants}
    return [(variant, heads[variant.name]) for variant in base.variants if variant.name in heads]


def _lacks_pairs(row: Finding) -> bool:
    """Returns whether more pairs are the remedy. They are not for a clear change, or two modes."""
    if row.reason_code == TWO_MODES.code:
        return False
    is_clear = row.p is not None and row.p < FALSE_ALARM_RATE
    has_figures = any(row.trials) if row.trials else bool(row.p)
    return row.verdict == "inconclusive" and has_figures and not is_clear


def pairing_of(base: Result, head: Result) -> Pairing | None:
    """Returns the base's pairing if the two results are the arms of one gate."""
    one, other = base.pairing, head.pairing
    return one if one and other and one.id == other.id and one.arm != other.arm else None


def _traced_arms(base: Result, head: Result) -> dict[str, TracedArms]:
    """Returns the variants that are ok and traced in both results."""
    befores, afters = (
        {v.name: v for v in arm.variants if v.status == "ok" and v.discovered}
        for arm in (base, head)
    )
    pairing = pairing_of(base, head)
    return {n: TracedArms(befores[n], afters[n], pairing) for n in befores if n in afters}


def find_changes(
    base: Result, head: Result, gate: Gate | None = None, budgets: bool = True
) -> list[Finding]:
    gate, pairing = gate or base.suite.gate, pairing_of(base, head)
    findings, both = list(status_changes(base, head)), _in_both(base, head)
    pairs = [pair for pair in both if pair[0].status == pair[1].status == "ok"]
    tests = [
        samples
        for pair in pairs
        for samples in (
            *samples_of(*pair, base.suite.graph_of(pair[0].name), gate, pairing),
            *process_samples(*pair, pairing),
        )
    ]
    count = len(tests) + len(base.suite.budgets)
    count += sum(shortfall(*pair, 1) is not None for pair in both if pairing)
    shares, traced = pairing.shares if pairing else {}, _traced_arms(base, head)
    for before, after in both:
        correction = count / shares.get(before.name, 1)
        short = shortfall(before, after, correction, is_final(before, pairing))
        rows = [short] if pairing and short else []
        starts, arms = Starts(before, after, pairing), traced.get(before.name)
        for samples in (samples for samples in tests if samples.variant == before.name):
            row = _judge(samples, before, after, correction)
            in_callbacks = arms.regression_in_callbacks(row, samples, correction) if arms else None
            rows.append(
                in_callbacks or starts.regression_within_modes(row, samples, correction) or row
            )
        doubt_surplus(base.suite.graph_of(before.name), rows)
        if arms:
            judged = [row.metric for row in rows]
            rows += arms.findings(gate, judged, len(traced) / shares.get(before.name, 1))
        withhold_gains(before, rows)
        for row in rows:
            row.causes = explain(row, arms) if arms else []
        name_functions(rows, after)
        for row in (row for row in rows if offsets.is_offset(base, row.metric)):
            row.shown_as = offsets.heading(base, row.metric)
        findings += rows
    if budgets:
        findings += budget_changes(
            base, head, bool(pairing), count / min(shares.values(), default=1)
        )
    tested = {samples.metric for samples in tests}
    for metric in (gated.metric for gated in gate.metrics if gated.metric not in tested):
        if any(one.kind != kinds.RATE_SEARCH for one, _ in pairs):
            hint = nearest_to(metric, (known for one, _ in pairs for known in one.summary))
            reason = Reason("no-figure", f"no variant has this metric{hint}")
            findings.append(Finding(variant="all", metric=metric).mark("inconclusive", reason))
    return findings


def _judge(
    samples: Samples, base: VariantResult, head: VariantResult, correction: float
) -> Finding:
    if samples.metric == PROCESSES:
        return judge_processes(samples, base, head, correction)
    found = judge_metric(samples, correction)
    if not (samples.base and samples.head) and (
        why := _missing_figure_reason(base, head, samples.metric)
    ):
        found.mark(found.verdict, Reason("no-figure", why))
    return found


def _missing_figure_reason(base: VariantResult, head: VariantResult, metric: str) -> str | None:
    for arm, variant in (("base", base), ("head", head)):
        if (found := variant.summary.get(metric)) is None:
            return f"the {arm} has no such metric{nearest_to(metric, variant.summary)}"
        if found.pooled:
            return "one trial has too few samples for it. Use longer trials"
        if found.median is None:
            return f"the {arm} has no figure: {found.reason}"
    return None


def _other_conditions(base: Result, head: Result) -> Iterator[str]:
    for arm, result in (("base", base), ("head", head)):
        trials = [trial for variant in result.variants for trial in variant.trials]
        if disturbed := sum(bool(DISTURBANCES.keys() & trial.warnings) for trial in trials):
            yield f"The host disturbed {disturbed} of the {arm}'s {len(trials)} trials."
        for variant in result.variants:
            if (timing := variant.timing) and timing.state != "steady":
                yield f"The {arm}'s {variant.name} is {timing.state}: {timing.reason}."
    heads = {variant.name: variant for variant in head.variants if variant.status == "ok"}
    for variant in (v for v in base.variants if v.status == "ok" and v.name in heads):
        before, after = (
            "; ".join(["in slices"] * v.was_sliced + v.notes) or "as written"
            for v in (variant, heads[variant.name])
        )
        if before != after:
            yield f"{variant.name} did not run alike. Base: {before}. Head: {after}."


def status_changes(base: Result, head: Result) -> Iterator[Finding]:
    befores, afters = ({variant.name: variant for variant in arm.variants} for arm in (base, head))
    elsewhere = set(left_to_other_shards(head))
    for name in (name for name in befores | afters if name not in elsewhere):
        before, after = befores.get(name), afters.get(name)
        if base.pairing and before and after:
            found = _in_a_gate(before, after, name in base.suite.gate.variants)
        else:
            found = _between_runs(before, after)
        if found:
            yield Finding(variant=name, metric="status").mark(*found)


def shortfall(
    base: VariantResult, head: VariantResult, correction: float, is_last: bool = True
) -> Finding | None:
    """Judges the pairs that a gate left out. A noisy host spoils both arms alike."""
    before, after = (
        {(trial.round, trial.kind): trial for trial in arm.trials if trial.status == "spoiled"}
        for arm in (base, head)
    )
    if not (before or after):
        return None
    worse, better = len(after.keys() - before), len(before.keys() - after)
    p = min(1, sign_test(worse, better) * correction)
    verdict: Verdict = "unchanged"
    stalls = 1 if is_last else 0  # Until the end, more pairs will show whether it was a stall.
    if worse - better > max(1, TRIM * len(head.trials)) or worse > stalls + LOPSIDED * better:
        verdict = "regressed" if p < FALSE_ALARM_RATE else "inconclusive"
    reason = (
        f"of {len(head.trials)} trials each, {len(before)} of the base's and {len(after)} of the "
        "head's fell short, and their pairs are left out. In the last, "
        f"{list((after or before).values())[-1].reason}"
    )
    return Finding(variant=base.name, metric="delivery", p=p).mark(
        verdict, Reason("shortfall", reason)
    )


def check_something_compared(base: Result, findings: list[Finding]) -> None:
    if any(
        finding.metric not in ("status", "budget") or finding.verdict == "regressed"
        for finding in findings
    ):
        return
    states = [f"In the base, {variant.name} is {_state(variant)}" for variant in base.variants[:3]]
    if any(variant.status == "ok" for variant in base.variants):
        states = ["No variant has a gated metric. Name one in the suite's gate.metrics"]
    raise InputError("\n".join(["nothing could be compared.", *states]))


def left_out(base: Result, head: Result, findings: list[Finding]) -> Iterator[str]:
    """Says of each variant without a finding why it has none."""
    befores, afters = ({variant.name: variant for variant in arm.variants} for arm in (base, head))
    judged = {finding.variant for finding in findings}
    if elsewhere := befores.keys() & left_to_other_shards(head):
        yield f"Other shards than the head's have {len(elsewhere)} of the base's variants."
    for name in (name for name in befores | afters if name not in judged and name not in elsewhere):
        if (before := befores.get(name)) is None:
            why = "only the head has it"
        elif before.status == "ok":
            why = "it has none of the gated metrics"
        else:
            why = f"in the base it is {_state(before)}"
        yield f"{name} was not compared, because {why}."


def _between_runs(
    before: VariantResult | None, after: VariantResult | None
) -> tuple[Verdict, Reason] | None:
    if before is None or before.status == "unavailable":
        if after and after.status in ("failed", "invalid"):
            return "inconclusive", Reason(
                "new-and-faulty", f"the base did not run it, and it is {_state(after)}"
            )
        return None
    is_ok = after is not None and after.status == "ok"
    if before.status == "ok":
        now = _state(after) if after else "missing"
        return (
            None if is_ok else ("regressed", Reason("no-longer-ok", f"it was ok, and is now {now}"))
        )
    if is_ok:
        return "improved", Reason("now-ok", f"it is now ok, and was {_state(before)}")
    return "inconclusive", _no_base(before)


def _in_a_gate(
    before: VariantResult, after: VariantResult, named: bool
) -> tuple[Verdict, Reason] | None:
    """Judges a variant's status in a gate, where it runs only if both arms can run it."""
    if before.status == "ok" or before.is_pending:
        if after.status == "unavailable" and not after.is_pending:
            cause = f"the base can run it, and in the head it is {_state(after)}"
            return "regressed", Reason("no-longer-ok", cause)
        if before.is_pending or after.is_pending:
            return "inconclusive", _NO_PAIR
        return _between_runs(before, after)
    if before.status == "unavailable" and not named:
        return None
    return "inconclusive", _no_base(before)


def _no_base(base: VariantResult) -> Reason:
    return Reason("no-base", f"there is nothing to compare it with: the base is {_state(base)}")


def _state(variant: VariantResult) -> str:
    return f"{variant.status}: {(variant.reason or 'no reason was given').rstrip('.')}"


JOIN = " / "
"""This stands between the two variants' names in the finding of a budget on a ratio."""

_ANY_CHANGE = 1e-4


def budget_row(check: BudgetCheck, verdict: Verdict) -> Finding:
    names = JOIN.join(filter(None, (check.budget.of, check.budget.to)))
    finding = Finding(variant=names, metric="budget", head=check.median)
    return finding.mark(verdict, Reason(f"budget-{check.status}", check.finding))


def budget_changes(
    base: Result, head: Result, paired: bool, correction: float
) -> Iterator[Finding]:
    """Checks the head by the base's budgets. Noise can cross a limit, so it must be worse too."""
    for before, after in _checks(base, head):
        if not _can_be_judged(before, after):
            continue
        row = budget_row(after, "unchanged" if after.status == "kept" else "inconclusive")
        row.base = before.median
        if after.median is not None and after.status == "broken":
            budget, new = after.budget, before.status == "kept"
            samples = Samples(
                budget.of,
                budget.metric,
                _ANY_CHANGE if new else base.suite.gate.threshold_percent,
                *aligned(_figures(base, budget), _figures(head, budget), paired),
                paired=paired,
                floor=_ANY_CHANGE if new else 0,
                within_spread=not new,
                more_is_better=budget.at_least is not None and after.median < budget.at_least,
            )
            moved = judge_metric(samples, correction)
            row.p, row.trials = moved.p, moved.trials
            if moved.verdict == "regressed":
                row.verdict = "regressed"
            elif before.status == "broken":
                row.reason = f"{after.finding}. The base breaks it too"
                row.verdict = "inconclusive" if moved.verdict == "inconclusive" else "unchanged"
            else:
                row.reason = f"{after.finding}, but {moved.reason or 'noise could explain that'}"
        yield row


def unchecked_budgets(base: Result, head: Result) -> Iterator[str]:
    elsewhere = left_to_other_shards(head)
    for before, after in _checks(base, head):
        if not _can_be_judged(before, after) and after.budget.of not in elsewhere:
            check = before if before.status == "left-out" else after
            yield f"Not seen: the budget on {check.finding}."


def _can_be_judged(before: BudgetCheck, after: BudgetCheck) -> bool:
    statuses = {before.status, after.status}
    return "left-out" not in statuses and statuses != {"unchecked"}


def _checks(base: Result, head: Result) -> Iterator[tuple[BudgetCheck, BudgetCheck]]:
    with_base_budgets = head.model_copy(update={"suite": base.suite})
    return zip(check_budgets(base), check_budgets(with_base_budgets), strict=True)


def _figures(result: Result, budget: Budget) -> dict[int, float]:
    figures = {variant.name: by_round(variant, budget.metric) for variant in result.variants}
    if budget.to is None:
        return figures[budget.of]
    others = figures[budget.to]
    return {n: value / others[n] for n, value in figures[budget.of].items() if others.get(n)}
