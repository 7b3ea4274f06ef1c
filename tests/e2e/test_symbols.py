# SPDX-License-Identifier: MIT
"""Holds user/symbols against binutils and Go's own tools."""

import re
import struct
from pathlib import Path

import pytest
from harness.process import wait_until
from harness.toolchain import build
from support.symbols import (
    build_id,
    copy,
    dump,
    messages,
    names,
    program,
    tool,
    with_section,
    without_section_headers,
)

LINKS = [
    (f"-fuse-ld={linker}", kind)
    for linker in ("bfd", "gold", "lld", "mold")
    for kind in ("-pie", "-no-pie")
] + [("-static",), ("-static-pie",), ("-Wl,-z,pack-relative-relocs",)]
REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
NO_LINKS = ["--debug-dump=no-follow-links"]


def system_library(name):
    return Path(tool("gcc", f"-print-file-name={name}").strip()).resolve()


def readelf_symbols(path, table="--syms"):
    """Rows of address, size, type, section and name."""
    row = r"^ *\d+: (\w+) +(\w+) (\w+) +\w+ +\w+ +(\w+) (\S+)"
    return re.findall(row, tool("readelf", "-W", table, path), re.MULTILINE)


def readelf_functions(path):
    return {
        (name.split("@")[0], int(address, 16), int(size, 0))
        for address, size, kind, section, name in readelf_symbols(path)
        if kind in ("FUNC", "IFUNC") and section != "UND" and "$plt" not in name
    }


def readelf_frames(path):
    """The ranges, and the rule at each address where readelf prints one."""
    ranges, rules = set(), {}
    for entry in tool("readelf", *NO_LINKS, "-wF", path).split("\n\n"):
        if not (match := re.search(r"FDE cie=\w+ pc=(\w+)\.\.(\w+)", entry)):
            continue
        start, end = int(match[1], 16), int(match[2], 16)
        if start < end:
            ranges.add((start, end))
        for at, cfa, rest in re.findall(r"^(\w{16}) (\S+) (.*)", entry, re.MULTILINE):
            base, offset = re.fullmatch(r"(\w+)(.*)", cfa).groups()
            rule = (-1, 0) if base == "exp" else (REGISTERS.index(base), int(offset))
            if int(at, 16) < min(end, start + 4096):
                rules[int(at, 16)] = (*rule, int(rest.split()[-1] != "c-8"))
    return ranges, rules


def assert_frames_match(rows, path):
    ranges, rules = readelf_frames(path)
    assert ranges and set(rows["fde"]) == ranges
    changes = {at: tuple(rule) for at, *rule in rows["cfa"]}
    assert changes.keys() <= rules.keys() | {start for start, _ in ranges}
    current = None
    for at in sorted(changes.keys() | rules.keys()):
        current = changes.get(at, current)
        assert current == rules.get(at, current), hex(at)


def assert_imports_match(rows, path):
    symbols = readelf_symbols(path, "--dyn-syms")
    undefined = {name for *_, section, name in symbols if section == "UND"}
    assert {name for name, in rows["import"]} == undefined
    text = tool("readelf", "-rW", path)
    explicit = r"^(\w{16}) +\w{16} R_\w+ +(?:\w{16} ([^@ ]+)\S* \+ )?(\w+)$"
    expected = {
        (int(slot, 16), name, int(addend, 16))
        for slot, name, addend in re.findall(explicit, text, re.MULTILINE)
    }
    ours = set(rows["relocation"])
    assert expected and expected <= ours
    if ".relr.dyn" not in text:
        assert ours == expected
    elif packed := re.findall(r"^(\w{16})$", text, re.MULTILINE):
        assert {row[0] for row in ours - expected} == {int(at, 16) for at in packed}


