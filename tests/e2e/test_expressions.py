# SPDX-License-Identifier: MIT
"""Expressions have the values that the programs in targets/expressions print."""

import json
import shutil
import subprocess
from collections import defaultdict

import pytest
from support.core import each_build, each_method
from harness import Redis, build

pytestmark = pytest.mark.bpf


def truth_of(program):
    """For each function, each expression's value."""
    truth = defaultdict(dict)
    done = subprocess.run([program], capture_output=True, text=True, check=True)
    for line in done.stdout.splitlines():
        function, expression, value = line.split("\t")
        truth[function][expression] = json.loads(value)
    assert truth
    return truth


def check(uprof, program, *options, scope=""):
    """Samples all that the program prints, and returns the stderr of the run."""
    truth = truth_of(program)
    for function, values in truth.items():
        options += ("-f", scope + function)
        for number, expression in enumerate(values):
            options += ("-a", f"c{number}={expression}")
    tracer = uprof.run(*options, "--", program)
    capture = tracer.finish()
    for function, values in truth.items():
        [label] = [label for label in capture.timing if function in label]
        [samples] = capture.samples(label)
        assert dict(zip(values, samples.values())) == values, function
        unread = [int(value is None) for value in values.values()]
        assert list(capture.unread(label).values()) == unread, function
    return tracer.process.stderr


@each_build
@each_method
def test_without_dwarf(uprof, compiler, level, returns):
    sources = ["expressions/untyped.c", "expressions/sliding.S"]
    flags = [level, "-g0", "-fcf-protection=full"]
    program = build(*sources, compiler=compiler, flags=flags)
    stderr = check(uprof, program, "--returns", returns)
    assert "starts_with_endbr64 begins with 0xf3" in stderr, "the probe did not slide"


@each_build
@pytest.mark.parametrize("version, returns", [(4, "sites"), (5, "uretprobe")])
def test_parameters_and_fields(uprof, compiler, level, version, returns):
    flags = [level, f"-gdwarf-{version}"]
    program = build("expressions/typed.c", compiler=compiler, flags=flags)
    check(uprof, program, "--returns", returns)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_parameter_after_a_dropped_one(uprof, compiler):
    check(uprof, build("expressions/dropped.c", compiler=compiler, flags=["-flto"]))


@each_build
def test_ret_has_the_width_and_sign_of_its_type(uprof, compiler, level):
    program = build("expressions/results.c", compiler=compiler, flags=[level])
    assert "untyped" not in check(uprof, program)


def test_a_separate_debug_file(uprof, tmp_path):
    program = shutil.copy(build("expressions/typed.c"), tmp_path)
    debug = f"{program}.debug"
    keep = ["--only-keep-debug", "--compress-debug-sections"]
    subprocess.run(["objcopy", *keep, program, debug], check=True)
    strip = ["--strip-all", f"--add-gnu-debuglink={debug}"]
    subprocess.run(["objcopy", *strip, program], check=True)
    check(uprof, program)


@each_build
def test_classes(uprof, compiler, level):
    flags = [level, *["-fstandalone-debug"] * (compiler == "clang")]
    program = build("expressions/classes.cc", compiler=compiler, flags=flags)
    check(uprof, program, scope="*::")


def test_rust(uprof):
    check(uprof, build("expressions/typed.rs"))


@pytest.mark.parametrize("flags", [[], ["-gcflags=-N -l"]], ids=["plain", "debug"])
def test_go(uprof, flags):
    check(uprof, build("expressions/typed.go", flags=flags))


def test_the_name_of_a_redis_command(spawn, uprof):
    redis = Redis(spawn)
    name = "command=str(*(*(*(arg0+80))+8))"
    tracer = uprof.attach(redis.server, "-f", "call", "-a", name)
    redis.benchmark(500)
    redis.commands_processed()
    names = [samples["command"] for samples in tracer.stop().samples("call")]
    assert names[-501:] == ["SET"] * 500 + ["info"]
