"""Measures the gate and the ratios against their targets. It exits with 1 on a miss."""

import argparse
import itertools
import os
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from calibration import ratios, resampling, speed
from calibration.runs import SLOWED, Row, Run, Runs
from calibration.subject import subject
from rosbench.views import markdown

_RUNS, _DRAWS, _LONGEST_S, _OFTEN = 20, 1000, 180, 0.8
_SMALLER_PERCENTS = (5.5, 6, 7, 8, 9)
_FAULTS = {
    "silent": "an output stops",
    "thin": "one input in five is answered",
    "quits": "a worker ends with status 0",
    "leak": "50 kB leak with each message",
    "delay": "5 ms more latency",
}
_SHOWN_BY = {"copy": "cpu_percent", "delay": "latency_p50_us", "leak": "rss_"}
_AS_RUN_DOES = ("--in-turn", "--duration", "3", "--warmup", "1", "--budget", "380")


def false_alarms(runs: Runs) -> Iterator[Row]:
    """Gates unchanged heads, half of own nodes, and half of each kind beside CPU hogs."""
    numbers = range(_RUNS // 2)
    kinds = {
        "own nodes": [runs.of_own_nodes(number, hog=bool(number % 2)) for number in numbers],
        "built-in suite": [
            runs.get("alike", number, 0, hog=bool(number % 2)) for number in numbers
        ],
    }
    all_gates = [run for gates in kinds.values() for run in gates]
    alarms, inconclusive = (
        _count(all_gates, outcome) for outcome in ("regression", "inconclusive")
    )
    yield "Real A/A gates: false alarms", f"{alarms} of {_RUNS}", "none", not alarms
    yield (
        "Real A/A gates: inconclusive",
        f"{inconclusive} of {_RUNS}",
        "at most 4",
        inconclusive <= 4,
    )
    for kind, gates in kinds.items():
        quiet, busy = (_count(gates[first::2], "inconclusive") for first in (0, 1))
        yield f"Of those, {kind}", f"{quiet} quiet, {busy} beside the hogs", "", None
        yield "Their length", _lengths(gates), "", None
        outcomes = resampling.replay_gates(gates, _DRAWS)
        inconclusive = outcomes["inconclusive"]
        yield _alarm_row(f"Resampled A/A gates, {kind}", outcomes["regression"], inconclusive)
        yield (
            "Inconclusive",
            f"{inconclusive} of {_DRAWS:,}",
            "at most 200",
            inconclusive <= _DRAWS / 5,
        )


def faults(runs: Runs) -> Iterator[Row]:
    gates = {fault: runs.of_own_nodes(0, fault) for fault in _FAULTS}
    for fault, run in gates.items():
        rows = [
            finding.metric for finding in run.judgement.findings if finding.verdict == "regressed"
        ]
        figure = f"{', '.join(rows) or run.judgement.outcome}, in {run.seconds:.0f} s"
        yield f"Own nodes: {_FAULTS[fault]}", figure, "a regression", bool(rows)


def perception(runs: Runs) -> Iterator[Row]:
    """Gates the perception node of ros2_efficiency_test, which is not in this repository.

    PERCEPTION_BUILDS names a folder with four builds of it. `base` is as published. For each pair
    of images, `copy` copies both and the disparity byte by byte, `delay` sleeps for 1 ms, and
    `leak` leaks 50 kB.
    """
    if not (builds := os.environ.get("PERCEPTION_BUILDS")):
        yield "The perception node", "not run, as PERCEPTION_BUILDS is not set", "", None
        return
    gates: dict[str, list[Run]] = {fault: [] for fault in _SHOWN_BY}
    for number, fault in itertools.product(range(10), gates):
        gates[fault].append(runs.of_perception(number, Path(builds, "base"), Path(builds, fault)))
    for fault, metric in _SHOWN_BY.items():
        caught = sum(
            any(row.metric.startswith(metric) and row.verdict == "regressed" for row in rows)
            for rows in (run.judgement.findings for run in gates[fault])
        )
        yield f"The perception node's {fault}: caught", f"{caught} of 10", "at least 9", caught >= 9
        yield "Failed on any row", f"{_count(gates[fault], 'regression')} of 10", "", None
        yield "Their length", _lengths(gates[fault]), "", None


def detection(runs: Runs) -> Iterator[Row]:
    gates = [runs.get("slowed", number, 10) for number in range(_RUNS)]
    caught = sum(run.caught and run.seconds <= _LONGEST_S for run in gates)
    yield "10% more CPU: caught within 3 min", _caught(caught, gates), "at least 19", caught >= 19
    yield "Their length", _lengths(gates), "", None


def three_percent(runs: Runs) -> Iterator[Row]:
    """Gates with a threshold of 2%. Unchanged and slowed heads alternate in fives."""
    alike: list[Run] = []
    slowed: list[Run] = []
    for first in range(0, _RUNS, 5):
        alike += [runs.strict(number, 0) for number in range(first, first + 5)]
        slowed += [runs.strict(number, 3) for number in range(first, first + 5)]
    caught = sum(run.caught and run.seconds <= _LONGEST_S for run in slowed)
    yield "3% more CPU: caught within 3 min", _caught(caught, slowed), "at least 16", caught >= 16
    yield "Their length", _lengths(slowed), "", None
    alarms, unclear = (_count(alike, outcome) for outcome in ("regression", "inconclusive"))
    yield "Unchanged, at 2%: false alarms", f"{alarms} of {_RUNS}", "none", not alarms
    yield "Inconclusive", f"{unclear} of {_RUNS}", "at most 2", unclear <= 2
    yield "Their length", _lengths(alike), "", None
    outcomes = resampling.replay_gates(alike, _DRAWS)
    yield _alarm_row("Resampled, at 2%", outcomes["regression"], outcomes["inconclusive"])


def smallest(runs: Runs) -> Iterator[Row]:
    """Tries 6% more CPU, then less if that is caught often enough, and otherwise more."""
    enough: dict[float, bool] = {}
    place = _SMALLER_PERCENTS.index(6)
    while 0 <= place < len(_SMALLER_PERCENTS) and _SMALLER_PERCENTS[place] not in enough:
        percent = _SMALLER_PERCENTS[place]
        gates = [runs.get("slowed", number, percent) for number in range(10)]
        caught = sum(run.caught for run in gates)
        yield f"{percent:g}% more CPU: caught", _caught(caught, gates), "", None
        enough[percent] = caught >= _OFTEN * len(gates)
        place += -1 if enough[percent] else 1
    least = min((size for size in enough if enough[size]), default=None)
    yield "Smallest change caught 80% of the time", f"{least:g}%" if least else "over 9%", "", None


def in_turn(runs: Runs) -> Iterator[Row]:
    gates = [runs.get("in-turn", 0, 0, "--in-turn")]
    outcomes = resampling.replay_gates(gates, _DRAWS, swap=True)
    yield _alarm_row(
        "Resampled A/A gates, in turn", outcomes["regression"], outcomes["inconclusive"]
    )
    for percent in itertools.count(10, 2):
        caught = resampling.replay_gates(gates, 200, percent, swap=True)["regression"]
        if percent == 10 or caught >= _OFTEN * 200:
            yield f"The same with CPU scaled by {percent}%: caught", f"{caught} of 200", "", None
        if caught >= _OFTEN * 200:
            return


def usual_rule(runs: Runs) -> Iterator[Row]:
    alike = _until_enough(lambda number: runs.get("usual", number, 0, *_AS_RUN_DOES))
    slowed = _until_enough(lambda number: runs.get("usual", number, 10, *_AS_RUN_DOES), SLOWED)
    pool = resampling.pool_of(alike)
    alarms = sum(resampling.usual_alarms(pool)[:_RUNS])
    yield "The usual rule: false alarms", f"{alarms} of {_RUNS}", "", None
    own = {k: v for k, v in resampling.pool_of(slowed).items() if k.endswith(SLOWED)}
    caught = sum(resampling.usual_alarms(own)[:_RUNS])
    yield "The usual rule: 10% more CPU caught", f"{caught} of {_RUNS}", "", None
    percent = resampling.usual_smallest_percent(pool, _OFTEN)
    yield "The usual rule: smallest change caught 80% of the time", f"{percent:.0f}%", "", None
    outcomes = resampling.replay_compares(alike, _DRAWS, trials=12)
    yield _alarm_row(
        "Resampled A/A compare, 12 trials", outcomes["regression"], outcomes["inconclusive"]
    )
    outcomes = resampling.compare_stretches(alike, trials=12)
    figure = (
        f"{outcomes['regression']} of {outcomes.total()} ({outcomes['inconclusive']} inconclusive)"
    )
    yield "The same on overlapping stretches in order: false alarms", figure, "", None


def compare_speed(runs: Runs) -> Iterator[Row]:
    seconds, megabytes = speed.compare_seconds(runs.get("alike", 0, 0).base, 1000)
    median = statistics.median(seconds)
    figure = f"{median:.2f} s ({seconds[0]:.2f} to {seconds[-1]:.2f})"
    yield f"compare, 1,000 trials and {megabytes:.0f} MB each", figure, "under 2 s", median < 2


def _until_enough(run: Callable[[int], Run], of: str = "") -> list[Run]:
    gates = [run(0)]
    while any(len(v) < _RUNS for k, v in resampling.pool_of(gates).items() if k.endswith(of)):
        gates.append(run(len(gates)))
    return gates


def _count(gates: list[Run], outcome: str) -> int:
    return Counter[str](run.judgement.outcome for run in gates)[outcome]


def _alarm_row(what: str, alarms: int, inconclusive: int) -> Row:
    figure = f"{alarms} of {_DRAWS:,} ({inconclusive} inconclusive)"
    return f"{what}: false alarms", figure, "at most 10", alarms <= _DRAWS / 100


def _lengths(gates: list[Run]) -> str:
    seconds = [run.seconds for run in gates]
    return f"median {statistics.median(seconds):.0f} s, longest {max(seconds):.0f} s"


def _caught(caught: int, gates: list[Run]) -> str:
    changes = [
        finding.change or 0
        for run in gates
        for finding in run.judgement.findings
        if finding.variant.endswith(SLOWED) and finding.metric == "cpu_percent"
    ]
    return f"{caught} of {len(gates)} (measured {statistics.median(changes):+.1f}%)"


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        false_alarms,
        faults,
        perception,
        detection,
        three_percent,
        smallest,
        in_turn,
        usual_rule,
        compare_speed,
        ratios.ladder,
        ratios.coverage,
        ratios.agreement,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser("ci/calibrate", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        help="keeps every run, and reuses those that it holds, of any commit",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part '{unknown.pop()}'. Choose from: {', '.join(PARTS)}.")
    with subject() as clone:
        runs = Runs(clone, options.out.absolute())
        rows = [row for name in options.parts or PARTS for row in PARTS[name](runs)]
    verdicts = {None: "", True: ": met", False: ": MISSED"}
    cells = [(what, figure, target + verdicts[met]) for what, figure, target, met in rows]
    print(markdown.table(("", "measured", "target"), cells))
    return any(met is False for *_, met in rows)


if __name__ == "__main__":
    raise SystemExit(main())
