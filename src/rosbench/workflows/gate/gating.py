"""Runs a whole gate, and saves its two results and their comparison in one folder."""

import contextlib
import math
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rosbench import resources, store
from rosbench.analysis.compare.comparable import listed, suite_edits
from rosbench.analysis.compare.results import compare_results
from rosbench.analysis.stats.estimates import LEAST_TRIALS
from rosbench.build.steps import Say
from rosbench.engine import result_folder
from rosbench.engine.options import Options
from rosbench.engine.plan import runnable, trial_s
from rosbench.engine.provenance import describe_harness
from rosbench.engine.runner import Runner, run_pilots
from rosbench.engine.schedules.base import Observer
from rosbench.engine.schedules.gate_pairs import GatePairs
from rosbench.errors import InputError, RosbenchError
from rosbench.files import write_atomically
from rosbench.model.judgement import ARM_FILES, Judgement
from rosbench.model.provenance import CLOSED
from rosbench.model.result import Pairing, Result, timed
from rosbench.model.suite import Gate, Suite
from rosbench.reason import Reason
from rosbench.views import figures
from rosbench.views.judgement import as_markdown
from rosbench.workflows.gate.arms import (
    NO_SUITE,
    Arm,
    Load,
    PairBench,
    Prepare,
    WorkerError,
    can_share_a_core,
)
from rosbench.workflows.gate.checkout import Repository
from rosbench.workflows.gate.profiles import add_profiles, regressed_in_cpu
from rosbench.workflows.gate.sources import Source, Sources, check_runs_own_code

_AS_JSON, _AS_MARKDOWN = "comparison.json", "comparison.md"
FILES = (*ARM_FILES, _AS_JSON, _AS_MARKDOWN)

_MOST_REPEATS = 10_000
_PAIRS_IN_BUDGET = 16


@dataclass(frozen=True)
class Choices:
    options: Options = field(default_factory=Options)
    budget_s: float | None = None
    interleave: bool | None = None
    profile: bool = True
    """If true, a regression in CPU is followed by a profile of each arm."""


def run_gate(sources: Sources, choices: Choices, runner: Runner, say: Say) -> Judgement:
    out = runner.folder
    with contextlib.ExitStack() as stack:
        arms = [stack.enter_context(Arm(source)) for source in (sources.base, sources.head)]
        for arm in arms:
            arm.check_version()
        loaded, notes = _choose_suite(arms[0], arms[1], sources)
        suite, names = _with_gate_settings(loaded, choices)
        obstacles = _check_own_code(suite, names, sources)
        if sources.base.label == sources.head.label:
            notes = [*notes, "The base and the head are the same, so this is an A/A run."]
        for note in notes:
            say(note)
        results, counters = _prepare(arms, sources, suite, names, choices.options, out)
        for result, reasons in zip(results, obstacles, strict=True):
            for variant in runnable(result.variants):
                if reason := reasons.get(variant.name):
                    variant.mark("unavailable", reason)
        base, head = results
        assert base.pairing
        base.pairing.notes, base.pairing.interleaved = notes, _interleavable(base)
        schedule, observer = GatePairs(base, head, counters, say), Observer(say)
        bench = PairBench(arms[0], arms[1], base)
        run_pilots(schedule, bench, observer)  # The budget depends on the timings that they choose.
        _shorten_windows(results)
        if choices.budget_s is None:
            _extend_default_budget(results)
        _announce(base, say)
        runner.run(schedule, bench, observer, ARM_FILES)
        judgement = _save_comparison(base, head, out)  # An interrupted profile leaves this one.
        if choices.profile and regressed_in_cpu(judgement):
            add_profiles(judgement, arms, results, out, say)
            judgement = _save_again(results, out, say) or judgement
    return judgement


def _save_again(results: Sequence[Result], out: Path, say: Say) -> Judgement | None:
    """Saves the profiles. A failure, as on a full disk, leaves the verdict that is saved."""
    try:
        for result, name in zip(results, ARM_FILES, strict=True):
            store.save(result, out / name)
        return _save_comparison(results[0], results[1], out)
    except (RosbenchError, OSError) as error:
        say(f"the profiles could not be saved: {error}")
        return None


def _save_comparison(base: Result, head: Result, out: Path) -> Judgement:
    judgement = compare_results(base, head, ARM_FILES)
    write_atomically(out / _AS_JSON, judgement.as_json())
    write_atomically(out / _AS_MARKDOWN, as_markdown(judgement))
    return judgement


