# SPDX-License-Identifier: MIT
"""The capabilities that `uprof doctor` names are enough, and each of them is needed."""

import json
import os
import shutil

import pytest
from support.core import NOBODY, assert_refused, leaf_values, values
from harness import UPROF, Uprof, build

pytestmark = pytest.mark.bpf

each_owner = pytest.mark.parametrize("owner", ["own", "other"])
with_and_without_multi = pytest.mark.parametrize(
    "disabled", ["", "uprobe_session,uprobe_multi"], ids=["best", "perf"]
)


class Nobody:
    """Runs uprof as a user who is not root, in a folder that the user can reach."""

    def __init__(self, spawn, folder, disabled):
        self.spawn = spawn
        self.folder = folder
        self.environment = {"UPROF_DISABLE": disabled}
        self.program = shutil.copy(UPROF, folder)
        self.target_program = shutil.copy(build("calls.c", flags=["-O2"]), folder)

    def holding(self, capabilities):
        names = "".join(f",+{name.lower()[len('cap_'):]}" for name in capabilities)
        sets = ("inh-caps", "ambient-caps", "bounding-set")
        setpriv = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        setpriv += [f"--{name}=-all{names}" for name in sets]
        return Uprof(self._spawn, self.folder, ["setpriv", *setpriv, self.program])

    def advised(self, owner):
        """What doctor tells a user who has no capability yet."""
        report = json.loads(self.holding([])("doctor", "--json").stdout)
        more = report["otherUserCapabilities"] if owner == "other" else []
        return report["capabilities"] + more

    def start_target(self, owner):
        """Only its owner can read the program."""
        uid = NOBODY if owner == "own" else NOBODY - 1
        os.chown(self.target_program, uid, uid)
        os.chmod(self.target_program, 0o700)
        target = self._spawn(self.target_program, user=uid, group=uid, extra_groups=[])
        target.expect("ready")
        return target

    def _spawn(self, *command, **options):
        return self.spawn(*command, cwd=self.folder, env=self.environment, **options)


@with_and_without_multi
@pytest.mark.parametrize("owner, returns", [("own", "auto"), ("other", "sites")])
def test_the_named_capabilities_attach(spawn, public_dir, owner, returns, disabled):
    nobody = Nobody(spawn, public_dir, disabled)
    uprof = nobody.holding(nobody.advised(owner))
    assert uprof.json("doctor")["ready"] is True
    target = nobody.start_target(owner)
    tracer = uprof.attach(target, "-f", "leaf", "--returns", returns)
    assert target.ask("leaf 100") == "done"
    capture = tracer.stop()
    assert capture.exact_calls("leaf") == 100
    assert values(capture.rows("leaf")) == leaf_values(range(100))
    assert capture.path.stat().st_uid == NOBODY
    assert target.wait().returncode == 0


@with_and_without_multi
def test_the_named_capabilities_run_a_command(spawn, public_dir, disabled):
    nobody = Nobody(spawn, public_dir, disabled)
    uprof = nobody.holding(nobody.advised("own"))
    tracer = uprof.run("-f", "leaf", "--", nobody.target_program)
    tracer.process.expect("ready")
    assert tracer.process.ask("leaf 100") == "done"
    assert tracer.finish().exact_calls("leaf") == 100


@with_and_without_multi
@each_owner
def test_a_dropped_capability_is_named(spawn, public_dir, owner, disabled):
    nobody = Nobody(spawn, public_dir, disabled)
    advised, own = nobody.advised(owner), nobody.advised("own")
    needed = own if owner == "own" else [name for name in advised if name not in own]
    # The kernel takes this one in place of CAP_BPF and CAP_PERFMON.
    if "CAP_SYS_ADMIN" in needed:
        needed = ["CAP_SYS_ADMIN"]
    assert needed
    target = nobody.start_target(owner)
    for dropped in needed:
        uprof = nobody.holding(name for name in advised if name != dropped)
        tracer = uprof.start("attach", "--pid", target.pid, "-f", "leaf", "-d", "1ms")
        assert_refused(tracer.process.wait(), 1, dropped)
        assert not tracer.output.exists()
    assert target.ask("leaf 1") == "done"
