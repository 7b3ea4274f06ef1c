# SPDX-License-Identifier: MIT
"""Which functions a pattern selects and what they are called, checked against nm."""

import shutil

import pytest
from support.core import assert_refused
from harness import TARGETS, build
from support.listing import addresses, listed, nm, plain, shapes


@pytest.fixture
def library():
    flags = [f"-Wl,--version-script={TARGETS}/planning/names.map", "-Wl,-z,now"]
    return build("planning/names.c", "planning/names_too.c", shared=True, flags=flags)


@pytest.fixture
def target(spawn):
    process = spawn(plain())
    process.expect("ready")
    return process


def load(target, library):
    target.send(str(library))
    target.expect("loaded")


def rust(mangling):
    flags = ["-C", "symbol-mangling-version=v0"] if mangling == "v0" else []
    return build("planning/sums.rs", flags=flags)


def test_an_exact_name_takes_no_longer_one(uprof, library):
    found = listed(uprof, library, "work")
    assert list(found) == ["work"]
    assert addresses(found) == nm(library)["work"]
    assert found["work"]["file"] == str(library)
    assert found["work"]["cost"] in ("fast", "slow")


def test_aliases_and_patterns_share_one_function(uprof, library):
    (address,) = nm(library)["work"]
    found = listed(uprof, library, "work", "work_alias", "wor?", hex(address))
    assert list(found) == ["work"]
    assert "work_alias" in found["work"]["warnings"][0]
    assert set(listed(uprof, library, "work*")) == {"work", "work_test"}


def test_statics_and_versions_get_a_suffix(uprof, library):
    names = nm(library)
    helpers = listed(uprof, library, "helper")
    assert set(helpers) == {f"helper@{address:#x}" for address in names["helper"]}
    versions = listed(uprof, library, "versioned")
    assert {name: int(f["address"], 16) for name, f in versions.items()} == {
        "versioned": min(names["versioned_new"]),
        "versioned@OLD": min(names["versioned_old"]),
    }


def test_clones_go_by_their_original(uprof, library):
    assert addresses(listed(uprof, library, "cloned")) == nm(library)["cloned.isra.0"]
    assert list(listed(uprof, library, "cloned")) == ["cloned"]
    parts = listed(uprof, library, "split")
    assert set(parts) == {"split", "split.part.0"}
    assert parts["split.part.0"]["warnings"]


@pytest.mark.parametrize(
    "pattern, names",
    [
        ("shapes::area", {"shapes::area(int)", "shapes::area(double, double)"}),
        ("shapes::area(double,double)", {"shapes::area(double, double)"}),
        ("_ZN6shapes5totalEi", {"shapes::total"}),
        ("shapes::twice", {"shapes::twice<int>", "shapes::twice<long>"}),
        ("shapes::twice<int>(int)", {"int shapes::twice<int>(int)"}),
        ("shapes::describe", {"shapes::describe[abi:cxx11]"}),
        ("shapes::Grid::operator[]", {"shapes::Grid::operator[]"}),
        ("shapes::Grid::operator[xy]", {"shapes::Grid::operatorx"}),
        ("*total", {"shapes::total", "shapes::safe_total"}),
    ],
)
def test_cxx_names(uprof, pattern, names):
    assert set(listed(uprof, shapes(), pattern)) == names


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_rust_names(uprof, mangling):
    program = rust(mangling)
    ((symbol, expected),) = [i for i in nm(program).items() if "4sums8wrapping" in i[0]]
    spellings = ["sums::wrapping", symbol]
    if mangling == "legacy":
        spellings.append(f"sums::wrapping::{symbol[-18:-1]}")
        assert uprof("list", program, "sums::wrapping::h" + "0" * 16).returncode == 1
    for spelling in spellings:
        found = listed(uprof, program, spelling)
        assert (list(found), addresses(found)) == (["sums::wrapping"], expected)


def test_go_names(uprof):
    program = build("planning/counter.go")
    names = nm(program)
    (with_colon,) = [name for name in names if name.endswith(".eq.main.Counter")]
    for name in ("main.(*Counter).Add", with_colon):
        assert addresses(listed(uprof, program, name)) == names[name]


@pytest.mark.parametrize("kind", ["names", "c++", "legacy", "v0", "go"])
def test_every_listed_name_is_valid_input(uprof, library, kind):
    path = {
        "names": lambda: library,
        "c++": lambda: shapes(),
        "go": lambda: build("planning/counter.go"),
    }.get(kind, lambda: rust(kind))()
    everything = listed(uprof, path)
    assert len(everything) > 10
    assert addresses(listed(uprof, path, "--", *everything)) >= addresses(everything)
    for name in [name for name in everything if "@" in name][:10]:
        assert addresses(listed(uprof, path, name)) == addresses({0: everything[name]})


