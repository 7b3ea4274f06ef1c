# SPDX-License-Identifier: MIT
"""One emulated machine, which boots, runs pytest and powers off."""

import shlex
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, ROOT, scaled
from harness.debian import kernel_image

from .disk import SEARCH_PATH, Tree, overlay_module

FOLDER = BUILD / "kernels"
TIME_SCALE = 4

# Each test prints a line, and its own timeout is shorter than this.
SILENT_SECONDS = 500

PYTEST = [sys.executable, "-m", "pytest", "-p", "pytest_timeout"]
ENVIRONMENT = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    # Filled on the host, as compiling Python is slow under emulation.
    "PYTHONPYCACHEPREFIX": str(FOLDER / "pycache"),
    "PYTHONDONTWRITEBYTECODE": "",
    "UPROF_TEST_BUILD": str(BUILD),
}

INIT = """#!/bin/sh
export {environment}
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
busybox mkdir /dev/pts /dev/shm /applets
mount -t devpts devpts /dev/pts
busybox --install -s /applets
ip link set lo up
insmod /{series}/overlay.ko
cd {root}
echo "Linux $(uname -r)"
{pytest} </dev/null 2>&1 | cat
stty -F /dev/ttyS1 raw
cat /results.xml >/dev/ttyS1
poweroff -f
"""


class Guest:
    """Raises Unavailable if the distribution has no kernel of this series."""

    def __init__(self, series: str) -> None:
        self.series = series
        self.kernel = kernel_image(series)
        self.files = self.kernel.parents[1]
        self.release = self.kernel.name.removeprefix("vmlinuz-")
        self.console = FOLDER / f"{series}.log"
        self.results = FOLDER / f"{series}.xml"

    def install(self, tree: Tree, cases: list[str]) -> None:
        environment = ENVIRONMENT | {
            "PATH": f"{SEARCH_PATH}:/usr/local/bin:/applets",
            "LANG": "C.UTF-8",
            "UPROF_TEST_PREBUILT": "1",
            "UPROF_TEST_TIME_SCALE": str(scaled(TIME_SCALE)),
        }
        options = ["-v", "--tb=short", "--color=no", "--junitxml=/results.xml"]
        init = INIT.format(
            environment=shlex.join(f"{k}={v}" for k, v in environment.items()),
            series=self.series,
            root=shlex.quote(str(ROOT)),
            pytest=shlex.join([*PYTEST, *options, *cases]),
        )
        tree.write(f"/{self.series}/init", init.encode(), 0o755)
        tree.write(f"/{self.series}/overlay.ko", overlay_module(self.files))

    def run(self, image: Path) -> list[ElementTree.Element]:
        """The JUnit record of each test; none if the guest hung or crashed."""
        self.results.write_bytes(b"")
        with self.console.open("wb") as console:
            qemu = subprocess.Popen(
                self._command(image),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
            )
        try:
            while qemu.poll() is None and not self._is_silent():
                time.sleep(0.5)
        finally:
            qemu.kill()
            qemu.wait()
        try:
            return list(ElementTree.parse(self.results).iter("testcase"))
        except ElementTree.ParseError:
            return []

    def _is_silent(self) -> bool:
        return time.time() - self.console.stat().st_mtime > scaled(SILENT_SECONDS)

    def _command(self, image: Path) -> list[str]:
        boot = (
            "console=ttyS0 quiet panic=-1 oops=panic mitigations=off no_timer_check "
            f"root=/dev/nvme0n1 rootwait rw init=/{self.series}/init"
        )
        return [
            "qemu-system-x86_64",
            # With a thread each, one CPU may run stale text that the other patched.
            *("-accel", "tcg,thread=single"),
            *"-cpu max -smp 2 -m 1536 -nic none -nodefaults".split(),
            *"-display none -no-reboot -serial stdio".split(),
            *("-serial", f"file:{self.results}"),
            *("-drive", f"file={image},format=raw,if=none,id=root,snapshot=on"),
            *("-device", "nvme,drive=root,serial=root"),
            *("-kernel", str(self.kernel), "-append", boot),
        ]
