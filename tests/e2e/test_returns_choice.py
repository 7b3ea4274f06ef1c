# SPDX-License-Identifier: MIT
"""Which functions get the uretprobe. What each does is known from its source."""

import shutil
import subprocess

import pytest
from support.core import each_build
from harness import Redis, build, library_path, unpack
from support.listing import listed, nm, plain, shapes

PROVEN = {"leaf", "calls_leaf", "calls_harmless_library", "has_switch"}
SAFE_IN_PLAIN_C = {
    "sleeps",
    "calls_back",
    "has_variable_arrays",
    "jumps_out",
    "calls_dlopen",
    "calls_reader",
    "asserts",
}
NEVER = {
    "reads_return_address",
    "walks_frames",
    "calls_walker",
    "takes_backtrace",
    "calls_logger",
    "recurses",
    "parses_sum",
}
ALL = PROVEN | SAFE_IN_PLAIN_C | NEVER


def with_uretprobe(uprof, *args, **options):
    found = listed(uprof, *args, **options)
    assert all(function["reason"] for function in found.values())
    return {name for name, f in found.items() if f["returns"] == "uretprobe"}


def with_evidence(*macros, flags=(), **options):
    flags = [*flags, *(f"-D{macro}" for macro in macros)]
    return plain("evidence.c", flags=flags, **options)


@each_build
def test_plain_c(uprof, compiler, level):
    program = plain(compiler=compiler, flags=[level])
    assert with_uretprobe(uprof, program, *ALL) == PROVEN | SAFE_IN_PLAIN_C
    assert with_uretprobe(uprof, program, *ALL, "--returns", "proven") == PROVEN
    assert uprof.json("list", program, "leaf")["stacks"] == "plain"
    jumps = with_uretprobe(uprof, program, "jumps_to_dlsym")
    assert bool(jumps) == (level == "-O0"), "only optimised code has a tail jump"


@pytest.mark.parametrize("flag", ["-no-pie", "-fno-plt", "-fcf-protection", "-static"])
def test_ways_of_linking(uprof, flag):
    program = plain(flags=[flag])
    assert with_uretprobe(uprof, program, *ALL) == PROVEN | SAFE_IN_PLAIN_C
    assert uprof.json("list", program, "leaf")["stacks"] == "plain"


@pytest.mark.parametrize(
    "macros, reason, stacks",
    [
        (["CONTEXTS"], "switches stacks", "switched"),
        (["OWN_SWITCH"], "switches stacks", "switched"),
        (["CALL_ON_STACK"], "switches stacks", "switched"),
        (["COPYING"], "switches stacks", "copied"),
        (["POINTED_JMP_BUF"], "switches stacks", "switched"),
        (["CLEANUPS", "THREAD_EXIT"], "cleanups", "plain"),
    ],
)
def test_evidence_leaves_only_what_is_proven(uprof, macros, reason, stacks):
    program = with_evidence(*macros, flags=["-fexceptions"])
    assert with_uretprobe(uprof, program, *ALL) == PROVEN
    answer = uprof.json("list", program, "sleeps")
    assert reason in answer["functions"][0]["reason"]
    assert answer["stacks"] == stacks


@pytest.mark.parametrize(
    "macro", ["CLEANUPS", "THREAD_EXIT", "HANDLER=leaf(1)", "REALIGNS"]
)
def test_half_a_hazard_is_no_evidence(uprof, macro):
    program = with_evidence(macro, flags=["-fexceptions"])
    assert with_uretprobe(uprof, program, *ALL) == PROVEN | SAFE_IN_PLAIN_C


def test_a_files_proof_needs_all_its_libraries(uprof):
    flags = ["-DCONTEXTS", "-DHANDLER=yields()"]
    green = build("planning/evidence.c", shared=True, flags=flags)
    needs = "-Wl,--no-as-needed,--allow-shlib-undefined,--disable-new-dtags"
    between = build(
        "hazards/c_between.c",
        shared=True,
        flags=[f"{needs},-L{green.parent},-l:{green.name}"],
    )
    linked = f"{needs},{between},-rpath-link,{green.parent},-rpath,{between.parent}"

    def reason(program):
        [leaf] = uprof.json("list", program, "leaf")["functions"]
        assert leaf["returns"] == "sites"
        return leaf["reason"]

    assert f"{green.name} is needed" in reason(plain(flags=[linked]))
    inherited = plain(flags=[f"{linked}:{green.parent}"])
    assert "signal handler" in reason(inherited)


