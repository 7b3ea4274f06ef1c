# SPDX-License-Identifier: MIT
"""Runs uprof."""

import itertools
import json
import signal
from pathlib import Path
from typing import Any, Callable, Sequence

from .capture import Capture
from .environment import UPROF
from .process import TIMEOUT, Process, Result


class Tracer:
    """A uprof that is writing a capture to `output`."""

    def __init__(self, process: Process, output: Path) -> None:
        self.process = process
        self.output = output

    def wait_until_armed(self) -> "Tracer":
        # The verifier takes minutes over the largest program in a starved guest.
        self.process.expect_stderr("uprof: armed", timeout=3 * TIMEOUT)
        return self

    def stop(self, number: int = signal.SIGINT) -> Capture:
        self.process.signal(number)
        return self.finish()

    def finish(self, status: int = 0, timeout: float = TIMEOUT) -> Capture:
        """Waits for uprof to end by itself with this status."""
        assert self.process.wait(timeout).returncode == status, str(self.process)
        return Capture(self.output)


class Uprof:
    """Keyword options (env, user, cwd and so on) go to `spawn`.

    `program` is the command that stands for uprof, such as a copy behind setpriv.
    """

    def __init__(
        self,
        spawn: Callable[..., Process],
        folder: Path,
        program: Sequence[object] = (UPROF,),
    ) -> None:
        self._spawn = spawn
        self._program = program
        self._outputs = (folder / f"capture-{n}" for n in itertools.count())

    def __call__(self, *args: object, **options: Any) -> Result:
        """Runs any command to its end, whatever its status."""
        return self.spawn(*args, **options).wait()

    def spawn(self, *args: object, **options: Any) -> Process:
        return self._spawn(*self._program, *args, **options)

    def ok(self, *args: object, **options: Any) -> str:
        """Returns the stdout of a command that must succeed."""
        result = self(*args, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, command: str, *args: object, **options: Any) -> Any:
        return json.loads(self.ok(command, "--json", *args, **options))

    def start(self, command: str, *args: object, **options: Any) -> Tracer:
        """Starts `attach` or `run` with a fresh -o, and does not wait."""
        output = next(path for path in self._outputs if not path.exists())
        return Tracer(self.spawn(command, "-o", output, *args, **options), output)

    def attach(self, target: Process | int, *args: object, **options: Any) -> Tracer:
        """Returns once every probe is live."""
        pid = target if isinstance(target, int) else target.pid
        return self.start("attach", "--pid", pid, *args, **options).wait_until_armed()

    def run(self, *args: object, **options: Any) -> Tracer:
        """Takes options, "--" and a command, which `.process` then drives."""
        return self.start("run", *args, **options).wait_until_armed()
