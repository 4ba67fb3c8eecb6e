"""The interpreter of one node's rows: triggers, joins, busy work, publishing, calls and records."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rclpy_probe import recorder as kinds
from rclpy_probe.clock import burn_cpu, now
from rclpy_probe.endpoint import SEQUENCE_BITS, SEQUENCE_MASK, Client, Publisher
from rclpy_probe.join import Held, Join
from rclpy_probe.load import loads_of
from rclpy_probe.recorder import Record
from rclpy_probe.schedule import Schedule
from rclpy_probe.table import CallbackRow, NodeRow, ServiceRow

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class _Callback:
    def __init__(self, row: CallbackRow, depth: int, record: Record) -> None:
        self.row = row
        self.loads = loads_of(row, record)
        self.next_sequence = 0
        self.next_due = 0
        self.join = Join(len(row.triggers), depth) if len(row.triggers) > 1 else None


class _Subscription:
    def __init__(self, number: int) -> None:
        self.id = number
        self.triggers: list[tuple[_Callback, int]] = []
        self.is_right: Callable[[Any], bool] | None = None
        self.keeps_latest = False
        self.latest: Held | None = None
        self.server: int | None = None  # whose requests it carries
        self.client: int | None = None  # whose replies it carries


class _Caller:
    def __init__(self, row: ServiceRow) -> None:
        self.row = row
        self.calls = 0
        self.next_pruning = 0


class Node:
    """Messages, ticks and requests come one at a time, as its default callback group has it.

    rclpy runs replies and an action's work outside any group, so the work itself takes a lock.
    """

    def __init__(self, row: NodeRow, record: Record, first_call: int = 0) -> None:
        self.row = row
        self.publishers: list[Publisher] = []
        """One for each of the row's, in order."""
        self.clients: dict[int, Client] = {}
        """Those of the row's that topics do not carry, by index."""
        self.log: Callable[[str], object] | None = None
        self.handled = 0
        """Messages, requests and replies so far."""
        self._record, self._first_call = record, first_call
        self._schedule = Schedule(0, 0)
        self._working = threading.RLock()
        self._subscriptions = [_Subscription(each.id) for each in row.subscriptions]
        self._callbacks = [self._wire(each) for each in row.callbacks]
        self._callers = [_Caller(each) for each in row.clients]
        for index, server in enumerate(row.servers):
            if server.carrier == "topics":
                self._subscriptions[server.subscription].server = index
        for index, client in enumerate(row.clients):
            if client.carrier == "topics":
                self._subscriptions[client.subscription].client = index

    def _wire(self, row: CallbackRow) -> _Callback:
        depths = [self.row.subscriptions[each].topic.depth for each in row.triggers]
        callback = _Callback(row, max(depths, default=1), self._record)
        for position, index in enumerate(row.triggers):
            self._subscriptions[index].triggers.append((callback, position))
        for index in row.latest:
            self._subscriptions[index].keeps_latest = True
        return callback

    def verify(self, subscription: int, is_right: Callable[[Any], bool]) -> None:
        self._subscriptions[subscription].is_right = is_right

    def start(self, first_dues: Sequence[int], schedule: Schedule) -> None:
        """There is a time for each callback. Ticks that are due from the stop on do nothing."""
        self._schedule = schedule
        for callback, due in zip(self._callbacks, first_dues, strict=True):
            callback.next_due = due

    def on_tick(self, index: int, due: int) -> tuple[int, int] | None:
        """`due` is the latest point of the timer's schedule that has passed.

        In slices it returns when the timer is next due, and the time from then to the tick after.
        """
        callback, schedule = self._callbacks[index], self._schedule
        if (oldest := callback.next_due) >= schedule.stop_ns:
            return None
        row, period = callback.row, callback.row.period_ns
        # Counting from the previous tick keeps a timer on a slightly different clock from drifting.
        skipped = max(0, (schedule.work_time(due + period // 2) - oldest) // period)
        sequence = (callback.next_sequence + skipped) & SEQUENCE_MASK
        self._record(now(), sequence, schedule.clock_time(oldest), row.id, 0, kinds.TICK)
        due = oldest + skipped * period if schedule.hold_ns else due
        callback.next_sequence, callback.next_due = sequence + 1, due + period
        if self.log:
            self.log(f"handled tick {sequence}")
        self._run(callback, sequence, ())
        if not schedule.hold_ns:
            return None
        upcoming = schedule.clock_time(due + period)
        return upcoming, schedule.clock_time(due + 2 * period) - upcoming

    def on_message(self, index: int, number: int, message: object) -> None:
        subscription = self._subscriptions[index]
        if subscription.server is not None:
            self._on_carried_request(subscription.server, number)
        elif subscription.client is not None:
            self._on_carried_reply(subscription.client, number)
        else:
            self._record(now(), number, 0, subscription.id, 0, kinds.RECEIVE)
            if subscription.is_right:
                wrong = not subscription.is_right(message)
                self._record(now(), number, wrong, subscription.id, 0, kinds.CHECKED)
            self._handle("message", number)
            for callback, position in subscription.triggers:
                self._trigger(callback, position, number, message)
            if subscription.keeps_latest:
                subscription.latest = number, message

    def on_request(self, server: int, number: int) -> None:
        self._record(now(), number, 0, self.row.servers[server].id, 0, kinds.REQUEST)
        self._handle("request", number)

    def answer(
        self, server: int, number: int, fill: Callable[[Request], Reply], request: Request
    ) -> Reply:
        """Runs the request's callback and then `fill`. The stack sends what that returns."""
        row = self.row.servers[server]
        with self._working:
            self._run_next(self._callbacks[row.callback], ())
        reply = fill(request)
        self._record(now(), number, 0, row.id, 0, kinds.ANSWER)
        return reply

    def on_accepted(self, client: int, number: int) -> None:
        """An action's goal was accepted. Its result is the reply."""
        self._record(now(), number, 0, self.row.clients[client].id, 0, kinds.ACCEPTED)

    def on_reply(self, client: int, number: int) -> None:
        self._record(now(), number, 0, self.row.clients[client].id, 0, kinds.REPLY)
        self._handle("reply", number)

    def _on_carried_request(self, server: int, number: int) -> None:
        self.on_request(server, number)
        replies = self.publishers[self.row.servers[server].publisher]
        replies.send(self.answer(server, number, replies.prepare, number))

    def _on_carried_reply(self, client: int, number: int) -> None:
        """All clients share one topic of replies, and each picks out those to its own calls."""
        caller = self._callers[client]
        count = (number - self._first_call) & SEQUENCE_MASK
        if number >> SEQUENCE_BITS == caller.row.id and count < caller.calls:
            self.on_reply(client, number)

    def _handle(self, what: str, number: int) -> None:
        self.handled += 1
        if self.log:
            self.log(f"handled {what} {number & SEQUENCE_MASK}")

    def _trigger(self, callback: _Callback, position: int, number: int, message: object) -> None:
        row = callback.row
        if callback.join:
            complete, given_up = callback.join.add(position, (number, message))
            if given_up:
                self._record(now(), number, given_up, row.id, 0, kinds.UNMATCHED)
            if complete:
                self._run(callback, number & SEQUENCE_MASK, complete)
        elif row.inherit_sequence:
            self._run(callback, number & SEQUENCE_MASK, (number,))
        else:
            self._run_next(callback, (number,))

    def _run_next(self, callback: _Callback, causes: Sequence[int]) -> None:
        sequence = callback.next_sequence
        callback.next_sequence = (sequence + 1) & SEQUENCE_MASK
        self._run(callback, sequence, causes)

    def _run(self, callback: _Callback, sequence: int, causes: Sequence[int]) -> None:
        row = callback.row
        with self._working:
            if row.work_ns:
                burn_cpu(row.work_ns)
            for load in callback.loads:
                load(sequence)
            if row.latest:
                kept = [self._subscriptions[each].latest for each in row.latest]
                causes = [*causes, *(each[0] for each in kept if each)]
            for index in row.publish:
                self._publish(index, sequence, causes)
            for index in row.call:
                self._call(index)

    def _publish(self, index: int, sequence: int, causes: Sequence[int]) -> None:
        publisher, source = self.publishers[index], self.row.publishers[index].id
        number = source << SEQUENCE_BITS | sequence
        message = publisher.prepare(number)
        time = now()
        for cause in causes:
            self._record(time, number, cause, source, 0, kinds.CAUSE)
        self._record(time, number, 0, source, 0, kinds.PUBLISH)
        publisher.send(message)

    def _call(self, index: int) -> None:
        caller, client = self._callers[index], self.clients.get(index)
        row = caller.row
        if client and (time := now()) >= caller.next_pruning:
            caller.next_pruning = time + row.timeout_ns
            if pruned := client.prune(row.timeout_ns):
                self._record(time, 0, pruned, row.id, 0, kinds.PRUNED)
        sender = client or self.publishers[row.publisher]
        number = row.id << SEQUENCE_BITS | (self._first_call + caller.calls) & SEQUENCE_MASK
        caller.calls += 1
        request = sender.prepare(number)
        self._record(now(), number, 0, row.id, 0, kinds.CALL)
        sender.send(request)
