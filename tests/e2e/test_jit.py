# SPDX-License-Identifier: MIT
"""Names of generated code, from perf maps and jitdump files."""

import os
import re
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, UPROF, Unavailable, build, scaled
from harness.capture import Capture
from harness.python import python_with_perf
from harness.stacks import Stacks
from support.hazards import ask, launch, only_child

pytestmark = pytest.mark.bpf

SAMPLE = "--sample=499"
CONTAINER = ["unshare", "--mount", "--pid", "--fork"]
NOBODY = 65534

SCRIPT_JS = """
function innermost(n) { return n < 2 ? n : innermost(n - 1) + innermost(n - 2); }
function outermost() {
  while (process.cpuUsage().user < 700000) innermost(27);
}
outermost();
console.log(process.pid);
"""

SCRIPT_PY = """
import os, time
def innermost(): return sum(i * i for i in range(20000))
def middle(): return innermost()
def outermost():
    while time.process_time() < 0.5: middle()
outermost()
print(os.getpid())
"""


@pytest.fixture
def map_of():
    """map_of(pid) is the path of its perf map, which is removed after the test."""
    paths = []
    yield lambda pid: paths.append(Path(f"/tmp/perf-{pid}.map")) or paths[-1]
    for path in paths:
        path.unlink(missing_ok=True)


def stacks_of(uprof, folder):
    """Counts by tuple of frames, the outermost first."""
    lines = uprof.ok("export", folder, "--format", "folded").splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines)
    return Counter({tuple(frames.split(";")): int(count) for frames, count in pairs})


def count_with(stacks, *patterns):
    """Of the samples whose frames match the patterns, in that order."""
    wanted = re.compile(".*;.*".join(patterns))
    return sum(n for frames, n in stacks.items() if wanted.search(";".join(frames)))


def said(tracer):
    return " ".join((tracer.process.stdout + tracer.process.stderr).split())


def run(target, slot, spent, milliseconds=150):
    [line] = ask(target, f"run {slot} {milliseconds}")
    name, nanoseconds = line.split()
    spent[name] += int(nanoseconds)


def assert_shares(stacks, spent):
    found = {name: count_with(stacks, "main", "run_slot", name) for name in spent}
    assert sum(found.values()) > 0.85 * stacks.total(), stacks
    for name, count in found.items():
        share = spent[name] / spent.total()
        assert count / sum(found.values()) == pytest.approx(share, abs=0.08), found


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_moved_and_reused_code_is_named_by_time(spawn, uprof, map_of, kind):
    target, spent = launch(spawn, build("jit.c"), kind), Counter()
    map_of(target.pid)
    ask(target, "load 1 0")
    tracer = uprof.attach(target, SAMPLE)
    run(target, 0, spent, 300)
    # A map has no times, so uprof must get to read it between the two uses.
    time.sleep(scaled(0.4) if kind == "map" else 0)
    ask(target, "move 0 1")
    ask(target, "load 2 0")
    run(target, 0, spent)
    run(target, 1, spent)
    # The dump is still in the target's buffer, and reaches its file only now.
    assert target.wait().returncode == 0
    tracer.finish()
    assert "lacks names" not in said(tracer)
    assert_shares(stacks_of(uprof, tracer.output), spent)


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_names_come_from_a_container_that_has_ended(spawn, uprof, kind):
    target = launch(spawn, *CONTAINER, build("jit.c"), kind, "contained")
    spent = Counter()
    ask(target, "load 7 3")
    tracer = uprof.attach(only_child(target.pid), SAMPLE)
    run(target, 3, spent, 300)
    assert target.wait().returncode == 0
    tracer.finish()
    assert_shares(stacks_of(uprof, tracer.output), spent)


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_damage_keeps_the_earlier_names(spawn, uprof, map_of, kind):
    target, spent = launch(spawn, build("jit.c"), kind), Counter()
    map_of(target.pid)
    ask(target, "load 1 0")
    ask(target, "damage")
    tracer = uprof.attach(target, SAMPLE)
    run(target, 0, spent)
    tracer.stop()
    assert "is damaged" in said(tracer)
    assert_shares(stacks_of(uprof, tracer.output), spent)


def test_a_dump_that_is_still_buffered_is_called_so(spawn, uprof):
    target = launch(spawn, build("jit.c"), "dump")
    # Enough to fill the buffer once, so that only the last names are missing.
    for _ in range(70):
        ask(target, "load 2 1")
    assert_only_names_are_lost(uprof, target, target.pid, "not yet written out")


