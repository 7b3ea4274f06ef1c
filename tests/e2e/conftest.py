# SPDX-License-Identifier: MIT
"""Fixtures that every end-to-end test may use. See docs/testing.md."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "support")

import harness  # noqa: E402

TEST_SECONDS = 120

collect_ignore = [] if harness.SANITIZED else ["test_sanitizers.py"]


def pytest_configure():
    """Under nohup or `&` these are ignored. Children inherit that, not a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    missing = harness.missing_privileges()
    for item in items:
        if missing and item.get_closest_marker("bpf"):
            item.add_marker(pytest.mark.skip(f"{harness.NO_PRIVILEGES}: no {missing}"))
        if harness.SANITIZED and (mark := item.get_closest_marker("unsanitized")):
            item.add_marker(pytest.mark.skip(f"under sanitizers, {mark.args[0]}"))
        limit = item.get_closest_marker("timeout")
        seconds = limit.args[0] if limit else TEST_SECONDS
        item.add_marker(pytest.mark.timeout(harness.scaled(seconds)), append=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call):
    if call.excinfo and call.excinfo.errisinstance(harness.Unavailable):
        with pytest.raises(pytest.skip.Exception) as skip:
            pytest.skip(str(call.excinfo.value))
        call.excinfo = skip


@pytest.fixture
def spawn(tmp_path):
    """spawn(program, *args, **popen_options) starts a Process in the test's folder.

    It is killed when the test ends, with its process group.
    """
    with harness.Processes(tmp_path) as processes:
        yield processes.spawn


@pytest.fixture
def uprof(spawn, tmp_path):
    return harness.Uprof(spawn, tmp_path)


@pytest.fixture
def public_dir():
    """A folder that any user can reach and write to, unlike tmp_path."""
    path = tempfile.mkdtemp(prefix="uprof-test-")
    os.chmod(path, 0o777)
    yield Path(path)
    shutil.rmtree(path)


@pytest.fixture
def quick_removal(uprof: harness.Uprof) -> None:
    if uprof.json("doctor")["linkKind"] == "perf_event":
        pytest.skip("this kernel removes probes too slowly to sample a hot function")
