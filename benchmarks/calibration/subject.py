"""Makes what is gated: a clone of this repository that can be slowed, and a user's own nodes."""

import contextlib
import multiprocessing
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]

_SOURCE = "executor/src/core/event_queue.cpp"
_HOOK = "std::shared_ptr<Source> EventQueue::pop(Clock::time_point deadline) {\n"
_INCLUDES = "#include <ctime>\n#include <fstream>\n"
# It spins until it has used its share of all the other CPU time, however fast the host is then.
_BUSY_WORK = """
  static const double share = [] { double read = 0; std::ifstream("%s") >> read; return read; }();
  const auto used = [] {
    timespec now{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
  };
  static const double first = used();
  static double burned = 0;
  static unsigned calls = 0;
  if (++calls %% 32 == 0) {
    const double began = used();
    const double due = share * (began - first - burned) - burned;
    double now = began;
    for (; now - began < due; now = used()) {
      for (int step = 0; step < 2000; ++step) asm volatile("" : "+r"(step));
    }
    burned += now - began;
  }
"""


class Subject:
    def __init__(self, folder: Path) -> None:
        self.checkout, self.work = folder / "clone", folder / "work"
        self._share, self._own = folder / "share", folder / "own"
        subprocess.run(["git", "clone", "--quiet", ROOT, self.checkout], check=True)
        self._original = (self.checkout / _SOURCE).read_text()
        if self._original.count(_HOOK) != 1:
            raise SystemExit(f"{_SOURCE} no longer has the line that the busy work follows.")

    def slow_down(self, percent: float) -> None:
        """Slows the event queue. With 0 only a comment changes, so the head is still rebuilt."""
        self._share.write_text(str(percent / 100))
        self._share.chmod(0o644)
        busy = _INCLUDES + self._original.replace(_HOOK, _HOOK + _BUSY_WORK % self._share)
        (self.checkout / _SOURCE).write_text(busy if percent else f"{self._original}// A/A\n")

    def gate(self, out: Path, *options: str) -> float:
        return _gate(self.checkout, out, "--base", "HEAD", "--work", self.work, *options)

    def strict_suite(self, threshold_percent: float) -> Path:
        """Returns a copy of the gate's built-in suite that has another threshold."""
        suite = yaml.safe_load((self.checkout / "suites/regression/suite.yaml").read_text())
        suite["gate"]["threshold_percent"] = threshold_percent
        (path := self.checkout.with_name("strict.yaml")).write_text(yaml.safe_dump(suite))
        return path

    def gate_own_nodes(self, out: Path, fault: str) -> float:
        """Gates own nodes whose head has a fault that the files in robot/bench know."""
        for arm in ("base", "head"):
            shutil.copytree(Path(__file__).parent / "robot", self._own / arm, dirs_exist_ok=True)
        (self._own / "head/bench/fault").write_text(fault)
        return _gate(self._own, out, "bench", "--workspaces", "base", "head")

    def gate_perception(self, out: Path, base: Path, head: Path) -> float:
        """Gates two builds of the perception node with default settings, and takes no profile."""
        for arm, program in (("base", base), ("head", head)):
            folder = self._own / arm / "perception"
            shutil.copytree(Path(__file__).parent / "perception", folder, dirs_exist_ok=True)
            shutil.copy(program, folder / "perception_node")
        return _gate(self._own, out, "perception", "--workspaces", "base", "head", "--no-profile")


def _gate(folder: Path, out: Path, *options: object) -> float:
    """Returns the seconds that the whole command took."""
    command = [ROOT / "bench", "gate", "--out", out, *options]
    began = time.monotonic()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1, 3) or not (out / "comparison.json").exists():
        raise SystemExit(done.stderr)
    return time.monotonic() - began


@contextlib.contextmanager
def subject() -> Iterator[Subject]:
    with tempfile.TemporaryDirectory(prefix="rosbench-calibration-") as folder:
        Path(folder).chmod(0o755)
        yield Subject(Path(folder))


@contextlib.contextmanager
def hogs(seed: int) -> Iterator[None]:
    """Runs a process for each core, busy and idle by turns for up to five seconds."""
    cores = os.sched_getaffinity(0)
    running = [multiprocessing.Process(target=_hog, args=(f"{seed} {core}",)) for core in cores]
    try:
        for process in running:
            process.start()
        yield
    finally:
        for process in filter(multiprocessing.Process.is_alive, running):
            process.kill()
            process.join()


def _hog(seed: str) -> None:
    generator, parent = random.Random(seed), os.getppid()
    while os.getppid() == parent:
        until = time.monotonic() + generator.uniform(0.2, 5)
        while time.monotonic() < until:
            sorted(range(100_000), reverse=True)
        time.sleep(generator.uniform(0.2, 5))
