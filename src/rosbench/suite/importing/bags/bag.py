"""A bag: its topics with their types, QoS and traffic, and its messages in time order."""

import heapq
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rosbench.errors import InputError
from rosbench.suite.importing.bags import folder, mcap_storage, offers, sqlite_storage
from rosbench.suite.importing.bags.storage import COMPRESSED, Channel, DamageError, Stored
from rosbench.suite.importing.bags.traffic import Traffic

# A recorder stores messages nearly in order. A bag that a program wrote may be in any.
_MOST_DISORDER_IN_MEMORY_NS = 10**9


class BagMessage(NamedTuple):
    topic: str
    time_ns: int
    """When the recorder received it."""
    data: bytes
    """Serialized, and not compressed."""


@dataclass
class BagTopic:
    name: str
    type: str
    """As recorded, such as sensor_msgs/msg/Imu."""
    offers: tuple[offers.Offer, ...]
    """One for each publisher that the recorder knew of. Empty if the bag has no QoS."""
    traffic: Traffic = field(default_factory=Traffic)


@dataclass
class Bag:
    files: list[Path]
    topics: dict[str, BagTopic]
    faults: list[str]
    """What is missing or damaged. The topics count all that could be read."""
    disorder_ns: int
    """The furthest that a message is stored behind a later one."""

    @property
    def duration_s(self) -> float:
        seen = [each.traffic for each in self.topics.values() if each.traffic.count]
        return (max(each.last_ns for each in seen) - min(each.first_ns for each in seen)) / 1e9

    def messages(self, topics: Collection[str] | None = None) -> Iterator[BagMessage]:
        """In time order. Each call reads the files again."""
        found = (
            BagMessage(each.topic, each.time_ns, each.data)
            for each in _read(self.files, [], payloads=True)
            if isinstance(each, Stored) and (topics is None or each.topic in topics)
        )
        if self.disorder_ns > _MOST_DISORDER_IN_MEMORY_NS:
            return _sorted_on_disk(found)
        return _sorted_in_a_window(found, self.disorder_ns)


def read_bag(*paths: Path) -> Bag:
    """Reads through a bag's folder, its metadata.yaml, or some of its .mcap or .db3 files."""
    try:
        contents = folder.contents(list(paths))
    except OSError as error:
        raise InputError(f"cannot read {paths[0]}: {error.strerror}.") from None
    topics: dict[str, BagTopic] = {}
    faults, newest, disorder = contents.faults, 0, 0
    for each in _read(contents.files, faults, payloads=False):
        if isinstance(each, Stored):
            topics[each.topic].traffic.add(each.time_ns, each.size)
            newest = max(newest, each.time_ns)
            disorder = max(disorder, newest - each.time_ns)
        elif each.topic not in topics:
            offered = offers.parse(each.offered_qos) or contents.offered.get(each.topic, ())
            topics[each.topic] = BagTopic(each.topic, each.type, offered)
    if not (count := sum(each.traffic.count for each in topics.values())):
        why = "".join(f" {each}." for each in faults)
        raise InputError(f"{paths[0]} holds no message that can be read.{why}")
    if count < (contents.message_count or 0):
        faults.append(f"{count} messages were read, of the {contents.message_count} recorded")
    return Bag(contents.files, topics, faults, disorder)


def _read(files: list[Path], faults: list[str], payloads: bool) -> Iterator[Channel | Stored]:
    for path in files:
        is_mcap = path.name.removesuffix(COMPRESSED).endswith(".mcap")
        try:
            yield from (mcap_storage.read if is_mcap else sqlite_storage.read)(path, payloads)
        except DamageError as error:
            faults.append(f"{path.name} is damaged ({error})")
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from None


def _sorted_in_a_window(messages: Iterator[BagMessage], window_ns: int) -> Iterator[BagMessage]:
    held: list[tuple[int, int, BagMessage]] = []
    for number, message in enumerate(messages):
        heapq.heappush(held, (message.time_ns, number, message))
        while held and held[0][0] <= message.time_ns - window_ns:
            yield heapq.heappop(held)[2]
    yield from (message for _, _, message in sorted(held))


def _sorted_on_disk(messages: Iterator[BagMessage]) -> Iterator[BagMessage]:
    try:
        with closing(sqlite3.connect("")) as scratch:  # SQLite's name for a temporary file
            scratch.execute("CREATE TABLE held (topic, time, data)")
            scratch.execute("CREATE INDEX by_time ON held (time)")
            scratch.executemany("INSERT INTO held VALUES (?, ?, ?)", messages)
            yield from map(BagMessage._make, scratch.execute("SELECT * FROM held ORDER BY time"))
    except (sqlite3.Error, OverflowError) as error:
        raise InputError(
            f"cannot sort the bag by time: {error}. Set TMPDIR to a folder with room for it."
        ) from None
