# SPDX-License-Identifier: MIT
"""Runs `uprof watch`, and looks at what it holds and writes."""

import re
import signal
from pathlib import Path
from typing import Any, NamedTuple

from .capture import Capture
from .process import Result, wait_until
from .tracer import Uprof

SERIES = re.compile(r"(\w+)\{(.*)\} (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
BPF_ID = re.compile(r"^(map|prog|link)_id:\s*(\d+)", re.MULTILINE)
# poll, and restart_syscall, which stands for it after a stop.
WAITING_SYSCALLS = ("7", "219")


class Holdings(NamedTuple):
    """What a watcher has of the machine, with any children."""

    private_kb: int
    descriptors: int
    bpf_objects: int
    mappings: int
    children: int


def children_of(pid: int) -> list[int]:
    """Zombies too."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


def bpf_objects_of(pid: int) -> set[tuple[str, int]]:
    """The kind and id of each that the process has open."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return {(kind, int(id)) for text in texts for kind, id in BPF_ID.findall(text)}


class Metrics:
    """A metrics file, read once."""

    def __init__(self, path: Path) -> None:
        self.series: list[tuple[str, dict[str, str], float]] = []
        for line in path.read_text().splitlines():
            if not line.startswith("#"):
                match = SERIES.fullmatch(line)
                assert match, line
                labels = dict(LABEL.findall(match[2]))
                self.series.append((match[1], labels, float(match[3])))

    def values(self, name: str, **wanted: str) -> list[float]:
        return [
            value
            for found, labels, value in self.series
            if found == f"uprof_{name}" and wanted.items() <= labels.items()
        ]

    def __call__(self, name: str, **wanted: str) -> float:
        [value] = self.values(name, **wanted)
        return value


class Watcher:
    def __init__(
        self, uprof: Uprof, folder: Path, *args: object, **options: Any
    ) -> None:
        self.folder = folder
        self.process = uprof.spawn("watch", "-o", folder, *args, **options)

    def armed(self) -> "Watcher":
        """Waits for the next window's probes."""
        self.process.expect_stderr("uprof: armed")
        return self

    def written(self) -> Path:
        """Waits for the next capture."""
        prefix = "uprof: wrote "
        return Path(
            self.process.expect_stderr(prefix + str(self.folder))[len(prefix) :]
        )

    def paths(self) -> list[Path]:
        """Of the whole captures, oldest first."""
        return sorted(path.parent for path in self.folder.glob("uprof-*/manifest.json"))

    def captures(self) -> list[Capture]:
        return [Capture(path) for path in self.paths()]

    def stop(self, number: int = signal.SIGTERM) -> Result:
        self.process.signal(number)
        result = self.process.wait()
        assert result.returncode == 0, result.stderr
        return result

    def holdings(self) -> Holdings:
        proc = Path(f"/proc/{self.process.pid}")
        private = re.search(
            r"^Anonymous:\s*(\d+)", (proc / "smaps_rollup").read_text(), re.M
        )
        assert private
        return Holdings(
            private_kb=int(private[1]),
            descriptors=len(list((proc / "fd").iterdir())),
            bpf_objects=len(bpf_objects_of(self.process.pid)),
            mappings=len((proc / "maps").read_text().splitlines()),
            children=len(children_of(self.process.pid)),
        )

    def holdings_between_windows(self) -> Holdings:
        """Stops it time and again, until it is found asleep and childless."""

        def look() -> Holdings | None:
            self.process.signal(signal.SIGSTOP)
            try:
                wait_until(lambda: "\tT (" in status.read_text(), "the watcher to stop")
                is_asleep = syscall.read_text().split()[0] in WAITING_SYSCALLS
                holdings = self.holdings()
                return holdings if is_asleep and not holdings.children else None
            finally:
                self.process.signal(signal.SIGCONT)

        status = Path(f"/proc/{self.process.pid}/status")
        syscall = status.with_name("syscall")
        holdings = wait_until(look, "a gap between windows")
        assert holdings
        return holdings
