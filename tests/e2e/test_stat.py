# SPDX-License-Identifier: MIT
"""`uprof stat` agrees with hyperfine, perf stat, valgrind and size."""

import json
import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from support.core import NOBODY
from harness import UPROF, Uprof, build
from support.perf_peer import perf_stat, require_pmu

MS = 1_000_000
MIB = 1 << 20


@pytest.fixture
def workload():
    return build("workload.c", flags=["-O2"])


def stat(uprof, *args):
    return uprof.json("stat", *args)["commands"]


def each(*commands):
    return [word for command in commands for word in ("-c", command)]


def test_times_agree_with_hyperfine(uprof, workload, tmp_path):
    command = f"{workload} burn 30 sleep 30"
    [ours] = stat(uprof, "-c", command)
    subprocess.run(
        ["hyperfine", "-N", "-r5", "--export-json", tmp_path / "peer.json", command],
        check=True,
        capture_output=True,
    )
    [peer] = json.loads((tmp_path / "peer.json").read_text())["results"]

    walls = [run["wallNs"] for run in ours["runs"]]
    assert ours["command"] == command and len(walls) == 5
    assert ours["wallNs"]["mean"] == pytest.approx(statistics.mean(walls))
    assert ours["wallNs"]["stdev"] == pytest.approx(statistics.pstdev(walls), abs=1)
    assert (ours["wallNs"]["min"], ours["wallNs"]["max"]) == (min(walls), max(walls))
    assert 59 * MS < min(walls) < 5 * peer["max"] * 1e9
    cpu_ns = ours["userNs"]["mean"] + ours["systemNs"]["mean"]
    assert cpu_ns == pytest.approx((peer["user"] + peer["system"]) * 1e9, rel=0.2)


def test_commands_alternate_and_get_ratios(uprof, workload, tmp_path):
    logging = [f"sh -c 'echo {name} >> log'" for name in "ab"]
    stat(uprof, "--warmup=1", "-r2", "--prepare=sh -c 'echo p >> log'", *each(*logging))
    assert "".join((tmp_path / "log").read_text().split()) == "papb" * 3

    commands = each(f"{workload} touch 4096", f"{workload} touch 16384")
    small, large = stat(uprof, "-n", "small", *commands[:2], "-n", "big", *commands[2:])
    assert (small["name"], large["name"], large["baseline"]) == (
        "small",
        "big",
        "small",
    )
    assert small["wallNs"]["ratio"] is None
    means = [
        statistics.geometric_mean(run["wallNs"] for run in command["runs"])
        for command in (small, large)
    ]
    ratio = large["wallNs"]["ratio"]
    assert ratio["value"] == pytest.approx(means[1] / means[0])
    assert ratio["interval"][0] < ratio["value"] < ratio["interval"][1]
    growth = large["peakMemoryBytes"]["mean"] - small["peakMemoryBytes"]["mean"]
    assert growth == pytest.approx(48 * MIB, rel=0.1)


def test_peak_memory_is_not_uprofs(uprof):
    [true] = stat(uprof, "--repeat=300", "--", "true")
    [own] = stat(uprof, "--", UPROF, "--version")
    assert true["peakMemoryBytes"]["max"] < 0.8 * own["peakMemoryBytes"]["min"]


def test_counters_agree_with_perf_and_include_children(uprof, workload):
    events = ["page-faults", "minor-faults", "task-clock"]
    command = [workload, "touch", 1000, "fork", 0, "touch", 2000, "burn", 30]
    options = ["--tool=counters", "-r2", "-e", ",".join(events)]
    [ours] = stat(uprof, *options, "--", *command)
    assert ours["wallNs"] is None
    assert [list(run["counters"]) for run in ours["runs"]] == [
        events[:2],
        events[2:],
    ] * 2
    assert 3000 < ours["counters"]["page-faults"]["mean"] < 3200
    assert ours["counters"]["task-clock"]["min"] > 29 * MS
    peer = perf_stat(events, *command)
    for event in events[:2]:
        assert ours["counters"][event]["mean"] == pytest.approx(peer[event], abs=15)


