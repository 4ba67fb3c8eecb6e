"""The manual agrees with the product."""

import re

import pytest

from rosbench.model import graph, store, suite, topic
from rosbench.model.metrics import QUANTITIES, quantity_of
from rosbench.suite.load import load_suite
from support import EXAMPLE, ROOT, rosbench

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[ers]*/**/README.md")]


def quoted_in(*pages):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    return set(re.findall(r"`([\w-]+)", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [each.lower().replace(" ", "-") for each in headings]


def test_the_example_suite_loads(tmp_path):
    text = (ROOT / "docs/writing-suites.md").read_text()
    files = re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
    for name, content in zip(("echo.yaml", "suite.yaml"), files, strict=True):
        (tmp_path / name).write_text(content)
    assert len(load_suite(str(tmp_path / "suite.yaml")).variants) == 3


def test_every_key_is_documented():
    models = (suite.SuiteFile, suite.VariantEntry, suite.Dds, graph.Graph, topic.Topic)
    models += (
        graph.Service,
        suite.PublishedFigure,
        suite.PublishedClaim,
        suite.Gate,
        suite.GatedMetric,
    )
    keys = {
        key
        for model in (*models, topic.Qos, graph.Callback, graph.Node, graph.Idle, suite.Comparison)
        for key in model.model_fields
    }
    assert keys - quoted_in(*ROOT.glob("docs/*.md")) == set()


@pytest.mark.parametrize(
    ("command", "page"),
    [
        ("run", "running.md"),
        ("gate", "gate.md"),
        ("report", "report.md"),
        ("merge", "shards.md"),
        ("compare", "comparing.md"),
        ("reproduce", "reproducing.md"),
        ("share", "reproducing.md"),
        ("baseline check", "baselines.md"),
    ],
)
def test_every_option_is_documented(command, page):
    options = set(re.findall(r"--[a-z-]+", rosbench(*command.split(), "--help").stdout))
    assert options - {"--help"} - quoted_in(page) == set()


def test_every_metric_is_documented():
    quantities = {quantity_of(name) for name in store.load(EXAMPLE).variants[0].summary}
    assert quantities <= set(QUANTITIES)
    quoted = quoted_in("method.md", "calls.md", "spinning.md", "startup.md", "ros1.md")
    quoted |= quoted_in("languages.md", "throughput.md", "primitives.md", "soak.md")
    # A distribution's name stands for all its statistics.
    statistic = re.compile(r"_(p\d+_us|max_us|samples)$")
    assert {statistic.sub("", each) for each in QUANTITIES} <= {
        statistic.sub("", each) for each in quoted
    }


def test_the_example_graph_with_a_service_loads(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/calls.md").read_text(), re.DOTALL)
    (tmp_path / "graph.yaml").write_text(text)
    assert "a valid graph of 2 nodes" in rosbench("validate", tmp_path / "graph.yaml").stdout
