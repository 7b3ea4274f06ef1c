# SPDX-License-Identifier: MIT
"""The distribution's nginx, with three workers, reloaded under load."""

from collections import Counter

import pytest
from support.core import functions
from support.hazards import catch_up, each_link_kind
from support.nginx import WORKERS, Nginx

pytestmark = [pytest.mark.bpf, each_link_kind]

CREATE, FREE = "ngx_http_create_request", "ngx_http_free_request"


@pytest.fixture
def nginx(spawn, tmp_path):
    server = Nginx(spawn, tmp_path)
    with server.upstream:
        yield server


def reload_twice_under_load(nginx, tracer):
    """Returns each worker's count of requests at a time when it was surely armed."""
    load, when_armed = nginx.start_load(), dict.fromkeys(nginx.workers, 0)
    nginx.wait_for_requests()
    for _ in range(2):
        nginx.reload()
        catch_up(tracer.process.pid)
        served = nginx.served()
        when_armed |= {pid: served[pid] for pid in nginx.workers}
        nginx.wait_for_requests()
    load.kill()
    nginx.stop()
    return when_armed


def rows_by_worker(capture, label):
    assert capture.timing[label]["rowsDropped"] == 0
    return Counter(row.pid for row in capture.rows(label))


def test_binary_counts_equal_the_access_log(uprof, nginx, links):
    options = ["--binary", nginx.program, *functions(CREATE, FREE), "--rows", 1000000]
    tracer = uprof.start("attach", *options, env=links).wait_until_armed()
    reload_twice_under_load(nginx, tracer)
    capture = tracer.stop()
    served = nginx.served()
    assert len(served) == 3 * WORKERS
    for label in CREATE, FREE:
        assert capture.exact_calls(label) == served.total()
        assert rows_by_worker(capture, label) == served
    assert capture.manifest["blindIntervals"] == []


def test_follow_keeps_tracing_the_new_workers(uprof, nginx, links):
    first_workers = nginx.workers
    options = ["--follow", "-f", CREATE, "--rows", 1000000]
    tracer = uprof.attach(nginx.master, *options, env=links)
    when_armed = reload_twice_under_load(nginx, tracer)
    capture = tracer.finish()
    assert capture.timing[CREATE]["returns"] == "uretprobe"

    served, rows = nginx.served(), rows_by_worker(capture, CREATE)
    assert rows.keys() == served.keys() and len(served) == 3 * WORKERS
    blind = {interval["pid"] for interval in capture.manifest["blindIntervals"]}
    for pid, count in served.items():
        # One request may have been between its creation and the log.
        missable = 0 if pid in first_workers else when_armed[pid] + 1
        assert count - missable <= rows[pid] <= count
    missed = sum(count - rows[pid] for pid, count in served.items() if pid not in blind)
    assert missed <= capture.timing[CREATE]["callsLost"]


def test_a_requests_span_includes_its_wait_for_an_upstream(nginx, uprof, links):
    ends = ["--begin", CREATE, "--key", "ret", "--end", FREE, "--key", "arg0"]
    probe = ["--follow", "--span", "request", *ends]
    tracer = uprof.attach(nginx.master, *probe, env=links)
    waited = [nginx.request_with_a_slow_upstream(0.2) for _ in range(3)]
    nginx.stop()
    capture = tracer.finish()
    assert capture.exact_calls("request") == 3
    for row, client_ns in zip(capture.rows("request"), waited):
        assert 200_000_000 <= row.wallNs <= client_ns
    assert sum(row.cpuNs for row in capture.rows(CREATE)) < 200_000_000


def test_a_budget_pauses_old_and_new_workers_alike(uprof, nginx, links):
    options = ["--follow", *functions(CREATE, FREE), "--rows", 1000000]
    tracer = uprof.attach(nginx.master, *options, "--budget", 0.2, env=links)
    reload_twice_under_load(nginx, tracer)
    capture = tracer.finish()
    served = nginx.served()
    for label in CREATE, FREE:
        assert not any(row.raised or row.depth for row in capture.rows(label))
        assert not rows_by_worker(capture, label) - served
    assert 0 < capture.calls(CREATE) < served.total()
    assert capture.manifest["sections"]["budget"]["functions"][CREATE]["pauses"]
