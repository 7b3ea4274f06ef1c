# SPDX-License-Identifier: MIT
"""Where uprof finds names, and that they lead to the right calls."""

import ctypes.util
import functools
import http.server
import json
import lzma
import threading

import pytest
from harness.environment import UPROF
from harness.tracer import Uprof
from support.symbols import build_id, copy, program, split, tool, with_section

WORK = "hidden_work"


def listed(uprof, *target, **options):
    """The addresses given for WORK, and what was said on stderr."""
    result = uprof("list", "--json", *target, WORK, **options)
    functions = json.loads(result.stdout)["functions"] if not result.returncode else []
    return [int(str(row["address"]), 0) for row in functions], result.stderr


def truth(path):
    rows = [line.split() for line in tool("nm", path).splitlines()]
    return [int(row[0], 16) for row in rows if row[-1] == WORK]


def build_id_path(root, path):
    identity = build_id(path)
    return root / "usr/lib/debug/.build-id" / identity[:2] / f"{identity[2:]}.debug"


@pytest.mark.bpf
@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_same_rows_from_every_linker(linker, kind, spawn, uprof):
    target = spawn(program(f"-fuse-ld={linker}", kind))
    target.expect("ready")
    tracer = uprof.attach(target, "-f", WORK)
    calls = int(target.ask("go"))
    assert tracer.stop().exact_calls(WORK) == calls


def test_dynsym_alone(uprof, tmp_path):
    stripped, _ = split(program("-rdynamic"), tmp_path, link=False)
    found = {row["name"] for row in uprof.json("list", stripped)["functions"]}
    assert "other_unit" in found and WORK not in found


@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debug_link(place, identity, uprof, tmp_path):
    original = program(f"-Wl,--build-id={identity}")
    stripped, debug = split(original, tmp_path)
    (tmp_path / ".debug").mkdir()
    debug.rename(tmp_path / place)
    assert listed(uprof, stripped)[0] == truth(original)


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debug_file_from_another_build(identity, uprof, tmp_path):
    flag = f"-Wl,--build-id={identity}"
    stripped, debug = split(program(flag), tmp_path)
    split(program(flag, "-O1"), tmp_path / "other")[1].rename(debug)
    addresses, said = listed(uprof, stripped)
    assert not addresses and "another build" in said


@pytest.mark.bpf
@pytest.mark.parametrize("by", ["build-id", "link"])
def test_debug_file_in_the_targets_root(by, spawn, uprof, tmp_path):
    original, root = program("-static"), tmp_path / "root"
    _, debug = split(original, root, link=by == "link")
    if by == "build-id":
        # An absolute link means the target's root, not ours.
        place = build_id_path(root, original)
        place.parent.mkdir(parents=True)
        place.symlink_to(f"/{debug.name}")
    script = "mount --bind root root && cd root && pivot_root . . && exec /app"
    target = spawn("unshare", "--mount", "sh", "-c", script)
    target.expect("ready")
    tracer = uprof.attach(target, "-f", WORK)
    calls = int(target.ask("go"))
    assert tracer.stop().exact_calls(WORK) == calls


@pytest.mark.bpf
def test_debug_file_in_our_root(spawn, tmp_path):
    stripped, debug = split(program(), tmp_path / "bin", link=False)
    copy(debug, build_id_path(tmp_path, stripped))
    target = spawn(stripped)
    target.expect("ready")
    script = """mount -t overlay -o lowerdir=usr/lib:/usr/lib none /usr/lib &&
        exec "$0" "$@"
    """
    command = ["unshare", "--mount", "sh", "-c", script, UPROF]
    uprof = Uprof(spawn, tmp_path, command)
    assert listed(uprof, "--pid", target.pid)[0] == truth(program())


def test_mini_debug_info(uprof, tmp_path):
    stripped, debug = split(program(), tmp_path, link=False)
    tool("strip", "--strip-debug", debug)
    with_section(stripped, ".gnu_debugdata", lzma.compress(debug.read_bytes()))
    assert listed(uprof, stripped)[0] == truth(program())


def test_debuginfod_only_when_configured(uprof, tmp_path):
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    stripped, debug = split(program(), tmp_path, link=False)
    copy(debug, tmp_path / "served/buildid" / build_id(stripped) / "debuginfo")
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served"
    )
    env = {"DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        served, _ = listed(uprof, stripped, env=env | {"DEBUGINFOD_URLS": url})
        unasked, _ = listed(uprof, stripped, env=env | {"DEBUGINFOD_URLS": ""})
        server.shutdown()
    assert served == truth(program()) and not unasked
