"""Checks whether two results can be compared, and lists how their suites differ."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from rosbench.errors import InputError
from rosbench.model.fingerprint import differences
from rosbench.model.graph import Graph
from rosbench.model.result import Result
from rosbench.model.suite import Suite
from rosbench.reason import NOT_SLICED

_MOST_LISTED = 8
_LONGEST_VALUE = 60
# These are prose, or name a folder that differs from one checkout to the next.
_IGNORED = {
    *("description", "published", "published_source", "published_hardware", "claims"),
    *("directory", "notes"),
}


def check_citable(result: Result, name: str) -> None:
    if result.quick:
        raise InputError(
            f"{name} is a --quick run, which only shows that it works. Run it in full."
        )
    if result.host.emulated:
        raise InputError(f"{name} ran under emulation, so its timings mean nothing.")
    if result.observation:
        raise InputError(f"{name} is an observation by `attach`, with nothing controlled.")
    if not result.complete:
        raise InputError(f"{name} is from a run that did not finish. Run it again.")


def check_no_arm(result: Result, name: str) -> None:
    if result.pairing:
        raise InputError(f"{name} is one arm of a gate, so it is compared only with the other.")


def check_same_work(base: Result, head: Result) -> None:
    if base.suite.name != head.suite.name:
        raise InputError(f"these are different suites: {base.suite.name} and {head.suite.name}.")
    for key in ("duration_s", "warmup_s"):
        if (before := getattr(base.suite, key)) != (after := getattr(head.suite, key)):
            raise InputError(f"the workloads differ: {key} is {before:g} against {after:g}.")
    theirs = {variant.name: variant.settings.benchmark for variant in head.variants}
    for name, benchmark in (
        (variant.name, variant.settings.benchmark)
        for variant in base.variants
        if variant.name in theirs
    ):
        if benchmark != theirs[name]:
            raise InputError(
                f"the benchmarks of {name} differ: {benchmark} against {theirs[name]}."
            )
        was, now = (_work(result.suite.graph_of(name)) for result in (base, head))
        if changed := list(_changes(was, now, "")):
            raise InputError(f"the workloads of {name} differ: {listed(changed)}.")


def check_same_defaults(base: Result, head: Result) -> None:
    """Refuses what a suite does not show: slices in one result, or DDS settings from before stock.

    A variant that grew too heavy for slices or for a partner is compared all the same.
    """
    for old, new in ((base, head), (head, base)):
        sliced = {variant.name for variant in old.variants if variant.was_sliced}
        for variant in (v for v in new.variants if v.name in sliced and v.status == "ok"):
            if not variant.may_be_sliced and not any(
                NOT_SLICED in t.reason_codes for t in variant.trials
            ):
                raise InputError(
                    f"{variant.name} ran in slices in one result and in whole trials in the other, "
                    "so the two are not alike. Run both with the same options, such as --repeats 6."
                )
        tuned = {variant.name for variant in old.variants if variant.predates_stock_dds}
        for variant in new.variants:
            if variant.name in tuned and variant.dds is not None:
                raise InputError(
                    f"one run of {variant.name} is from before stock DDS settings were the "
                    "default, so the two are not alike. Measure the older again, or "
                    "`baseline update` it."
                )


def check_same_host(base: Result, head: Result) -> None:
    if found := differences(base, head):
        raise InputError(
            f"timings from different hosts are not compared ({'; '.join(found)}). Measure both on "
            "one host, as `gate` does."
        )


def suite_edits(base: Suite, head: Suite) -> list[str]:
    return list(_changes(_method(base), _method(head), ""))


def listed(changes: list[str]) -> str:
    more = len(changes) - _MOST_LISTED
    return "; ".join(changes[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")


def _method(suite: Suite) -> dict[str, Any]:
    """Puts the gate's keys first, so that other edits cannot push them off a shortened list."""
    data = suite.model_dump(exclude={"graphs", "variants", "repeats", "stopping", *_IGNORED})
    gate = data.pop("gate")
    gate["metrics"] = {gated.pop("metric"): gated for gated in gate["metrics"]}
    variants = {
        variant.name: variant.settings.model_dump(exclude=_IGNORED) | {"graph": variant.graph}
        for variant in suite.variants
    }
    graphs = {name: _work(graph) for name, graph in suite.graphs.items()}
    return {"gate": gate, **data, "variants": variants, "graphs": graphs}


def _work(graph: Graph) -> dict[str, Any]:
    data = graph.model_dump(exclude={"name", "parameters", *_IGNORED})
    for node in data["nodes"].values():
        node["bag"] = node["bag"] and PurePath(node["bag"]).name
    return data


def _changes(before: Any, after: Any, at: str) -> Iterator[str]:
    lists = isinstance(before, list) and isinstance(after, list)
    if lists and any(isinstance(item, dict) for item in (*before, *after)):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            place = f"{at}.{key}" if at else key
            if key in before and key in after:
                yield from _changes(before[key], after[key], place)
            else:
                yield f"{place} was {'removed' if key in before else 'added'}"
    elif before != after:
        yield f"{at} went from {_plain(before)} to {_plain(after)}"


def _plain(value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else "none" if value is None else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
