# SPDX-License-Identifier: MIT
"""Each mistake or fault gets one message and a failing status, and costs nothing."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from support.core import (
    AS_NOBODY,
    assert_refused,
    code_of,
    command,
    public_uprof,
    start,
)
from harness import UPROF, Capture, Uprof, build

EM_AARCH64 = 183
E_MACHINE_OFFSET = 18


@pytest.mark.parametrize(
    "option, value",
    [
        ("--pid", "abc"),
        ("--pid", "-5"),
        ("--pid", "99999999999999999999"),
        ("--duration", "5"),
        ("--duration", "-1s"),
        ("--duration", "5 parsecs"),
        ("--rows", "0"),
        ("--rows", "12x"),
        ("--memory", "lots"),
        ("--buffer", "0"),
        ("--returns", "maybe"),
    ],
)
def test_a_wrong_option_value(spawn, uprof, option, value):
    pid = [] if option == "--pid" else ["--pid", start(spawn).pid]
    result = uprof("attach", *pid, "-f", "leaf", option, value)
    assert_refused(result, 2, option, value)


@pytest.mark.parametrize(
    "args, phrase",
    [
        (["atach"], "atach"),
        (["attach", "--frobnicate"], "--frobnicate"),
        (["attach", "-f", "leaf"], "--pid"),
        (["attach", "-f", "leaf", "--pid"], "--pid"),
        (["attach", "--binary", "/bin/true"], "-f"),
        (["doctor", "extra"], "extra"),
    ],
    ids=["command", "option", "no target", "no value", "no function", "operand"],
)
def test_wrong_usage(uprof, args, phrase):
    assert_refused(uprof(*args), 2, phrase)


@pytest.mark.bpf
def test_no_such_process(uprof, tmp_path):
    never_a_pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    result = uprof("attach", "--pid", never_a_pid, "-f", "leaf")
    assert_refused(result, 1, never_a_pid, "process")
    assert not list(tmp_path.iterdir())


@pytest.mark.bpf
def test_a_process_that_has_ended(spawn, uprof):
    target = start(spawn)
    target.send("exit 0")
    os.waitid(os.P_PID, target.pid, os.WEXITED | os.WNOWAIT)
    assert_refused(uprof("attach", "--pid", target.pid, "-f", "leaf"), 1, target.pid)


@pytest.mark.bpf
def test_no_such_function_suggests_a_near_name(spawn, uprof, tmp_path):
    target = start(spawn)
    result = uprof("attach", "--pid", target.pid, "-f", "leaf", "-f", "fibonaci")
    assert_refused(result, 1, "fibonaci", "fibonacci")
    assert not list(tmp_path.iterdir())


@pytest.mark.bpf
def test_not_an_elf_file(uprof, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("These are words, and not a program.\n" * 10)
    result = uprof("attach", "--binary", notes, "-f", "leaf")
    assert_refused(result, 1, notes, "not an ELF")


@pytest.mark.bpf
def test_another_architecture(uprof, tmp_path):
    content = bytearray(build("calls.c").read_bytes())
    content[E_MACHINE_OFFSET] = EM_AARCH64
    (tmp_path / "foreign").write_bytes(content)
    result = uprof("attach", "--binary", "./foreign", "-f", "leaf")
    assert_refused(result, 1, "foreign", "x86-64")


@pytest.mark.bpf
def test_a_missing_privilege(spawn, public_dir):
    target = spawn(shutil.copy(build("calls.c"), public_dir), **AS_NOBODY)
    target.expect("ready")
    args = ["attach", "--pid", target.pid, "-f", "leaf", "-o", public_dir / "capture"]
    result = public_uprof(spawn, public_dir)(*args, **AS_NOBODY)
    assert_refused(result, 1, "CAP_", "sudo")
    assert not (public_dir / "capture").exists()


@pytest.mark.bpf
def test_a_missing_kernel_feature(spawn, uprof, tmp_path):
    args = ["attach", "--pid", start(spawn).pid, "-f", "leaf"]
    result = uprof(*args, env={"UPROF_DISABLE": "btf"})
    assert_refused(result, 1, "CONFIG_DEBUG_INFO_BTF")
    assert not list(tmp_path.iterdir())


def record(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, "-f", "leaf")
    command(target, "leaf 100")
    return tracer.stop()


@pytest.mark.bpf
def test_an_existing_capture_is_kept(spawn, uprof):
    first = record(spawn, uprof)
    result = uprof("attach", "--pid", start(spawn).pid, "-f", "leaf", "-o", first.path)
    assert_refused(result, 1, first.path, "-o")
    assert Capture(first.path).manifest == first.manifest


@pytest.mark.bpf
def test_an_output_that_another_uprof_has_claimed(spawn, uprof):
    target = start(spawn)
    first = uprof.attach(target, "-f", "leaf")
    result = uprof("attach", "--pid", target.pid, "-f", "leaf", "-o", first.output)
    assert_refused(result, 1, first.output)
    command(target, "leaf 100")
    assert first.stop().exact_calls("leaf") == 100


@pytest.mark.bpf
@pytest.mark.parametrize("output", ["file", "file/capture", "/proc/capture"])
def test_an_unwritable_output_is_found_before_attaching(spawn, uprof, tmp_path, output):
    (tmp_path / "file").write_text("precious")
    result = uprof("attach", "--pid", start(spawn).pid, "-f", "leaf", "-o", output)
    assert_refused(result, 1, output)
    assert (tmp_path / "file").read_text() == "precious"


class SmallDisk:
    """A tmpfs of 256 KiB, in the mount namespace of a process that holds it."""

    def __init__(self, spawn, tmp_path):
        self.path = tmp_path / "disk"
        self.path.mkdir()
        script = "mount -t tmpfs -o size=256k tmpfs disk && echo ready && read -r line"
        holder = spawn(
            "unshare", "--mount", "--propagation=private", "sh", "-c", script
        )
        holder.expect("ready")
        self.from_outside = Path(f"/proc/{holder.pid}/root{self.path}")
        enter = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt", UPROF]
        self.uprof = Uprof(spawn, self.path, enter)


@pytest.mark.bpf
def test_a_disk_that_is_already_full(spawn, tmp_path):
    disk = SmallDisk(spawn, tmp_path)
    (disk.from_outside / "ballast").write_bytes(bytes(256 << 10))
    args = ["--pid", start(spawn).pid, "-f", "leaf"]
    assert_refused(disk.uprof.start("attach", *args).process.wait(), 1, "space")
    assert os.listdir(disk.from_outside) == ["ballast"]


@pytest.mark.bpf
def test_a_disk_that_the_capture_fills(spawn, tmp_path):
    disk = SmallDisk(spawn, tmp_path)
    target = start(spawn)
    original = code_of(target)
    tracer = disk.uprof.attach(target, "-f", "leaf")
    command(target, "leaf 10000")
    tracer.process.signal(signal.SIGINT)
    result = tracer.process.wait()

    assert result.returncode == 1
    assert "space" in result.stderr and str(tracer.output) in result.stderr
    assert os.listdir(disk.from_outside) == []
    assert code_of(target) == original


def flip_a_bit(rows, manifest):
    content = bytearray(rows.read_bytes())
    content[len(content) // 2] ^= 1
    rows.write_bytes(content)
    return rows.name


def cut_rows_short(rows, manifest):
    os.truncate(rows, rows.stat().st_size // 2)
    return rows.name


def cut_manifest_short(rows, manifest):
    os.truncate(manifest, manifest.stat().st_size // 2)
    return manifest.name


def make_newer(rows, manifest):
    content = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(content | {"formatVersion": 2}))
    return "version"


@pytest.mark.bpf
def test_a_damaged_or_newer_capture_is_refused_by_name(spawn, uprof, tmp_path):
    capture = record(spawn, uprof)
    for damage in (flip_a_bit, cut_rows_short, cut_manifest_short, make_newer):
        copy = shutil.copytree(capture.path, tmp_path / damage.__name__)
        phrase = damage(copy / capture.timing["leaf"]["path"], copy / "manifest.json")
        assert_refused(uprof("report", copy), 1, copy, phrase)