def default_folder() -> Path:
    """Returns a new folder for the results, which is in the cache if git would not ignore it."""
    folder = result_folder.new_folder("gate")
    with contextlib.suppress(InputError):
        if not Repository.around(Path.cwd()).ignores(folder.absolute()):
            return result_folder.new_folder("gate", resources.cache_dir() / "results")
    return folder


def make_way(out: Path) -> None:
    """Renames an earlier gate's files, so that its verdict is never read as this one's."""
    store.check_writable(out)
    store.page_of(out / store.FILE_NAME).unlink(missing_ok=True)
    number = 1
    while any((out / name.replace(".", f".{number}.")).exists() for name in FILES):
        number += 1
    for path in filter(Path.exists, (out / name for name in FILES)):
        path.rename(out / path.name.replace(".", f".{number}."))


def _with_gate_settings(suite: Suite, choices: Choices) -> tuple[Suite, list[str]]:
    """Returns the suite with the gate's lengths and repeats, and the variants to run."""
    chosen = {"budget_s": choices.budget_s, "interleave": choices.interleave}
    gate = suite.gate.model_copy(update={k: v for k, v in chosen.items() if v is not None})
    suite = Options(duration_s=gate.duration_s, warmup_s=gate.warmup_s).applied_to(suite)
    suite = choices.options.applied_to(suite)
    only = choices.options.only
    listed = ",".join(gate.variants) if only is None and gate.variants else only
    repeats = min(math.ceil(gate.budget_s / (suite.duration_s + suite.warmup_s)), _MOST_REPEATS)
    names = replace(choices.options, only=listed).selection(suite)
    gate = gate.model_copy(update={"variants": names if listed else []})
    return suite.model_copy(update={"gate": gate, "repeats": repeats}), names


def _check_own_code(
    suite: Suite, names: list[str], sources: Sources
) -> list[dict[str, Reason | None]]:
    """Returns why variants would not run each arm's code. Raises InputError if it is both."""
    base, head = (
        {
            variant.name: check_runs_own_code(source, variant.settings, suite.graphs[variant.graph])
            for variant in _with_paths_into(suite, source, sources).variants
            if variant.name in names
        }
        for source in (sources.base, sources.head)
    )
    for name in (name for name in names if base[name] and head[name]):
        raise InputError(f"cannot gate {name}: {base[name]}.")
    return [base, head]


def _prepare(
    arms: list[Arm], sources: Sources, suite: Suite, names: list[str], options: Options, out: Path
) -> tuple[list[Result], bool]:
    results, counters, identity = [], True, secrets.token_hex(8)
    for arm in arms:
        source = arm.source
        answer = arm.ask(
            Prepare(
                suite=_with_paths_into(suite, source, sources),
                variants=names,
                cpus=options.cpus,
                access=options.access,
                folder="results" if source.in_container else str(out / source.name),
                owns_clocks=source.name == "base",
            )
        )
        assert answer.result
        if answer.result.host.emulated:
            raise InputError(
                f"the {source.name} runs under emulation, so its timings mean nothing."
            )
        answer.result.pairing = Pairing(id=identity, arm=source.name, source=source.label)
        answer.result.provenance.command_line = describe_harness().command_line
        answer.result.provenance.checkout = None  # An arm's copy may lie in another's checkout.
        results.append(answer.result)
        counters &= answer.counters
    return results, counters


def _shorten_windows(results: Sequence[Result]) -> None:
    """Takes back what a pilot run has added to a window only to even out noise.

    Pairs cancel the host's noise, and only more of them even out how starts differ.
    """
    suite = results[0].suite
    for variant in (variant for result in results for variant in result.variants):
        timing = variant.timing
        is_even = timing and timing.state == "steady" and not timing.periodic
        if timing and is_even and timing.window_s > suite.duration_s:
            reason = f"{timing.reason}. A gate takes more pairs in place of a longer window"
            shorter = {"window_s": suite.duration_s, "reason": reason}
            variant.timing = timing.model_copy(update=shorter)


