"""Measures rosbench against its own targets. Run it on an idle machine, through ci/benchmark."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rosbench import resources
from rosbench.build.libraries import find_perf
from rosbench.files import make_folder
from rosbench.meters import perf_output
from rosbench.model import store
from rosbench.model.result import Result

ROOT = resources.root()
BENCH = str(ROOT / "bench")
LADDER_RESULT = ROOT / "results" / "benchmark"
OUTSIDE_WINDOW_S = 10
OUTSIDE_REPEATS = 3


def report(what: str, measured: str, target: str, met: bool) -> bool:
    print(f"{'met   ' if met else 'MISSED'}  {what}: {measured} (target: {target})", flush=True)
    return met


def start(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    command = [BENCH, "run", *arguments, "--out", str(folder)]
    with (folder / "log").open("w") as log:
        return subprocess.Popen(command, stdout=log, stderr=log)


def finish(process: subprocess.Popen[bytes], folder: Path) -> Result:
    if process.wait() != 0:
        sys.exit((folder / "log").read_text())
    return store.load(folder)


def cpu_percent(result: Result) -> float:
    return result.variants[0].summary["cpu_percent"].median or 0


def recording(build: Path) -> bool:
    options = ["--benchmark_format=json", "--benchmark_repetitions=11"]
    runs = json.loads(subprocess.check_output([build / "bin/recording-benchmark", *options]))
    nanoseconds = next(
        each["real_time"]
        for each in runs["benchmarks"]
        if each["name"].startswith("Message/") and each.get("aggregate_name") == "median"
    )
    return report("recording a message", f"{nanoseconds:.0f} ns", "under 100", nanoseconds < 100)


def default_ladder(folder: Path) -> tuple[Result, list[bool]]:
    began = time.monotonic()
    result = finish(start(folder), folder)
    elapsed = time.monotonic() - began
    trials = [trial for variant in result.variants for trial in variant.trials]
    phases = [trial.phases for trial in trials]
    needed = sum(
        each.cooling_s + each.discovery_s + each.warmup_s + each.window_s for each in phases
    )
    overhead = (elapsed - needed) / len(trials)  # start-up and saving included
    harness = max(trial.conditions.harness_cpu_percent or 0 for trial in trials)
    name = f"{result.suite.name}, {len(trials)} trials"
    return result, [
        report(name, f"{elapsed:.0f} s", "at most 420", elapsed <= 420),
        report("overhead a trial, mean", f"{overhead:.2f} s", "under 0.5", overhead < 0.5),
        report("harness CPU, worst window", f"{harness:.2f}%", "under 0.5", harness < 0.5),
    ]


def known_load(folder: Path) -> bool:
    """The same timer with and without 5 ms of work at 100 Hz, which is half a core."""
    result = finish(start(folder, str(Path(__file__).with_name("known-load.yaml"))), folder)
    idle, busy = (each.summary["cpu_percent"].median or 0 for each in result.variants)
    error = 100 * abs(busy - 50) / 50
    measured = f"{busy:.2f}%, of which the bare timer is {idle:.2f}%"
    return report("a known load of 50%", measured, "within 5% of it", error < 5)


def million_calls(folder: Path) -> list[bool]:
    result = finish(start(folder, str(Path(__file__).with_name("million-calls.yaml"))), folder)
    met = []
    for variant in (each for each in result.variants if each.status == "ok"):
        calls = variant.summary["replies"].median
        growth = variant.summary["rss_growth_mib.process.client"].median
        assert calls is not None and growth is not None
        what, measured = f"{variant.name}'s client, {calls:.0f} calls", f"{growth:+.2f} MiB"
        met.append(report(what, measured, "under 1 in a million", calls >= 1e6 and growth < 1))
    return met


def probe_pids(harness: int) -> list[str]:
    children = Path(f"/proc/{harness}/task/{harness}/children").read_text().split()
    return [pid for pid in children if Path(f"/proc/{pid}/comm").read_text().startswith("probe-")]


def outside_task_clock_percent(harness: int) -> float:
    """Attaches in the warm-up and counts for about the window, knowing nothing of its edges."""
    while True:
        time.sleep(0.1)
        try:
            if probe_pids(harness):
                time.sleep(1)
                if pids := probe_pids(harness):  # the first may have been a --describe
                    break
        except FileNotFoundError:
            continue
    command = [str(find_perf()), "stat", "-x", ";", "-e", "task-clock", "-p", ",".join(pids)]
    perf = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"LC_ALL": "C"})
    began = time.monotonic()
    time.sleep(OUTSIDE_WINDOW_S - 0.2)
    perf.send_signal(signal.SIGINT)
    elapsed = time.monotonic() - began
    return 100 * (perf_output.parse(perf.communicate()[1])["task-clock"].value or 0) / 1e9 / elapsed


def outside_perf(folder: Path, ladder: Result) -> list[bool]:
    met = []
    for variant in (each.name for each in ladder.variants if each.status == "ok"):
        differences = []
        for _ in range(OUTSIDE_REPEATS):
            options = ["--only", variant, "--repeats", "1", "--duration", str(OUTSIDE_WINDOW_S)]
            process = start(folder, ladder.suite.name, *options)
            outside = outside_task_clock_percent(process.pid)
            differences.append(100 * (cpu_percent(finish(process, folder)) / outside - 1))
        middle = statistics.median(differences)
        what = f"CPU of {variant} against an outside perf"
        met.append(report(what, f"{middle:+.1f}%", "within 5%", abs(middle) < 5))
    return met


def main() -> None:
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as scratch:
        met = [recording(Path(sys.argv[1])), known_load(Path(scratch))]
        make_folder(LADDER_RESULT)
        ladder, more = default_ladder(LADDER_RESULT)
        met += more + outside_perf(Path(scratch), ladder)
        met += million_calls(Path(scratch))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
