"""Builds the page that compares several results, such as two hosts, or a base and a head."""

from collections.abc import Iterable, Iterator

from rosbench.analysis.compare.comparable import check_same_defaults, check_same_work
from rosbench.analysis.compare.results import compare_results, pairing_of
from rosbench.analysis.stats.estimates import by_round, paired_ratio, withheld
from rosbench.errors import InputError
from rosbench.model.fingerprint import fingerprint, short_cpu
from rosbench.model.judgement import Finding, Judgement
from rosbench.model.metrics import more_is_better, unit_of
from rosbench.model.result import Estimate, Result
from rosbench.views import figures, judgement
from rosbench.views.finding import limits, listed, tied_with
from rosbench.views.html import single, studies
from rosbench.views.html.bar_figures import missing_figure
from rosbench.views.html.blocks import (
    Article,
    Block,
    Figure,
    SavedResult,
    Text,
    medians_caption,
    notes,
    without_empty,
)
from rosbench.views.html.charts import Bar, Bars
from rosbench.views.ladder import is_floor
from rosbench.views.measures import CPU, MEMORY, Measure, costs_and_times, measure_of
from rosbench.views.shards import ran_together
from rosbench.views.table import Row, Table

_MOST_NAMED = 3
# Each of these fills differs from the one before in hue and in pattern.
_FILLS = (0, 4, 2, 5, 1, 6, 3, 8)

_Results = dict[str, Result]
_Cells = dict[str, dict[str, Estimate | str]]
"""This holds a figure, or why there is none, by variant and then by result."""


def articles(saved: list[SavedResult]) -> list[Article]:
    if _names(saved) == ["head", "base"]:
        saved = saved[::-1]
    named = dict(zip(_names(saved), saved, strict=True))
    results = {name: entry.result for name, entry in named.items()}
    verdict, warnings = _judge(results)
    for name, result in results.items():
        # With a verdict, the other arm of a gate is here, so no warning about that is needed.
        shown = result.model_copy(update={"pairing": None}) if verdict else result
        warnings += [f"{name}: {line}" for line in limits(shown)]
    sections: dict[str, Iterable[Block]] = {
        "Verdict": _verdict_blocks(verdict) if verdict else [],
        "Where the CPU grew": _flame_graphs(*saved) if verdict else [],
        "Side by side": _charts(results),
        "Hosts and software": [_hosts(results)],
    }
    suites = ", ".join(dict.fromkeys(result.suite.name for result in results.values()))
    stamp = "QUICK RUN, not for citing. " * any(r.quick for r in results.values()) + suites
    finding = _finding_of_verdict(verdict, *named) if verdict else _finding_of_results(results)
    title = f"{suites}: {' against '.join(named)}"
    return [
        Article(title, finding, warnings, [], without_empty(sections), stamp),
        *(single.article(entry, f"{name}, in full") for name, entry in named.items()),
    ]


def _names(saved: list[SavedResult]) -> list[str]:
    """Names the results by the first fact that tells them all apart."""
    hosts = [entry.result.host for entry in saved]
    files = [entry.file.absolute() for entry in saved]
    for names in (
        [entry.result.pairing.arm if entry.result.pairing else "" for entry in saved],
        [host.instance_type or host.board or short_cpu(host.cpu_model or "") for host in hosts],
        [host.architecture for host in hosts],
        [file.parent.name for file in files],
        [file.stem for file in files],
    ):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"{n}: {file.parent.name}/{file.name}" for n, file in enumerate(files, start=1)]


def _judge(results: _Results) -> tuple[Judgement | None, list[str]]:
    """Returns the verdict if there are two results, and whatever hinders a comparison."""
    (first, base), *others = results.items()
    if len(others) == 1:
        try:
            return compare_results(base, others[0][1], (first, others[0][0])), []
        except InputError as error:
            return None, [f"There is no verdict, because {error}"]
    warnings = []
    for name, result in others:
        try:
            check_same_work(base, result)
            check_same_defaults(base, result)
        except InputError as error:
            warnings.append(f"{first} and {name} did not do the same work: {error}")
    return None, warnings


def _by_how_much(row: Finding) -> str:
    if not row.change:
        return ""
    if row.scale == "percent":
        return f" by {abs(row.change):.1f}%"
    unit = {"count": "", "%": " points"}.get(unit := unit_of(row.metric), f" {unit}")
    return f" by {figures.number(abs(row.change))}{unit}"


def _finding_of_verdict(found: Judgement, base: str, head: str) -> str:
    for verdict, words in (("regressed", "is worse than"), ("improved", "is better than")):
        changes = [
            f"{row.heading} of `{row.variant}`{_by_how_much(row)}"
            for row in found.findings
            if row.verdict == verdict
        ]
        if changes and (verdict == "regressed" or found.outcome == "pass"):
            more = f", and {len(changes) - _MOST_NAMED} more" * (len(changes) > _MOST_NAMED)
            return f"{head} {words} {base}: {', '.join(changes[:_MOST_NAMED])}{more}."
    if found.outcome == "pass":
        return f"{head} is no worse than {base}: nothing changed by more than its threshold."
    undecided = sum(row.verdict == "inconclusive" for row in found.findings)
    return (
        f"No regression of {head} against {base} is shown, but {undecided} of "
        f"{figures.plural(len(found.findings), 'test')} could not rule one out."
    )


