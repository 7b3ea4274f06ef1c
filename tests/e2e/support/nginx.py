# SPDX-License-Identifier: MIT
"""The distribution's nginx, with three workers and an upstream that the test plays."""

import shutil
import signal
import socket
import time
from collections import Counter
from pathlib import Path
from typing import Callable

from harness import Process, library_path, unpack, wait_until
from support.hazards import children

WORKERS = 3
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


def reserve_port() -> socket.socket:
    """Keeps a port from all but a `reuseport` listener, and takes no connections."""
    reservation = socket.socket()
    reservation.bind(("127.0.0.1", 0))
    # Only now, or the kernel might have chosen the port of another such listener.
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return reservation


class Nginx:
    """A private copy, so that --binary reaches no other server."""

    def __init__(self, spawn: Callable[..., Process], folder: Path) -> None:
        root = unpack("nginx", "nginx")
        self._spawn, self._log = spawn, folder / "access.log"
        self.program = shutil.copy(root / "usr/sbin/nginx", folder)
        reservation = reserve_port()
        self._port = reservation.getsockname()[1]
        self.upstream = socket.create_server(("127.0.0.1", 0))
        text = CONFIGURATION.format(
            workers=WORKERS,
            port=self._port,
            upstream_port=self.upstream.getsockname()[1],
        )
        (folder / "nginx.conf").write_text(text)
        options = ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with reservation:
            self.master = spawn(self.program, *options, env=library_path(root))
            self.workers = self._new_workers(set())

    def _new_workers(self, old: set[int]) -> set[int]:
        def replaced() -> set[int]:
            assert self.master.alive(), str(self.master)
            workers = set(children(self.master.pid))
            return workers if len(workers) == WORKERS and not workers & old else set()

        return wait_until(replaced, "nginx's workers")

    def reload(self) -> None:
        self.master.signal(signal.SIGHUP)
        self.workers = self._new_workers(self.workers)

    def served(self) -> Counter[int]:
        """The number of requests in the access log, for each worker."""
        lines = self._log.read_text().split("\n")[:-1]
        return Counter(map(int, lines))

    def wait_for_requests(self) -> None:
        """Returns once each present worker has served 100 more."""
        before = self.served()

        def enough() -> bool:
            now = self.served()
            return all(now[pid] >= before[pid] + 100 for pid in self.workers)

        wait_until(enough, "requests to each worker")

    def start_load(self) -> Process:
        url = f"http://127.0.0.1:{self._port}/"
        return self._spawn("wrk", "--threads=1", "--connections=64", "-d10m", url)

    def request(self, path: str) -> None:
        with socket.create_connection(("127.0.0.1", self._port)) as client:
            client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            assert client.makefile("rb").read().endswith(b"hello")

    def request_with_a_slow_upstream(self, seconds: float) -> int:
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

    def stop(self) -> None:
        self.master.signal(signal.SIGQUIT)
        result = self.master.wait()
        assert result.returncode == 0 and "exited on signal" not in result.stderr
