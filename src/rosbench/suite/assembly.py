"""From a suite as filed and the command line's changes, to the suite that runs."""

from dataclasses import dataclass

from rosbench.errors import InputError
from rosbench.model.suite import LENGTHS, Method, Suite
from rosbench.suite import dotted
from rosbench.suite.changes import Change
from rosbench.suite.drafts import Drafts
from rosbench.suite.graph_files import Say, keep_quiet
from rosbench.suite.metric_names import check_references
from rosbench.suite.moving import moved
from rosbench.suite.source import ProblemsError, refuse, validate
from rosbench.suite.variants import Maker


@dataclass(frozen=True)
class _Outcome:
    suite: Suite
    refused: list[dict[str, str]]


def assemble(drafts: Drafts, changes: list[Change], say: Say) -> Suite:
    """The file's faults are raised as ProblemsError, and those of the changes as InputError."""
    outcome = _attempt(drafts, changes, say)
    if isinstance(outcome, ProblemsError):
        raise _blame(drafts, changes, outcome)
    for change in changes:
        without = _attempt(drafts, [each for each in changes if each is not change])
        if isinstance(without, _Outcome) and _are_alike(without.suite, outcome.suite, change):
            reasons = [each.get(change.text) for each in outcome.refused]
            if all(reasons):
                why = f"no variant can take it, because {reasons[0]}.".replace("?.", "?")
                raise InputError(f"{change} would change nothing: {why}")
            where = " in the variants that can take it" if any(reasons) else ""
            say(f"{change} changes nothing{where}")
    return outcome.suite


def _attempt(
    drafts: Drafts, changes: list[Change], say: Say = keep_quiet
) -> _Outcome | ProblemsError:
    try:
        return _assemble(drafts, changes, say)
    except ProblemsError as error:
        return error


def _assemble(drafts: Drafts, changes: list[Change], say: Say) -> _Outcome:
    maker = Maker(drafts, changes)
    made = [maker.make(each) for each in drafts.variants.values()]
    given = drafts.file.model_fields_set | {each.key for each in changes if each.kind == "suite"}
    suite = Suite(
        **{key: getattr(drafts.file, key) for key in Method.model_fields},
        graphs={each.graph.name: each.graph for each in made},
        variants=[each.variant for each in made],
        automatic=[key for key in LENGTHS if key not in given],
    )
    if drafts.replacement and any(each.reference for each in drafts.variants.values()):
        suite = moved(suite, drafts, drafts.replacement.name, say)
    suite = _with_what_still_applies(suite, drafts, {e.variant.name for e in made if e.changed})
    suite = _with_keys(suite, changes)
    refuse(check_references(suite))
    return _Outcome(suite, [each.refused for each in made])


def _with_what_still_applies(suite: Suite, drafts: Drafts, changed: set[str]) -> Suite:
    """Of others' findings, which are about the variants as they were written."""
    claims = [each for each in suite.claims if changed.isdisjoint((each.of, each.to))]
    had = drafts.file.claims or any(each.entry.published for each in drafts.variants.values())
    gone = had and not claims and not any(each.published for each in suite.variants)
    credits = {"published_source": "", "published_hardware": ""} if gone else {}
    return suite.model_copy(update={"claims": claims, **credits})


def _with_keys(suite: Suite, changes: list[Change]) -> Suite:
    # What the user asks for by name is not to be done without.
    asked = {each.key for each in changes if each.kind == "settings" and not each.variant}
    data = suite.model_dump(include=set(Method.model_fields))
    data["optional"] = [key for key in suite.optional if key not in asked]
    for each in changes:
        if each.kind == "suite":
            dotted.put(data, each.key, each.value)
    return suite.model_copy(update=dict(validate(Method, data)))


def _blame(drafts: Drafts, changes: list[Change], error: ProblemsError) -> Exception:
    """Names the changes without which the first fault goes away."""
    fault = error.problems[0]

    def remains_with(kept: list[Change]) -> bool:
        outcome = _attempt(drafts, kept)
        return isinstance(outcome, ProblemsError) and fault in outcome.problems

    if not changes or remains_with([]):
        return error
    guilty = [c for c in changes if not remains_with([each for each in changes if each is not c])]
    return InputError(f"{' with '.join(map(str, guilty or changes))}: {fault.message}")


def _are_alike(one: Suite, other: Suite, change: Change) -> bool:
    def effect(suite: Suite) -> object:
        if change.kind == "suite":
            return suite.model_dump(include={*Method.model_fields, "automatic"})
        graphs = {name: each.model_dump(exclude={"name"}) for name, each in suite.graphs.items()}
        return [(each.settings.model_dump(), graphs[each.graph]) for each in suite.variants]

    return effect(one) == effect(other)
