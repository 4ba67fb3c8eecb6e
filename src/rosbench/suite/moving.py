"""What is left of a suite on a graph that it was not written for."""

from typing import TypeVar

from rosbench.model.suite import Budget, Comparison, Suite, Variant
from rosbench.suite.drafts import Draft, Drafts
from rosbench.suite.graph_files import Say
from rosbench.suite.metric_names import lacks_part

Pair = TypeVar("Pair", Comparison, Budget)

_NO_TARGET = {"at_most": None, "at_least": None}


def moved(suite: Suite, drafts: Drafts, graph: str, say: Say) -> Suite:
    """Budgets are the user's own demands, so they stay wherever they can be checked."""
    stand_ins = _stand_ins(suite, drafts)
    variants = [
        _variant(each, stand_ins) for each in suite.variants if stand_ins[each.name] == each.name
    ]
    suite = suite.model_copy(update={"variants": variants})
    comparisons = {
        repr(kept): kept
        for each in suite.comparisons
        if (kept := _pair(each.model_copy(update=_NO_TARGET), stand_ins, suite))
    }
    budgets = [_pair(each, stand_ins, suite) for each in suite.budgets]
    for each, left in zip(suite.budgets, budgets, strict=True):
        if left is None:
            budget = f"the budget for {each.metric} of {each.of}"
            say(f"{budget} does not apply to {graph}, and is dropped")
    if lacking := [each for each in suite.columns if lacks_part(each, suite)]:
        note = f"no column for {', '.join(lacking)}, because {graph} has no such part"
        variants = [each.model_copy(update={"notes": [*each.notes, note]}) for each in variants]
    gated = {
        "variants": list(dict.fromkeys(stand_ins.get(each, each) for each in suite.gate.variants)),
        "metrics": [each for each in suite.gate.metrics if not lacks_part(each.metric, suite)],
    }
    return suite.model_copy(
        update={
            "variants": variants,
            "gate": suite.gate.model_copy(update=gated),
            "description": f"The suite's variants, on the graph {graph}.",
            "claims": [],
            "columns": [each for each in suite.columns if not lacks_part(each, suite)],
            "comparisons": list(comparisons.values()),
            "budgets": list(filter(None, budgets)),
        }
    )


def _stand_ins(suite: Suite, drafts: Drafts) -> dict[str, str]:
    """The variant that runs for each, of those that differed only in their graphs or parameters.

    Twins that the file itself has are meant, and both run.
    """
    first: dict[str, Draft] = {}
    found = {}
    for each in suite.variants:
        one = drafts.variants[each.name]
        identity = repr((one.settings, each.settings, each.graph, each.unsuitable))
        twin = first.setdefault(identity, one)
        meant = (one.reference, one.values) == (twin.reference, twin.values)
        found[each.name] = each.name if meant else twin.entry.name
    return found


def _variant(variant: Variant, stand_ins: dict[str, str]) -> Variant:
    notes = list(variant.notes)
    if same := [name for name, by in stand_ins.items() if by == variant.name != name]:
        notes.append(f"also stands for {', '.join(same)}, the same on this graph")
    extends = variant.extends and stand_ins[variant.extends]
    update = {"description": "", "published": None, "extends": extends, "notes": notes}
    return variant.model_copy(update=update | {"stands_for": same})


def _pair(pair: Pair, stand_ins: dict[str, str], suite: Suite) -> Pair | None:
    """A name that is no variant's stays, for its error."""
    of, to = stand_ins.get(pair.of, pair.of), pair.to and stand_ins.get(pair.to, pair.to)
    if lacks_part(pair.metric, suite) or (of == to and pair.of != pair.to):
        return None
    return pair.model_copy(update={"of": of, "to": to})
