"""How large a file, a graph and a suite may be. docs/workloads/syntax.md states the same."""

MOST_FILE_BYTES = 10_000_000
MOST_VALUES = 200_000
"""Keys, values, lists and mappings in a file, with each alias counted as what it stands for."""
MOST_NESTING = 32

MOST_NODES = 2000
"""After copies."""
MOST_TOPICS = 10_000
"""And as many services, and as many chains."""
MOST_ENDPOINTS = 100_000
"""Callbacks, publishers, subscriptions and clients, idle ones too, after copies."""
DEEPEST = 100_000
"""Of a keep-last history."""

MOST_PROCESSES = 256
"""Of one variant."""
MOST_VARIANTS = 2000
MOST_COMBINATIONS = 20_000
"""Of one matrix, before its exclusions."""

MOST_ENTRIES = {
    "nodes": MOST_NODES,
    "topics": MOST_TOPICS,
    "services": MOST_TOPICS,
    "chains": MOST_TOPICS,
    "variants": MOST_VARIANTS,
}
"""By a file's top-level key."""
