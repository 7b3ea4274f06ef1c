# SPDX-License-Identifier: MIT
"""Which threads are sampled, how often, on what clock, and what is counted as lost."""

import collections
import shutil
import signal

import pytest
from support.core import AS_NOBODY, assert_refused, command
from harness import UPROF, Uprof, build
from harness.stacks import Stacks, names
from support.hazards import stopped
from support.unwinding import (
    RATE,
    SAMPLE,
    frames_program,
    from_main,
    start_frames,
    through,
)

pytestmark = pytest.mark.bpf

PER_MILLISECOND = RATE / 1000


def in_spin(stacks, key):
    """Samples in the target's loop, by an attribute of their thread."""
    counts = collections.Counter()
    for thread, stack, count in stacks.totals:
        if "burn" in names(stack):
            counts[getattr(thread, key)] += count
    return counts


def assert_rate(samples, milliseconds):
    """Wide enough for a loaded machine; twice the rate, or half, is outside."""
    assert 0.6 < samples / (milliseconds * PER_MILLISECOND) < 1.6


def test_every_thread_is_sampled_once_and_no_stranger(spawn, uprof):
    target, stranger = start_frames(spawn), start_frames(spawn)
    tracer = uprof.attach(target, SAMPLE, env={"UPROF_DISABLE": "cycles"})
    stranger.send("plain 100")
    tids = [int(tid) for tid in command(target, "threads 100 4")]
    command(target, "children 10 2")
    stacks = Stacks(tracer.stop())
    assert (stacks.facts["event"], stacks.facts["frequencyHz"]) == ("cpu-clock", RATE)
    assert {at.thread.pid for at in stacks.timeline} == {target.pid}
    assert in_spin(stacks, "tid").keys() == set(tids)
    assert_rate(in_spin(stacks, "tid").total(), 400)
    [path] = through(stacks, "spin")
    assert path[-3:] == ("worker", "burn", "spin") and len(path) == 5


@pytest.mark.parametrize("how", ["follow", "run", "binary"])
def test_short_lived_children_are_sampled_across_their_execs(
    spawn, uprof, tmp_path, how
):
    program = shutil.copy(frames_program(), tmp_path)
    if how == "run":
        tracer = uprof.run(SAMPLE, "--", program)
        target = tracer.process
        target.expect("ready")
    elif how == "follow":
        target = start_frames(spawn, program)
        tracer = uprof.attach(target, SAMPLE, "--follow")
    else:
        target = start_frames(spawn, program)
        tracer = uprof.start("attach", SAMPLE, "--binary", program).wait_until_armed()
        command(start_frames(spawn), "plain 20")
    pids = {int(pid) for pid in command(target, "children 8 20")}
    stacks = Stacks(tracer.finish() if how == "run" else tracer.stop())
    assert in_spin(stacks, "pid").keys() == pids
    assert_rate(in_spin(stacks, "pid").total(), 2 * 8 * 20)
    assert {from_main(path) for path in through(stacks, "spin")} == {
        ("children", "burn", "spin"),
        ("plain", "burn", "spin"),
    }


def test_binary_names_the_ended_child_of_an_idle_process(spawn, uprof, tmp_path):
    program = shutil.copy(frames_program(), tmp_path)
    target = start_frames(spawn, program)
    tracer = uprof.start("attach", SAMPLE, "--binary", program).wait_until_armed()
    with stopped(tracer.process.pid):
        command(target, "children 20 1")
    paths = {from_main(path) for path in through(Stacks(tracer.stop()), "spin")}
    assert ("children", "burn", "spin") in paths


def test_a_program_that_is_written_over_is_read_again(uprof, tmp_path):
    script = 'for p; do cat "$p" > copy; chmod +x copy; ./copy 100; sleep 0.2; done'
    programs = [frames_program(), frames_program("clang", "-O0")]
    tracer = uprof.run(SAMPLE, "--", "sh", "-c", script, "sh", *programs)
    stacks = Stacks(tracer.finish())
    last = max(stacks.timeline, key=lambda at: ("spin" in names(at.stack), at.time))
    assert from_main(names(last.stack))[:3] == ("plain", "burn", "spin")


