# SPDX-License-Identifier: MIT
"""`uprof stat` with wrong options, commands that misbehave, and signals."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import UPROF, build, wait_until

# The third run hangs, with a child and a daemon in a session of its own.
HANGS = """echo >> runs; [ $(wc -l < runs) -lt 3 ] && exit
    trap '' TERM; sleep 600 & a=$!; setsid sleep 600 &
    echo $$ $a $! > pids.new; mv pids.new pids; wait"""


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    "options, cause",
    [
        ([], "give a command"),
        (["-e", "page-fualts", "true"], "did you mean page-faults"),
        (["-e", "cs:u", "true"], "always be 0"),
        (["--tool=perf", "true"], "unknown tool"),
        (["--repeat=0", "true"], "--repeat"),
        (["--cpu=1-", "true"], "not a list of CPUs"),
        (["--cpu=1023", "true"], "CPU 1023 is missing"),
        (["--env=A", "true"], "NAME=VALUE"),
        (["--param=n=1,2", "true"], "never used"),
        (["--jobs=2", "true"], "for --tool callgrind"),
        (["-c", "ls | wc"], "--shell"),
        (["-c", "echo 'a"], "never closed"),
        (["-c", " "], "empty"),
        (["-c", "sleep", "1"], "in quotes"),
        (["-c", "true", "-n", "a", "-n", "b"], "the same command"),
    ],
)
def test_wrong_usage(uprof, options, cause):
    done = uprof("stat", *options)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_nothing_runs_without_valgrind_or_a_place_to_save(uprof, tmp_path):
    marker = ["--", "/bin/sh", "-c", ": > ran"]
    done = uprof("stat", "--tool=time,callgrind", *marker, env={"PATH": "/nowhere"})
    assert done.returncode == 1 and "needs valgrind" in done.stderr
    done = uprof("stat", "-o", "nowhere/result.json", *marker)
    assert done.returncode == 1 and "cannot write" in done.stderr
    assert not list(tmp_path.iterdir())


def test_failures_are_reported_and_never_averaged(uprof, tmp_path):
    (tmp_path / "data").touch()
    commands = [
        "no-such-program",
        "./data",
        "sh -c 'kill -SEGV $$'",
        r"""sh -c 'echo >> n; [ $(wc -l < n) -lt 3 ] && exit
            seq 3000000 >&2; printf "the end\033[m\377" >&2; exit 7'""",
        "echo noise",
        "true",
    ]
    done = uprof("stat", "--json", *[f"--command={text}" for text in commands])
    *failed, good, other = json.loads(done.stdout)["commands"]
    assert done.returncode == 1
    assert [each["failure"]["exitStatus"] for each in failed] == [127, 126, 139, 7]
    assert [each["wallNs"] for each in failed] == [None] * 4
    tail = failed[-1]["failure"]["stderr"]
    assert len(tail) < 2100 and "\n3000000\nthe end" in tail
    assert "SIGSEGV" in done.stderr and r"| the end\x1b" in done.stderr
    assert good["wallNs"]["count"] == 5 and other["baseline"] == "echo noise"

    done = uprof("stat", "--prepare=false", "touch", "ran")
    assert (
        done.returncode == 1 and "false exited with status 1 (prepare)" in done.stderr
    )
    assert not (tmp_path / "ran").exists()


def test_a_daemon_that_holds_the_pipe_is_not_waited_for(uprof):
    result = uprof.json("stat", "-r2", "--shell", "-c", "sleep 600 & yes >&2 &")
    assert result["commands"][0]["wallNs"]["count"] == 2


@pytest.mark.parametrize(
    "send, number",
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
)
def test_a_signal_keeps_the_runs_and_leaves_no_child(spawn, tmp_path, send, number):
    stat = spawn(UPROF, "stat", "--json", "--shell", "-c", HANGS)
    wait_until((tmp_path / "pids").exists, "the third run")
    pids = (tmp_path / "pids").read_text().split()
    send(stat.pid, number)
    done = stat.wait()
    if number == signal.SIGKILL:
        wait_until(lambda: not any(map(is_alive, pids)), "the children to end")
        return
    result = json.loads(done.stdout)
    assert (done.returncode, result["stopSignal"]) == (0, number)
    assert result["commands"][0]["wallNs"]["count"] == 2
    assert not any(map(is_alive, pids))


def test_a_long_run_shows_progress_and_leaves_no_file(spawn, tmp_path):
    options = ["--tool=callgrind", "-c", "sleep 600", "-c", "sleep 601"]
    stat = spawn(UPROF, "stat", *options, env={"TMPDIR": str(tmp_path)})
    stat.expect_stderr("uprof: 0 of 2 runs done")
    assert list(tmp_path.iterdir())
    stat.signal(signal.SIGINT)
    assert "not counted" in stat.wait().stdout
    assert not list(tmp_path.iterdir())


def test_a_suspended_run_is_made_again(spawn, tmp_path):
    script = "[ -e first ] && exit; : > first; while [ ! -e go ]; do sleep 0.01; done"
    stat = spawn(UPROF, "stat", "-r1", "--shell", "-c", script)
    wait_until((tmp_path / "first").exists, "the first run")
    os.killpg(stat.pid, signal.SIGSTOP)
    os.killpg(stat.pid, signal.SIGCONT)
    (tmp_path / "go").touch()
    done = stat.wait()
    assert done.returncode == 0 and "is made again" in done.stderr


@pytest.mark.unsanitized("calloc cannot be replaced")
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_summary_without_memory_is_a_failure(uprof, form):
    shim = build("no_histograms.c", shared=True)
    result = uprof("stat", "-r", 2, *form, "true", env={"LD_PRELOAD": str(shim)})
    assert result.returncode == 1 and "out of memory" in result.stderr
