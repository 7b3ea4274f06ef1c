# SPDX-License-Identifier: MIT
"""The systemd unit and the DaemonSet in examples/."""

import json
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from support.core import NOBODY, code_of
from harness import ROOT, UPROF, Capture, build, library_path, unpack
from harness.watcher import Metrics

UNIT = (ROOT / "examples" / "uprof-watch.service").read_text()
DAEMONSET = (ROOT / "examples" / "uprof-daemonset.yaml").read_text()
INSTALLED = "/usr/local/bin/uprof"


def setting(name):
    [value] = re.findall(rf"^{name}=(.*)", UNIT.replace("\\\n", ""), re.MULTILINE)
    return shlex.split(value)


def test_systemd_accepts_the_unit(spawn, tmp_path):
    analyze, environment = shutil.which("systemd-analyze"), {}
    if not analyze:
        root = unpack("systemd", "systemd")
        analyze, environment = root / "usr/bin/systemd-analyze", library_path(root)
        environment["LD_LIBRARY_PATH"] += f":{root}/usr/lib/x86_64-linux-gnu/systemd"
        environment["SYSTEMD_UNIT_PATH"] = f"{root}/lib/systemd/system:"

    def verify(text):
        unit = tmp_path / "uprof-watch.service"
        unit.write_text(text.replace(INSTALLED, str(UPROF)))
        result = spawn(analyze, "verify", unit, env=environment).wait()
        return result.returncode, [
            line for line in result.stderr.splitlines() if unit.name in line
        ]

    assert verify(UNIT) == (0, [])
    assert verify(UNIT.replace("ProtectHome", "ProtectHose"))[1]


def trace_as(spawn, folder, user, capabilities, words):
    """Runs an example's command on another user's process, with only these."""
    program = shutil.copy(build("paced.c", flags=["-O2"]), folder)
    for owned in (program, folder):
        os.chown(owned, NOBODY - 1, NOBODY - 1)
    service = spawn(program, user=NOBODY - 1, group=NOBODY - 1, extra_groups=[])
    service.expect("ready")
    untouched = code_of(service)

    doctor = json.loads(spawn(UPROF, "doctor", "--json").wait().stdout)
    if "CAP_SYS_ADMIN" in doctor["capabilities"]:
        capabilities = [*capabilities, "SYS_ADMIN"]
    names = "".join(f",+{name.lower().removeprefix('cap_')}" for name in capabilities)
    setpriv = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    setpriv += [
        f"--{s}=-all{names}" for s in ("inh-caps", "ambient-caps", "bounding-set")
    ]

    text = shlex.join(words)
    for theirs, ours in (
        (r"(/host)?/usr/bin/redis-server", program),
        (r"\bcall\b", "tick"),
        (r"\b50s", "0s"),
        (r"/var/lib/uprof|/captures", f"{folder}/out"),
        (r"/run/uprof|/textfile", str(folder)),
    ):
        text, count = re.subn(theirs, ours, text)
        assert count == 1, theirs
    check = "sh -c 'grep CapEff /proc/self/status'"
    command = [shutil.copy(UPROF, folder), *shlex.split(text)[1:], "--exec", check]
    watcher = spawn(*setpriv, "--no-new-privs", *command, cwd=folder)
    watcher.expect_stderr("uprof: armed")
    assert code_of(service) != untouched
    locks = Path("/proc/locks").read_text()
    assert re.search(rf"LEASE +ACTIVE +READ \d+ \S+:{os.stat(program).st_ino} ", locks)
    service.ask("nap 1 100000")
    watcher.signal(signal.SIGTERM)
    result = watcher.wait()
    assert result.returncode == 0 and "1 written, 0 lost" in result.stderr, result
    [path] = (folder / "out").iterdir()
    calls = Capture(path).calls("tick")
    assert Metrics(folder / "redis.prom")("calls_total") == calls > 0
    return watcher


@pytest.mark.bpf
def test_the_units_capabilities_suffice(spawn, public_dir):
    capabilities = setting("AmbientCapabilities")
    assert capabilities == setting("CapabilityBoundingSet")
    watcher = trace_as(spawn, public_dir, NOBODY, capabilities, setting("ExecStart"))
    assert int(watcher.expect("CapEff").split()[1], 16) == 0


@pytest.mark.bpf
def test_the_daemonsets_command_works(spawn, public_dir):
    assert "NOT RUN" in DAEMONSET
    words = re.findall(r"^ {12}- (\S+)$", DAEMONSET, re.MULTILINE)
    [added] = re.findall(r"add: \[(.*)\]", DAEMONSET)
    trace_as(spawn, public_dir, 0, added.split(", "), words)
