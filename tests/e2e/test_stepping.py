# SPDX-License-Identifier: MIT
"""The single-stepping reference, against counts that follow from the source."""

from collections import Counter

import pytest
from support.stepping import paths_program, sqlite_program, step

pytestmark = pytest.mark.bpf


def test_recursion_is_inside_the_outermost_call(spawn, tmp_path):
    trace = step(spawn, tmp_path, paths_program(), ["recurse"], "recurse 6")
    assert trace.output == ["12"]
    kinds = [Counter(branch.kind for branch in call.branches) for call in trace.calls]
    assert [kind["return"] for kind in kinds] == [1, 1, 3, 5, 9, 15]
    assert [kind["call"] for kind in kinds] == [0, 0, 2, 4, 8, 14]
    assert all(call.branches[-1].target == call.return_address for call in trace.calls)


def test_new_threads_are_followed(spawn, tmp_path):
    trace = step(spawn, tmp_path, paths_program(), ["loops"], "threads 3 5")
    assert list(Counter(call.tid for call in trace.calls).values()) == [5, 5, 5]
    assert trace.edges() and all(count % 3 == 0 for count in trace.edges().values())


def test_a_library_is_named_by_file(spawn, tmp_path):
    program = sqlite_program(tmp_path)
    trace = step(spawn, tmp_path, program, ["sqlite3_complete"], "complete 4")
    assert trace.output == ["3"]
    files = Counter(
        (edge[0], edge[2]) for edge in trace.edges("sqlite3_complete").elements()
    )
    assert files["libsqlite3.so.0", "queries"] == 4
