# SPDX-License-Identifier: MIT
"""The times in a row, against the clocks that the target reads for itself."""

import math
import statistics
from collections import namedtuple

import pytest
from support.core import command, each_build, each_method, start
from harness import scaled

pytestmark = pytest.mark.bpf

Truth = namedtuple("Truth", "before start end after cpu runqueue")

CALLS = 21
CALL_NS = 1_000_000
# An emulated CPU stretches the probe's own part of a row.
SLACK_NS = scaled(5_000)


def measure(target, activity, calls=CALLS, ns=CALL_NS):
    lines = command(target, f"{activity} {calls} {ns}")
    return [Truth(*map(int, line.split())) for line in lines]


def assert_median_error(what, measured, true, slack_ns):
    """The median error is within 2% and the slack."""
    excess = [abs(m - t) - 0.02 * t for m, t in zip(measured, true, strict=True)]
    assert statistics.median(excess) <= slack_ns, (what, list(zip(measured, true)))


def check_activity(activity, rows, truths):
    for row, truth in zip(rows, truths, strict=True):
        assert truth.before <= row.startMonoNs <= truth.start
        assert truth.end <= row.endMonoNs <= truth.after
        for part in (row.cpuNs, row.runqueueNs, row.blockedNs):
            assert 0 <= part <= row.wallNs, (activity, row)

    # A row also holds part of its two traps, which the target cannot time. Their cost
    # depends on the machine, and `make bench` measures the error with them in.
    cpu = [t.cpu + r.wallNs - (t.end - t.start) for r, t in zip(rows, truths)]
    runqueue = [t.runqueue for t in truths]
    assert_median_error(f"{activity} CPU", [r.cpuNs for r in rows], cpu, SLACK_NS)
    waited = [row.runqueueNs for row in rows]
    assert_median_error(f"{activity} run queue", waited, runqueue, 5 * SLACK_NS)

    blocked = [row.blockedNs for row in rows]
    if activity in ("spinning", "preempted"):
        assert blocked == [0] * len(rows), activity
    else:
        rest = [t.end - t.start - t.cpu - t.runqueue for t in truths]
        assert_median_error(f"{activity} blocked", blocked, rest, 5 * SLACK_NS)
    if activity == "preempted":
        assert min(waited) > 0


@pytest.mark.alone
@each_build
@each_method
def test_wall_cpu_blocked_and_runqueue_times(spawn, uprof, compiler, level, returns):
    target = start(spawn, "clocks.c", compiler=compiler, level=level)
    tracer = uprof.attach(target, "--returns", returns, "-f", "timed")
    activities = ["spinning", "sleeping", "mixed", "preempted"]
    truths = [measure(target, activity) for activity in activities]
    capture = tracer.stop()

    assert capture.exact_calls("timed") == len(activities) * CALLS
    rows = capture.rows("timed")
    for index, activity in enumerate(activities):
        check_activity(activity, rows[index * CALLS :][:CALLS], truths[index])


@pytest.mark.alone
def test_a_call_shorter_than_a_tick_has_cpu_time(spawn, uprof):
    target = start(spawn, "clocks.c")
    tracer = uprof.attach(target, "-f", "timed")
    truths = measure(target, "spinning", calls=501, ns=20_000)
    check_activity("spinning", tracer.stop().rows("timed"), truths)


def test_no_sleep_goes_missing(spawn, uprof):
    """Some kernels keep about one switch in a thousand from tracers."""
    target = start(spawn, "clocks.c")
    tracer = uprof.attach(target, "-f", "timed", "--rows=8000", "--counter=cs")
    measure(target, "sleeping", calls=8000, ns=300_000)
    capture = tracer.stop()
    assert capture.exact_calls("timed") == 8000
    # The host may steal a sleep's whole time before it begins. Then there is no switch,
    # unless, far more rarely than one goes unseen, the call is also preempted.
    missing = [
        row
        for row, counts in zip(capture.rows("timed"), capture.samples("timed"))
        if counts["cs"] and not row.blockedNs
        if row.wallNs - row.cpuNs - row.runqueueNs >= 250_000
    ]
    assert len(missing) <= 2, missing


def percentile_range(samples, fraction):
    """Spans the usual definitions of a percentile."""
    ordered, position = sorted(samples), fraction * len(samples)
    return (
        ordered[max(math.ceil(position) - 2, 0)],
        ordered[min(math.ceil(position), len(ordered) - 1)],
    )


def assert_distribution(found, lows, highs):
    """Each sample lies between its entries in `lows` and `highs`."""
    for key, of in dict(total=sum, min=min, max=max, mean=statistics.mean).items():
        assert of(lows) - 1 <= found[key] <= of(highs) + 1, key
    for key, fraction in dict(p50=0.5, p90=0.9, p99=0.99, p999=0.999).items():
        low, high = percentile_range(lows, fraction), percentile_range(highs, fraction)
        assert 0.99 * low[0] <= found[key] <= 1.01 * high[1], key
    # A standard deviation moves by no more than the root mean square of the changes.
    doubt = math.dist(lows, highs) / math.sqrt(len(lows))
    assert found["stdev"] == pytest.approx(statistics.pstdev(lows), abs=doubt + 1)


def trace_slow_then_fast_calls(spawn, uprof, *options):
    target = start(spawn, "clocks.c")
    tracer = uprof.attach(target, "-f", "timed", *options)
    truths = measure(target, "sleeping", calls=30, ns=3_000_000)
    truths += measure(target, "spinning", calls=700, ns=100_000)
    truths += measure(target, "spinning", calls=470, ns=1_000)
    capture = tracer.stop()
    [report] = uprof.json("report", capture.path)["functions"]
    assert (report["name"], report["calls"], report["raised"]) == ("timed", 1200, 0)
    return truths, capture.rows("timed"), report


def test_statistics_agree_with_the_rows(spawn, uprof):
    _, rows, report = trace_slow_then_fast_calls(spawn, uprof)
    wall, cpu = [row.wallNs for row in rows], [row.cpuNs for row in rows]
    assert_distribution(report["wallNs"], wall, wall)
    assert_distribution(report["cpuNs"], cpu, cpu)


def test_statistics_cover_calls_that_left_the_ring(spawn, uprof):
    truths, rows, report = trace_slow_then_fast_calls(spawn, uprof, "--rows", 10)
    assert len(rows) == 10
    inside = [truth.end - truth.start for truth in truths]
    outside = [truth.after - truth.before for truth in truths]
    assert_distribution(report["wallNs"], inside, outside)
    assert report["cpuNs"]["p50"] >= 0.97 * 100_000
