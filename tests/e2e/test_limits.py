# SPDX-License-Identifier: MIT
"""Input past a limit of docs/limits.md is refused, in little memory and CPU time."""

import hashlib
import json
import lzma
import os
import shutil
import struct

import pytest

from harness import SANITIZED, UPROF, Uprof, build, scaled
from support.hazards import ask, launch
from support.made_captures import assert_refused, set_key
from support.stored import copy_stored
from support.symbols import patched, program, sections, split, with_section

MIB, GIB, TIB = 1 << 20, 1 << 30, 1 << 40
CPU_SECONDS = 20


def capped(spawn, folder, address_space):
    if SANITIZED:
        pytest.skip("AddressSanitizer reserves terabytes, so no cap on addresses fits")
    limits = [f"--as={address_space}", f"--cpu={round(scaled(CPU_SECONDS))}"]
    return Uprof(spawn, folder, ["prlimit", *limits, "--core=0", UPROF])


@pytest.fixture
def uprof(spawn, tmp_path):
    return capped(spawn, tmp_path, 256 * MIB)


@pytest.fixture
def stored(tmp_path):
    return copy_stored(tmp_path)


def write_list(item, count):
    return lambda path: path.write_bytes(b"[" + item * count + b"0]")


JSON_BOMBS = {
    "sparse": (lambda path: os.truncate(path, TIB), "over the 256M"),
    "many values": (write_list(b"0,", 17_000_000), "16777216 values"),
    "within the limit, not the cap": (write_list(b"{},", 2_000_000), "out of memory"),
    "deep": (write_list(b'{"a":[', 1_000_000), "JSON"),
}


@pytest.mark.parametrize("bomb", JSON_BOMBS)
def test_a_giant_manifest(uprof, stored, bomb):
    plant, words = JSON_BOMBS[bomb]
    plant(stored / "whole" / "manifest.json")
    assert_refused(uprof("report", stored / "whole"), words)


@pytest.mark.parametrize(
    "plant, words",
    [
        (lambda path: os.truncate(path, TIB), "over the 256M"),
        (write_list(b"[", 1_000_000), "JSON"),
        (lambda path: set_key(path, "commands", [{"name": "a"}] * 4097), "4096 items"),
    ],
)
def test_a_giant_stat_result(uprof, stored, plant, words):
    plant(stored / "stat.json")
    sides = "--base stat.json --new stat-again.json".split()
    assert_refused(uprof("diff", *sides, cwd=stored), words)


@pytest.mark.parametrize("name", ["strings", "slowest", "stacks", "states", "edges"])
def test_a_sparse_file_that_the_manifest_vouches_for(uprof, stored, name):
    whole = stored / "whole"
    entry = name if name in ("strings", "slowest") else f"sections.{name}.file"
    os.truncate(whole / f"{name}.bin", TIB)
    set_key(whole / "manifest.json", f"{entry}.bytes", TIB)
    assert_refused(uprof("report", whole), f"{name}.bin", "never written")


@pytest.mark.parametrize(
    "grown, words",
    [
        (["ringRows"], "1G of unused slots"),
        (["ringRows", "callsSeen", "rowsRetained"], "not in its slot"),
    ],
)
def test_a_sparse_ring(uprof, stored, grown, words):
    manifest = stored / "window" / "manifest.json"
    entry = json.loads(manifest.read_text())["timing"]["stall"]
    size = 2**32 * entry["columnsPerRow"] * 8
    entry |= dict.fromkeys(grown, 2**32) | {"bytes": size, "statistics": None}
    set_key(manifest, "timing.stall", entry)
    os.truncate(manifest.parent / entry["path"], size)
    assert_refused(uprof("report", manifest), words)


def test_one_ring_cannot_stand_for_many(uprof, stored):
    manifest = stored / "window" / "manifest.json"
    entry = json.loads(manifest.read_text())["timing"]["stall"]
    set_key(manifest, "timing.twin", entry)
    assert_refused(uprof("report", manifest), "the path of another function")


