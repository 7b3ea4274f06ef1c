# SPDX-License-Identifier: MIT
"""What the end-to-end tests and the benchmark share. See docs/testing.md."""

from .capture import Capture, Row
from .debian import Unavailable, library_path, unpack
from .environment import (
    BUILD,
    LONG,
    ROOT,
    SANITIZED,
    TARGETS,
    UPROF,
    NO_PRIVILEGES,
    missing_privileges,
    scaled,
)
from .process import Process, Processes, Result, wait_until
from .redis import Redis
from .toolchain import C_BUILDS, build
from .tracer import Tracer, Uprof

__all__ = [
    "BUILD",
    "C_BUILDS",
    "Capture",
    "LONG",
    "NO_PRIVILEGES",
    "Process",
    "Processes",
    "ROOT",
    "Redis",
    "Result",
    "Row",
    "SANITIZED",
    "TARGETS",
    "Tracer",
    "UPROF",
    "Unavailable",
    "Uprof",
    "build",
    "library_path",
    "missing_privileges",
    "scaled",
    "unpack",
    "wait_until",
]
