# SPDX-License-Identifier: MIT
"""Tab, pressed in real interactive shells."""

import os
import re
import shutil
import socket
import subprocess

import pytest
from harness import UPROF, build, scaled
from support.core import NOBODY
from support.terminal import Shell

SHELF = "shop::Shelf<long, 3>::capacity"
LEFT = "\x02"


@pytest.fixture(params=["bash", "zsh"])
def shell(request, spawn, tmp_path):
    shell = Shell(spawn, request.param, tmp_path)
    yield shell
    shell.close()


@pytest.fixture
def program(tmp_path):
    return shutil.copy(build("completed.cc", flags=["-O0"]), tmp_path / "shop")


def started(spawn, program):
    target = spawn(program)
    target.expect("ready")
    return target


def assert_completes(shell, cases):
    """Each line, with Tab after it unless it has one, must come to hold that word."""
    for keys, word in cases.items():
        assert word in shell.words(keys if "\t" in keys else keys + "\t"), keys


def test_commands_options_and_values(shell, tmp_path):
    (tmp_path / "spike one").mkdir()
    (tmp_path / "spike.txt").touch()
    (tmp_path / "saved.json").touch()
    assert_completes(
        shell,
        {
            "uprof att": "attach",
            "uprof --vers": "--version",
            "uprof help exp": "export",
            "uprof attach --slower": "--slower-than",
            "uprof attach --returns pro": "proven",
            "uprof attach --branches=pr": "--branches=probes",
            "uprof attach --sample --budg": "--budget",
            "uprof attach --counter page-f": "page-faults",
            "uprof export --format=fol": "--format=folded",
            "uprof stat -e cycles,context-s": "cycles,context-switches",
            "uprof stat --tool time,callg": "time,callgrind",
            "uprof report spi\tx": "spike one/x",
            "uprof diff --base a sav": "saved.json",
            "uprof attach -o spi\tx": "spike one/x",
            "uprof attach --binary=spike.t": "--binary=spike.txt",
            "uprof run --user nobod": "nobody",
            "uprof run -f main -- sha256s": "sha256sum",
            "uprof run -f main -- cat spike.t": "spike.txt",
            "uprof run -f main -- uprof doctor --js": "--json",
        },
    )


def test_function_names(shell, spawn, program, uprof):
    pid = started(spawn, program).pid
    named = shutil.copy(program, program.with_name(f"shop{os.getpid()}"))
    started(spawn, named)
    shell.run(f"PID={pid}; pidof() {{ echo 1; }}")
    overload = "shop::area(char const*, double)"
    assert_completes(
        shell,
        {
            f"uprof attach --pid {pid} -f handle_o": "handle_order",
            f"uprof attach -p{pid} --cycle=handle_o": "--cycle=handle_order",
            "uprof attach --pid $PID -f handle_o": "handle_order",
            f"uprof attach --pid $(pidof {named.name}) -f handle_o": "handle_order",
            f"uprof attach -p {pid} -f libc:getloada": "libc:getloadavg",
            f"uprof attach -p {pid} -f shop:handle_o": "shop:handle_order",
            f"uprof attach -p {pid} -f shop::Sh": SHELF,
            f"uprof attach -p {pid} -f 'shop::Sh": SHELF,
            f'uprof attach -p {pid} -f "shop::Sh': SHELF,
            f"uprof attach -p {pid} -f shop::Shelf\\<long,\\ ": SHELF,
            f"uprof attach -p {pid} -f shop::area\\(c": overload,
            f"uprof attach -p {pid} -f 'shop::area(c": overload,
            f"sudo uprof attach -p {pid} -f shop::Sh": SHELF,
            "uprof watch --binary ~/shop --begin handle_o": "handle_order",
            "uprof list shop handle_o": "handle_order",
            "uprof attach -f ./shop:handle_o": "./shop:handle_order",
            f"uprof run -f handle_o -- ./shop{LEFT * 10}\t": "handle_order",
        },
    )
    assert len(uprof.json("list", program, SHELF, overload)["functions"]) == 2


@pytest.mark.bpf
def test_state_sources(shell, spawn, program):
    pid = started(spawn, program).pid
    sockets = "tracepoint:sock:inet_sock_set_state"
    assert_completes(
        shell,
        {
            f"uprof attach -p {pid} --state handle_o": "handle_order",
            "uprof attach --state tracepoint:sock:inet_sock_set": sockets,
            "uprof attach --state tracep\tsock:inet_sock_set\t": sockets,
        },
    )


def test_a_list_of_pids_names_their_programs(shell, spawn, program):
    first, second = (str(started(spawn, program).pid) for _ in range(2))
    shared = os.path.commonprefix([first, second])
    lines = shell.screen(f"uprof attach --pid {shared}\t\t")
    for pid in (first, second):
        assert re.search(rf"\b{pid}[\d\s-]+shop", lines)


def test_nothing_on_the_line_is_run(shell, tmp_path):
    shell.words("uprof attach --pid $(touch ran) -f `touch ran` -f ma\t\x15")
    assert not (tmp_path / "ran").exists()


def offered(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split("\t")[1] for line in result.stdout.splitlines()[3:]]


@pytest.mark.bpf
def test_a_capture_gives_its_functions_and_columns(uprof, tmp_path):
    probe = ["-f", "leaf", "-a", "amount=arg0"]
    uprof.ok(
        "run", "-o", "spike", *probe, "--", build("calls.c"), stdin=subprocess.DEVNULL
    )
    assert offered(uprof("__complete", "uprof report spike -f ", "")) == ["leaf"]
    columns = offered(uprof("__complete", "uprof report --by ", " spike"))
    assert columns == ["amount", "iteration", "process", "returnValue", "thread"]
    for column in columns:
        uprof.ok("report", "spike", "--by", column)


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be two users")
def test_another_users_process_gives_its_programs_names(spawn, program, public_dir):
    target = started(spawn, shutil.copy(program, public_dir))
    line = f"uprof attach --pid {target.pid} -f handle_"
    nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": public_dir}
    asking = spawn(shutil.copy(UPROF, public_dir), "__complete", line, "", **nobody)
    assert offered(asking.wait()) == ["handle_order"]


def test_no_server_is_asked_for_debug_files(uprof, spawn, program, tmp_path):
    assert spawn("strip", program).wait().returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "DEBUGINFOD_TIMEOUT": "1",
            "no_proxy": "*",
        }
        assert not offered(uprof("__complete", "uprof list shop han", "", env=settings))
        with pytest.raises(BlockingIOError):
            server.accept()
        server.settimeout(scaled(30))
        uprof.spawn("list", "shop", env=settings)
        server.accept()[0].close()
