"""The command line of docs/probe-contract.md."""

import json
import signal
import sys
from pathlib import Path

from rclpy_probe.fault import fail
from rclpy_probe.once import live_once
from rclpy_probe.ros import messages
from rclpy_probe.ros.stack import executors
from rclpy_probe.table import read_table
from rclpy_probe.trial import run_trial

_USAGE = (
    "usage: probe-rclpy --describe [TYPE...] | --once TABLE STAMPS | TABLE CONTROL_FD RECORDS_FD"
)
_DESCRIPTION = {
    "contract": 1,
    "stack": "rclpy",
    "layouts": ["per-node", "single"],
}


def main(began_ns: int) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler cannot end a wait in rcl
    try:
        match sys.argv[1:]:
            case ["--describe", *own]:
                examined = {each: messages.examine(each) for each in own}
                types = {"types": messages.installed(), "own_types": examined}
                print(json.dumps(_DESCRIPTION | {"executors": executors()} | types))
            case ["--once", table, stamps]:
                live_once(read_table(Path(table)), Path(stamps), began_ns)
            case [table, control_fd, records_fd]:
                run_trial(read_table(Path(table)), int(control_fd), int(records_fd))
            case _:
                print(_USAGE, file=sys.stderr)
                return 2
    except Exception as error:
        fail(error)
    return 0
