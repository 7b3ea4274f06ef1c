# SPDX-License-Identifier: MIT
"""The distribution's nginx, with three workers, reloaded under load."""

import shutil
import signal
import socket
import time
from collections import Counter

import pytest
from support.core import functions
from harness import library_path, unpack, wait_until
from support.hazards import catch_up, children, each_link_kind

pytestmark = [pytest.mark.bpf, each_link_kind]

WORKERS = 3
CREATE, FREE = "ngx_http_create_request", "ngx_http_free_request"
CONFIGURATION = """
daemon off;
user root;
worker_processes {workers};
pid nginx.pid;
error_log stderr;
events {{ }}
http {{
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    log_format worker '$pid';
    access_log access.log worker;
    server {{
        listen 127.0.0.1:{port} reuseport;
        location / {{ return 200 hello; }}
        location /upstream {{ proxy_pass http://127.0.0.1:{upstream_port}; }}
    }}
}}
"""


class Nginx:
    """A private copy, so that --binary reaches no other server."""

    def __init__(self, spawn, folder):
        root = unpack("nginx", "nginx")
        self._spawn, self._log = spawn, folder / "access.log"
        self.program = shutil.copy(root / "usr/sbin/nginx", folder)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self._port = unused.getsockname()[1]
        self.upstream = socket.create_server(("127.0.0.1", 0))
        text = CONFIGURATION.format(
            workers=WORKERS,
            port=self._port,
            upstream_port=self.upstream.getsockname()[1],
        )
        (folder / "nginx.conf").write_text(text)
        options = ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        self.master = spawn(self.program, *options, env=library_path(root))
        self.workers = self._new_workers(set())

    def _new_workers(self, old):
        def replaced():
            assert self.master.alive(), str(self.master)
            workers = set(children(self.master.pid))
            return workers if len(workers) == WORKERS and not workers & old else None

        return wait_until(replaced, "nginx's workers")

    def reload(self):
        self.master.signal(signal.SIGHUP)
        self.workers = self._new_workers(self.workers)

    def served(self):
        """The number of requests in the access log, for each worker."""
        lines = self._log.read_text().split("\n")[:-1]
        return Counter(map(int, lines))

    def wait_for_requests(self):
        """Returns once each present worker has served 100 more."""
        before = self.served()

        def enough():
            now = self.served()
            return all(now[pid] >= before[pid] + 100 for pid in self.workers)

        wait_until(enough, "requests to each worker")

    def start_load(self):
        url = f"http://127.0.0.1:{self._port}/"
        return self._spawn("wrk", "--threads=1", "--connections=64", "-d10m", url)

    def request_with_a_slow_upstream(self, seconds):
        """Returns how long the client waited, in nanoseconds."""
        started = time.monotonic_ns()
        with socket.create_connection(("127.0.0.1", self._port)) as client:
            client.sendall(b"GET /upstream HTTP/1.0\r\n\r\n")
            with self.upstream.accept()[0] as proxied:
                proxied.recv(4096)
                time.sleep(seconds)
                proxied.sendall(b"HTTP/1.0 200 OK\r\n\r\nlate")
            assert client.makefile("rb").read().endswith(b"late")
        return time.monotonic_ns() - started

    def stop(self):
        self.master.signal(signal.SIGQUIT)
        result = self.master.wait()
        assert result.returncode == 0 and "exited on signal" not in result.stderr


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