def _extend_default_budget(results: Sequence[Result]) -> None:
    """Raises the default budget if long trials would spend it before the first interim analysis."""
    suite = results[0].suite
    if suite.gate.budget_s != Gate().budget_s:
        return
    timings = filter(None, (variant.timing for variant in runnable(results[0].variants)))
    needed_s = math.ceil(_PAIRS_IN_BUDGET * 2 * sum(trial_s(suite, timing) for timing in timings))
    gate = suite.gate.model_copy(update={"budget_s": max(suite.gate.budget_s, needed_s)})
    for result in results:
        result.suite = result.suite.model_copy(update={"gate": gate})


def _interleavable(base: Result) -> list[str]:
    """Returns the variants whose two trials may run at once, sharing no device or network."""
    if not base.suite.gate.interleave or base.provenance.access != CLOSED:
        return []
    return [v.name for v in runnable(base.variants) if can_share_a_core(v.settings)]


def _announce(base: Result, say: Say) -> None:
    suite, names = base.suite, [variant.name for variant in runnable(base.variants)]
    if not names:
        return
    assert base.pairing
    together = base.pairing.interleaved
    how = "interleaved" if together else "in turn"
    longest = figures.duration(suite.gate.budget_s)
    say(f"{suite.name}: {', '.join(names)}, {how}, for at most {longest}")
    lengths = {variant.name: timed(suite, variant.timing) for variant in runnable(base.variants)}
    least_s = LEAST_TRIALS * sum(
        (1 if name in together else 2) * (timed_suite.warmup_s + timed_suite.duration_s)
        for name, timed_suite in lengths.items()
    )
    if least_s > suite.gate.budget_s:
        say(
            f"{LEAST_TRIALS} pairs of each, the least for a verdict, take over "
            f"{figures.duration(least_s)}. Raise --budget, or narrow it with --only or --duration."
        )


def _choose_suite(base: Arm, head: Arm, sources: Sources) -> tuple[Suite, list[str]]:
    """Returns the suite that both arms run, with notes on the choice.

    It is the base's wherever that has one, so that a change cannot loosen its own gate.
    """
    before, after = _load(base, sources.suites[0], sources), _load(head, sources.suites[1], sources)
    if isinstance(before, Reason):
        if isinstance(after, Reason):
            raise InputError(str(after))
        _make_folders(after, sources)
        if before.code == NO_SUITE:
            return after, ["Both arms ran the head's suite, because the base does not have it."]
        return after, [f"Both arms ran the head's suite. In the base: {before}"]
    if isinstance(after, Reason):
        return before, [f"Both arms ran the base's suite. In the head: {after}"]
    edits = suite_edits(*(_with_paths_into(one, sources.base, sources) for one in (before, after)))
    notes = [f"The head edits the suite, and both arms ran the base's: {listed(edits)}."]
    return before, notes if edits else []


def _with_paths_into(suite: Suite, source: Source, sources: Sources) -> Suite:
    """Returns the suite with its paths into the checkout or an arm pointing into `source`."""
    if source.root is None:
        return suite
    roots = sorted(map(str, filter(None, (sources.base.root, sources.head.root, sources.checkout))))
    pattern = re.compile(rf"(?<![\w./-])({'|'.join(map(re.escape, roots[::-1]))})(?![\w.-])")

    def move(text: str) -> str:
        return pattern.sub(lambda _: str(source.root), text)

    variants = []
    for variant in suite.variants:
        settings = variant.settings
        command, directory = settings.command, settings.directory
        moved = {
            "command": list(map(move, command))
            if isinstance(command, list)
            else command and move(command),
            "directory": directory and move(directory),
            "environment": {name: move(value) for name, value in settings.environment.items()},
        }
        variants.append(variant.model_copy(update={"settings": settings.model_copy(update=moved)}))
    return suite.model_copy(update={"variants": variants})


def _make_folders(suite: Suite, sources: Sources) -> None:
    """Makes in the base the folders that a new suite's commands run in."""
    if not (sources.checkout and sources.base.root):
        return
    for variant in _with_paths_into(suite, sources.base, sources).variants:
        folder = Path(variant.settings.directory or "").resolve()
        if folder.is_relative_to(sources.base.root):
            folder.mkdir(parents=True, exist_ok=True)


def _load(arm: Arm, name: str | None, sources: Sources) -> Suite | Reason:
    """Returns the arm's suite, or why it cannot be loaded, in the user's own paths."""
    try:
        suite = arm.ask(Load(suite=name)).suite
    except WorkerError as error:
        if not sources.checkout:
            return error.reason
        return replace(error.reason, cause=error.reason.cause.replace(f"{arm.source.root}/", ""))
    assert suite
    return suite