def test_default_events_without_a_pmu(uprof):
    [ours] = stat(uprof, "--tool=counters", "--", "true")
    assert list(ours["counters"]) == ["task-clock", "instructions"]
    assert ours["counters"]["task-clock"]["min"] > 0
    if perf_stat(["instructions"], "true"):
        pytest.skip("this machine has a PMU")
    assert ours["counters"]["instructions"]["status"] == "not supported"
    assert ours["counters"]["instructions"]["mean"] is None
    text = uprof.ok("stat", "--tool=counters", "true")
    assert re.search(r"instructions +not supported", text) and "no PMU" in text


def test_hardware_counters_agree_with_perf(uprof, workload):
    require_pmu()
    events, command = ["instructions:u", "branches:u"], [workload, "loop", 50_000_000]
    [ours] = stat(uprof, "--tool=counters", "-e", ",".join(events), "--", *command)
    for event, count in perf_stat(events, *command).items():
        assert ours["counters"][f"{event}:u"]["mean"] == pytest.approx(count, rel=0.01)


def test_an_unprivileged_user_gets_labelled_counts(spawn, public_dir, workload):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    ids = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    program = [shutil.copy(UPROF, public_dir)]
    nobody = Uprof(
        lambda *words, **options: spawn(*words, cwd=public_dir, **options),
        public_dir,
        program if os.geteuid() else ["setpriv", *ids, *program],
    )
    options = ["--tool=time,size,callgrind", "-r1", "-e", "page-faults,cs,task-clock"]
    options += ["--", shutil.copy(workload, public_dir), "touch", 500, "sleep", 1]
    text = nobody.ok("stat", "-o", "saved.json", *options)
    [ours] = json.loads((public_dir / "saved.json").read_text())["commands"]
    faults, switches, clock = ours["counters"].values()
    assert faults["userOnly"] and 500 < faults["mean"] < 700
    assert (switches["status"], switches["mean"]) == ("not permitted", None)
    assert clock["mean"] > 0 and not clock["userOnly"]
    assert ours["wallNs"] and ours["textBytes"] and ours["callgrindInstructions"]
    assert "page-faults:u" in text and re.search(r"cs +not permitted", text)


