# SPDX-License-Identifier: MIT
"""What the core tests share: the targets that use serve.h, and checks of errors."""

import shutil
from pathlib import Path

import pytest
from harness import C_BUILDS, UPROF, Uprof, build

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

each_build = pytest.mark.parametrize("compiler, level", C_BUILDS)
each_method = pytest.mark.parametrize("returns", ["uretprobe", "sites"])


def start(spawn, *sources, compiler="gcc", level="-O2"):
    """Starts a target, by default calls.c, and waits until it takes commands."""
    target = spawn(build(*sources or ["calls.c"], compiler=compiler, flags=[level]))
    target.expect("ready")
    return target


def command(target, line):
    """Returns the lines that a command prints."""
    target.send(line)
    return list(iter(target.readline, "done"))


def functions(*names):
    return [word for name in names for word in ("-f", name)]


def leaf_values(numbers):
    return [(number - 5) * 0x100000003 for number in numbers]


def values(rows):
    return [row.returnValue for row in rows]


def code_of(target):
    """The program's own instructions, as they are now in its memory."""
    proc = Path(f"/proc/{target.pid}")
    program = str((proc / "exe").readlink())
    for line in (proc / "maps").read_text().splitlines():
        if line.endswith(program) and "x" in line.split()[1]:
            low, high = (int(end, 16) for end in line.split()[0].split("-"))
            with open(proc / "mem", "rb", buffering=0) as memory:
                memory.seek(low)
                return memory.read(high - low)
    raise AssertionError(f"{program} is not mapped")


def public_uprof(spawn, public_dir):
    """A copy that other users can run, wherever the repository is."""
    return Uprof(spawn, public_dir, [shutil.copy(UPROF, public_dir)])


def assert_refused(result, status, *phrases):
    """One message, which has the phrases, and nothing else."""
    assert (result.returncode, result.stdout) == (status, ""), result
    messages = [line for line in result.stderr.splitlines() if line.startswith("uprof")]
    assert len(messages) == 1 and not messages[0].startswith("uprof: armed"), result
    assert "libbpf:" not in result.stderr
    for phrase in phrases:
        assert str(phrase).lower() in result.stderr.lower(), result