@pytest.mark.parametrize("flags", LINKS, ids=" ".join)
def test_tables_match_readelf(flags):
    path = program(*flags)
    rows = dump("file", path)
    expected = readelf_functions(path)
    assert not messages(rows)
    assert rows["build-id"] == [(build_id(path),)]
    assert {row[:2] for row in rows["function"]} == {row[:2] for row in expected}
    assert {row for row in expected if row[2]} <= {row[:3] for row in rows["function"]}
    assert_frames_match(rows, path)
    assert_imports_match(rows, path)


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_library_without_section_headers(name, tmp_path):
    path, bare = system_library(name), tmp_path / name
    # With another build-id, no installed debug file adds names.
    identity = bytes.fromhex(build_id(path))
    bare.write_bytes(path.read_bytes().replace(identity, identity[::-1]))
    rows = dump("file", without_section_headers(bare, tmp_path / "bare"))
    assert not messages(rows)
    exported = {
        (name, int(address, 16), kind == "IFUNC")
        for address, _, kind, section, name in readelf_symbols(path, "--dyn-syms")
        if kind in ("FUNC", "IFUNC") and section != "UND"
    }
    ours = {(row[0] + row[3], row[1], row[5] == "ifunc") for row in rows["function"]}
    assert {row for row in exported if "@@" in row[0]} <= ours <= exported
    assert {row[1] for row in ours} == {row[1] for row in exported}
    assert_frames_match(rows, path)
    assert_imports_match(rows, path)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_cold_parts_belong_to_the_function_that_jumps_there(linker):
    path = program(f"-fuse-ld={linker}", "-pie")
    jumps = set()
    for body in tool("objdump", "-d", path).split("\n\n"):
        for part in re.findall(r"\tj\w+ +(\w+) <[\w.]+\.cold>", body):
            jumps.add((int(part, 16), int(body.split()[0], 16)))
    rows = dump("file", path)
    assert len(jumps) >= 3 and set(rows["cold"]) == jumps
    assert {"shared_name", "other_unit"} <= {
        row[4] for row in rows["function"] if row[5] == "cold"
    }


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cxx_handlers_and_inlined_calls(compiler):
    path = build("symbols_catch.cc", compiler=compiler)
    queries = ["shapes::twice", "_ZN6shapes5twiceEi", "catches"]
    rows = dump("file", path, *queries)
    named = {row[1]: row[4] for row in rows["function"]}
    pads = {(named[start], catches) for start, pad, catches in rows["site"] if pad}
    assert {("catches", 1), ("cleans_up", 0)} <= pads
    assert "throws" not in dict(pads)
    assert rows["inlined"] == list(zip(queries, [2, 2, 0]))
    assert rows["languages"] == [(1, 0, 1, 0)]


@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5", "-gz"])
def test_inlined_calls_of_a_function_with_no_symbol(flag):
    path = program(flag)
    rows = dump("file", path, "twice", "sink")
    assert "twice" not in names(rows) and rows["inlined"] == [("twice", 3)]
    address = re.search(r"(\w+) B sink", tool("nm", path))[1]
    assert rows["data"] == [("sink", int(address, 16))]
    assert rows["languages"] == [(0, 0, 0, 0)]


@pytest.mark.parametrize("flag", ["-g0", "-gsplit-dwarf"])
def test_no_count_of_inlined_calls_without_all_the_dwarf(flag):
    rows = dump("file", program(flag), "twice")
    assert not rows["inlined"] and "has no DWARF" in messages(rows)


def test_dwarf_supplement_is_a_relocatable_object(tmp_path):
    shared, path = tmp_path / "shared", copy(program(), tmp_path / "app")
    unit = build("symbols_other.c", flags=["-c"])
    tool("ld", "-r", "--build-id", "-o", shared, unit)
    link = b"shared\0" + bytes.fromhex(build_id(shared))
    rows = dump("file", with_section(path, ".gnu_debugaltlink", link), "twice")
    assert not messages(rows) and rows["inlined"] == [("twice", 3)]


def test_demangling_matches_cxxfilt():
    listed = tool("nm", "-Dj", system_library("libstdc++.so.6")).split()
    mangled = [name.split("@")[0] for name in listed if name.startswith("_Z")]
    plain = tool("c++filt", "-ip", *mangled).splitlines()
    full = tool("c++filt", "-i", *mangled).splitlines()
    assert len(mangled) > 1000
    assert dump("names", *mangled)["name"] == list(zip(plain, full))


def test_rust_names_and_clones():
    expected = {
        "_ZN4shop4cart5total17h0123456789abcdefE": "shop::cart::total",
        "_ZN4shop11a..cold..fn17h0123456789abcdefE.llvm.42": "shop::a::cold::fn",
        "_RNvNtCs1234_4shop4cart5total": "shop::cart::total",
        "_ZN4shop5totalEi.isra.0.cold": "shop::total",
        "_RNvCs1xDGV85I1S7_4shop5total": "shop::total",
        "_Read": "_Read",
    }
    assert [row[0] for row in dump("names", *expected)["name"]] == [*expected.values()]


