# SPDX-License-Identifier: MIT
"""`uprof watch`: its schedule, its targets, and how it stops."""

import ctypes
import hashlib
import os
import shutil
import signal
import socket
import statistics
import struct
import time
from pathlib import Path

import pytest
from support.core import assert_refused, code_of, start, values
from harness import LONG, Capture, build, scaled, wait_until
from harness.watcher import Metrics, Watcher, bpf_objects_of, children_of
from support.watching import BRISK, ONE_WINDOW, every, mark, watch_ticks

# What malloc's caches of freed blocks come to.
HEAP_SLACK_KB = 256
BPF_SYSCALL = 321
GET_FD_BY_ID = {"prog": 13, "map": 14, "link": 30}


@pytest.mark.parametrize(
    "options, phrase",
    [
        ("--period 1s -d 2s", "longer than the period"),
        ("--period 1s", "--period 60s -d 5s"),
        ("-d 1s", "--period 60s -d 5s"),
        ("--period 1ms -d 1ms", "10.0ms or more"),
        ("--period 10s -d 4s --jitter 7s", "6.00s"),
        ("--period 1s -d 1s --keep 0", "--keep"),
        ("--period 1s -d 1s --keep-size 0", "--keep-size"),
        ("--period 1s -d 1s --user nobody", "apply to --exec"),
        ("--period 1s -d 1s --exec a|b", "--shell"),
        ("--period 1s -d 1s --binary x", "either"),
    ],
)
def test_wrong_usage(uprof, tmp_path, options, phrase):
    result = uprof("watch", "--pid", os.getpid(), "-f", "f", *options.split())
    assert result.returncode == 2 and phrase in result.stderr, result
    assert not list(tmp_path.iterdir())


