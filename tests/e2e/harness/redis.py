# SPDX-License-Identifier: MIT
"""The distribution's redis-server, on a socket file of its own."""

from pathlib import Path
from typing import Callable

from .debian import library_path, unpack
from .process import Process, wait_until

# Relative to the working folder, since the path of a socket must be short.
SOCKET = "redis.sock"


class Redis:
    def __init__(
        self, spawn: Callable[..., Process], *options: object, root: Path | None = None
    ) -> None:
        """`root` is a copy of `unpacked()`, for a server whose files are private."""
        self._spawn = spawn
        self._root = root or self.unpacked()
        self.program: Path = (self._root / "usr/bin/redis-server").resolve()
        self.server = self._start(
            "redis-server", "--port", 0, "--unixsocket", SOCKET, "--save", "", *options
        )
        wait_until(self._ready, "redis-server to start")

    @staticmethod
    def unpacked() -> Path:
        return unpack("redis", "redis-server", "redis-tools")

    def _start(self, tool: str, *args: object) -> Process:
        program = self._root / "usr/bin" / tool
        return self._spawn(program, *args, env=library_path(self._root))

    def _ready(self) -> bool:
        assert self.server.alive(), str(self.server)
        return "ready to accept connections" in self.server.stdout.lower()

    def _client(self, tool: str, *args: object) -> str:
        result = self._start(tool, "-s", SOCKET, *args).wait(120)
        assert result.returncode == 0, result
        return result.stdout

    def ask(self, *words: object) -> str:
        """The reply to one command."""
        return self._client("redis-cli", *words)

    def commands_processed(self) -> int:
        """The server's own count, which omits the INFO command that reports it."""
        stats = self._client("redis-cli", "info", "stats")
        return int(stats.split("total_commands_processed:")[1].split()[0])

    def benchmark(self, requests: int, pipeline: int = 1) -> float:
        """Sends this many SET commands, and returns their rate a second."""
        load = ["-t", "set", "-n", requests, "-P", pipeline]
        table = self._client("redis-benchmark", *load, "--csv")
        return float(table.splitlines()[-1].split(",")[1].strip('"'))

    def flood(
        self, pipeline: int = 4, commands: str = "set,get", requests: int = 100_000
    ) -> Process:
        """Sends `requests` of each command in turn, until the test ends."""
        load = [
            "-s",
            SOCKET,
            "-t",
            commands,
            "-P",
            pipeline,
            "-n",
            requests,
            "-l",
            "-q",
        ]
        client = self._start("redis-benchmark", *load)
        wait_until(lambda: self.commands_processed() > 1000, "the load to begin")
        return client
