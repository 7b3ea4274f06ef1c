# SPDX-License-Identifier: MIT
"""Names that stand for several bodies or for none, and names that are hostile."""

import contextlib
import os
import re
import shutil
import signal
import threading

import pytest
from support.core import functions
from harness import Capture, wait_until
from support.hazards import (
    ask,
    finish,
    hazard,
    launch,
    listed,
    message,
    only_label,
    outcomes,
    returned,
    trace,
)

pytestmark = pytest.mark.bpf

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
# What a terminal would obey, other than uprof's own colours and its live line.
OWN_CODES = re.compile(r"\x1b\[[0-9;]*[mK]|[\r\n]")
CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f\udc80-\udc9f]")


def names_program():
    script = "-Wl,--version-script=hazards/names_library.map"
    library = hazard("names_library.c", shared=True, flags=[script])
    return hazard("names.c", "names_twin.c", libraries=[library])


@pytest.fixture
def names(spawn):
    return launch(spawn, names_program())


@pytest.fixture
def overloads(spawn):
    return launch(spawn, hazard("overloads.cc"))


@pytest.mark.parametrize(
    "patterns, bodies",
    [
        ("twin", [1, 2]),
        ("versioned", [3, 4]),
        ("aliased_too", [5]),
        ("aliased aliased_too aliased_w*", [5]),
        ("cloned", [6, 7, 8, 9]),
        ("parted", [10, 11]),
        ("parted_by_call", [12, 13]),
        ("indirect", [15]),
    ],
)
def test_each_body_is_probed_and_no_call_counts_twice(uprof, names, patterns, bodies):
    capture = trace(uprof, names, "all 10", *functions(*patterns.split()))
    if patterns.startswith("parted"):
        # A part may have rows of its own, but never under the label of the whole.
        assert sorted(outcomes(capture, patterns)) == sorted(bodies * 10)
    else:
        assert returned(capture) == dict.fromkeys(bodies, 10)


def test_an_ifunc_that_is_not_resolved_yet(uprof):
    tracer = uprof.run("-f", "indirect", "--", names_program())
    tracer.process.expect("ready")
    ask(tracer.process, "all 10")
    ends = returned(tracer.finish())
    assert ends[15] == 10 and set(ends) <= {14, 15}, "the resolver returns an address"


@pytest.mark.parametrize("bound", ["lazily", "already"])
def test_memcpy_is_the_implementation_that_libc_chose(spawn, uprof, tmp_path, bound):
    shutil.copy(LIBC, tmp_path)
    target = launch(spawn, names_program(), env={"LD_LIBRARY_PATH": str(tmp_path)})
    if bound == "already":
        ask(target, "memcpy 1")
    tracer = uprof.attach(target, "-f", "libc.so.6:memcpy")
    [destination] = ask(target, "memcpy 26")
    assert returned(finish(tracer, target))[int(destination)] == 26


@pytest.mark.parametrize(
    "pattern, bodies",
    [
        ("shop::price", [1, 2]),
        ("shop::price(char const*)", [2]),
        ("_ZN4shop5priceEi", [1]),
        ("shop::weigh", [101, 108]),
        ("shop::weigh<double>", [108]),
        ("shop::Shelf::operator[]", [4, 5]),
        ("shop::Shelf::operator*", [6]),
        ("shop::tagged", [8]),
        ("overloads:shop::price*", [1, 2, 3]),
        ("main", []),
    ],
)
def test_cpp_names(uprof, overloads, pattern, bodies):
    capture = trace(uprof, overloads, "all 10", "-f", pattern)
    assert returned(capture) == dict.fromkeys(bodies, 10)


def assert_listed_names_are_input(uprof, program, pattern, least):
    found = uprof.json("list", program, pattern)["functions"]
    assert len(found) >= least
    for function in found:
        again = uprof.json("list", program, function["name"])["functions"]
        assert function["address"] in [match["address"] for match in again], function


def test_every_listed_cpp_name_is_valid_input(uprof):
    assert_listed_names_are_input(uprof, hazard("overloads.cc"), "*", 13)


def test_every_listed_clone_and_twin_is_valid_input(uprof):
    assert_listed_names_are_input(uprof, names_program(), "*", 15)


