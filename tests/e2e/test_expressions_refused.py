# SPDX-License-Identifier: MIT
"""An expression that is wrong, or cannot be read correctly, is refused with a caret."""

import random

import pytest
from harness import build
from support.symbols import copy, sections

pytestmark = pytest.mark.bpf

RUN_FAILED = 125


def assert_points_at(result, status, marked, phrase):
    """`marked` is the text of the option, with a § before the fault."""
    assert (result.returncode, result.stdout) == (status, ""), result
    message, quote, caret = result.stderr.splitlines()[-3:]
    text = marked.replace("§", "")
    assert phrase in message and quote.endswith(text), result
    assert caret.index("^") - (len(quote) - len(text)) == marked.index("§"), result


def assert_run_refuses(uprof, program, function, expression, phrase):
    column = "x=" + expression.replace("§", "")
    result = uprof("run", "-o", "out", "-f", function, "-a", column, "--", program)
    assert_points_at(result, RUN_FAILED, f"x={expression}", phrase)


@pytest.mark.parametrize(
    "option, marked, phrase",
    [
        ("-a", "x=arg0 §/ 2", "no operator /"),
        ("-a", "x=*(arg0 + 8§", "expected )"),
        ("-a", "x=§arg64", "arg0 to arg63"),
        ("--where", "arg0 §= 1", "=="),
        ("--where", "§str(arg0)", "no condition"),
    ],
)
def test_wrong_syntax_is_wrong_usage(spawn, uprof, tmp_path, option, marked, phrase):
    probe = ["-o", "out", "-f", "main", option, marked.replace("§", "")]
    target = spawn("cat")
    assert_points_at(uprof("attach", "--pid", target.pid, *probe), 2, marked, phrase)
    result = uprof("run", *probe, "--", "echo", "started")
    assert_points_at(result, RUN_FAILED, marked, phrase)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "function, expression, phrase",
    [
        ("fields", "§ordr->flags", "did you mean order?"),
        ("fields", "order->next->§levle", "did you mean level?"),
        ("fields", "order->§price", "floating-point"),
        ("fields", "§*order", "whole struct"),
        ("fields", "arg0->§flags", "has no type"),
        ("fields", "order->flags == §-1", "never negative"),
        ("fields", 'str(order->symbol) == §"ABCDE"', "longer than the array"),
        ("fields", "§ret->flags", "returns nothing"),
        ("crowded", "§pair", "16 bytes"),
        ("refused*", "§ratio", "floating-point"),
        ("refused*", "§unused", "cannot be read"),
    ],
)
def test_what_the_types_rule_out(uprof, function, expression, phrase):
    program = build("expressions/typed.c")
    assert_run_refuses(uprof, program, function, expression, phrase)


def test_a_field_of_a_virtual_base(uprof):
    program = build("expressions/classes.cc", flags=["-O0"])
    assert_run_refuses(uprof, program, "Account::describe", "this->§common", "virtual")


def test_unoptimised_rust_does_not_say_where_parameters_arrive(uprof):
    program = build("expressions/typed.rs", flags=["-Copt-level=0"])
    assert_run_refuses(uprof, program, "place", "§count", "use argN")


@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", ["-fno-var-tracking"]), ("clang", ["-fpatchable-function-entry=5"])],
)
def test_a_parameter_that_moved_up_unrecorded(uprof, compiler, flags):
    flags = ["-flto", *flags]
    program = build("expressions/dropped.c", compiler=compiler, flags=flags)
    assert_run_refuses(uprof, program, "shifted", "§kept", "does not say where it is")


def test_a_name_without_dwarf(uprof):
    program = build("expressions/typed.c", flags=["-g0"])
    assert_run_refuses(uprof, program, "fields", "§order->flags", "need DWARF")


def test_a_refusal_names_the_function_and_not_its_cold_part(uprof):
    program = build("expressions/cold.c", compiler="gcc", flags=["-O2"])
    assert b"checked.cold" in program.read_bytes()
    assert_run_refuses(uprof, program, "checked*", "§absent", "checked has no param")


def test_a_skipped_match_is_named_with_its_file(uprof):
    program = build("expressions/cold.c", compiler="gcc", flags=["-O2"])
    probe = ["-f", f"{program}:*", "-a", "x=count"]
    result = uprof("run", "-o", "out", *probe, "--", program)
    assert result.returncode == 0, result
    assert f"skipped main in {program.name}: main has no parameter" in result.stderr


def test_attach_refuses_a_wrong_name(spawn, uprof, tmp_path):
    target = spawn(build("calls.c"))
    target.expect("ready")
    probe = ["-o", "out", "-f", "leaf", "-a", "x=absent"]
    result = uprof("attach", "--pid", target.pid, *probe)
    assert_points_at(result, 1, "x=§absent", "leaf has no parameter absent; it has ")
    assert target.alive() and not (tmp_path / "out").exists()


def test_damaged_dwarf(uprof, tmp_path):
    """The last name is wrong, so that all else is compiled and nothing is attached."""
    source = build("expressions/typed.c")
    original = source.read_bytes()
    tables = sections(original)
    names = [".debug_info", ".debug_info", ".debug_abbrev", ".debug_loclists"]
    probes = ["-f", "by_value", "-a", "x=mixed.count + large.words[1] + ret.words[0]"]
    probes += ["-f", "fields", "-a", "x=order->next->path[1].y + order->level + absent"]
    messages = set()
    for seed in range(100):
        chance, data = random.Random(seed), bytearray(original)
        table = tables[names[seed % len(names)]]
        for _ in range(1 + seed // 4):
            data[table.offset + chance.randrange(table.size)] = chance.randrange(256)
        program = copy(source, tmp_path / str(seed) / "app")
        program.write_bytes(data)
        result = uprof("attach", "--binary", program, "-o", "out", *probes)
        assert (result.returncode, result.stdout) == (1, ""), (seed, result)
        messages.add(result.stderr.splitlines()[-3])
    assert any("need DWARF" in message for message in messages), messages