@pytest.mark.bpf
def test_a_first_window_that_cannot_be_armed_is_fatal(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    for options, phrase in (
        (("--pid", target.pid, "-f", "tock"), "tick"),
        (("--binary", "absent", "-f", "tick"), "cannot open absent"),
        (("--pid", target.pid, "-f", "tick", "-o", "a/b"), "parent folder"),
    ):
        result = uprof("watch", *BRISK, *options)
        assert result.returncode == 1 and phrase in result.stderr, result
    options = ("--pid", target.pid, "-f", "tick", "--exec", "true", "--user", "-none-")
    assert_refused(uprof("watch", *BRISK, *options), 1, "no user")
    assert not list(tmp_path.iterdir())


def started_ns(capture):
    """When the watcher began the window."""
    return capture.started - mark(capture)["setupNs"]


def offsets_ms(captures, period_ms):
    """Each start, less its place on a schedule that begins with the first."""
    places = [mark(capture)["window"] * scaled(period_ms) for capture in captures]
    offsets = [started_ns(c) / 1e6 - place for c, place in zip(captures, places)]
    return [offset - offsets[0] for offset in offsets]


@pytest.mark.bpf
def test_the_schedule_holds_and_missed_windows_are_counted(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    metrics = tmp_path / "m.prom"
    options = (*every(400, 100), "--metrics-file", metrics)
    watcher = watch_ticks(uprof, tmp_path / "out", target, *options)
    for _ in range(2):
        watcher.written()
    watcher.process.signal(signal.SIGSTOP)
    time.sleep(scaled(1.3))
    watcher.process.signal(signal.SIGCONT)
    for _ in range(3):
        watcher.written()
    assert "warning: missed" in watcher.stop().stderr

    captures, totals = watcher.captures(), Metrics(metrics)
    numbers = [mark(capture)["window"] for capture in captures]
    assert numbers == sorted(set(numbers))
    skipped = numbers[-1] + 1 - len(numbers)
    assert 2 <= skipped <= totals("windows_total", result="missed")
    # A window may be a quarter of a period late; the rest is for a loaded machine.
    assert max(map(abs, offsets_ms(captures, 400))) < scaled(150)
    program = Path(f"/proc/{target.pid}/exe").resolve()
    sources = {str(program): hashlib.sha256(program.read_bytes()).hexdigest()}
    for capture in captures[:5]:
        assert capture.manifest["sources"] == sources
        assert scaled(50e6) <= capture.finished - capture.started
        assert set(values(capture.rows("tick"))) <= {1}
    assert statistics.median(c.finished - c.started for c in captures) < scaled(200e6)
    assert sum(c.calls("tick") for c in captures) == totals("calls_total") > 0


@pytest.mark.bpf
def test_jitter_moves_windows_within_their_periods(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    options = (*every(400, 10), "--jitter", f"{scaled(200)}ms")
    watcher = watch_ticks(uprof, tmp_path / "out", target, *options)
    for _ in range(6):
        watcher.written()
    watcher.stop()
    offsets = offsets_ms(watcher.captures(), 400)
    assert scaled(10) < max(offsets) - min(offsets) < scaled(350)


@pytest.mark.bpf
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_keeps_the_open_window(spawn, uprof, tmp_path, number):
    target = start(spawn)
    untouched = code_of(target)
    options = ("--pid", target.pid, "-f", "leaf", *ONE_WINDOW, "--exec", "echo")
    watcher = Watcher(uprof, tmp_path / "out", *options).armed()
    assert target.ask("leaf 20") == "done"
    if number == signal.SIGINT:
        os.killpg(watcher.process.pid, number)
        assert watcher.process.wait().returncode == 0
    else:
        watcher.stop(number)
    [capture] = watcher.captures()
    assert capture.exact_calls("leaf") == 20
    assert capture.manifest["stopSignal"] == number
    assert capture.timing["leaf"]["returnsReason"].startswith("proven")
    assert watcher.process.readline() == str(capture.path)
    assert code_of(target) == untouched


@pytest.mark.bpf
def test_between_windows_the_target_is_untouched(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    untouched, metrics = code_of(target), tmp_path / "m.prom"
    options = ("--period", "1h", "-d", "500ms", "--metrics-file", metrics)
    watcher = watch_ticks(uprof, tmp_path / "out", target, *options).armed()
    watcher.written()
    assert code_of(target) == untouched
    holdings = watcher.holdings()
    assert (holdings.children, holdings.bpf_objects) == (0, 0)
    assert Metrics(metrics)("budget_ratio") == 0.01
    watcher.process.signal(signal.SIGUSR1)
    watcher.process.expect_stderr("uprof: no snapshot")

    assert target.wait().returncode == 0
    result = watcher.process.wait()
    assert result.returncode == 0 and "has ended" in result.stderr
    assert len(watcher.captures()) == 1 and Metrics(metrics)("running") == 0


@pytest.mark.bpf
def test_a_killed_watcher_takes_its_probes_along(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    untouched = code_of(target)
    watcher = watch_ticks(uprof, tmp_path / "out", target, *ONE_WINDOW).armed()
    assert code_of(target) != untouched
    watcher.process.signal(signal.SIGKILL)
    wait_until(lambda: code_of(target) == untouched, "the probes to go")
    assert len(wait_until(watcher.captures, "the capture")) == 1


@pytest.mark.bpf
def test_a_recycled_pid_is_not_the_target(spawn, uprof, tmp_path):
    program = build("paced.c", flags=["-O2"])
    enter = build("hazards/enter.c")
    target = start(spawn, "paced.c")
    watcher = watch_ticks(uprof, tmp_path / "out", target, *every(1000, 10))
    watcher.written()
    watcher.process.signal(signal.SIGSTOP)
    assert target.wait().returncode == 0
    heir = spawn(enter, os.getpid(), target.pid, program)
    heir.expect("ready")
    assert Path(f"/proc/{target.pid}/exe").readlink() == program
    replaced_ns = time.monotonic_ns()
    time.sleep(scaled(1))
    watcher.process.signal(signal.SIGCONT)
    result = watcher.process.wait()
    assert result.returncode == 0 and "has ended" in result.stderr
    assert all(capture.started < replaced_ns for capture in watcher.captures())


def wait_for_versions(watcher, versions):
    """Until a window has calls from these versions of paced.c, and no other."""

    def matches():
        capture = Capture(watcher.written())
        return capture if set(values(capture.rows("tick"))) == versions else None

    return wait_until(matches, f"a window with {versions}")


def serve(spawn, program):
    service = spawn(program)
    service.expect("ready")
    return service


@pytest.mark.bpf
def test_binary_carries_on_across_restarts_and_upgrades(spawn, uprof, tmp_path):
    program, metrics = tmp_path / "service", tmp_path / "m.prom"
    shutil.copy(build("paced.c", flags=["-O2"]), program)
    upgrade = build("paced.c", flags=["-O2", "-DVERSION=2"])
    options = ("--binary", program, "-f", "tick", "--metrics-file", metrics)
    watcher = Watcher(uprof, tmp_path / "out", *options, *every(300, 100)).armed()
    service = serve(spawn, program)
    wait_for_versions(watcher, {1})
    assert service.wait().returncode == 0
    old = serve(spawn, program)
    wait_until(
        lambda: old.pid in {r.pid for r in Capture(watcher.written()).rows("tick")},
        "the restarted service",
    )

    program.unlink()
    assert "cannot open" in watcher.process.expect_stderr("uprof: warning: lost a")
    with open(program, "wb") as half:
        half.write(upgrade.read_bytes()[:5000])
        half.flush()
        wait_until(lambda: "open for writing" in watcher.process.stderr, "a refusal")
        half.write(upgrade.read_bytes()[5000:])
    program.chmod(0o755)
    new = serve(spawn, program)
    capture = wait_for_versions(watcher, {2})
    digest = hashlib.sha256(upgrade.read_bytes()).hexdigest()
    assert capture.manifest["sources"] == {str(program): digest}
    assert capture.errors["processOnOldFile"] == 1
    assert f"such as pid {old.pid}" in watcher.process.stderr
    assert Metrics(metrics)("processes_on_old_file") == 1
    assert old.wait().returncode == 0
    wait_until(lambda: not Metrics(metrics)("processes_on_old_file"), "it to be gone")
    watcher.stop()
    assert new.wait().returncode == 0
    assert Metrics(metrics)("windows_total", result="lost") >= 2


@pytest.mark.bpf
def test_stack_samples_and_branches_in_every_window(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    options = ("--sample", "--branches", *every(600, 100), "--keep", 1)
    watcher = watch_ticks(uprof, tmp_path / "out", target, *options)
    first = watcher.written()
    watcher.written()
    watcher.stop()
    [capture] = watcher.captures()
    assert {"stacks", "edges"} <= capture.manifest["sections"].keys()
    assert not first.exists()


@pytest.mark.bpf
def test_follow_finds_the_children_in_each_window(spawn, uprof, tmp_path):
    shell = spawn("sh", "-c", '"$0"; "$0"', build("paced.c", flags=["-O2"]))
    shell.expect("ready")
    watcher = watch_ticks(uprof, tmp_path / "out", shell, "--follow", *every(400, 150))
    for _ in range(2):
        pids = {row.pid for row in wait_for_versions(watcher, {1}).rows("tick")}
        assert pids == set(children_of(shell.pid))
    watcher.stop()


@pytest.mark.bpf
def test_close_windows_share_a_seconds_budget(spawn, uprof, tmp_path):
    if uprof.json("doctor")["linkKind"] == "perf_event":
        pytest.skip("this kernel removes probes too slowly to keep a budget")
    built = build("budget.c", flags=["-O2", "-fno-ipa-icf", "-fno-ipa-cp"])
    target = spawn(shutil.copy(built, tmp_path))
    target.expect("ready")
    options = ("--pid", target.pid, "-f", "hot", "--budget", 10, *every(250, 150))
    watcher = Watcher(uprof, tmp_path / "out", *options).armed()
    worst_percent = int(target.ask("mixed 2000 1 0").split()[2]) / 100
    watcher.stop()
    # The target's figure includes the function's own work and the uncharged arming.
    has_said_so = "cannot keep --budget" in watcher.process.stderr
    assert 0 < worst_percent <= 13 or has_said_so


def exists_in_kernel(kind, number):
    attributes = ctypes.create_string_buffer(struct.pack("III", number, 0, 0), 12)
    fd = ctypes.CDLL(None).syscall(BPF_SYSCALL, GET_FD_BY_ID[kind], attributes, 12)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def objects_of_a_window(watcher):
    def look():
        try:
            found = set().union(*map(bpf_objects_of, children_of(watcher.process.pid)))
        except OSError:
            return None
        return found if any(kind == "link" for kind, _ in found) else None

    return wait_until(look, "a window's BPF objects")


@pytest.mark.bpf
@pytest.mark.timeout(1200 if LONG else 120)
@pytest.mark.unsanitized("freed memory is held back")
def test_windows_leak_nothing(spawn, uprof, tmp_path):
    target = start(spawn, "paced.c")
    metrics = tmp_path / "m.prom"
    options = ("--keep", 3, "--exec", "true", "--metrics-file", metrics)
    watcher = watch_ticks(uprof, tmp_path / "out", target, *every(50, 10), *options)
    watcher.armed()
    objects = objects_of_a_window(watcher)

    def after(windows):
        def count():
            return Metrics(metrics)("windows_total", result="written")

        wait_until(lambda: count() >= windows, f"{windows} windows", 30 + windows)
        return watcher.holdings_between_windows()

    early, late = after(10 if LONG else 4), after(1000 if LONG else 10)
    assert late._replace(private_kb=0) == early._replace(private_kb=0)
    assert late.bpf_objects == 0 and late.private_kb <= early.private_kb + HEAP_SLACK_KB
    wait_until(
        lambda: not any(exists_in_kernel(*object) for object in objects),
        "the kernel to free an early window's objects",
    )
    watcher.stop()
    assert len(list(watcher.folder.iterdir())) == 3


@pytest.mark.bpf
def test_a_tracepoint_needs_no_target(uprof, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        state = ("--state", "tracepoint:sock:inet_sock_set_state", "--key", "skaddr")
        options = (*state, "--value", "newstate", "--where", f"dport == {address[1]}")
        watcher = Watcher(uprof, tmp_path / "out", *options, *ONE_WINDOW).armed()
        socket.create_connection(address).close()
        watcher.stop()
    [path] = watcher.paths()
    assert uprof.json("report", "--states", path)["states"]
