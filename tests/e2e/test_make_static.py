# SPDX-License-Identifier: MIT
"""make static, and its one file on machines that have no library at all."""

import re
import shutil

import pytest
from harness import BUILD, LONG, ROOT, Capture, Unavailable, Uprof, build
from harness.debian import kernel_image
from support.making import make
from support.symbols import build_id

STATIC = BUILD / "static"
IN_ROOT = """
mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" && exec chroot "$0" "$@"
"""

USERS = "root:x:0:0::/:/bin/sh\nalice:x:1500:1600::/home/alice:/bin/sh\n"
GROUPS = "own:x:1600:alice\nin:x:1601:bob,alice\nout:x:1602:alice2\n"

INIT = """#!/busybox sh
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
/busybox mount -t devtmpfs devtmpfs /dev
export NO_COLOR=1
/uprof run -f handle_order -o /capture -- /orders 123
echo "status $?"
/uprof report /capture
/busybox poweroff -f
"""

pytestmark = [
    pytest.mark.timeout(300),
    pytest.mark.unsanitized("the runtime cannot be linked statically"),
]


@pytest.fixture
def root(spawn, tmp_path):
    """A root folder that holds only the static uprof and busybox."""
    result = make(spawn, "static")
    if "Cannot get the source of Zydis" in result.stderr:
        raise Unavailable(result.stderr)
    assert result.returncode == 0, result
    root = tmp_path / "root"
    for name in "dev", "etc", "proc", "sys":
        (root / name).mkdir(parents=True)
    shutil.copy(STATIC / "uprof", root)
    shutil.copy(shutil.which("busybox"), root)
    return root


@pytest.fixture
def static(spawn, root, tmp_path):
    command = ["unshare", "--mount", "sh", "-c", IN_ROOT, root, "/uprof"]
    return Uprof(spawn, tmp_path, command)


@pytest.mark.parametrize("series", ["6.1", "6.12"] if LONG else ["6.1"])
def test_it_counts_calls_in_a_guest_without_libraries(spawn, root, tmp_path, series):
    shutil.copy(build(ROOT / "examples/orders.c", flags=["-static"]), root)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    archive = "./busybox find . | ./busybox cpio -o -H newc >../initrd"
    assert spawn("sh", "-c", archive, cwd=root).wait().returncode == 0

    machine = "-accel tcg -cpu max -m 512 -nic none -nodefaults -display none"
    boot = "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"
    console = (
        spawn(
            *("qemu-system-x86_64", *machine.split(), "-no-reboot", "-serial", "stdio"),
            *("-kernel", kernel_image(series), "-initrd", "initrd", "-append", boot),
        )
        .wait(250)
        .stdout
    )
    assert "status 0" in console, console
    [made] = re.findall(r"^(\d+) orders", console, re.MULTILINE)
    counted = re.findall(r"^handle_order +(\d+) ", console, re.MULTILINE)
    assert set(counted) == {made} == {"123"}, console


@pytest.mark.bpf
def test_users_and_groups_come_from_the_files(static, root):
    (root / "etc/passwd").write_text(USERS)
    (root / "etc/group").write_text(GROUPS)
    shutil.copy(build("calls.c", flags=["-static"]), root)
    status = ["/busybox", "cat", "/proc/self/status"]
    for user in "alice", "1500":
        seen = static.ok("run", "--sample", "-o", user, "--user", user, "--", *status)
        assert "Uid:\t1500\t1500\t1500\t1500\n" in seen
        assert "Groups:\t1600 1601 \n" in seen

    result = static("run", "-f", "leaf", "--user", "bob", "--", "/calls")
    assert result.returncode == 125
    assert "no user 'bob' in /etc/passwd" in result.stderr and "static" in result.stderr


@pytest.mark.bpf
def test_debuginfod_is_declined_with_a_remedy(static, root):
    program = shutil.copy(build("calls.c", flags=["-static", "-s"]), root)
    result = static("list", "/calls", env={"DEBUGINFOD_URLS": "file:///"})
    assert "a static uprof cannot use debuginfod" in result.stderr
    assert f"debuginfod-find debuginfo {build_id(program)}" in result.stderr


@pytest.mark.bpf
def test_a_manifest_in_utf_16_needs_no_converter(static, root):
    shutil.copy(build(ROOT / "examples/orders.c", flags=["-static"]), root / "é𝄞")
    static.ok("run", "-f", "handle_order", "-o", "/capture", "--", "/é𝄞", "12")
    assert Capture(root / "capture").exact_calls("handle_order") == 12
    report = static.json("report", "/capture")
    manifest = root / "capture/manifest.json"
    manifest.write_text(manifest.read_text("utf-8"), "utf-16")
    assert static.json("report", "/capture") == report


@pytest.mark.usefixtures("root")
def test_every_library_in_it_has_its_notice():
    linked = re.findall(
        r"^/\S*/(lib[a-zA-Z0-9]+)\S*\.a\(", (STATIC / "uprof.map").read_text(), re.M
    )
    assert {"libc", "libbpf", "libiberty"} <= set(linked)
    notice = (STATIC / "licenses/NOTICE").read_text()
    assert set(linked) - {"libuprof"} <= set(re.findall(r"\w+", notice))
    sources = (STATIC / "licenses/SOURCES").read_text()
    for name in "glibc", "elfutils", "libiberty", "libtraceevent", "nettle":
        assert f"{name}=" in sources