def _finding_of_results(results: _Results) -> str:
    if len(timed := _not_emulated(results)) > 1:
        headlines = (variant.headline for result in timed.values() for variant in result.variants)
        for measure in map(measure_of, dict.fromkeys(headlines)):
            if shared := _shared_variants(timed, measure):
                bests = (f"on {name}, {_best(r, shared, measure)}" for name, r in timed.items())
                among = figures.plural(len(shared), "variant")
                return f"{measure.title} of the {among} in common: {'; '.join(bests)}."
    return "These results have no timed variant with the same work in common."


def _best(result: Result, names: list[str], measure: Measure) -> str:
    ran = {variant.name: variant for variant in result.variants}
    rivals = [ran[name] for name in names if not is_floor(ran[name])] or [ran[n] for n in names]
    choose, word = (max, "highest") if more_is_better(measure.metric) else (min, "lowest")
    best = choose(rivals, key=lambda variant: variant.summary[measure.metric].median or 0)
    tied = tied_with(measure.metric, best, rivals)
    words = f"{listed(tied)} {'tie for' if tied[1:] else 'is'} {word} at {measure.figure(best)}"
    words += ", floors aside" * (len(rivals) < len(names))
    if names[0] in {variant.name for variant in tied}:
        return words
    return f"{words}, against {measure.figure(ran[names[0]])} for `{names[0]}`"


def _not_emulated(results: _Results) -> _Results:
    return {name: result for name, result in results.items() if not result.host.emulated}


def _shared_variants(results: _Results, measure: Measure) -> list[str]:
    """Returns the variants that every result measured, with the same work as the first of them."""
    measured = [{v.name for v in result.variants if measure.of(v)} for result in results.values()]
    first = next(iter(results.values()))
    common = [v.name for v in first.variants if all(v.name in names for names in measured)]
    return [
        name
        for name in common
        if all(
            result.suite.graph_of(name) == first.suite.graph_of(common[0])
            and ran_together(result, name, common[0])
            for result in results.values()
        )
    ]


def _verdict_blocks(found: Judgement) -> Iterator[Block]:
    yield Text(f"Base: {found.base}. Head: {found.head}.", "note")
    yield judgement.table(found)
    yield from notes(judgement.remarks(found))


def _flame_graphs(base: SavedResult, head: SavedResult) -> Iterator[Block]:
    if pairing_of(base.result, head.result):
        yield from studies.changes_from_base(base.result, head.result, head.file.parent)


def _charts(results: _Results) -> Iterator[Block]:
    for measure in (*costs_and_times(results.values()), MEMORY):
        cells: _Cells = {}
        for name, result in results.items():
            for variant in result.variants:
                cell = measure.of(variant) or missing_figure(variant)
                cells.setdefault(variant.name, {})[name] = (
                    "emulated" if result.host.emulated else cell
                )
        yield from _figure(measure.title, "", measure.unit, list(results), cells)
        if measure is CPU:
            yield from _ratios(_not_emulated(results))


def _ratios(results: _Results) -> Iterator[Block]:
    """Charts each variant's CPU as a ratio to the first one's, if the hosts differ."""
    if len({repr(fingerprint(result)) for result in results.values()}) < 2:
        return
    shared = _shared_variants(results, CPU)
    cells: _Cells = {variant: {} for variant in shared[1:]}
    for name, result in results.items():
        rounds = {variant.name: by_round(variant, CPU.metric) for variant in result.variants}
        ran = {variant.name: variant for variant in result.variants}
        for variant in cells:
            cells[variant][name] = paired_ratio(rounds[variant], rounds[shared[0]]) or "no figure"
            if withheld(CPU.metric, ran[variant], ran[shared[0]]):
                cells[variant][name] = "not the same work"
    if cells:
        caption = "Ratios carry over between hosts, where figures do not. "
        yield from _figure(f"CPU against {shared[0]}", caption, "ratio", list(results), cells)


def _figure(
    title: str, caption: str, axis: str, names: list[str], cells: _Cells
) -> Iterator[Figure]:
    bars, rows = [], []
    for variant, row in cells.items():
        if all(cell == "no figure" for cell in row.values()):
            continue
        for index, name in enumerate(names):
            if isinstance(cell := row.get(name, "not run"), str):
                bars.append(Bar(variant, cell, continues=index > 0))
            else:
                text, parts = figures.with_interval(cell), {name: cell.median or 0}
                bars.append(Bar(variant, text, parts, figures.bounds(cell), continues=index > 0))
        rows.append(Row([variant, *(bar.figure for bar in bars[-len(names) :])]))
    if any(bar.parts for bar in bars):
        caption += medians_caption(bar.interval for bar in bars)
        chart = Bars(axis, names, bars, fills=_FILLS)
        yield Figure(title, caption, chart, Table(["variant", *names], rows))


def _hosts(results: _Results) -> Table:
    facts = [
        fingerprint(result)
        | {
            "kernel": result.host.kernel,
            "software": figures.software_line(result),
            "measured": result.pairing.source if result.pairing else result.provenance.commit or "",
            "started": result.provenance.started_at,
            "trials": f"{result.suite.repeats} of {figures.window(result)}",
        }
        for result in results.values()
    ]
    rows = [
        Row([key, *values], "" if len(set(values)) > 1 else "neutral")
        for key in facts[0]
        if any(values := [of_result[key] for of_result in facts])
    ]
    return Table(["", *results], rows, range(len(results) + 1), wraps=True)
