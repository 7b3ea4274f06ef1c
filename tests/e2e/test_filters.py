# SPDX-License-Identifier: MIT
"""--where and --slower-than, and how samples wait in the kernel for a call's end."""

import pytest
from support.core import assert_refused, command, each_method, start, values
from harness.capture import Cut

pytestmark = pytest.mark.bpf

NAMED = ["-f", "work", "-a", "id=arg0", "-a", "name=str(arg2)"]


@pytest.fixture
def target(spawn):
    return start(spawn, "work_queue.c")


@each_method
@pytest.mark.parametrize("where", ["(arg0 & 3) == 1", "(ret & 3) == 1"])
def test_where_keeps_some_rows_and_counts_the_rest(target, uprof, returns, where):
    tracer = uprof.attach(target, *NAMED, "--where", where, "--returns", returns)
    command(target, "work 1000")
    capture = tracer.stop()
    kept = range(1, 1000, 4)
    assert capture.samples("work") == [{"id": i, "name": f"work {i}"} for i in kept]
    assert capture.timing["work"]["callsFiltered"] == 750
    assert capture.entries("work") == 1000 and not capture.errors


def test_a_filter_that_cannot_be_read_is_counted(target, uprof):
    tracer = uprof.attach(target, "-f", "work", "--where", "*(arg0) == 0")
    command(target, "work 10")
    capture = tracer.stop()
    assert (capture.calls("work"), capture.entries("work")) == (0, 10)
    assert capture.errors == {"whereUnread": 10}


@each_method
@pytest.mark.parametrize("probe", [NAMED, NAMED[:2]], ids=["sampled", "plain"])
def test_slower_than_keeps_only_slow_calls(target, uprof, returns, probe):
    tracer = uprof.attach(target, *probe, "--slower-than", "25ms", "--returns", returns)
    command(target, "work 5000 1000")
    capture = tracer.stop()
    rows = capture.rows("work")
    assert set(values(rows)) >= set(range(0, 5000, 1000)) and len(rows) < 100
    assert all(row.wallNs > 25_000_000 for row in rows)
    assert capture.timing["work"]["callsFiltered"] == 5000 - len(rows)
    assert capture.timing["work"]["probeCostNs"] > 0
    for row, samples in zip(rows, capture.samples("work")):
        assert not samples or samples["name"] == f"work {row.returnValue}"


def test_filtered_calls_free_their_strings(target, uprof):
    """More calls than the kernel side has room for strings."""
    tracer = uprof.attach(target, *NAMED, "--where", "ret >= 69990")
    command(target, "work 70000")
    names = [samples["name"] for samples in tracer.stop().samples("work")]
    assert names == [f"work {i}" for i in range(69990, 70000)]


@each_method
def test_nested_calls_keep_their_own_samples(target, uprof, returns):
    probe = ["-f", "nest", "-a", "levels=arg0", "-a", "name=str(arg1)", "-a", "r=ret"]
    tracer = uprof.attach(target, *probe, "--returns", returns)
    command(target, "nest 40")
    expected = [{"levels": n, "name": f"level {n}", "r": n} for n in range(1, 41)]
    assert tracer.stop().samples("nest") == expected


@each_method
def test_a_raised_call_has_only_its_entrys_samples(target, uprof, returns):
    probe = ["-f", "turn", "-a", "id=arg0", "-a", "result=ret"]
    tracer = uprof.attach(target, *probe, "--returns", returns)
    command(target, "turns 3 -1")
    command(target, "turns 1 0")
    assert tracer.stop().samples("turn") == [
        *({"id": i, "result": None} for i in (0, 100, 200)),
        {"id": 0, "result": 0},
    ]


def test_strings_of_every_size_class(target, uprof):
    lengths = [0, 1, 223, 224, 225, 4095, 4096, 4097, 5000]
    tracer = uprof.attach(target, *NAMED, "-a", "counted=str(arg2, arg0)")
    for length in lengths:
        command(target, f"name {length}")
    sampled = tracer.stop().samples("work")
    assert [samples["id"] for samples in sampled] == lengths
    for samples in sampled:
        for text in (samples["name"], samples["counted"]):
            assert text == "x" * min(samples["id"], 4096)
            assert isinstance(text, Cut) == (samples["id"] > 4096)


def test_no_row_gets_another_calls_string_when_the_buffer_is_full(target, uprof):
    tracer = uprof.attach(target, *NAMED, "--buffer", "4K")
    command(target, "work 50000")
    capture = tracer.stop()
    assert capture.entries("work") == 50000 and capture.calls("work")
    for samples in capture.samples("work"):
        assert samples["name"] in (None, f"work {samples['id']}")


@pytest.mark.parametrize(
    "options, phrase",
    [
        (["-a", "n=arg0", "-f", "work"], "after -f"),
        (["-f", "work", "--where", "1", "--where", "2"], "&&"),
        (["-f", "work", "--key", "arg0"], "--begin"),
        (["--begin", "submit"], "--span"),
        (["--span", "job", "--begin", "submit"], "--end"),
        (["--span", "job", "--span", "job"], "already"),
        (["-f", "work", *(f"-ac{n}=arg0" for n in range(13))], "12"),
        (["-f", "work", "--slower-than", "5"], "unit"),
    ],
)
def test_misplaced_options_are_refused(target, uprof, options, phrase):
    assert_refused(uprof("attach", "--pid", target.pid, *options), 2, phrase)
