# SPDX-License-Identifier: MIT
"""Peak resident memory and BPF maps, less rings and buffers."""

import re
import time
from pathlib import Path

from results import Results
from session import Loops, Session
from tools import PEERS, Tool, Uprof

MB = 1e6
RING_BUFFER_MAP_TYPE = 27
DRAIN_SECONDS = 0.3
# Two sizes within this ratio count as the same.
SAME = 1.02


def field(text: str, name: str) -> int:
    match = re.search(rf"^{name}:\s*(\d+)", text, re.MULTILINE)
    return int(match[1]) if match else 0


def mapped_buffer_bytes(proc: Path) -> int:
    mappings = re.split(r"\n(?=[0-9a-f]+-)", (proc / "smaps").read_text())
    buffers = [
        m for m in mappings if re.search(r"anon_inode:.?(bpf-map|perf_event)", m)
    ]
    return sum(field(mapping, "Rss") for mapping in buffers) << 10


def kernel_map_bytes(proc: Path) -> int:
    descriptors = [path.read_text() for path in (proc / "fdinfo").iterdir()]
    sizes = {
        field(text, "map_id"): field(text, "memlock")
        for text in descriptors
        if field(text, "map_type") not in (0, RING_BUFFER_MAP_TYPE)
    }
    return sum(sizes.values())


def bytes_beyond_buffers(tool: Tool) -> int:
    time.sleep(DRAIN_SECONDS)
    proc = Path(f"/proc/{tool.process.pid}")
    peak = field((proc / "status").read_text(), "VmHWM") << 10
    return peak - mapped_buffer_bytes(proc) + kernel_map_bytes(proc)


def megabytes_after(session: Session, kind: type[Tool], *totals: int) -> list[float]:
    loops = Loops(session)
    tool = kind(session, loops.process, ["starts_with_push"])
    sizes, calls = [], 0
    for total in totals:
        calls += loops.work("repeat", session.size(total) - calls).operations
        sizes.append(bytes_beyond_buffers(tool))
    tool.stop()
    tool.check(calls)
    rings = tool.total("bytes") if isinstance(tool, Uprof) else 0
    return [(size - rings) / MB for size in sizes]


def run(session: Session, results: Results) -> None:
    for peer in PEERS:
        sizes = megabytes_after(session, peer, 1_000_000)
        results.show(f"{peer.name}, 1 million calls", sizes, "MB")
    early, late = megabytes_after(session, Uprof, 1_000_000, 10_000_000)
    results.show("uprof, 1 million calls", [early], "MB")
    results.at_most(32, "uprof, 10 million calls", [late], "MB")
    results.at_most(SAME, "uprof, 10 million / 1 million", [late / early], "x")