@pytest.mark.parametrize(
    "wrapper",
    [
        [],
        ["unshare", "--pid", "--fork", "--mount-proc"],
        ["unshare", "--time", "--fork", "--monotonic", "100000"],
    ],
    ids=["host", "pid_namespace", "time_namespace"],
)
def test_samples_have_the_ids_and_the_clock_of_rows(spawn, tmp_path, wrapper):
    uprof = Uprof(spawn, tmp_path, [*wrapper, UPROF])
    tracer = uprof.run(SAMPLE, "-f", "burn", "--", frames_program())
    tracer.process.expect("ready")
    tids = {int(tid) for tid in command(tracer.process, "threads 20 3")}
    capture = tracer.finish()
    calls = {row.nativeTid: row for row in capture.rows("burn")}
    moments = [at for at in Stacks(capture).timeline if "spin" in names(at.stack)]
    assert {at.thread.tid for at in moments} == calls.keys() == tids
    for at in moments:
        call = calls[at.thread.tid]
        assert call.startMonoNs <= at.time <= call.endMonoNs
        assert at.thread.pid == call.pid and "worker" in names(at.stack)


def test_samples_that_find_the_buffer_full_are_counted(spawn, uprof):
    target = start_frames(spawn)
    tracer = uprof.attach(target, SAMPLE, "--buffer", "256K")
    tracer.process.signal(signal.SIGSTOP)
    command(target, "plain 300")
    tracer.process.signal(signal.SIGCONT)
    stacks = Stacks(tracer.stop())
    lost = stacks.facts["lost"]
    assert lost["bufferFull"] > stacks.samples
    assert "raise --buffer" in " ".join(uprof.ok("report", tracer.output).split())
    assert_rate(sum(lost.values()) + stacks.samples, 300)
    assert {from_main(p) for p in through(stacks, "spin")} == {
        ("plain", "burn", "spin")
    }


def test_the_default_rate_and_max(spawn, uprof):
    target = start_frames(spawn)
    stacks = Stacks(uprof.attach(target, "--sample").stop())
    assert (stacks.facts["frequencyHz"], stacks.samples) == (99, 0)
    tracer = uprof.attach(target, "--sample=max")
    command(target, "plain 50")
    stacks = Stacks(tracer.stop())
    with open("/proc/sys/kernel/perf_event_max_sample_rate") as limit:
        assert stacks.facts["frequencyHz"] == min(int(limit.read()), 20000)
    assert stacks.total("spin")


def test_two_capabilities_are_enough(spawn, public_dir):
    with open("/proc/sys/kernel/perf_event_paranoid") as setting:
        if int(setting.read()) > 2:
            pytest.skip("kernel.perf_event_paranoid is above 2")
    program = shutil.copy(frames_program(), public_dir)
    target = start_frames(spawn, program, **AS_NOBODY)
    capabilities = "-all,+bpf,+perfmon"
    user = ["--reuid=65534", "--regid=65534", "--clear-groups"]
    kept = [f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"]
    words = ["setpriv", *user, *kept, shutil.copy(UPROF, public_dir)]
    tracer = Uprof(spawn, public_dir, words).attach(target, SAMPLE)
    command(target, "plain 40")
    [path] = through(Stacks(tracer.stop()), "spin")
    assert from_main(path) == ("plain", "burn", "spin")


@pytest.mark.parametrize(
    "options, phrase",
    [
        (["--sample=0"], "not a rate"),
        (["--sample=fast"], "not a rate"),
        (["--sample", "--unwind", "lbr"], "auto, fp or dwarf"),
        (["--sample", "--branches"], "name one with -f"),
        (["-f", "main", "--unwind", "fp"], "add --sample"),
    ],
)
def test_wrong_options_are_refused(spawn, uprof, options, phrase):
    result = uprof("attach", "--pid", start_frames(spawn).pid, *options)
    assert_refused(result, 2, phrase)


def test_the_users_of_a_library_cannot_be_sampled(uprof):
    library = build("startup_library.c", shared=True)
    assert_refused(uprof("attach", "--binary", library, "--sample"), 1, "is a library")
