# SPDX-License-Identifier: MIT
"""A simulated intel_bts PMU, for the unchanged uprof with bts_shim.c preloaded.

It behaves as the kernel's driver does: the area is made of chunks, no record straddles
two, a chunk's end is padded and skipped, and a full area stops the event.
"""

import contextlib
import errno
import mmap
import os
import socket
import struct
import tempfile
import threading
from collections import Counter
from pathlib import Path
from typing import Iterable, Optional

from harness import build, wait_until

Record = tuple[int, int]

PAGE = 4096
SLOT = 24
MARGIN = 4080
CHUNK = 16384
PREDICTED = 0x10
LOST, AUX = 2, 11
# Offsets in struct perf_event_mmap_page.
DATA_HEAD, DATA_TAIL, DATA_OFFSET, DATA_SIZE = range(1024, 1056, 8)
AUX_HEAD, AUX_TAIL, AUX_OFFSET, AUX_SIZE = range(1056, 1088, 8)


class Event:
    def __init__(self, link: socket.socket, watermark: int) -> None:
        self.link = link
        self.lock = threading.RLock()
        self.watermark = watermark
        self.is_enabled = False
        self.is_stalled = False  # stopped by the driver, yet counted as enabled
        self.says_when_full = True
        self.seen: Counter[str] = Counter()
        self.size = 0
        self.ring: mmap.mmap
        self.area: mmap.mmap
        self._head = 0
        self._written = 0
        self._lost = 0

    def get(self, field: int) -> int:
        return memoryview(self.ring).cast("Q")[field // 8]

    def put(self, field: int, value: int) -> None:
        memoryview(self.ring).cast("Q")[field // 8] = value

    @property
    def is_tracing(self) -> bool:
        return self.is_enabled and not self.is_stalled

    def run(self, records: Iterable[Record], time: int) -> int:
        """The thread takes these branches. Returns how many were recorded."""
        count = 0
        with self.lock:
            for source, target in records:
                if not self._make_room(time):
                    break
                at = (self._head + self._written) % self.size
                struct.pack_into("<3Q", self.area, at, source, target, PREDICTED)
                self._written += SLOT
                count += 1
        return count

    def switch_out(self, time: int, truncated: bool = False) -> None:
        with self.lock:
            if self._written or truncated:
                self._announce(AUX, self._head, self._written, truncated, time)
            self._head += self._written
            self._written = 0
            self.put(AUX_HEAD, self._head)

    def wait_until_read(self) -> None:
        wait_until(
            lambda: self.get(DATA_TAIL) == self.get(DATA_HEAD)
            and self._head - self.get(AUX_TAIL) < 2 * PAGE,
            "uprof to read the area",
        )

    def _make_room(self, time: int) -> bool:
        if not self.is_tracing:
            return False
        position = self._head + self._written
        free = self.size - 1 - (position - self.get(AUX_TAIL))
        offset = position % self.size
        chunk_end = offset - offset % CHUNK + CHUNK
        last = chunk_end - chunk_end % SLOT
        following = (
            self.size if chunk_end == self.size else -(-chunk_end // SLOT) * SLOT
        )
        if last - offset <= MARGIN and free >= following - offset + SLOT:
            self.switch_out(time)
            self._pad(offset, last, following)
        elif free < SLOT or last - offset < SLOT:
            self.switch_out(time, truncated=self.says_when_full)
            self.is_enabled = not self.says_when_full
            self.is_stalled = not self.says_when_full
            return False
        elif self._written >= self.watermark:
            self.switch_out(time)
        return True

    def _pad(self, offset: int, last: int, following: int) -> None:
        """The driver's fill stops short, and leaves the last slot's target."""
        # An area that became full at the chunk's last slot has no slot left to fill.
        if offset < last:
            self.area[offset : last - 16] = bytes(last - 16 - offset)
            stale = self.area[offset - 16 : offset] if offset else bytes(16)
            self.area[last - 16 : last] = stale
        self._head += following - offset
        self.put(AUX_HEAD, self._head)
        self.seen["wrap" if following == self.size else "padding"] += 1

    def _announce(self, kind: int, *words: int) -> None:
        records = [(LOST, 0, self._lost, words[-1])] if self._lost else []
        data = b"".join(
            struct.pack(f"<IHH{len(rest)}Q", type, 0, 8 + 8 * len(rest), *rest)
            for type, *rest in [*records, (kind, *words)]
        )
        head, size = self.get(DATA_HEAD), self.get(DATA_SIZE)
        if head + len(data) - self.get(DATA_TAIL) >= size:
            self._lost += 1
            self.seen["lost"] += 1
            return
        self._lost = 0
        for index, byte in enumerate(data):
            self.ring[PAGE + (head + index) % size] = byte
        self.put(DATA_HEAD, head + len(data))


class Kernel:
    """Give `environment` to uprof. Set the other attributes to make it fail."""

    def __init__(self) -> None:
        self.open_error = 0
        self.most_locked = 1 << 40  # bytes in one area
        self.events: dict[int, Event] = {}
        # A socket's path must be short.
        self._folder = tempfile.TemporaryDirectory(prefix="bts")
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(f"{self._folder.name}/socket")
        self._listener.listen(1024)
        self.environment = {
            "SIMULATED_BTS": self._folder.name,
            "LD_PRELOAD": str(build("branches/bts_shim.c", shared=True)),
        }
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._folder.cleanup()

    def tracing(self, tid: int) -> Event:
        """Waits until the thread's event is on."""
        wait_until(
            lambda: tid in self.events and self.events[tid].is_tracing,
            f"uprof to trace thread {tid}",
        )
        return self.events[tid]

    def end_thread(self, tid: int) -> None:
        """Its event hangs up."""
        self.events[tid].link.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        try:
            while True:
                link, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[link], daemon=True).start()
        except OSError:
            pass

    def _serve(self, link: socket.socket) -> None:
        with link:
            tid, watermark, is_valid = map(int, link.recv(512).split()[1:])
            refusal = self.open_error or (not is_valid and errno.EINVAL)
            if tid and not Path(f"/proc/{tid}").exists():
                refusal = errno.ESRCH
            event = Event(link, watermark)
            if tid and not refusal:
                self.events[tid] = event
            link.send(b"%d " % refusal)
            # A test may end, and kill uprof, in the middle of a request.
            with contextlib.suppress(ConnectionError):
                while request := link.recv(512).decode().split():
                    name, *words = request
                    with event.lock:
                        code, path = self._answer(event, name, *map(int, words))
                    link.send(f"{code} {path or ''}".encode())
            event.is_enabled = False

    def _answer(
        self, event: Event, name: str, *words: int
    ) -> tuple[int, Optional[str]]:
        if name == "map":
            return self._map(event, *words)
        if name == "disable":
            event.is_enabled = event.is_stalled = False
            event.seen["disable"] += 1
        elif name == "enable":
            event.is_enabled = True
        return (errno.ENOTTY if name == "unknown" else 0), None

    def _map(
        self, event: Event, offset: int, size: int, is_writable: int
    ) -> tuple[int, Optional[str]]:
        data = size if offset else size - PAGE
        if not is_writable or data < PAGE or data & (data - 1):
            return errno.EINVAL, None
        if offset and (offset, size) != (event.get(AUX_OFFSET), event.get(AUX_SIZE)):
            return errno.EINVAL, None
        if offset and offset < len(event.ring):
            return errno.EINVAL, None
        if offset and size > self.most_locked:
            return errno.EPERM, None
        descriptor, path = tempfile.mkstemp(dir=self._folder.name)
        os.ftruncate(descriptor, size)
        memory = mmap.mmap(descriptor, size)
        os.close(descriptor)
        if offset:
            event.area, event.size = memory, size
        else:
            event.ring = memory
            event.put(DATA_OFFSET, PAGE)
            event.put(DATA_SIZE, data)
        return 0, path