@pytest.mark.parametrize(
    "flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["legacy", "v0"]
)
def test_rust_names(spawn, uprof, flags):
    program = hazard("panics.rs", flags=flags)
    assert_listed_names_are_input(uprof, program, "panics::[fs]*", 4)
    target = launch(spawn, program)
    [f] = listed(uprof, target, "panics::f")
    assert f == "panics::f"
    options = functions("panics::f_test", "panics::size_of")
    capture = trace(uprof, target, "go", *options)
    assert returned(capture) == {2: 10, 8: 10} | dict.fromkeys(range(100, 110), 1)


def test_a_function_inlined_at_some_calls_gets_a_warning(uprof, names):
    [warning] = listed(uprof, names, "partly_inlined")["partly_inlined"]["warnings"]
    assert re.search(r"inlined.*\b2\b|\b2\b.*inlined", warning)
    tracer = uprof.attach(names, "-f", "partly_inlined")
    assert warning in tracer.process.stderr
    ask(names, "all 10")
    capture = finish(tracer, names)
    assert capture.exact_calls("partly_inlined") == 0
    assert re.search(r"\binlin", capture.timing["partly_inlined"]["note"])


def test_a_function_inlined_at_every_call_is_explained(uprof, names):
    result = uprof("attach", "--pid", names.pid, "-f", "wholly_inlined")
    assert result.returncode == 1
    assert re.search(r"\binlined.*\b3\b|\b3\b.*\binlined", result.stderr), result


def test_no_calls_because_another_file_interposes(uprof, names):
    capture = trace(uprof, names, "all 10", "-f", "libnames_library.so:interposed")
    assert capture.exact_calls(only_label(capture)) == 0
    note = capture.timing[only_label(capture)]["note"]
    assert "is interposed" in note and note.endswith("names")
    assert "is interposed" in uprof.ok("report", capture.path)


@pytest.mark.parametrize("child", ["older", "newer"])
def test_no_calls_because_children_do_the_work(spawn, uprof, tmp_path, child):
    target = launch(spawn, hazard("family.c"))
    if child == "older":
        ask(target, "fork")
    tracer = uprof.attach(target, "-f", "work")
    if child == "newer":
        ask(target, "fork")
    ask(target, "work 10")
    capture = finish(tracer, target)
    assert capture.exact_calls("work") == 0
    assert "--follow" in message(tracer.process.stdout, tmp_path)


@contextlib.contextmanager
def terminal(received):
    """Yields the options that put a process's output on a terminal."""
    controller, device = os.openpty()

    def drain():
        with contextlib.suppress(OSError):
            while chunk := os.read(controller, 4096):
                received.extend(chunk)

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    try:
        yield {"stdout": device, "stderr": device}
    finally:
        os.close(device)
    reader.join()
    os.close(controller)


def assert_harmless(received):
    text = OWN_CODES.sub("", received.decode(errors="surrogateescape"))
    assert "owned" in text, "the name is not shown at all"
    assert not CONTROL_CODE.search(text), ascii(text)


def test_control_codes_in_names_never_reach_a_terminal(spawn, uprof, tmp_path):
    program = shutil.copy(hazard("control_codes.c"), tmp_path / "\x1b]0;owned\x07\n")
    target = launch(spawn, program)
    with terminal(shown := bytearray()) as output:
        tracer = uprof.spawn("attach", "--pid", target.pid, "-f", "evil_*", **output)
        wait_until(lambda: b"armed" in shown or not tracer.alive(), "uprof to arm")
        ask(target, "call 10")
        tracer.signal(signal.SIGINT)
        assert tracer.wait().returncode == 0, shown
    assert_harmless(shown)
    [folder] = tmp_path.glob("uprof-*")
    assert not CONTROL_CODE.search(folder.name)
    assert sum(returned(Capture(folder)).values()) == 20

    for status, *arguments in (
        (0, "report", folder),
        (0, "report", "--json", folder),
        (0, "export", folder, "--format", "csv"),
        (0, "list", "--pid", target.pid, "evil_*"),
        (0, "list", "--json", "--pid", target.pid, "evil_*"),
        (1, "attach", "--pid", target.pid, "-f", "evil_]0;owned_title"),
    ):
        with terminal(shown := bytearray()) as output:
            assert uprof(*arguments, **output).returncode == status, shown
        assert_harmless(shown)
