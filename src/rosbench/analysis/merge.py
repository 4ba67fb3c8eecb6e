"""Merges the shards of a suite, or its repeated runs, into one result."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from rosbench.analysis import validity
from rosbench.analysis.budgets import check_budgets
from rosbench.analysis.compare.comparable import check_no_arm, listed, suite_edits
from rosbench.analysis.stats.summary import summarize
from rosbench.analysis.warnings import warning_sentences
from rosbench.errors import InputError
from rosbench.model.base import unknown_in
from rosbench.model.fingerprint import fingerprint
from rosbench.model.metrics import OF_A_WINDOW, QUANTITIES, quantity_of
from rosbench.model.provenance import Provenance
from rosbench.model.result import Estimate, MergedRun, Result, Trial, VariantResult, timed
from rosbench.model.sharding import compared_groups, runs_in, shards_in
from rosbench.model.suite import Suite
from rosbench.model.wiring import Wiring

_LONGEST_SHOWN = 200


@dataclass(frozen=True)
class Part:
    """A part is one of the results to merge, with the name that the user gave it by."""

    name: str
    result: Result

    @property
    def measured(self) -> dict[str, VariantResult]:
        return {variant.name: variant for variant in self.result.variants if variant.trials}


def check_one_experiment(parts: list[Part]) -> None:
    """Checks that the parts have the same suite and options, and that no run is there twice."""
    for part in parts:
        _check_alone(part)
    for part in parts[1:]:
        _check_same_suite(parts[0], part)
    for one, other in itertools.combinations(parts, 2):
        _check_same_division(one, other)
        if _share_a_run(one, other):
            raise InputError(
                f"{one.name} and {other.name} hold the same run, whose trials would count twice. "
                "Leave one out."
            )


def pooling_obstacle(one: Part, other: Part) -> str | None:
    """Says why two parts cannot be pooled. One without trials can be pooled with any."""
    if not (one.measured and other.measured):
        return None
    if found := _differences(_host(one.result), _host(other.result)):
        return f"{one.name} and {other.name} are from unlike hosts ({listed(found)})"
    if found := [*_differences(_software(one.result), _software(other.result)), *_ran(one, other)]:
        return f"{one.name} and {other.name} did not run the same software ({listed(found)})"
    if found := _unknown_differences(one, other):
        return (
            f"{one.name} and {other.name} differ in what only a later rosbench knows "
            f"({listed(found)})"
        )
    return None


def by_likeness(parts: list[Part]) -> list[list[Part]]:
    """Groups the parts so that any two in a group can be pooled."""
    groups: list[list[Part]] = []
    for part in sorted(parts, key=lambda part: not part.measured):
        alike = (
            group for group in groups if not any(pooling_obstacle(member, part) for member in group)
        )
        if group := next(alike, None):
            group.append(part)
        else:
            groups.append([part])
    return groups


def _check_alone(part: Part) -> None:
    result = part.result
    check_no_arm(result, part.name)
    if result.observation:
        raise InputError(f"{part.name} is an observation by `attach`, which has no trials to pool.")
    outcomes = [[v.status, *([t.kind, t.status] for t in v.trials)] for v in result.variants]
    for _, choice in unknown_in(outcomes):
        raise InputError(
            f"{part.name} has a status or a kind of trial, {choice!a}, that this rosbench cannot "
            "judge. Update rosbench."
        )
    for variant in part.measured.values():
        if variant.evidence and not any(trial.evidence for trial in variant.trials):
            raise InputError(
                f"{part.name} is a baseline, which keeps too little of each trial. Name the whole "
                "result."
            )


def _check_same_suite(one: Part, other: Part) -> None:
    ours, theirs = one.result.suite, other.result.suite
    both = f"{one.name} and {other.name}"
    if ours.name != theirs.name:
        raise InputError(
            f"{both} are of different suites, {ours.name} and {theirs.name}. Merge each by itself."
        )
    if one.result.quick != other.result.quick:
        raise InputError(f"of {both}, only one is a --quick run. Leave that one out.")
    edits = suite_edits(ours, theirs)
    edits += _differences(*(dict(part.result.provenance.access) for part in (one, other)))
    if edits:
        raise InputError(
            f"{both} ran with different settings: {listed(edits)}. Run both with the same suite "
            "and options."
        )


def _check_same_division(one: Part, other: Part) -> None:
    for ours, theirs in zip(shards_in(one.result), shards_in(other.result), strict=False):
        if (ours.count, ours.only) != (theirs.count, theirs.only):
            how = f"{ours} and {theirs}" if ours.count != theirs.count else "--only differs"
            raise InputError(
                f"{one.name} and {other.name} divide the suite differently ({how}). Give every "
                "shard the same N and the same --only."
            )


def _share_a_run(one: Part, other: Part) -> bool:
    """Compares the figures too, since two machines can start in one second with one --seed."""
    ours, theirs = (
        {(run.started_at, run.seed, str(run.shard)) for run in runs_in(part.result)}
        for part in (one, other)
    )
    if ours.isdisjoint(theirs):
        return False
    first, second = one.measured, other.measured
    return not (first and second) or any(
        (a.phases, a.metrics) == (b.phases, b.metrics)
        for name in first.keys() & second
        for a, b in itertools.product(first[name].trials, second[name].trials)
    )


def _host(result: Result) -> dict[str, object]:
    facts: dict[str, object] = {**fingerprint(result), "emulated": result.host.emulated}
    facts["memory limit in MiB"] = result.host.memory_limit_mib
    if result.provenance.ros is None:
        del facts["ROS"]  # None of its variants used ROS 2, whatever the host had.
    return facts


def _software(result: Result) -> dict[str, object]:
    """Returns the versions. A run records only those that its own variants used."""
    provenance, image = result.provenance, result.provenance.container_image
    is_clean = provenance.commit and not provenance.commit.endswith("-dirty")
    return {
        **provenance.packages,
        **{
            f"the configuration of {key}": text
            for key, text in provenance.dds_configuration.items()
        },
        "rosbench": provenance.rosbench,
        "commit": provenance.commit,
        # A commit says nothing of uncommitted changes, and an installed wheel may know none.
        **({} if is_clean else {"uncommitted sources": result.sources and result.sources[:19]}),
        "container": result.host.container,
        "image": image.contents if image else provenance.image,
    }


def _ran(one: Part, other: Part) -> Iterator[str]:
    """Lists how variants really ran, since a host may lack a setting or have another DDS."""
    theirs = other.measured
    for name, variant in one.measured.items():
        if name in theirs:
            found = _differences(_as_run(variant), _as_run(theirs[name]))
            yield from (f"{name}'s {difference}" for difference in found)


def _as_run(variant: VariantResult) -> dict[str, object]:
    shown = {k: v for k, v in variant.evidence.items() if k in ("dds_library", "isolation")}
    shown["middleware settings"] = variant.dds_summary
    shown["method"] = "slices" if variant.was_sliced else "whole trials"
    built = {f"build of {path}": digest for path, digest in variant.programs.items()}
    return {**variant.settings.model_dump(exclude={"directory"}), **shown, **built}


def _unknown_differences(one: Part, other: Part) -> list[str]:
    """Lists the later release's keys that differ, since nothing says how to pool them."""
    shared = one.measured.keys() & other.measured.keys()
    ours, theirs = (_unknown(part, shared) for part in (one, other))
    absent = dict.fromkeys(ours | theirs)
    return _differences(absent | ours, absent | theirs)


