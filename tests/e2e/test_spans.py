# SPDX-License-Identifier: MIT
"""--span: from one function to another, by key, across threads."""

import pytest
from support.core import assert_refused, command, each_method, start

pytestmark = pytest.mark.bpf

MAX_OPEN = 65536


def span(begin_key="arg0", begin=(), end=()):
    return [
        *("--span", "job", "--begin", "submit", "--key", begin_key, *begin),
        *("--end", "complete", "--key", "arg1", *end),
    ]


@pytest.fixture
def target(spawn):
    return start(spawn, "work_queue.c")


@each_method
@pytest.mark.parametrize("key", ["arg0", "ret"])
def test_a_span_crosses_threads_by_its_key(target, uprof, returns, key):
    begin, end = ["-a", "id=arg0", "-a", "name=str(arg1)"], ["-a", "status=arg0"]
    tracer = uprof.attach(target, *span(key, begin, end), "--returns", returns)
    lines = [line.split() for line in command(target, "hand_over 20")]
    truth = {(kind, int(job)): (int(a), int(b)) for kind, job, a, b in lines}
    capture = tracer.stop()
    assert capture.exact_calls("job") == 20 and not capture.errors
    assert [samples["id"] for samples in capture.samples("job")] == [*range(20)][::-1]
    for row, samples in zip(capture.rows("job"), capture.samples("job")):
        job = samples["id"]
        assert samples == {"id": job, "name": f"job {job}", "status": 200}
        assert truth["begin", job][0] <= row.startMonoNs <= truth["begin", job][1]
        assert truth["end", job][0] <= row.endMonoNs <= truth["end", job][1]
        assert row.nativeTid == target.pid
    names = {entry["name"] for entry in uprof.json("report", capture.path)["functions"]}
    assert names == {"job", "submit", "complete"}


def test_a_key_may_have_two_parts(target, uprof):
    ends = ["--begin", "submit", "--key", "arg0,200", "--end", "complete"]
    tracer = uprof.attach(target, "--span", "job", *ends, "--key", "arg1,arg0")
    command(target, "submit 1 50")
    command(target, "complete 50")
    command(target, "hand_over 3")
    capture = tracer.stop()
    assert (capture.calls("job"), capture.timing["job"]["callsOpen"]) == (3, 1)
    assert capture.errors == {"spanEndWithoutBegin": 1}


def test_without_a_key_each_thread_is_its_own(target, uprof):
    ends = ["--begin", "submit", "--end", "complete"]
    tracer = uprof.attach(target, "--span", "job", *ends)
    command(target, "hand_over 3")
    command(target, "complete 7")
    capture = tracer.stop()
    assert (capture.calls("job"), capture.timing["job"]["callsLost"]) == (1, 2)
    assert capture.errors == {"spanRestarted": 2, "spanEndWithoutBegin": 3}


def test_the_oldest_open_spans_are_evicted_and_counted(target, uprof):
    tracer = uprof.attach(target, *span(), "--buffer", "32M")
    command(target, f"submit {MAX_OPEN + 100}")
    command(target, "complete 99")
    command(target, "complete 100")
    capture = tracer.stop()
    books = capture.timing["job"]
    assert (books["callsSeen"], books["callsLost"]) == (1, 100)
    assert books["callsOpen"] == MAX_OPEN - 1
    assert capture.errors == {"spanEvicted": 100, "spanEndWithoutBegin": 1}


def test_filters_apply_to_spans(target, uprof):
    probe = span(begin=["--where", "arg0 < 15", "-a", "id=arg0"])
    tracer = uprof.attach(target, *probe, "--slower-than", "20ms")
    command(target, "hand_over 20")
    capture = tracer.stop()
    assert {samples["id"] for samples in capture.samples("job")} >= set(range(10))
    assert all(row.wallNs > 20_000_000 for row in capture.rows("job"))
    assert capture.entries("job") == 15


def test_a_span_cannot_take_a_functions_name(target, uprof, tmp_path):
    probe = ["--span", "submit", "--begin", "submit", "--end", "complete"]
    result = uprof("attach", "--pid", target.pid, "-o", tmp_path / "none", *probe)
    assert_refused(result, 1, "span 'submit'")
