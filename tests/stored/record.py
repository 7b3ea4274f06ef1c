# SPDX-License-Identifier: MIT
"""Records captures with every kind of content: sudo record.py NEW_FOLDER.

It works in namespaces of its own, so that nothing of this machine gets into them.
A folder that has been released is never recorded again; new content gets a new one.
"""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import TARGETS, UPROF, Process, Processes, wait_until  # noqa: E402

UNSHARE = "unshare --uts --net --mount --pid --fork --kill-child --mount-proc".split()
STAGE = Path("/tmp/demo")

WHOLE = """
    attach -o whole --follow --comment 'Every kind of content, thé' --returns sites
    --rows 8 --keep-slowest 3 --buffer 64K --counter page-faults --sample=499
    --branches=probes --ignore-edges-in libc.so.6
    --snapshot-on 400ms --keep-snapshots 1 --snapshot-gap 1ms
    --cycle turn --step job -f touch -f decline -f forward -f linger -f tick
    -f compute -f stall -f never
    -f order -a change=change -a mask=mask -a 'item=str(item)' -a doubled=ret
    -a 'code=str(item, 5)'
    -f check --where 'number & 1'
    --span ticket --begin submit --key ticket --end finish
    --state move --key parcel --value 'str(place)'
    --state tracepoint:sock:inet_sock_set_state --key sport --value newstate
"""
WINDOW = """
    watch -o windows --period 1h -d 1h --budget 1 --slower-than 10ms --rows 8
    -f tick -f stall --branches=probes --ignore-edges whole
"""
STAT = """
    stat -o stat.json -r 3 --tool time --tool counters --tool callgrind --tool size
    -e page-faults,task-clock --param size=1,2 -c './shop {size}' -c 'false {size}'
"""


def set_stage() -> None:
    """Reads what it needs first, as the new /tmp may hide the source tree."""
    sources = [UPROF, Path(__file__).with_name("shop.c"), TARGETS / "serve.h"]
    contents = {path.name: path.read_bytes() for path in sources}
    socket.sethostname("example")
    subprocess.run(["mount", "-t", "tmpfs", "none", "/tmp"], check=True)
    STAGE.mkdir()
    os.chdir(STAGE)
    for name, content in contents.items():
        Path(name).write_bytes(content)
    Path("uprof").chmod(0o755)
    os.environ.clear()
    os.environ["PATH"] = f"{STAGE}:/usr/bin:/bin"
    gcc = "gcc -O2 -g -D_GNU_SOURCE -pthread -Wl,-z,now -o shop shop.c"
    subprocess.run(gcc.split(), check=True)


class Scene:
    """A fresh shop under an armed uprof."""

    def __init__(self, processes: Processes, options: str) -> None:
        self.shop: Process = processes.spawn("./shop")
        self.shop.expect("ready")
        words = shlex.split(options.format(pid=self.shop.pid))
        self.uprof: Process = processes.spawn("uprof", *words, "--pid", self.shop.pid)
        self.uprof.expect_stderr("uprof: armed")

    def play(self, *commands: str) -> None:
        for command in commands:
            assert self.shop.ask(command) == "done", self.shop

    def end(self) -> Any:
        """Returns the shop's own account."""
        self.uprof.signal(signal.SIGINT)
        assert self.uprof.wait().returncode == 0, self.uprof
        return json.loads(self.shop.ask("account")) | {"pid": self.shop.pid}


def wait_for(pattern: str) -> None:
    wait_until(lambda: any(STAGE.glob(pattern)), pattern)


def record_whole(processes: Processes) -> Any:
    scene = Scene(processes, WHOLE + " --where 'common_tgid == {pid}'")
    scene.play("fork", "submit 100")
    # With nobody reading, the buffer fills: calls are lost, and the span is in doubt.
    scene.uprof.signal(signal.SIGSTOP)
    scene.play("ticks 3000", "submit 101")
    scene.uprof.signal(signal.SIGCONT)
    scene.play("stall 300", "finish 100", "jobs 12", "moves 2", "listen 8080")
    scene.play("compute 150", "linger", "turns 3", "stall 500")
    wait_for("whole/snapshot-*/manifest.json")
    return scene.end()


def record_window(processes: Processes) -> Any:
    scene = Scene(processes, WINDOW)
    scene.play("ticks 0 400", "stall 1", "stall 30")
    scene.uprof.signal(signal.SIGUSR1)
    wait_for("windows/*/snapshot-1/manifest.json")
    return scene.end()


def record(output: int) -> None:
    set_stage()
    with Processes(STAGE) as processes:
        truth = {"whole": record_whole(processes), "window": record_window(processes)}
        processes.spawn("uprof", *shlex.split(STAT), stdin=subprocess.DEVNULL).wait(120)
    sizes = subprocess.check_output(["size", "-A", "shop"], text=True).split()
    truth["textBytes"] = int(sizes[sizes.index(".text") + 1])

    kept = Path(f"/proc/self/fd/{output}")
    shutil.copytree("whole", kept / "whole")
    shutil.copytree(next(Path("windows").glob("uprof-*")), kept / "window")
    shutil.copy("stat.json", kept)
    (kept / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
    # No namespace hides the kernel's build.
    release = os.uname().release
    for path in kept.rglob("*.json"):
        plain = ".".join(release.split(".")[:2]) + ".0"
        path.write_text(path.read_text().replace(release, plain))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if os.getpid() != 1:
        os.execvp("unshare", [*UNSHARE, sys.executable, *sys.argv])
    os.mkdir(sys.argv[1])
    record(os.open(sys.argv[1], os.O_RDONLY))


if __name__ == "__main__":
    main()
