# SPDX-License-Identifier: MIT
"""State durations from kernel tracepoints, narrowed to this test's own doings."""

import os
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from support.export_readers import stays_of

SOCKETS = "tracepoint:sock:inet_sock_set_state"
SEEKS = "tracepoint:syscalls:sys_enter_lseek"

pytestmark = pytest.mark.bpf


def attach(uprof, *options):
    return uprof.start("attach", *options).wait_until_armed()


def tracing_mounts():
    lines = Path("/proc/self/mountinfo").read_text().splitlines()
    return [line for line in lines if "tracefs" in line or "debugfs" in line]


def test_loopback_connections(uprof):
    mounts = tracing_mounts()
    clocks = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        ours = f"dport == {port} && daddr[0] == 127 && u32(daddr) == 0x100007f"
        tracer = attach(
            uprof,
            *("--state", SOCKETS, "--key", "skaddr", "--value", "newstate"),
            *("--where", f"{ours} && protocol == IPPROTO_TCP"),
        )
        assert tracing_mounts() == mounts
        for turn in range(4):
            times = [time.monotonic_ns()]
            with socket.create_connection(("127.0.0.1", port)) as client:
                times.append(time.monotonic_ns())
                with listener.accept()[0]:
                    time.sleep(0.01 * (turn + 1))
                    times.append(time.monotonic_ns())
                    client.shutdown(socket.SHUT_WR)
                    clocks.append([*times, time.monotonic_ns()])
        capture = tracer.stop()
    assert tracing_mounts() == mounts and not capture.timing
    assert "TCP_ESTABLISHED" in tracer.process.wait().stdout

    stays = [stay for stay in stays_of(uprof, capture) if stay["state"] == "1"]
    assert len(stays) == len(clocks)
    for stay, times in zip(stays, clocks):
        assert stay["stateName"] == "TCP_ESTABLISHED" and stay["key"][:4] == "0xff"
        assert times[0] <= int(stay["startMonoNs"]) <= times[1]
        assert times[2] <= int(stay["endMonoNs"]) <= times[3]
    # Other programs' sockets can make the kernel pass over a hit.
    timed = [int(stay["durationNs"]) for stay in stays if stay["durationNs"]]
    assert len(timed) == len(clocks) or "tracepointPassedOver" in capture.errors
    report = uprof.json("report", capture.path, "--states")
    (entry,) = [entry for entry in report["overall"] if entry["state"] == 1]
    assert (entry["count"], entry["durationNs"]["total"]) == (len(timed), sum(timed))


def test_fields_of_each_shape(uprof, tmp_path):
    ours = ("--where", f"common_pid == {threading.get_native_id()}")
    program = tmp_path / "named"
    program.symlink_to("/bin/true")
    renames = ("--state", "tracepoint:task:task_rename", *ours)
    tracer = attach(
        uprof,
        *("--state", SEEKS, "--key", "fd", "--value", "offset", *ours),
        *("--state", SEEKS, "--key", "common_tgid", "--value", "i16(offset)", *ours),
        *("--state", SEEKS.replace("enter", "exit"), "--value", "ret", *ours),
        *(*renames, "--key", "oldcomm,newcomm[1]", "--value", "newcomm"),
        *("--state", "tracepoint:sched:sched_process_exec", "--key", "pid == old_pid"),
        *("--value", "filename", "--where", 'str(filename) == "./named"'),
    )
    with open(__file__, "rb", buffering=0) as file:
        file.seek(0xFFFE)
        fd = str(file.fileno())
    comm = Path("/proc/thread-self/comm")
    name = comm.read_text().rstrip("\n")
    comm.write_text("fifteen-letters")
    comm.write_text(name)
    subprocess.run(["./named"], cwd=tmp_path, check=True)
    stays = {(stay["key"], stay["state"]) for stay in stays_of(uprof, tracer.stop())}
    assert stays >= {
        (fd, "65534"),
        ("", "65534"),
        (str(os.getpid()), "-2"),
        (f"{name},{ord('i')}", "fifteen-letters"),
        ("1", "./named"),
    }


def test_a_lost_hit_makes_no_long_duration(uprof):
    with open(__file__, "rb", buffering=0) as file:
        ours = f"common_tgid == {os.getpid()} && fd == {file.fileno()}"
        tracer = attach(
            uprof, "--state", SEEKS, "--value", "offset", "--where", ours, "--buffer=4K"
        )
        tracer.process.signal(signal.SIGSTOP)
        for offset in range(1000):
            file.seek(offset)
        tracer.process.signal(signal.SIGCONT)
        tracer.process.signal(signal.SIGUSR1)
        tracer.process.expect_stderr("uprof: snapshot")
        file.seek(1000)
        capture = tracer.stop()
    stays = stays_of(uprof, capture)
    assert 1 < len(stays) == 1001 - capture.errors["tracepointHitLost"] < 1001
    for stay, following in zip(stays, stays[1:]):
        if int(following["state"]) != int(stay["state"]) + 1:
            assert stay["uncertain"] == "1" and not stay["durationNs"]


def test_watch_needs_no_target_and_takes_snapshots(uprof, tmp_path):
    folder = tmp_path / "windows"
    with open(__file__, "rb", buffering=0) as file:
        ours = f"common_tgid == {os.getpid()} && fd == {file.fileno()}"
        watcher = uprof.spawn(
            *("watch", "--period", "1h", "-d", "1h", "-o", folder),
            *("--state", SEEKS, "--value", "offset", "--where", ours),
        )
        watcher.expect_stderr("uprof: armed")
        file.seek(7)
        watcher.signal(signal.SIGUSR1)
        watcher.expect_stderr("uprof: snapshot")
        file.seek(8)
        watcher.signal(signal.SIGTERM)
        assert watcher.wait().returncode == 0
    (snapshot,) = folder.glob("*/snapshot-1")
    for path, expected in (snapshot, [(7, 0)]), (snapshot.parent, [(7, 1), (8, 0)]):
        states = uprof.json("report", path, "--states")["states"]
        assert [(entry["state"], entry["count"]) for entry in states] == expected


@pytest.mark.parametrize(
    "source, value, words",
    [
        (SOCKETS[:-1], "newstate", "did you mean sock:inet_sock_set_state"),
        ("tracepoint:net:sched_switch", "x", "did you mean sched:sched_switch"),
        (SOCKETS, "new_state", "has no field new_state; did you mean newstate"),
        (SOCKETS, "saddr", "this field is an array"),
        (SOCKETS, "saddr[4]", "only 4 items"),
    ],
)
def test_wrong_names(uprof, source, value, words):
    tracer = uprof.start("attach", "--state", source, "--value", value)
    result = tracer.process.wait()
    assert result.returncode == 1 and words in result.stderr
    assert not tracer.output.exists()
