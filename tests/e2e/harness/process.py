# SPDX-License-Identifier: MIT
"""Child processes that are driven by lines, and never outlive a test."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Callable, TypeVar

from .environment import scaled

TIMEOUT = 30.0

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + scaled(timeout)
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)
    return value


@dataclass
class Result:
    returncode: int  # negative for a signal
    stdout: str
    stderr: str


class Stream:
    """Drains a pipe in the background, so that the child never blocks on it."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._lines: list[str] = []
        self._consumed = 0
        self._ended = pipe is None
        self._changed = threading.Condition()
        if pipe:
            threading.Thread(target=self._drain, args=[pipe], daemon=True).start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                with self._changed:
                    self._lines.append(line.decode(errors="backslashreplace"))
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def next_line(self, seconds: float) -> str | None:
        """None if the stream ends or the time runs out."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_line() or self._ended, seconds)
            if not self._has_line():
                return None
            self._consumed += 1
            return self._lines[self._consumed - 1].rstrip("\n")

    def _has_line(self) -> bool:
        return self._consumed < len(self._lines)

    def wait_for_end(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ended, seconds)

    def text(self) -> str:
        with self._changed:
            return "".join(self._lines)


class Process:
    """A child in a session of its own. Timeouts are in seconds, before scaling."""

    def __init__(self, *command: object, **popen_options: Any) -> None:
        self.command = [str(word) for word in command]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options: dict[str, Any] = {"start_new_session": True, **pipes, **popen_options}
        if "env" in options:
            options["env"] = os.environ | options["env"]
        self.popen = subprocess.Popen(self.command, **options)
        self.pid = self.popen.pid
        self._stdout = Stream(self.popen.stdout)
        self._stderr = Stream(self.popen.stderr)

    def __str__(self) -> str:
        return (
            f"{' '.join(self.command)} (pid {self.pid}, status {self.popen.poll()})\n"
            f"stdout: {self.stdout[-2000:]}\nstderr: {self.stderr[-4000:]}"
        )

    @property
    def stdout(self) -> str:
        """All the output so far, whether or not its lines were read."""
        return self._stdout.text()

    @property
    def stderr(self) -> str:
        return self._stderr.text()

    def alive(self) -> bool:
        return self.popen.poll() is None

    def send(self, line: str) -> None:
        assert self.popen.stdin
        try:
            self.popen.stdin.write(line.encode() + b"\n")
            self.popen.stdin.flush()
        except BrokenPipeError:
            raise AssertionError(f"cannot send {line!r} to {self}") from None

    def readline(self, timeout: float = TIMEOUT) -> str:
        return self._read(self._stdout, "", timeout)

    def ask(self, line: str, timeout: float = TIMEOUT) -> str:
        """Sends a line and returns the next line of stdout."""
        self.send(line)
        return self.readline(timeout)

    def expect(self, prefix: str, timeout: float = TIMEOUT) -> str:
        """Skips stdout up to a line that starts with `prefix`, and returns it."""
        return self._read(self._stdout, prefix, timeout)

    def expect_stderr(self, prefix: str, timeout: float = TIMEOUT) -> str:
        return self._read(self._stderr, prefix, timeout)

    def _read(self, stream: Stream, prefix: str, timeout: float) -> str:
        deadline = time.monotonic() + scaled(timeout)
        while (line := stream.next_line(deadline - time.monotonic())) is not None:
            if line.startswith(prefix):
                return line
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(0.5)
        raise AssertionError(f"no line starting {prefix!r} from {self}")

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def close_stdin(self) -> None:
        if self.popen.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.popen.stdin.close()

    def wait(self, timeout: float = TIMEOUT) -> Result:
        """Closes stdin, which tells a target to leave, and waits for the exit."""
        self.close_stdin()
        try:
            status = self.popen.wait(scaled(timeout))
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running: {self}") from None
        # A descendant may keep the pipes open.
        self._stdout.wait_for_end(scaled(2))
        self._stderr.wait_for_end(scaled(2))
        return Result(status, self.stdout, self.stderr)

    def kill(self) -> None:
        """Ends the process and its group."""
        reaped = self.popen.returncode is not None
        recycled = reaped and Path(f"/proc/{self.pid}").exists()
        if not recycled:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.popen.kill()
        self.popen.wait()
        self.close_stdin()


class Processes(contextlib.ExitStack):
    """Starts processes in one folder, and kills them all on leaving the `with`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def spawn(self, *command: object, **popen_options: Any) -> Process:
        """`env` adds to the environment; other options go to subprocess.Popen."""
        process = Process(*command, **{"cwd": self.folder, **popen_options})
        self.callback(process.kill)
        return process