def plant_foreign(path, text):
    path.write_text(text)
    os.chown(path, NOBODY, NOBODY)
    return f"belongs to user {NOBODY}"


def plant_stale(path, text):
    path.write_text(text)
    os.utime(path, (1, 1))
    return "left from an earlier process"


def plant_fifo(path, text):
    os.mkfifo(path)
    return "is not a regular file"


def plant_nothing(path, text):
    return f"there is no {path}"


def lines_naming_all_generated_code(pid):
    ranges = re.findall(r"(\w+)-\w+ rwx", Path(f"/proc/{pid}/maps").read_text())
    return "".join(f"{start} 1000 planted\n" for start in ranges)


def assert_only_names_are_lost(uprof, target, pid, reason):
    ask(target, "load 1 0")
    tracer = uprof.attach(pid, SAMPLE)
    run(target, 0, Counter())
    tracer.stop()
    assert reason in said(tracer)
    assert reason in " ".join(uprof.ok("report", "--stacks", tracer.output).split())
    stacks = stacks_of(uprof, tracer.output)
    assert count_with(stacks, "main", "run_slot") > 0.85 * stacks.total()
    assert not count_with(stacks, "planted")


@pytest.mark.parametrize(
    "plant", [plant_foreign, plant_stale, plant_fifo, plant_nothing]
)
def test_an_unfit_map_costs_only_names(spawn, uprof, map_of, plant):
    target = launch(spawn, build("jit.c"), "none")
    path = map_of(target.pid)
    path.unlink(missing_ok=True)
    reason = plant(path, lines_naming_all_generated_code(target.pid))
    assert_only_names_are_lost(uprof, target, target.pid, reason)


def test_a_link_does_not_lead_out_of_a_container(spawn, uprof, tmp_path):
    target = launch(spawn, *CONTAINER, build("jit.c"), "none", "contained")
    pid, outside = only_child(target.pid), tmp_path / "outside.map"
    outside.write_text(lines_naming_all_generated_code(pid))
    if Path(f"/proc/{pid}/root{outside}").exists():
        pytest.skip("the tests' folder is not under /tmp, so the container sees it")
    Path(f"/proc/{pid}/root/tmp/perf-1.map").symlink_to(outside)
    assert_only_names_are_lost(uprof, target, pid, "there is no /tmp/perf-1.map")


def profile(uprof, map_of, *command):
    tracer = uprof.run(SAMPLE, "--", *command)
    map_of(int(tracer.process.readline()))
    tracer.finish()
    return stacks_of(uprof, tracer.output), said(tracer)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(uprof, map_of, tmp_path, flag):
    (tmp_path / "script.js").write_text(SCRIPT_JS)
    flags = [flag, "--interpreted-frames-native-stack"]
    stacks, _ = profile(uprof, map_of, "node", *flags, "script.js")
    inside = count_with(stacks, "node::Start", "outermost", "innermost")
    assert inside > 0.6 * stacks.total(), stacks.most_common(3)
    left = {path.name.split("-")[0] for path in tmp_path.iterdir()}
    assert left <= {"script.js", "capture", "isolate", "jit"}


def test_node_without_names_is_told_its_flag(uprof, map_of, tmp_path):
    (tmp_path / "script.js").write_text(SCRIPT_JS)
    stacks, errors = profile(uprof, map_of, "node", "script.js")
    assert "--perf-basic-prof" in errors
    assert count_with(stacks, "node::Start") > 0.6 * stacks.total()


def test_python_shows_the_chain_of_callers(uprof, map_of, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT_PY)
    stacks, _ = profile(uprof, map_of, python_with_perf(), "-X", "perf", "script.py")
    chain = ["py::<module>", "py::outermost", "py::middle", "py::innermost"]
    assert count_with(stacks, *chain) > 0.8 * stacks.total(), stacks.most_common(3)


def test_the_chromium_example(spawn, uprof, map_of, tmp_path):
    if shutil.which("chromium") in (None, "/snap/bin/chromium"):
        raise Unavailable("chromium is not on PATH, or is a snap")
    example = ROOT / "examples" / "chromium" / "profile.sh"
    done = spawn("unshare", "--net", example, "capture", env={"UPROF": str(UPROF)})
    assert done.wait(100).returncode == 0, done
    for moment in Stacks(Capture(tmp_path / "capture")).timeline:
        map_of(moment.thread.pid)
    stacks = stacks_of(uprof, tmp_path / "capture")
    assert count_with(stacks, "countPrimes") > 10, done
    assert "countPrimes" in done.stdout
