# SPDX-License-Identifier: MIT
"""A folder in which the manual's commands run, and reach only what the test started."""

import re
import shutil
import signal
from pathlib import Path
from typing import Callable

from .capture import Capture
from .debian import library_path
from .environment import ROOT, UPROF
from .pages import Command
from .process import Process, Result, wait_until
from .redis import Redis
from .toolchain import build

# A command that starts with any other program is never run.
PROGRAMS = {"uprof", "for", "gcc", "go", "objdump", "sed", "seq", "sqlite3"}
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
UNTIL_STOPPED = re.compile(r"\buprof (attach|watch) ")
OWN_PROCESS = re.compile(r'"?\$\(pidof [\w-]+\)"?')


class Stage:
    """A command runs as written, but for `replacements` and its length: `attach` and
    `watch` last until `load` returns, so that no result depends on the machine's speed.
    """

    def __init__(self, spawn: Callable[..., Process], folder: Path) -> None:
        self.folder = folder
        self.replacements: dict[str, str] = {}
        # By the start of a command; any other must exit with 0.
        self.statuses: dict[str, set[int]] = {}
        self.load: Callable[[Command], object] = self._usual_load
        self.server: Process | None = None
        self.redis: Redis | None = None
        self.spawn = spawn
        self._results: list[tuple[Command, Result]] = []
        for name in "bin", "lib", "pids":
            (folder / name).mkdir()
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "bin/uprof").symlink_to(UPROF)
        self.script("sudo", 'case $1 in --preserve-env=*) shift; esac; exec env "$@"')
        self.script("pidof", f'cat "{folder}/pids/$1"')
        # Probes on one file affect each other, and other tests run beside this one.
        for name in "libc.so.6", "libsqlite3.so.0":
            shutil.copy(LIBRARIES / name, folder / "lib")
        self.environment = {
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            "LD_LIBRARY_PATH": f"{folder}/lib",
            "HOME": str(folder),
            "DEBUGINFOD_URLS": "",
        }

    def script(self, name: str, text: str) -> None:
        """Adds a command."""
        path = self.folder / "bin" / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def install(self, program: Path, name: str) -> Path:
        return Path(shutil.copy(program, self.folder / name))

    def start_server(self) -> None:
        """The manual's process 4242, which runs ./server."""
        program = self.install(build("stand_in.c"), "server")
        self.server = self.spawn(program, env=self.environment)
        self.server.expect("ready")
        self.replacements["4242"] = str(self.server.pid)

    def start_redis(self, *options: object) -> Redis:
        root = self.folder / "redis"
        shutil.copytree(Redis.unpacked(), root, symlinks=True)
        self.redis = Redis(self.spawn, *options, root=root)
        self.write("pids/redis-server", str(self.redis.server.pid))
        self.replacements["/usr/bin/redis-server"] = f"{root}/usr/bin/redis-server"
        self.environment["LD_LIBRARY_PATH"] += (
            ":" + library_path(root)["LD_LIBRARY_PATH"]
        )
        return self.redis

    def _usual_load(self, command: Command) -> None:
        if self.redis and "redis-server" in command.text:
            self.redis.benchmark(2000)
        elif self.server:
            server = self.server
            # A sample takes 10 ms of CPU time, which is about ten requests.
            more = 200 if "--sample" in command.text else 40
            enough = server.stdout.count("served") + more
            wait_until(lambda: server.stdout.count("served") > enough, "requests")

    def play(self, commands: list[Command]) -> None:
        """Runs these in order, with the servers that they name."""
        text = "\n".join(command.text for command in commands)
        if not self.server and re.search(r"4242|\./server", text):
            self.start_server()
        if not self.redis and "redis-server" in text:
            self.start_redis()
        for command in commands:
            self.run(command)

    def run(self, command: Command) -> Result:
        until_stopped = UNTIL_STOPPED.search(command.text)
        if self.server:
            # To save CPU time, it runs only while it is traced.
            self.server.signal(signal.SIGCONT if until_stopped else signal.SIGSTOP)
        process = self._start(command)
        if until_stopped:
            process.expect_stderr("uprof: armed")
            self.load(command)
            process.signal(signal.SIGINT)
        result = process.wait(120)
        print(f"$ {command.text}\n{result.stderr}{result.stdout}")

        starts = filter(command.text.startswith, self.statuses)
        statuses = self.statuses.get(next(starts, ""), {0})
        assert result.returncode in statuses, command.text
        for path in re.findall(r"^uprof: wrote (\S+)$", result.stderr, re.MULTILINE):
            _check_capture(self.folder / path)
        _check_headings(command, result)
        self._results.append((command, result))
        return result

    def output(self, part: str) -> str:
        """The stdout of the one command so far that has this part."""
        [result] = [done for command, done in self._results if part in command.text]
        return result.stdout

    def _start(self, command: Command) -> Process:
        if command.language == "python":
            return self.spawn("/usr/bin/python3", "-c", command.text)
        assert command.program in PROGRAMS, f"not a program to run: {command.text}"
        text = command.text
        if self.replacements:
            theirs = "|".join(map(re.escape, self.replacements))
            text = re.sub(theirs, lambda match: self.replacements[match[0]], text)
        self._check_reach(text)
        if UNTIL_STOPPED.search(text):
            text = "exec " + re.sub(r" (-d|--period) \d\S*", r" \1 10m", text)
        shell = ["bash", "-e", "-o", "pipefail", "-c", text]
        return self.spawn(*shell, env=self.environment)

    def _check_reach(self, text: str) -> None:
        own_pid = str(self.server.pid) if self.server else None
        for value in re.findall(r" (?:--pid[ =]|-p )(.*)", text):
            is_own = OWN_PROCESS.match(value) or value.split()[0] == own_pid
            assert is_own, f"not the test's process: {text}"
        files = re.findall(r" --binary[ =](\S+)", text)
        assert all((self.folder / file).is_file() for file in files), text
        for path in files + re.findall(r"""[\s="'>](/\w[^\s"']*)""", text):
            real = (self.folder / path).resolve()
            is_own = real.is_relative_to(self.folder.resolve())
            assert is_own, f"{path} is outside the test's folder: {text}"


def _check_capture(path: Path) -> None:
    """A command that records nothing teaches nothing."""
    capture = Capture(path)
    sections = capture.manifest.get("sections", {})
    counts = [int(entry["callsSeen"]) for entry in capture.timing.values()]
    sources = sections.get("states", {}).get("sources", [])
    counts += [source["hits"] for source in sources]
    counts.append(sections.get("stacks", {}).get("samples", 0))
    assert any(counts), f"{path} is empty"


def _check_headings(command: Command, result: Result) -> None:
    """The lines of a shown table that have no figures are still printed."""
    printed = set((result.stdout + result.stderr).split())
    for line in command.shown.splitlines():
        has_columns = len(re.findall(r"\S {2,}\S", line)) > 1
        if has_columns and not re.search(r"(^| )[~+-]?\d", line):
            assert set(line.split()) <= printed, f"{command.text} printed no: {line}"
