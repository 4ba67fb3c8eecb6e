"""The rclpy probe. The clock is read before anything else is imported: imports are start-up."""

import time

if __name__ == "__main__":
    began_ns = time.monotonic_ns()

    from rclpy_probe.cli import main

    raise SystemExit(main(began_ns))
