"""A probe's life when start-up is measured: it lives until one event, and reports its stamps."""

import json
import time
from pathlib import Path

from rclpy_probe.clock import now
from rclpy_probe.recorder import RECEIVE, REPLY
from rclpy_probe.schedule import Schedule
from rclpy_probe.session import Session
from rclpy_probe.table import Table

_POLL_S = 0.001
_NEVER = 2**63 - 1
_CALL_NUMBERS = 500_000_000  # few enough to fit the nanoseconds of a header's stamp


def live_once(table: Table, stamps: Path, began_ns: int) -> None:
    if not table.exit_on:
        raise ValueError("table.exit_on: must be start, message or reply")
    awaited = REPLY if table.exit_on == "reply" else RECEIVE
    arrivals: list[int] = []

    def watch(moment: int, _id: int, _detail: int, _source: int, _flags: int, kind: int) -> None:
        if kind == awaited:
            arrivals.append(moment)
            session.stack.stop()

    # Where topics carry a service, a reply to the previous process can reach this one. Numbering
    # calls from the clock tells the two apart.
    session = Session(table, watch, first_call=now() // 1000 % _CALL_NUMBERS)
    created_ns = now()
    if table.exit_on == "reply":
        while session.unmatched():
            time.sleep(_POLL_S)
        session.start(Schedule(now(), _NEVER), phased=False)
    if table.exit_on != "start":
        session.stack.spin()
    evidence = session.evidence()
    session.stack.shut_down()
    line = {
        "began_ns": began_ns,
        "created_ns": created_ns,
        "event_ns": min(arrivals, default=created_ns),
        "ended_ns": now(),
        "evidence": evidence,
    }
    with stamps.open("a") as file:
        file.write(json.dumps(line) + "\n")
