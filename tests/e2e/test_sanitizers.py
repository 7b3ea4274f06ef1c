# SPDX-License-Identifier: MIT
"""`make test-sanitized` hears of a fault in a uprof whose status nobody looks at."""

import resource
import signal

import pytest
from harness import wait_until
from harness.sanitizers import SanitizerLog
from support.core import start


@pytest.mark.bpf
def test_a_report_is_logged_by_a_process_that_can_open_no_file(spawn, uprof):
    log = SanitizerLog()
    options = {"ASAN_OPTIONS": "symbolize=0"}
    tracer = uprof.attach(start(spawn), "-f", "leaf", env=log.environment | options)
    assert log.reports() == 0
    resource.prlimit(tracer.process.pid, resource.RLIMIT_NOFILE, (0, 0))
    tracer.process.signal(signal.SIGSEGV)
    wait_until(log.reports, "the report")
    assert "test_a_report_is_logged" in log.text()
