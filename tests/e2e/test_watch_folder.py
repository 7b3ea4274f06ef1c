# SPDX-License-Identifier: MIT
"""`uprof watch`: pruning, faults of the folder, and --exec."""

import fcntl
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from support.core import NOBODY, command, public_uprof, start
from harness import UPROF, Capture, Uprof, wait_until
from harness.watcher import Metrics, Watcher, children_of
from support.watching import BRISK, ONE_WINDOW, every, mark, watch_ticks

pytestmark = pytest.mark.bpf

LOST = "uprof: warning: lost a window"
LONG_AGO = "uprof-paced-20000101T00000{}.000Z"


@pytest.fixture
def target(spawn):
    return start(spawn, "paced.c")


def size_of(capture):
    return sum(path.stat().st_size for path in capture.rglob("*") if path.is_file())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_pruning_takes_only_what_watchers_wrote(uprof, tmp_path, target):
    folder, outside = tmp_path / "out", tmp_path / "outside"
    earlier = watch_ticks(uprof, folder, target, *BRISK)
    linked, annotated, tampered, plain = (earlier.written() for _ in range(4))
    earlier.stop()
    assert plain.name.startswith(LONG_AGO[:12])

    outside.mkdir()
    (outside / "precious").write_text("keep")
    linked.symlink_to(shutil.move(linked, outside))
    (annotated / "notes.txt").write_text("keep")
    manifest = json.loads((tampered / "manifest.json").read_text())
    manifest["strings"] = {"path": "../../outside/precious"}
    manifest["slowest"] = {"path": "slowest.bin"}
    (tampered / "manifest.json").write_text(json.dumps(manifest))
    (tampered / "slowest.bin").symlink_to(outside / "precious")
    (tampered / "snapshot-1").symlink_to(outside / linked.name)
    copy = shutil.copytree(plain, folder / LONG_AGO.format(1))
    attached = folder / LONG_AGO.format(2)
    uprof.ok("attach", "--pid", target.pid, "-f", "tick", "-d", "1ms", "-o", attached)
    (folder / LONG_AGO.format(3)).write_text("keep")
    foreign = {**contents(outside), **contents(copy), **contents(attached)}

    watcher = watch_ticks(uprof, folder, target, *BRISK, "--keep", 2)
    first = watcher.written()
    for _ in range(2):
        watcher.written()
    watcher.stop()
    assert not plain.exists() and not first.exists()
    assert len([path for path in watcher.paths() if path > first]) == 2
    assert os.listdir(annotated) == ["notes.txt"]
    assert sorted(os.listdir(tampered)) == ["slowest.bin", "snapshot-1"]
    assert linked.is_symlink() and (folder / LONG_AGO.format(3)).exists()
    assert all(path.read_bytes() == data for path, data in foreign.items())


def test_snapshots_count_and_go_with_their_window(uprof, tmp_path, target):
    metrics = tmp_path / "m.prom"
    options = (*ONE_WINDOW, "--metrics-file", metrics)
    first = watch_ticks(uprof, tmp_path / "out", target, *options).armed()
    first.process.signal(signal.SIGUSR1)
    pattern = "*/snapshot-1/manifest.json"
    [snapshot] = wait_until(lambda: list(first.folder.glob(pattern)), "a snapshot")
    Capture(snapshot.parent)
    first.stop()
    [window] = first.paths()
    assert Metrics(metrics)("captures") == 2
    assert Metrics(metrics)("captures_bytes") == size_of(window)

    second = watch_ticks(uprof, first.folder, target, *options, "--keep", 2).armed()
    result = uprof("report", "--json", *first.folder.iterdir())
    assert result.returncode == 0 and "left out" in result.stderr
    second.stop()
    assert not window.exists() and Metrics(metrics)("captures_pruned_total") == 2


def test_keep_size_and_two_watchers_in_one_folder(uprof, tmp_path, target):
    folder = tmp_path / "out"
    roomy = watch_ticks(uprof, folder, target, *BRISK)
    small = watch_ticks(uprof, folder, target, *BRISK, "--keep-size", "10K")
    theirs = [roomy.written() for _ in range(2)]
    ours = [small.written() for _ in range(6)]
    small.stop()
    assert all(path.exists() for path in theirs) and not ours[0].exists()
    token = mark(Capture(theirs[0]))["watcher"]
    kept = [c.path for c in small.captures() if mark(c)["watcher"] != token]
    assert len(kept) > 1 and sum(map(size_of, kept)) <= 10 << 10
    assert "lost" not in roomy.stop().stderr.replace("0 lost", "")


def test_a_removed_folder_or_a_killed_window_costs_that_window(uprof, tmp_path, target):
    watcher = watch_ticks(uprof, tmp_path / "out", target, *every(900, 600)).armed()
    shutil.rmtree(watcher.folder)
    assert "folder is missing" in watcher.process.expect_stderr(LOST)
    watcher.armed()
    [child] = children_of(watcher.process.pid)
    os.kill(child, signal.SIGKILL)
    assert "signal 9" in watcher.process.expect_stderr(LOST)
    assert Capture(watcher.written()).calls("tick") > 0
    assert "2 lost" in watcher.stop().stderr
    assert sorted(watcher.folder.iterdir()) == watcher.paths()


