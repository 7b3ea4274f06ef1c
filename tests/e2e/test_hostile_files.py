# SPDX-License-Identifier: MIT
"""Files that the target's owner could plant. Each must be refused, never obeyed."""

import lzma
import os
import random
import struct

import pytest
from harness.toolchain import build
from support.symbols import (
    copy,
    dump,
    messages,
    names,
    patched,
    program,
    sections,
    split,
    with_section,
    without_section_headers,
)

MUTANTS = int(os.environ.get("UPROF_TEST_MUTANTS", "150"))
EXTREMES = [
    0,
    1,
    0x7F,
    0x80,
    0xFF,
    2**16 - 1,
    2**31,
    2**32 - 1,
    2**63,
    2**64 - 1,
]


@pytest.mark.parametrize(
    "edit, said",
    [
        ((0, "<I", 0), "not an ELF file"),
        ((0, "2s", b"#!"), "is a script"),
        ((4, "B", 1), "32-bit"),
        ((16, "<H", 1), "relocatable"),
        ((16, "<H", 4), "core dump"),
        ((18, "<H", 183), "AArch64"),
        ((32, "<Q", 2**63), "program header table"),
        ((40, "<Q", 2**40), "section header table"),
    ],
)
def test_bad_header(edit, said, uprof, tmp_path):
    result = uprof("list", patched(program(), tmp_path / "app", edit))
    assert result.returncode > 0 and said in result.stderr


def test_fifo_is_not_opened(uprof, tmp_path):
    os.mkfifo(tmp_path / "app")
    result = uprof("list", tmp_path / "app")
    assert result.returncode > 0 and "is a FIFO" in result.stderr


@pytest.mark.parametrize("kind", ["FIFO", "device", "directory", "symbolic links"])
def test_something_else_in_place_of_the_debug_file(kind, tmp_path):
    stripped, debug = split(program(), tmp_path)
    debug.unlink()
    if kind == "FIFO":
        os.mkfifo(debug)
    elif kind == "directory":
        debug.mkdir()
    else:
        debug.symlink_to("/dev/zero" if kind == "device" else debug)
    assert kind in messages(dump("file", stripped))


@pytest.mark.bpf
def test_link_does_not_lead_out_of_the_targets_root(spawn, uprof, tmp_path):
    _, debug = split(program("-static"), tmp_path / "root")
    debug.symlink_to(debug.rename(tmp_path / "outside.debug"))
    target = spawn("chroot", "root", "/app")
    target.expect("ready")
    result = uprof("list", "--pid", target.pid, "hidden_work")
    assert result.returncode > 0 and "hidden_work" in result.stderr

    outside = debug.readlink()
    copy(outside, tmp_path / "root" / outside.relative_to("/"))
    assert "hidden_work" in uprof.ok("list", "--pid", target.pid, "hidden_work")


def test_debug_link_with_a_path(tmp_path):
    stripped, _ = split(program(), tmp_path, link=False)
    moved = copy(stripped, tmp_path / "bin" / "app")
    link = b"../app.debug".ljust(20, b"\0")
    rows = dump("file", with_section(moved, ".gnu_debuglink", link))
    assert "not a plain file name" in messages(rows)
    assert "hidden_work" not in names(rows)


def test_fifo_as_the_dwarf_supplement(tmp_path):
    os.mkfifo(tmp_path / "shared")
    path = copy(program(), tmp_path / "app")
    link = bytes(tmp_path / "shared") + b"\0" + bytes(range(20))
    rows = dump("file", with_section(path, ".gnu_debugaltlink", link), "twice")
    assert "is a FIFO" in messages(rows) and not rows["inlined"]


def test_xz_bomb(tmp_path):
    stripped, _ = split(program("-rdynamic"), tmp_path, link=False)
    bomb = lzma.compress(bytes(65 << 20), preset=0)
    rows = dump("file", with_section(stripped, ".gnu_debugdata", bomb))
    assert "limit of 64 MiB" in messages(rows) and "other_unit" in names(rows)