def test_callgrind_agrees_with_valgrind(uprof, workload, tmp_path):
    work = f"{workload} loop 1000000"
    commands = each(
        work, f"{work} fork 0 loop 1000000", f"sh -c 'cd /; {work}; {work}'"
    )
    (tmp_path / "tmp").mkdir()
    options = ["--tool=callgrind", "--jobs=3", "--json", *commands]
    done = uprof("stat", *options, env={"TMPDIR": str(tmp_path / "tmp")})
    once, forked, twice = [
        command["callgrindInstructions"]
        for command in json.loads(done.stdout)["commands"]
    ]
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]

    peer = subprocess.run(
        ["valgrind", "--tool=callgrind", *work.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert once == pytest.approx(
        int(re.findall(r"Collected : (\d+)", peer.stderr)[0]), 1e-3
    )
    assert 1.8 * once < forked < 2 * once < twice < 2.2 * once

    [kept] = stat(uprof, "--tool=callgrind", "--callgrind-out-dir=100%", "-c", work)
    [file] = (tmp_path / "100%").iterdir()
    assert f"totals: {kept['callgrindInstructions']}\n" in file.read_text()


def test_callgrind_says_when_an_exec_lost_the_start(uprof, tmp_path):
    commands = each("sh -c 'exec true'", "sh -c '/bin/true é  b; :' ''", "true 'a\n'")
    text = uprof.ok("stat", "--tool=callgrind", "-o", "saved.json", *commands)
    saved = json.loads((tmp_path / "saved.json").read_text())["commands"]
    assert [one["callgrindBeginsAtExec"] for one in saved] == [True, False, False]
    assert text.count("replaced itself by an exec") == 1
    compared = uprof("diff", "--base=saved.json", "--new=saved.json").stdout
    assert compared.count("only a bound") == 1


def test_size_agrees_with_binutils(uprof, workload, tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "script").chmod(0o755)
    commands = each(str(workload), "ls -l | wc", "./script")
    *programs, script = stat(uprof, "--tool=size", "--shell", *commands)
    for ours, path in zip(programs, [workload, shutil.which("ls")], strict=True):
        table = subprocess.check_output(["size", "-A", path], text=True)
        assert ours["textBytes"] == int(re.findall(r"\n\.text +(\d+)", table)[0])
    assert script["textBytes"] is None and "not ELF" in script["textBytesReason"]


def test_a_matrix_with_environment_and_pinning(uprof, tmp_path):
    cpu = max(os.sched_getaffinity(0))
    script = (
        "echo {lang} {test} $SEED {other} $(grep Cpus_allowed_list /proc/$$/status)"
    )
    options = ["--param=lang=a,b", "--param=test=x,y", "--env=SEED={test}1", "-r1"]
    options += ["--cpu", cpu, "--shell", "-c", f"{script} >> log", "-n", "{lang}"]
    commands = stat(uprof, *options)
    assert (tmp_path / "log").read_text().splitlines() == [
        f"{lang} {test} {test}1 {{other}} Cpus_allowed_list: {cpu}"
        for test in "xy"
        for lang in "ab"
    ]
    assert [(command["name"], command["baseline"]) for command in commands] == [
        ("a test=x", None),
        ("b test=x", "a test=x"),
        ("a test=y", None),
        ("b test=y", "a test=y"),
    ]


def test_words_are_split_as_by_a_shell(uprof):
    text = r"""printf [%s] a\ b '' "c 'd' \" \n" 'e $f \' g"h"'i' """
    shown = uprof("stat", "-r1", "--show-output", "-c", text).stderr
    assert shown == subprocess.check_output(["sh", "-c", text], text=True)


@pytest.mark.bpf
def test_the_first_isolated_cpu_is_the_default(spawn, tmp_path):
    cpu = max(os.sched_getaffinity(0))
    (tmp_path / "isolated").write_text(f"{cpu}\n")
    script = 'mount --bind isolated /sys/devices/system/cpu/isolated && exec "$@"'
    command = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    private = ["unshare", "--mount", "sh", "-c", script, "sh"]
    done = spawn(*private, UPROF, "stat", "-r1", "--show-output", *command).wait()
    assert done.stderr.split() == ["Cpus_allowed_list:", str(cpu)]
    assert f"Pinned to CPU {cpu}, the first isolated" in done.stdout


def test_diff_finds_a_regression(uprof, workload, tmp_path):
    options = ["--tool=size", "-e", "page-faults", "-r3", "-c", "true", "-n", "same"]
    for name, pages in [("base", 1000), ("again", 1000), ("new", 1500), ("anew", 1500)]:
        command = ["-c", f"{workload} touch {pages}", "-n", "job"]
        uprof.ok("stat", "-o", name, *options, *command)

    for sides in (["base", "--new", "new"], ["base", "again", "--new", "new", "anew"]):
        done = uprof("diff", "--json", "--base", *sides)
        same, job = json.loads(done.stdout)["functions"]
        assert done.returncode == 3
        assert (job["name"], job["verdict"]) == ("job", "slower")
        assert job["interval"][0] < job["changePercent"] < job["interval"][1]
        assert job["changePercent"] == pytest.approx(47, abs=3)
        assert same["measures"][-1]["verdict"] == "no change"
    assert "faster" in uprof.ok("diff", "--base=new", "--new=base", "--fail-over=20")
    uprof.ok("diff", "--base=base", "--new=new", "--fail-over=60")

    saved = (tmp_path / "new").read_text()
    (tmp_path / "cut").write_text(saved[:200])
    (tmp_path / "odd").write_text(saved.replace('"runs": [', '"runs": [7,'))
    uprof("stat", "-o", "failed", *options, "-c", "false", "-n", "job")
    for name, cause in [
        ("cut", "cut short"),
        ("odd", "damaged"),
        (".", "not a result"),
    ]:
        done = uprof("diff", "--base=base", "--new", name)
        assert done.returncode == 1 and cause in done.stderr
    done = uprof("diff", "--base=base", "--new=failed", "--fail-over=20")
    assert done.returncode == 1 and "failed on one side" in done.stdout