@pytest.mark.parametrize(
    "key, value, view",
    [
        ("timing.order.callsOpen", 2**60, []),
        ("timing.order.slowestRows", 2**60, []),
        ("sampleColumns.ticket", [str(n) for n in range(100_000)], []),
        ("baseColumns", ["sequence"] * 100_000, []),
        ("sections.states.stays", 2**60, ["--states"]),
        ("sections.edges.ids", 2**60, ["--edges"]),
        ("sections.edges.paths", 2**59, ["--edges"]),
        ("sections.stacks.samples", 2**33 + 1, ["--stacks"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_huge_count(uprof, stored, key, value, view):
    set_key(stored / "whole" / "manifest.json", key, value)
    assert_refused(uprof("report", stored / "whole", *view), key.split(".")[-1])


def test_a_huge_count_among_the_stacks(uprof, stored):
    data = b"\x01\x00" + b"\xff" * 8 + b"\x7f"
    digest = hashlib.sha256(data).hexdigest()
    (stored / "whole" / "stacks.bin").write_bytes(data)
    entry = {"path": "stacks.bin", "bytes": len(data), "sha256": digest}
    set_key(stored / "whole" / "manifest.json", "sections.stacks.file", entry)
    assert_refused(uprof("report", stored / "whole", "--stacks"), "in its files")


def repeated(option, value, count):
    return [word for n in range(count) for word in (option, value.format(n))]


def values(count):
    return ",".join(map(str, range(count)))


PROBE = ["run", "-f", "main"]
WATCH = ["watch", "--binary", "none", "-f", "main", "-d", "1s"]
WRONG_USAGE = {
    "brackets": ([*PROBE, "--where", "(" * 100_000], "nested too deeply"),
    "negations": ([*PROBE, "--where", "!" * 100_000 + "1"], "nested too deeply"),
    "sum": ([*PROBE, "--where", "1+" * 50_000 + "1"], "too long"),
    "fields": ([*PROBE, "--where", "a" + ".b" * 50_000], "too long"),
    "digits": ([*PROBE, "--where", "9" * 100_000], "64 bits"),
    "literal": ([*PROBE, "--where", f'str(arg0) == "{"x" * 65}"'], "64 bytes"),
    "argument": ([*PROBE, "--where", "arg64"], "arg63"),
    "column name": ([*PROBE, "-a", "n" * 65 + "=1"], "at most 64"),
    "columns": ([*PROBE, *repeated("-a", "c{}=1", 13)], "12"),
    "counters": ([*PROBE, *repeated("--counter", "r1{}", 9)], "no more than 8"),
    "ignored": ([*PROBE, *repeated("--ignore-edges-in", "{}", 33)], "at most 32"),
    "rows": ([*PROBE, "--rows", 2**32 + 1], "to 4294967296"),
    "slowest": ([*PROBE, "--keep-slowest", 100_001], "to 100000"),
    "snapshots": ([*PROBE, "--keep-snapshots", 100_001], "to 100000"),
    "keys": ([*PROBE, "--max-keys", 1_000_001], "to 1000000"),
    "depth": ([*PROBE, "--branch-depth", 17], "to 16"),
    "buffer": ([*PROBE, "--buffer", "2G"], "1G"),
    "memory": ([*PROBE, "--memory", "9" * 30 + "T"], "--memory"),
    "duration": ([*PROBE, "-d", "9" * 400 + "h"], "--duration"),
    "period": ([*WATCH, "--period", "9000h"], "over a year"),
    "ranking": (["report", "none", "--slowest", 1_000_001], "to 1000000"),
    "runs": (["stat", "-r", 1_000_001], "to 1000000"),
    "events": (["stat", *repeated("-e", "r1{}", 65)], "no more than 64"),
    "parameters": (["stat", *repeated("--param", "p{}=1", 9)], "no more than 8"),
    "combinations": (
        ["stat", *repeated("--param", "p{}=" + values(1000), 8), "--env"]
        + ["A=" + "".join(f"{{p{n}}}" for n in range(8))],
        "4096 combinations",
    ),
    "commands": (
        ["stat", "--param", "p=" + values(1000), *repeated("-c", "true {{p}}", 5)],
        "over 4096 commands",
    ),
    "namesakes": (["stat", *repeated("-c", "true", 4097)], "over 4096 commands"),
    "filled text": (
        ["stat", "--param", "p=" + "x" * 100_000, "-c", "true " + "{p}" * 30_000],
        "over 16M",
    ),
}


@pytest.mark.parametrize("case", WRONG_USAGE)
def test_options_and_expressions(uprof, case):
    words, phrase = WRONG_USAGE[case]
    takes_command = words[0] in ("run", "stat") and "-c" not in words
    result = uprof(*words, *["--", "true"] * takes_command)
    assert result.returncode == (125 if words[0] == "run" else 2), result.stderr
    assert phrase in result.stderr and len(result.stderr) < 4096


@pytest.mark.parametrize(
    "pattern",
    ["x" * 100_000, "*a" * 50_000 + "b", "[" * 100_000, "a::" * 30_000, "<(" * 50_000],
    ids=["name", "stars", "classes", "scopes", "brackets"],
)
def test_a_long_pattern_matches_nothing(uprof, stored, pattern):
    for command in (["list", program()], ["report", stored / "whole", "-f"]):
        result = uprof(*command, pattern)
        assert result.returncode in (1, 2) and not result.stdout, result.stderr
        assert "out of memory" not in result.stderr and "; " in result.stderr


def test_a_giant_program(uprof, tmp_path):
    path = shutil.copy(program(), tmp_path / "app")
    os.truncate(path, 65 * GIB)
    assert_refused(uprof("list", path), "limit")


def test_a_giant_symbol_table(spawn, tmp_path):
    uprof = capped(
        spawn, tmp_path, 640 * MIB
    )  # addresses are reserved for the whole file
    size_field = sections(program().read_bytes())[".symtab"].header + 32
    path = patched(program(), tmp_path / "app", (size_field, "<Q", 24 << 24))
    os.truncate(path, 400 * MIB)
    assert_refused(uprof("list", path), "symbol table")


def test_compressed_names_that_unpack_without_end(uprof, tmp_path):
    stripped, _ = split(program("-rdynamic"), tmp_path, link=False)
    bomb = lzma.compress(bytes(65 * MIB), preset=0)
    result = uprof("list", with_section(stripped, ".gnu_debugdata", bomb), "main")
    assert result.returncode == 0 and "limit of 64 MiB" in result.stderr


@pytest.mark.bpf
@pytest.mark.parametrize("kind", ["map", "dump"])
def test_a_giant_file_of_jit_names_costs_only_names(spawn, tmp_path, kind):
    uprof = capped(spawn, tmp_path, GIB)
    target = launch(spawn, build("jit.c"), kind)
    names = {"map": f"/tmp/perf-{target.pid}.map", "dump": f"jit-{target.pid}.dump"}
    path = tmp_path / names[kind]
    try:
        ask(target, "load 1 0")
        ask(target, "flush")
        with open(path, "ab") as file:
            # To a jitdump, the head of a record that says that it has 4 GiB.
            file.write(struct.pack("<IIQ", 0, 2**32 - 1, 0))
            file.truncate(TIB)
        tracer = uprof.attach(target, "--sample=499", "--buffer", "1M")
        ask(target, "run 0 100")
        warnings = tracer.stop().manifest["sections"]["stacks"]["warnings"]
    finally:
        path.unlink()
    stacks = uprof.ok("export", tracer.output, "--format", "folded")
    # Once uprof gives up on a map, an unread line may have renamed any address.
    gave_up = f"{path} is longer than" in " ".join(warnings)
    assert "run_slot;code_1" in stacks or (gave_up and "[generated code]" in stacks)