def test_names_reach_the_terminal_escaped(uprof, library):
    table = uprof.ok("list", library, "red*")
    assert "\x1b" not in table
    shown = table.splitlines()[1].split()[0]
    assert list(listed(uprof, library, shown)) == ["red\x1b[31m"]


def test_a_bare_address_in_a_stripped_file(uprof, spawn, tmp_path):
    (address,) = nm(plain())["leaf"]
    assert spawn("strip", "-o", "bare", plain()).wait().returncode == 0
    assert list(listed(uprof, tmp_path / "bare", hex(address))) == [hex(address)]
    assert_refused(uprof("list", "bare", "leaf"), 1, "stripped")
    assert_refused(uprof("list", "bare", "0x1"), 1, "no code lies at")
    inside = uprof("list", "bare", hex(address + 1))
    assert inside.returncode == 1 and "cannot trace" in inside.stderr


def test_what_cannot_be_probed_is_listed_as_skipped(uprof):
    program = shapes()
    answer = uprof.json("list", program, "*")
    skipped = {int(item["address"], 16): item["reason"] for item in answer["skipped"]}
    for name in ("_start", "_ZN6shapes12checked_areaEi.cold"):
        assert skipped[min(nm(program)[name])]
    result = uprof("list", program, "_start")
    assert result.returncode == 1 and "cannot trace _start" in result.stderr


def test_inlining_is_told(uprof, library):
    (warning,) = listed(uprof, library, "partly_inlined")["partly_inlined"]["warnings"]
    assert "inlined at 3 call sites" in warning
    assert_refused(uprof("list", library, "only_inlined"), 1, "inlined", "2 call sites")


def test_ifunc_gives_implementations_and_never_the_resolver(uprof, library, target):
    def entries(*where):
        sites = listed(uprof, *where, "picked")["picked"]["sites"]
        return {int(s["address"], 16) for s in sites if s["role"] == "entry"}

    names = nm(library)
    assert entries(library) == names["picked_slow"] | names["picked_fast"]
    load(target, library)
    assert entries("--pid", target.pid) == names["picked_fast"]


def test_files_of_a_process(uprof, library, target):
    def files(pattern):
        found = listed(uprof, "--pid", target.pid, pattern)
        return {name: function["file"] for name, function in found.items()}

    assert_refused(uprof("list", "-p", target.pid, "libnames:work"), 1, "by its path")
    assert files(f"{library}:work") == {"work": str(library)}
    load(target, library)
    for name in ("libnames", "libnames.so", library):
        assert files(f"{name}:leaf") == {"leaf": str(library)}
    assert files("plain:leaf") == {"leaf": str(plain())}
    assert files("leaf") == {"leaf": str(plain()), "leaf@libnames.so": str(library)}
    assert files("leaf@libnames.so") == {"leaf": str(library)}


def test_a_replaced_file_is_read_as_it_is_mapped(uprof, library, target, tmp_path):
    copy = shutil.copy(library, tmp_path)
    load(target, copy)
    (tmp_path / library.name).unlink()
    shutil.copy(plain(), copy)
    found = listed(uprof, "--pid", target.pid, f"{copy}:work")
    assert addresses(found) == nm(library)["work"]


@pytest.mark.parametrize(
    "pattern, status, phrase",
    [
        ("wrok", 1, "did you mean work"),
        ("WORK_TEST", 1, "did you mean work_test"),
        ("other_helper", 1, "calls_other_helper"),
        ("nothing_like_it", 1, "uprof list"),
        ("libnmaes:work", 1, "did you mean libnames"),
        ("/no/such/file.so:work", 1, "/no/such/file.so"),
        ("libnames:", 2, "names no function"),
        (":work", 2, "no file"),
        ("0xzz", 2, "not an address"),
    ],
)
def test_a_bad_pattern_is_refused(uprof, library, pattern, status, phrase):
    assert_refused(uprof("list", library, pattern), status, phrase)


def test_bad_usage_is_refused(uprof, library):
    assert_refused(uprof("list"), 2, "--pid")
    assert_refused(uprof("list", library, "--returns", "best"), 2, "proven")
    assert_refused(uprof("list", __file__), 1, "ELF")