def test_a_full_disk_costs_windows_and_a_few_messages(spawn, tmp_path, target):
    disk, metrics = tmp_path / "disk", tmp_path / "m.prom"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=1M none "$0" && exec "$@"'
    unshare = ["unshare", "--mount", "--propagation=private", "sh", "-c", script]
    uprof = Uprof(spawn, tmp_path, [*unshare, disk, UPROF])
    options = (*every(100, 10), "--metrics-file", metrics)
    watcher = watch_ticks(uprof, disk / "out", target, *options)
    inside = Path(f"/proc/{watcher.process.pid}/root")
    first = inside / watcher.written().relative_to("/")
    before = contents(first)

    filler = first.parents[1] / "filler"

    def fill_until_windows_are_lost():
        with pytest.raises(OSError), open(filler, "ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        return Metrics(metrics)("windows_total", result="lost") >= 12

    wait_until(fill_until_windows_are_lost, "lost windows")
    assert "No space left" in watcher.process.expect_stderr(LOST)
    written = Metrics(metrics)("windows_total", result="written")
    filler.unlink()
    wait_until(
        lambda: Metrics(metrics)("windows_total", result="written") > written,
        "a capture",
    )
    assert contents(first) == before
    # Five of each kind; the window that was open fails with other words.
    assert watcher.stop().stderr.count(LOST) <= 10


REPORT_SELF = 'ls /proc/self/fd; grep -E "^(Sig(Blk|Ign)|Uid)" /proc/self/status'


def test_exec_gets_a_readable_capture_and_nothing_else(spawn, public_dir, target):
    uprof = public_uprof(spawn, public_dir)
    script = f'{REPORT_SELF}; ./uprof report --json "$1" >report.json; echo "end $1"'
    options = ("-f", "nap", "--exec", script, "--shell", "--user", NOBODY, *ONE_WINDOW)
    with open(os.devnull) as inherited:
        watcher = Watcher(
            uprof,
            public_dir / "two words",
            *("--pid", target.pid, *options),
            cwd=public_dir,
            pass_fds=[inherited.fileno()],
            umask=0o077,
        ).armed()
    command(target, "nap 3 1")
    watcher.stop()
    assert watcher.process.expect("end") == f"end {watcher.paths()[0]}"
    words = watcher.process.stdout.split()
    # The fourth is that of ls itself.
    assert words[:9] == ["0", "1", "2", "3", "Uid:", *[str(NOBODY)] * 4]
    assert words[9] == "SigBlk:" and int(words[10], 16) == 0
    assert words[11] == "SigIgn:" and int(words[12], 16) & 0x7FFFFFFF == 0
    [function] = json.loads((public_dir / "report.json").read_text())["functions"]
    assert function["calls"] == 3


def test_slow_commands_are_bounded_and_keep_their_captures(uprof, tmp_path, target):
    metrics, gate = tmp_path / "m.prom", tmp_path / "gate"
    # Each waits for the gate, which the test holds; then it reads its capture.
    words = "sh -c 'flock -s gate cat \"$0/manifest.json\" >/dev/null'"
    options = ("--keep", 1, "--exec", words, "--metrics-file", metrics)
    with open(gate, "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        watcher = watch_ticks(
            uprof, tmp_path / "out", target, *every(100, 10), *options
        )
        written = [watcher.written() for _ in range(11)]
        assert [path.exists() for path in written[:10]] == [True] * 8 + [False] * 2
        assert len(children_of(watcher.process.pid)) <= 9
    wait_until(lambda: not any(path.exists() for path in written[:8]), "pruning")
    watcher.stop()
    totals = Metrics(metrics)
    assert totals("commands_total", result="succeeded") >= 8
    assert totals("commands_total", result="skipped") >= 2
    assert totals("commands_total", result="failed") == 0


@pytest.mark.parametrize(
    "options, phrase",
    [
        (["--exec", "./absent"], "not found"),
        (["--exec", "exit 3", "--shell"], "status 3"),
        (["--exec", "sleep 60; :", "--shell", "--exec-timeout", "50ms"], "killed"),
    ],
    ids=["absent", "failing", "hung"],
)
def test_a_failing_command_is_reported(uprof, tmp_path, target, options, phrase):
    watcher = watch_ticks(uprof, tmp_path / "out", target, *BRISK, *options)
    assert phrase in watcher.process.expect_stderr("uprof: warning: --exec failed")
    watcher.written()
    assert "0 lost" in watcher.stop().stderr


def test_stopping_does_not_wait_out_a_command(uprof, tmp_path, target):
    options = (*ONE_WINDOW, "--exec", "exec sleep 60 >&- 2>&-", "--shell")
    watcher = watch_ticks(uprof, tmp_path / "out", target, *options).armed()
    watcher.stop()
    pid = int(watcher.process.expect_stderr("uprof: --exec runs on").split()[-1])
    os.kill(pid, signal.SIGKILL)
