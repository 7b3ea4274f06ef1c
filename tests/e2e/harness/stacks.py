# SPDX-License-Identifier: MIT
"""A reader of stack samples, written from docs/capture-format.md."""

import collections
import hashlib
import io
from typing import Any, Callable, NamedTuple, TypeVar

from .capture import Capture

T = TypeVar("T")
KINDS = (
    "symbol,unnamed,inlined,generated,other,kernel,unknown callers,not kept"
).split(",")


class Function(NamedTuple):
    kind: str
    name: str
    symbol: str
    file: str
    build_id: str
    address: int


class Place(NamedTuple):
    function: Function
    source: str
    line: int
    function_line: int


class Location(NamedTuple):
    file: str
    address: int
    places: tuple[Place, ...]  # innermost first

    @property
    def function(self) -> Function:
        return self.places[-1].function


class Thread(NamedTuple):
    pid: int
    tid: int
    name: str
    process: str


Stack = tuple[Location, ...]  # outermost first


class Moment(NamedTuple):
    time: int
    thread: Thread
    stack: Stack


def names(stack: Stack) -> tuple[str, ...]:
    return tuple(location.function.name for location in stack)


class Stacks:
    """Opening one checks that the totals and the timeline agree."""

    def __init__(self, capture: Capture) -> None:
        self.facts: dict[str, Any] = capture.manifest["sections"]["stacks"]
        self.samples: int = self.facts["samples"]
        data = (capture.path / self.facts["file"]["path"]).read_bytes()
        assert hashlib.sha256(data).hexdigest() == self.facts["file"]["sha256"]
        self._input = io.BytesIO(data)
        self._read_names()
        self._read_samples()
        assert self._input.read() == b""
        assert sum(count for _, _, count in self.totals) == self.samples
        if not int(self.facts["timelineFromMonoNs"]):
            assert len(self.timeline) == self.samples

    def paths(self) -> collections.Counter[tuple[str, ...]]:
        """Samples by the names of their functions, outermost first."""
        counts: collections.Counter[tuple[str, ...]] = collections.Counter()
        for _, stack, count in self.totals:
            counts[names(stack)] += count
        return +counts

    def total(self, name: str) -> int:
        return sum(count for path, count in self.paths().items() if name in path)

    def _number(self) -> int:
        number = shift = 0
        while True:
            [byte] = self._input.read(1)
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    def _table(self, entry: Callable[[], T]) -> list[T]:
        return [entry() for _ in range(self._number())]

    def _text(self) -> str:
        return self._strings[self._number()]

    def _read_names(self) -> None:
        number, text = self._number, self._text
        self._strings = self._table(lambda: self._input.read(number()).decode())
        files = self._table(lambda: (text(), text()))
        self.functions = self._table(
            lambda: Function(
                KINDS[number()], text(), text(), *files[number()], number()
            )
        )

        def place() -> Place:
            return Place(self.functions[number()], text(), number(), number())

        self.locations = self._table(
            lambda: Location(files[number()][0], number(), tuple(self._table(place)))
        )

    def _read_samples(self) -> None:
        number, text = self._number, self._text
        stacks: list[Stack] = [()]
        for _ in range(number()):
            stacks.append((*stacks[-number()], self.locations[number()]))
        threads = self._table(lambda: Thread(number(), number(), text(), text()))
        self.totals = self._table(
            lambda: (threads[number()], stacks[number()], number())
        )
        self.timeline: list[Moment] = []
        time = 0
        for _ in range(number()):
            time += number()
            self.timeline.append(Moment(time, threads[number()], stacks[number()]))
        self.kept_intervals = self._table(lambda: (number(), number(), number()))
