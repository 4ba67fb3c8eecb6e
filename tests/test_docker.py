"""One real `docker compose up bench`, from a copy of the checkout that a plain user owns."""

import os
import shutil
import subprocess

import pytest

from rosbench.model import store
from support import ROOT


@pytest.mark.docker
def test_compose_up_runs_the_ladder_and_leaves_the_result_to_the_user(tmp_path):
    if "ROSBENCH_BASE" not in os.environ:
        pytest.skip("this needs an engine and a base image: run `ci/test docker`")
    checkout = tmp_path / "rosbench-test"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns("results", ".*_cache"))
    (checkout / "results").mkdir()
    (checkout / "results/.gitkeep").touch()
    owner = os.geteuid() or 1234
    os.chown(checkout / "results", owner, -1)
    options = {"cwd": checkout, "env": os.environ | {"ROSBENCH_ARGS": "--quick"}, "text": True}
    try:
        up = ["docker", "compose", "up", "--exit-code-from", "bench", "bench"]
        finished = subprocess.run(up, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    finally:
        subprocess.run(["docker", "compose", "down", "--rmi", "all"], **options)

    assert "camera_to_path" in finished.stdout, finished.stdout[-5000:]
    (path,) = checkout.glob("results/*/result.json")
    assert {path.stat().st_uid, path.parent.stat().st_uid} == {owner}
    result = store.load(path)
    assert finished.returncode == bool(result.faulty)
    assert (result.complete, result.host.container) == (True, True)
    assert result.provenance.image == os.environ["ROSBENCH_BASE"]
    head = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, **options).stdout
    assert (result.provenance.commit or "").removesuffix("-dirty") == head.strip()
    trials = [trial for variant in result.variants for trial in variant.trials]
    assert len(trials) >= 6
    for trial in trials:  # a busy machine may skip ticks, but every trial has to work
        assert trial.status in ("ok", "spoiled"), trial.reason
        assert (trial.evidence["isolation"], trial.evidence["root"]) == ("namespaces", False)
        assert trial.kind == "counters" or trial.metrics["task_clock_percent"] > 0
