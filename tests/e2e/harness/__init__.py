# SPDX-License-Identifier: MIT
"""What the end-to-end tests and the benchmark share. See docs/testing.md."""

from .capture import Capture, Row
from .environment import BUILD, ROOT, TARGETS, UPROF, missing_privileges, scaled
from .process import Process, Processes, Result, wait_until
from .toolchain import C_BUILDS, build
from .tracer import Tracer, Uprof

__all__ = [
    "BUILD",
    "C_BUILDS",
    "Capture",
    "Process",
    "Processes",
    "ROOT",
    "Result",
    "Row",
    "TARGETS",
    "Tracer",
    "UPROF",
    "Uprof",
    "build",
    "missing_privileges",
    "scaled",
    "wait_until",
]