def _unknown(part: Part, variants: Collection[str]) -> dict[str, object]:
    """Returns unknown keys, but not those of the records that a merge carries over whole."""
    whole = part.result.model_copy(
        update={"variants": [], "merged": [], "resumed": [], "shard": None, "planned": None}
    )
    found = dict(unknown_in(whole))
    for name in sorted(variants):
        rest = part.measured[name].model_copy(update={"trials": [], "profile": None, "trace": None})
        found |= unknown_in(rest, f"variants.{name}")
    return found


def _differences(ours: Mapping[str, object], theirs: Mapping[str, object]) -> list[str]:
    """Lists the differences in the keys that both have."""
    found = []
    for key in (key for key in ours if key in theirs and ours[key] != theirs[key]):
        both = " against ".join(
            "none" if facts[key] is None else str(facts[key]) for facts in (ours, theirs)
        )
        found.append(f"{key}: {both}" if len(both) <= _LONGEST_SHOWN else f"{key} differs")
    return found


def pool(parts: list[Part]) -> Result:
    """Merges parts that passed `check_one_experiment`. Their order does not matter."""
    for one, other in itertools.combinations(parts, 2):
        if why := pooling_obstacle(one, other):
            raise InputError(
                f"{why}, so their trials are not pooled. --by-host writes a result for each kind."
            )
    results = [part.result for part in sorted(parts, key=_order)]
    first = results[0]
    runs: list[MergedRun] = []
    by_name = defaultdict(list)
    for result, offset in zip(results, _round_offsets(results), strict=True):
        runs += [
            run.model_copy(update={"round_offset": run.round_offset + offset})
            for run in runs_in(result)
        ]
        for variant in result.variants:
            trials = [t.model_copy(update={"round": t.round + offset}) for t in variant.trials]
            by_name[variant.name].append(variant.model_copy(update={"trials": trials}))
    suite = first.suite.model_copy(update={"repeats": _least_repeats(runs)})
    merged = Result(
        schema_version=1,
        suite=suite,
        quick=first.quick,
        complete=all(result.complete for result in results),
        elapsed_s=round(sum(result.elapsed_s for result in results), 2),
        host=first.host,
        provenance=_provenance(results),
        warnings=[],
        variants=[_pooled(by_name[v.name], suite) for v in suite.variants if v.name in by_name],
        merged=runs,
    ).model_copy(update=first.model_extra)
    validity.require_same_work(merged.variants, suite)
    validity.note_less_work(merged.variants, suite)
    merged.warnings, merged.budgets = warning_sentences(merged), check_budgets(merged)
    for index, check in enumerate(first.budgets[: len(merged.budgets)]):
        merged.budgets[index] = merged.budgets[index].model_copy(update=check.model_extra)
    return merged


