# SPDX-License-Identifier: MIT
"""Targets whose path leads elsewhere: containers, upgrades and deleted files."""

import hashlib
import mmap
import os
import shutil
from pathlib import Path

import pytest
from harness import wait_until
from support.hazards import (
    ask,
    assert_rows,
    breakpoints,
    calls,
    default_and_sites,
    each_link_kind,
    finish,
    hazard,
    launch,
    listed,
    message,
    only_child,
    status,
)

pytestmark = pytest.mark.bpf

# The upper layer is on a tmpfs, since the test's folder may itself be an overlay.
CONTAINER = """
mount -t tmpfs none layers && mkdir layers/upper layers/work || exit
options=lowerdir=image,upperdir=layers/upper,workdir=layers/work
mount -t overlay -o $options none root || { echo unsupported; exit; }
exec chroot root /usr/bin/family
"""


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@each_link_kind
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_the_mapped_program_is_probed(spawn, uprof, tmp_path, fate, links):
    program = shutil.copy(hazard("family.c"), tmp_path)
    target = launch(spawn, program)
    os.unlink(program)
    if fate == "replaced":
        shutil.copy(hazard("family.c", flags=["-O0"]), program)
    tracer = uprof.attach(target, "-f", "work", env=links)
    made = calls(target, "work 10")
    capture = finish(tracer, target)
    assert_rows(capture, "work", made)
    assert capture.manifest["sources"][program] == sha256(hazard("family.c"))


@pytest.mark.parametrize("named_by", ["nothing", "name", "path"])
def test_the_mapped_library_is_probed_after_an_upgrade(
    spawn, uprof, tmp_path, named_by
):
    library = shutil.copy(hazard("plugin.c", shared=True), tmp_path)
    target = launch(spawn, hazard("host.c"), library)
    ask(target, "load")
    os.unlink(library)
    shutil.copy(hazard("plugin.c", shared=True, flags=["-O0"]), library)
    file = {"nothing": "", "name": "libplugin.so:", "path": f"{library}:"}[named_by]
    tracer = uprof.attach(target, "-f", f"{file}plugin_work")
    made = calls(target, "work 10")
    capture = finish(tracer, target)
    [label] = [label for label in capture.timing if capture.entries(label)]
    assert_rows(capture, label, made)


@pytest.fixture
def container(spawn, tmp_path):
    """A target with its own mounts, pids and root, and the pid that we see it by."""
    for folder in "image/usr/bin", "layers", "root/usr/bin":
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(hazard("family.c", flags=["-static"]), tmp_path / "image/usr/bin")
    # What the target's path leads to outside its namespace.
    shutil.copy(hazard("family.c", flags=["-O0"]), tmp_path / "root/usr/bin")
    path = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    target = spawn("unshare", "-m", "-p", "-f", "sh", "-c", CONTAINER, env=path)
    if target.readline() == "unsupported":
        pytest.skip(f"cannot mount an overlay: {target.wait().stderr}")
    return target, only_child(target.pid)


def as_seen_outside(pid):
    """Maps the id that each thread knows itself by to the one that ps shows."""
    tids = os.listdir(f"/proc/{pid}/task")
    return {int(status(tid)["NSpid"][-1]): int(tid) for tid in tids}


@each_link_kind
def test_a_target_in_a_container(uprof, container, links):
    target, pid = container
    ask(target, "park 10")
    outside = as_seen_outside(pid)
    tracer = uprof.attach(pid, "-f", "work", env=links)
    made = calls(target, "work 10") + calls(target, "wake")
    capture = finish(tracer, target)
    assert capture.manifest["pid"] == pid and {call.pid for call in made} == {1}
    made = [call._replace(pid=pid, tid=outside[call.tid]) for call in made]
    assert_rows(capture, "work", made)


@each_link_kind
def test_a_file_copied_up_is_traced_or_explained(uprof, container, tmp_path, links):
    target, pid = container
    os.chmod(f"/proc/{pid}/root/usr/bin/family", 0o700)
    tracer = uprof.start("attach", "--pid", pid, "-f", "work", env=links)
    process = tracer.process
    wait_until(lambda: "uprof: armed" in process.stderr or not process.alive(), "uprof")
    if process.alive():
        ask(target, "work 10")
        if finish(tracer, target).exact_calls("work") == 10:
            return
    else:
        assert process.wait().returncode == 1
    assert "overlay" in message(process.stderr, tmp_path), str(process)


@pytest.fixture
def relocated(tmp_path):
    """A program, and a library whose code the loader edits."""
    flags = ["-shared", "-fno-pic", "-mcmodel=large", "-Wl,-z,notext,-soname,libtr.so"]
    library = hazard("relocated_library.c", flags=flags, name="libtr.so")
    program = hazard("relocated_host.c", libraries=[library])
    return program, shutil.copy(library, tmp_path)


@default_and_sites
def test_a_file_with_text_relocations_is_refused(
    spawn, uprof, tmp_path, relocated, returns
):
    program, library = relocated
    options = ["--binary", library, "-f", "get", "--returns", returns]
    process = uprof.start("attach", *options).process
    wait_until(lambda: "uprof: armed" in process.stderr or not process.alive(), "uprof")
    target = launch(spawn, program, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert ask(target, "print") == ["42"]
    refusal = process.wait()
    assert refusal.returncode == 1
    assert "text relocations" in refusal.stderr and "-fPIC" in refusal.stderr


def test_a_callee_with_text_relocations_gets_no_branch_probes(
    spawn, uprof, tmp_path, relocated
):
    program, library = relocated
    target = launch(spawn, program, env={"LD_LIBRARY_PATH": str(tmp_path)})
    edited = breakpoints(target.pid, library)
    options = ["-f", "calls_get", "--branches=probes", "--branch-depth", 1]
    tracer = uprof.attach(target, *options)
    assert breakpoints(target.pid, library) == edited
    assert ask(target, "print") == ["42"]
    assert finish(tracer, target).exact_calls("calls_get") == 1


def test_code_with_text_relocations_proves_nothing(spawn, uprof, relocated):
    target = launch(spawn, relocated[0])
    assert "proven" not in listed(uprof, target, "calls_get")["calls_get"]["reason"]


def test_binary_says_that_a_private_mapping_shows_the_probes(uprof, tmp_path):
    path = Path(shutil.copy(hazard("family.c"), tmp_path))
    original = path.read_bytes()
    tracer = uprof.start("attach", "--binary", path, "-f", "work").wait_until_armed()
    with path.open("rb") as file:
        with mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as mapped:
            changed = {new for new, old in zip(mapped[:], original) if new != old}
        assert changed == {0xCC}
        assert file.read() == original
    assert "maps it as data" in tracer.process.stderr
    tracer.stop()
