"""Which variants a `--set` of a search's limits is for."""

from rosbench.model.suite import Settings
from rosbench.suite.changes import Change
from rosbench.suite.drafts import Drafts

KEY = "highest_rate"


def is_for(change: Change, settings: Settings, drafts: Drafts) -> bool:
    """A limit for all variants leaves those at a fixed rate alone, if any other searches."""
    if change.kind != "settings" or not change.key.startswith(f"{KEY}.") or settings.highest_rate:
        return True
    return not any(each.settings.highest_rate for each in drafts.variants.values())
