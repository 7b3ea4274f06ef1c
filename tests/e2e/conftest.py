# SPDX-License-Identifier: MIT
"""Fixtures that every end-to-end test may use. See docs/testing.md."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Processes, Uprof, missing_privileges, scaled  # noqa: E402

TEST_SECONDS = 120


def pytest_collection_modifyitems(items):
    missing = missing_privileges()
    for item in items:
        if missing and item.get_closest_marker("bpf"):
            item.add_marker(pytest.mark.skip(f"BPF tests need root: no {missing}"))
        limit = item.get_closest_marker("timeout")
        seconds = limit.args[0] if limit else TEST_SECONDS
        item.add_marker(pytest.mark.timeout(scaled(seconds)), append=False)


@pytest.fixture
def spawn(tmp_path):
    """spawn(program, *args, **popen_options) starts a Process in the test's folder.

    It is killed when the test ends, with its process group.
    """
    with Processes(tmp_path) as processes:
        yield processes.spawn


@pytest.fixture
def uprof(spawn, tmp_path):
    return Uprof(spawn, tmp_path)


@pytest.fixture
def public_dir():
    """A folder that any user can reach and write to, unlike tmp_path."""
    path = tempfile.mkdtemp(prefix="uprof-test-")
    os.chmod(path, 0o777)
    yield Path(path)
    shutil.rmtree(path)
