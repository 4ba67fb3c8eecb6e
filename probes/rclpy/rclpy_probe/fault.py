"""Ending the process on a fault."""

import os
import sys
from typing import NoReturn


def fail(error: BaseException) -> NoReturn:
    """Without unwinding, because other threads may be in the middleware."""
    print(f"probe: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    os._exit(1)