@pytest.mark.parametrize(
    "link", ["", "-buildmode=pie", "-buildmode=pie -linkmode=external"]
)
def test_stripped_go_matches_its_symbol_table(link, tmp_path):
    flags = [link.split()[0]] if link else []
    flags += ["-ldflags=-linkmode=external"] if "external" in link else []
    path = build("symbols_go.go", flags=flags)
    tool("strip", "-o", tmp_path / "stripped", path)
    rows = dump("file", tmp_path / "stripped")
    ours = {row[1]: row for row in rows["function"] if row[6] != "native"}
    listed = re.findall(
        r"(\w+) +(\d+) [Tt] (.+)", tool("go", "tool", "nm", "-size", path)
    )
    symbols = {(int(at, 16), int(size), name) for at, size, name in listed}
    go = [row for row in symbols if re.match(r"(os|main|runtime|syscall)\.", row[2])]
    assert not messages(rows) and len(go) > 1000
    for address, size, name in go:
        if size:
            assert ours[address][2] <= size, name
            assert ours[address][6] == "assembly" or not name.endswith(".abi0"), name
            assert ours[address][6] == "go" or not name.startswith("os."), name
    kinds = {row[0]: row[5:] for row in ours.values()}
    assert kinds["main.cold"] == kinds["runtime.main"] == ("entry", "go")
    assert kinds["runtime.memmove"] == ("entry", "assembly")
    minor = re.search(r"go1\.(\d+)", tool("go", "version", path))[1]
    assert rows["languages"][0][3] == int(minor)


def test_go_is_never_taken_for_c_when_its_table_is_unknown(tmp_path):
    data = build("symbols_go.go").read_bytes()
    for magic in (0xFFFFFFF0, 0xFFFFFFF1):
        data = data.replace(struct.pack("<IHBB", magic, 0, 1, 8), bytes(8))
    (tmp_path / "old").write_bytes(data)
    rows = dump("file", tmp_path / "old")
    assert "Go 1.18 or later" in messages(rows)
    assert {row[6] for row in rows["function"]} == {"assembly"}


def mapped_program(rows):
    assert not messages(rows) and len(rows["interpreter"]) == 1
    [(identity, deleted, path)] = rows["program"]
    return identity, deleted, bytes.fromhex(str(path)).decode()


@pytest.mark.parametrize("name", ["two words", "two\nlines", "two\\012lines"])
def test_process_with_an_odd_path_and_no_main_thread(name, spawn, tmp_path):
    path = copy(program(), tmp_path / name)
    target = spawn(path)
    target.expect("ready")
    assert dump("process", target.pid)["anonymous"] == [(0,)]
    assert target.ask("leave") == "ready"
    status = Path(f"/proc/{target.pid}/status")
    wait_until(lambda: "zombie" in status.read_text(), "the main thread to exit")
    target.ask("jit")
    rows = dump("process", target.pid)
    assert mapped_program(rows) == (build_id(path), 0, str(path))
    assert rows["anonymous"] == [(1,)]


WITHOUT_MAP_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]


@pytest.mark.bpf
def test_replaced_files(spawn, tmp_path):
    path = copy(program(), tmp_path / "app")
    library = copy(system_library("libm.so.6"), tmp_path / "libm.so")
    identities = build_id(path), build_id(library)
    target = spawn(path, env={"LD_PRELOAD": str(library)})
    target.expect("ready")
    for replaced in (path, library):
        copy(program("-O1"), tmp_path / "new").rename(replaced)

    rows = dump("process", target.pid)
    assert mapped_program(rows) == (identities[0], 1, str(path))
    assert identities[1] in [row[0] for row in rows["library"]]
    rows = dump("process", target.pid, prefix=WITHOUT_MAP_FILES)
    assert rows["program"][0][0] == identities[0]
    assert re.search("libm.so was deleted.*CAP_CHECKPOINT_RESTORE", messages(rows))


@pytest.mark.bpf
def test_library_on_overlayfs_in_another_namespace(spawn, tmp_path):
    library = copy(system_library("libm.so.6"), tmp_path / "lower" / "libm.so")
    script = """mkdir top merged && mount -t tmpfs none top &&
        mkdir top/upper top/work &&
        mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work \
            none merged && LD_PRELOAD=merged/libm.so exec "$0"
    """
    target = spawn("unshare", "--mount", "sh", "-c", script, program())
    target.expect("ready")
    for prefix in ([], WITHOUT_MAP_FILES):
        rows = dump("process", target.pid, prefix=prefix)
        assert not messages(rows)
        assert build_id(library) in [row[0] for row in rows["library"]]


@pytest.mark.bpf
def test_another_users_process(spawn, public_dir):
    target = spawn(copy(program(), public_dir / "app"), user=65534)
    target.expect("ready")
    rows = dump("process", target.pid, prefix=["setpriv", "--bounding-set=-all"])
    assert "CAP_SYS_PTRACE" in messages(rows)
    only_ptrace = ["setpriv", "--bounding-set=-all,+sys_ptrace"]
    rows = dump("process", target.pid, prefix=only_ptrace)
    assert mapped_program(rows)[0] == build_id(program())