def test_a_handler_is_followed_into_a_library(uprof):
    green = build("planning/evidence.c", shared=True, flags=["-DCONTEXTS"])
    handler = "HANDLER=void yields(void); yields()"
    program = with_evidence(handler, libraries=[green])
    assert not with_uretprobe(uprof, program, "leaf")


def test_a_runtime_leaves_only_what_is_proven_outside_it(uprof):
    runtime = build("planning/evidence.c", shared=True, flags=["-DJAVA"])
    program = plain(flags=[f"-Wl,--no-as-needed,{runtime},-rpath,{runtime.parent}"])
    assert with_uretprobe(uprof, program, *ALL) == PROVEN
    assert uprof.json("list", program, "leaf")["stacks"] == "switched"
    assert not with_uretprobe(uprof, runtime, "JNI_CreateJavaVM")


def test_coroutines_that_never_unwind_may_share_a_stack(uprof):
    library = build("planning/evidence.c", shared=True, flags=["-DCONTEXTS"])
    answer = uprof.json("list", library, "yields", "--returns", "sites")
    assert answer["stacks"] == "copied"


@pytest.mark.parametrize(
    "macro, stacks",
    [("NOTHING", "plain"), ("CONTEXTS", "switched"), ("OWN_SWITCH", "switched")],
)
def test_a_stripped_static_program_is_judged_by_its_code(
    uprof, tmp_path, macro, stacks
):
    program = with_evidence(macro, flags=["-static"])
    subprocess.run(["strip", "-o", tmp_path / "bare", program], check=True)
    leaf, sleeps = (hex(min(nm(program)[name])) for name in ("leaf", "sleeps"))
    assert with_uretprobe(uprof, "bare", leaf, sleeps) == {leaf}
    assert uprof.json("list", "bare", leaf)["stacks"] == stacks


@pytest.mark.parametrize("returns", ["auto", "proven"])
@pytest.mark.parametrize(
    "macros, spared",
    [
        (["SIGNAL_STACK", "HANDLER=leaf(1)"], {"has_switch"}),
        (["SIGNAL_STACK", "HANDLER=calls_back()"], set()),
        (["SIGNAL_STACK"], set()),
        (["CONTEXTS", "HANDLER=yields()"], set()),
        (["CLEANUPS", "HANDLER=pthread_exit(0)"], set()),
    ],
)
def test_signal_handlers_overrule_a_proof(uprof, macros, spared, returns):
    program = with_evidence(*macros, flags=["-fexceptions"])
    chosen = with_uretprobe(uprof, program, "leaf", "has_switch", "--returns", returns)
    assert chosen == spared


@pytest.mark.parametrize("returns", ["auto", "proven"])
@each_build
def test_cxx_that_cannot_be_unwound(uprof, compiler, level, returns):
    program = shapes(compiler=compiler, flags=[level])
    names = ["shapes::safe_total", "shapes::total", "shapes::checked_area", "catches"]
    chosen = with_uretprobe(uprof, program, *names, "--returns", returns)
    assert chosen == {"shapes::safe_total"}


def test_the_proof_reads_the_cxx_library_but_trusts_no_allocator(uprof, spawn):
    program = build("planning/containers.cc")
    assert b"_Rb_tree_increment" in program.read_bytes()
    target = spawn(program)
    target.expect("ready")
    names = ["adds_up", "inserts", "clears"]
    assert with_uretprobe(uprof, "--pid", target.pid, *names) == {"adds_up"}
    assert not with_uretprobe(uprof, program, *names), "which library is not known yet"


@pytest.mark.parametrize("returns", ["auto", "proven"])
def test_rust_that_cannot_be_unwound(uprof, returns):
    program = build("planning/sums.rs")
    assert with_uretprobe(uprof, program, "sums::[iw]*", "--returns", returns) == {
        "sums::wrapping"
    }