def test_oversized_compressed_section(tmp_path):
    path = program("-gz")
    size_field = sections(path.read_bytes())[".debug_info"].offset + 8
    bomb = patched(path, tmp_path / "app", (size_field, "<Q", 1 << 40))
    assert "limit of 1024 MiB" in messages(dump("file", bomb, "twice"))


def test_oversized_table_in_a_sparse_file(tmp_path):
    size_field = sections(program().read_bytes())[".symtab"].header + 32
    path = patched(program(), tmp_path / "app", (size_field, "<Q", 24 << 26))
    os.truncate(path, 2 << 30)
    assert "symbol table is malformed" in messages(dump("file", path))


def test_file_emptied_while_open(tmp_path):
    rows = dump("shrink", copy(program("-static"), tmp_path / "app"))
    assert rows["build-id"] and "cut short" in messages(rows)


def doubling_type(levels):
    """A<T, T>, nested: each level refers back to the one inside it."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    closers = "".join(f"S{digits[level + 1]}_E" for level in range(levels))
    return "1AI" + "S0_I" * levels + "iiE" + closers


@pytest.mark.parametrize(
    "name",
    [
        "_Z1fI" + doubling_type(34) + "Evv",
        "_Z1fIDp" + doubling_type(34) + "Evv",
        "_Z1f" + "P" * 5000 + "i",
        "_RNvMINtC1a1bFGzzzzzzzzz_EuEu1f",
        "_R" + "Nv" * 1300 + "C1a" + "1b" * 700,
    ],
    ids=["doubling", "silent doubling", "deep", "lifetimes", "deep Rust"],
)
def test_name_that_expands_without_end(name):
    assert dump("names", name)["name"] == [(name, name)]


def mutate(original, regions, seed):
    chance = random.Random(seed)
    data = bytearray(original)
    for _ in range(chance.randint(1, 6)):
        start, size = chance.choice(regions)
        width = chance.choice([1, 2, 4, 8])
        reach = chance.choice([size, min(size, 64)])
        at = (start + chance.randrange(reach)) // width * width
        value = chance.choice(
            [*EXTREMES, chance.getrandbits(64), chance.randrange(999)]
        )
        data[at : at + width] = struct.pack("<Q", value)[:width]
    return data[: chance.randrange(len(data))] if seed % 25 == 0 else data


@pytest.mark.parametrize("kind", ["c", "c++", "no sections", "debug file", "go"])
def test_mutated_files_under_the_sanitizers(kind, tmp_path):
    source, count, wanted = (
        program("-rdynamic", "-Wl,-z,pack-relative-relocs"),
        MUTANTS,
        None,
    )
    if kind == "c++":
        source = build("symbols_catch.cc")
    elif kind == "debug file":
        stripped, source = split(source, tmp_path)
    elif kind == "go":
        source = build("symbols_go.go", flags=["-ldflags=-s -w"])
        count, wanted = MUTANTS // 5, (".gopclntab", ".go.buildinfo")
    original = source.read_bytes()
    regions = []
    for name, section in sections(original).items():
        inside = 0 < section.size <= len(original) - section.offset
        if inside and (not wanted or name in wanted):
            regions += [(section.header, 64), *[(section.offset, section.size)] * 2]
    regions += [(0, 64), (64, 56 * 12)]
    if kind == "no sections":
        original = without_section_headers(source, tmp_path / "bare").read_bytes()

    paths = []
    for seed in range(count):
        path = tmp_path / str(seed) / "app"
        if kind == "debug file":
            mutant = copy(stripped, path).with_suffix(".debug")
        else:
            mutant = copy(source, path)
        mutant.write_bytes(mutate(original, regions, seed))
        paths.append(path)
    rows = dump("files", *paths)
    assert len(rows["file"]) == count
    assert rows["function"] and "damaged" in messages(rows)
