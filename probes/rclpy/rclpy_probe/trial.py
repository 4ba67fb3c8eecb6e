"""A probe's life in a trial: the handshake, spinning, and the stop."""

import time

from rclpy_probe.channel import Channel
from rclpy_probe.collector import recording_pauses
from rclpy_probe.recorder import Record, record_in
from rclpy_probe.schedule import Schedule
from rclpy_probe.session import Session
from rclpy_probe.spinner import PacedSpinner
from rclpy_probe.table import Table

_POLL_S = 0.005


def run_trial(table: Table, control_fd: int, records_fd: int) -> None:
    channel, record = Channel(control_fd), record_in(records_fd)
    session = Session(table, record)
    channel.listen(on_stop=session.stack.stop)
    _await_matches(session, channel)
    with recording_pauses(record):
        channel.send("ready", evidence=session.evidence())
        _spin(table, session, record, channel.await_start())
    channel.send("done")
    session.stack.shut_down()


def _spin(table: Table, session: Session, record: Record, schedule: Schedule) -> None:
    stack = session.stack
    session.start(schedule)
    if table.spin == "once":
        spinner = PacedSpinner(session.nodes[0], stack.spin_once, record, stack.stopped)
        spinner.spin(schedule.start_ns, schedule.stop_ns, table.spin_period_ns)
        stack.stopped.wait()
    else:
        stack.spin(polling=table.spin == "polling")


def _await_matches(session: Session, channel: Channel) -> None:
    reported = None
    while unmatched := session.unmatched():
        if unmatched != reported:
            channel.send("waiting", unmatched=unmatched)
            reported = unmatched
        time.sleep(_POLL_S)