def test_go_never_gets_a_uretprobe(uprof):
    program = build("planning/counter.go")
    assert not with_uretprobe(uprof, program)
    (forced,) = listed(uprof, program, "main.main", "--returns", "uretprobe").values()
    assert forced["returns"] == "sites"
    assert "unsafe" in forced["warnings"][0] and "Go" in forced["warnings"][0]


def test_a_forced_method_is_warned_of_only_where_unsafe(uprof):
    found = listed(uprof, plain(), *ALL, "--returns", "uretprobe")
    assert {function["returns"] for function in found.values()} == {"uretprobe"}
    assert {name for name, function in found.items() if function["warnings"]} == NEVER
    assert not with_uretprobe(uprof, plain(), *ALL, "--returns", "sites")


def test_a_loaded_library_changes_the_evidence(uprof, spawn):
    target = spawn(plain())
    target.expect("ready")
    names = ["--pid", target.pid, "leaf", "sleeps"]
    assert with_uretprobe(uprof, *names) == {"leaf", "sleeps"}
    for library, left in [("libstdc++.so.6", 2), (shapes(shared=True), 1)]:
        target.send(str(library))
        target.expect("loaded")
        assert len(with_uretprobe(uprof, *names)) == left


def test_a_file_that_is_not_loaded_needs_a_proof(uprof, spawn):
    target = spawn("cat")
    library = plain(shared=True)
    patterns = [f"{library}:{name}" for name in ("leaf", "sleeps", "calls_leaf")]
    assert with_uretprobe(uprof, "--pid", target.pid, *patterns) == {"leaf"}


def test_the_c_librarys_special_functions(uprof, spawn):
    target = spawn(plain())
    target.expect("ready")
    special = ["_setjmp", "__sigsetjmp", "vfork", "getcontext", "swapcontext", "dlopen"]
    special += ["dlsym", "backtrace", "clone", "longjmp", "pthread_exit"]
    patterns = [f"libc:{name}" for name in (*special, "puts")]
    assert with_uretprobe(uprof, "--pid", target.pid, *patterns) == {"puts"}


def test_redis_keeps_the_uretprobe(uprof, spawn):
    pid = Redis(spawn).server.pid
    names = {"call", "beforeSleep", "processCommand", "setCommand"}
    assert with_uretprobe(uprof, "--pid", pid, *names) == names
    assert "jemalloc" in listed(uprof, "--pid", pid, "malloc")["malloc"]["file"]
    assert not with_uretprobe(uprof, "--pid", pid, "redis-server:logStackTrace")
    assert with_uretprobe(uprof, "--pid", pid, "libc:free", "libc:write") == {"free"}


def test_nginx_keeps_the_uretprobe(uprof):
    root = unpack("nginx", "nginx")
    names = {"ngx_http_create_request", "ngx_http_free_request"}
    program = root / "usr/sbin/nginx"
    assert with_uretprobe(uprof, program, *names, env=library_path(root)) == names


@pytest.mark.bpf
def test_run_weighs_evidence_for_its_commands_libraries_but_not_libc(uprof, tmp_path):
    """A copy, as its uretprobe would reach the targets of other tests."""
    shutil.copy("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0", tmp_path)
    options = ["-f", "sqlite3_step", "-f", "libc.so.6:fclose"]
    command = ["sqlite3", "-init", "/dev/null", ":memory:", "select 1"]
    libraries = {"LD_LIBRARY_PATH": str(tmp_path)}
    timing = uprof.run(*options, "--", *command, env=libraries).finish().timing
    assert timing["sqlite3_step"]["returns"] == "uretprobe"
    assert timing["fclose"]["returns"] == "sites"


def test_python_and_sqlite_keep_the_uretprobe(uprof, spawn):
    script = "import sqlite3; print('ready', flush=True); input()"
    target = spawn("/usr/bin/python3", "-c", script)
    target.expect("ready")
    names = {"PyList_Append", "PyDict_SetItem", "sqlite3_step", "sqlite3_prepare_v2"}
    assert with_uretprobe(uprof, "--pid", target.pid, *names) == names


def test_node_walks_its_stacks(uprof, spawn):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    target = spawn("node", "-e", "console.log('ready'); process.stdin.resume()")
    target.expect("ready")
    (function,) = listed(uprof, "--pid", target.pid, "uv_run").values()
    assert function["returns"] == "sites"