def _order(part: Part) -> tuple[bool, str, int, str]:
    provenance = part.result.provenance
    return not part.measured, provenance.started_at, provenance.seed, str(part.result.shard)


def _round_offsets(results: list[Result]) -> list[int]:
    """Renumbers rounds so that no trial pairs with a trial of another run."""
    groups = compared_groups(results[0].suite)
    group_of = {name: number for number, group in enumerate(groups) for name in group}
    taken, offsets = [0] * len(groups), []
    for result in results:
        rounds = [
            (group_of[variant.name], t.round) for variant in result.variants for t in variant.trials
        ]
        offsets.append(offset := max((taken[group] for group, _ in rounds), default=0))
        for group, number in rounds:
            taken[group] = max(taken[group], offset + number)
    return offsets


def _least_repeats(runs: list[MergedRun]) -> int:
    repeats: Counter[str] = Counter()
    for run in runs:
        repeats.update(dict.fromkeys(run.variants, run.repeats))
    return min(repeats.values(), default=runs[0].repeats)


def _provenance(results: list[Result]) -> Provenance:
    """Returns the first run's provenance, with the software that only the others used."""
    provenance = results[0].provenance.model_copy(deep=True)
    provenance.sources = results[0].sources
    for other in (
        result.provenance for result in results if any(v.trials for v in result.variants)
    ):
        provenance.ros = provenance.ros or other.ros
        provenance.packages |= other.packages
        provenance.dds_configuration |= other.dds_configuration
        provenance.keep_common_checkout(other)
    return provenance


def _with_unknown(summary: dict[str, Estimate], copies: list[VariantResult]) -> dict[str, Estimate]:
    """Keeps the units and the keys that a later release gave its estimates."""
    earlier = {metric: estimate for copy in copies for metric, estimate in copy.summary.items()}
    reason = "only a later rosbench can work it out from pooled trials"
    absent = Estimate(median=None, ci_low=None, ci_high=None, unit="", trials=0, reason=reason)
    return summary | {
        metric: summary.get(metric, absent).model_copy(
            update={"unit": estimate.unit, **(estimate.model_extra or {})}
        )
        for metric, estimate in earlier.items()
        if metric in summary or quantity_of(metric) not in QUANTITIES
    }


def _give_one_window(variant: VariantResult, runs: list[VariantResult], suite: Suite) -> None:
    """Scales the summary to the first run's window, or to that of one that never settled."""
    unsettled = (run.timing for run in runs if run.timing and run.timing.state == "unsettled")
    variant.timing = next(unsettled, variant.timing)
    window_s = timed(suite, variant.timing).duration_s
    factors = [window_s / timed(suite, run.timing).duration_s for run in runs]
    if set(factors) != {1}:
        variant.summary |= summarize(
            [
                _scaled(trial, factor)
                for run, factor in zip(runs, factors, strict=True)
                for trial in run.trials
                if trial.status != "spoiled"
            ]
        )


def _scaled(trial: Trial, factor: float) -> Trial:
    metrics = {
        metric: value * factor if value and quantity_of(metric) in OF_A_WINDOW else value
        for metric, value in trial.metrics.items()
    }
    return trial.model_copy(update={"metrics": metrics})


def _pooled(copies: list[VariantResult], suite: Suite) -> VariantResult:
    measured = [copy for copy in copies if copy.trials]
    variant = (measured or copies)[0].model_copy()
    if len(measured) > 1:
        variant.trials = [trial for copy in measured for trial in copy.trials]
        variant.notes = list(dict.fromkeys(note for copy in measured for note in copy.notes))
        validity.judge(variant, suite, Wiring(suite.graph_of(variant.name)))
        _give_one_window(variant, measured, suite)
        variant.summary = _with_unknown(variant.summary, measured)
    # Samples are not pooled, so that the layers stay those of the flame graph.
    profiles = [copy.profile for copy in copies if copy.profile]
    variant.profile = min(profiles, key=lambda profile: bool(profile.reason), default=None)
    traces = [copy.trace for copy in copies if copy.trace]
    variant.trace = min(traces, key=lambda trace: bool(trace.reason), default=None)
    # One run's fault must not vanish among the good trials of the others.
    if faulty := [copy for copy in copies if copy.status in ("failed", "invalid")]:
        variant.status, variant.reason = faulty[0].status, faulty[0].reason
        variant.reason_codes = list(faulty[0].reason_codes)
    if measured:
        absences = (
            f"one run has no trial of it: {copy.reason}" for copy in copies if not copy.trials
        )
        variant.notes = list(dict.fromkeys([*variant.notes, *absences]))
    return variant
