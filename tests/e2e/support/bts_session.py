# SPDX-License-Identifier: MIT
"""A recording with --branches=bts, whose simulated kernel replays single-stepped calls.

The target makes the same calls under real probes, so the rows are real.
"""

import shutil
import signal
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from harness import wait_until
from harness.edges import Edges, PathFlag
from support.bts_replay import Replayer, call_sets, single_calls_program
from support.core import command, functions
from support.stepping import step

UNTRACED = PathFlag.NOT_MATCHED | PathFlag.HAS_GAP


def private_program(folder, *how):
    return Path(shutil.copy(single_calls_program(*how), folder))


class Replay:
    """Steps the commands, one outermost call each; then traces a second process."""

    def __init__(
        self,
        spawn,
        uprof,
        folder,
        kernel,
        names,
        commands,
        *options,
        returns="sites",
        program=None,
        probed=None,
        mode="--pid",
    ):
        program = program or private_program(folder)
        self.names, self.uretprobes = names, returns == "uretprobe"
        self.trace = step(spawn, folder, program, names, *commands)
        self.calls = dict(zip(commands, self.trace.calls, strict=True))
        self.kernel, self.replayer = kernel, None
        options = [
            "--branches",
            "--returns",
            returns,
            *functions(*probed or names),
            *options,
        ]
        if mode == "run":
            self.tracer = uprof.run(*options, "--", program, env=kernel.environment)
            self.target, (self.pid,) = self.tracer.process, kernel.events
            self.target.expect("ready")
        else:
            self.target = spawn(program)
            self.target.expect("ready")
            self.pid = self.target.pid
            options += [mode, program if mode == "--binary" else self.pid]
            self.tracer = uprof.start("attach", *options, env=kernel.environment)
            self.tracer.wait_until_armed()
        self.tid = self.pid

    def call(self, line, then_idles=True):
        """Returns the records that the area took."""
        event = self.kernel.events[self.tid]
        before = time.monotonic_ns()
        command(self.target, line)
        after = time.monotonic_ns()
        self.replayer = self.replayer or Replayer(
            self.trace, self.pid, self.names, self.uretprobes
        )
        records = self.replayer.records(self.calls[line])
        with event.lock:
            count = event.run(records[:-1], before) + event.run(records[-1:], after)
            if then_idles:
                event.run(self.replayer.idle_records(self.calls[line]), after)
            event.switch_out(after)
        return records[:count]

    @contextmanager
    def reader_stopped(self):
        self.kernel.events[self.tid].wait_until_read()
        self.tracer.process.signal(signal.SIGSTOP)
        state = Path(f"/proc/{self.tracer.process.pid}/stat")
        wait_until(lambda: ") T " in state.read_text(), "uprof to stop")
        yield
        self.tracer.process.signal(signal.SIGCONT)

    def finish(self):
        self.capture = self.tracer.stop()
        self.edges = Edges(self.capture)
        assert self.edges.source == "bts"
        return self.edges

    def paths(self, name):
        rows = self.capture.rows(name)
        return [self.edges.path(row) for row in rows if not row.raised]


def assert_as_stepped(edges, capture, trace, names):
    assert edges.counts() == trace.edges()
    expected = call_sets(trace, names)
    for name in names:
        paths = [edges.path(row) for row in capture.rows(name) if not row.raised]
        assert paths == [(taken, 0) for taken in expected[name]], name
    outcomes = Counter((*trace.locate(b.source), b.taken) for b in trace.branches())
    for site in edges.sites:
        if site.kind == "conditional":
            at = site.at[:2]
            assert (site.taken, site.not_taken) == (
                outcomes[*at, True],
                outcomes[*at, False],
            ), site
    assert edges.facts["gapCount"] == 0 and not capture.errors.get("branchGap")


def calls_of(**counts):
    return [f"{name} {n}" for name, count in counts.items() for n in range(count)]


def replay_all(replay, names, commands, **options):
    session = replay(names, commands, **options)
    for line in commands:
        session.call(line)
    assert_as_stepped(session.finish(), session.capture, session.trace, names)
    return session
