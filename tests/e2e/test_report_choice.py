# SPDX-License-Identifier: MIT
"""Which functions `report -f` and `--within` choose."""

import pytest
from support.made_captures import STARTED, assert_refused, write_capture
from support.made_stacks import TID, write_stacks
from support.made_timelines import at, rows

A, B = "/lib/liba.so", "/lib/libb.so.2"


@pytest.fixture
def capture(tmp_path):
    def one_call(start, file, symbol):
        return rows(at(start, start + 10, nativeTid=TID), file=file, symbol=symbol)

    functions = {
        "work": one_call(0, A, "work"),
        "work@libb.so.2": one_call(20, B, "work"),
        "app::leaf": one_call(40, A, "_ZN3app4leafEi"),
        "area(int)": one_call(60, A, "_Z4areai"),
        "area(double)": one_call(80, A, "_Z4aread"),
    }
    samples = {"in_a": [STARTED + 5], "in_b": [STARTED + 25]}
    return write_stacks(tmp_path / "capture", samples, functions)


def names(report):
    return {function["name"] for function in report["functions"]}


@pytest.mark.parametrize(
    "pattern, labels",
    [
        ("work", {"work"}),
        ("work*", {"work", "work@libb.so.2"}),
        ("work@libb.so.2", {"work@libb.so.2"}),
        ("work@liba.so", {"work"}),
        ("liba.so:work", {"work"}),
        ("libb:work", {"work@libb.so.2"}),
        ("libb:*", {"work@libb.so.2"}),
        ("/lib/liba.so:work", {"work"}),
        ("./liba.so:work", {"work"}),
        ("app::leaf(int)", {"app::leaf"}),
        ("liba:app::leaf( int )", {"app::leaf"}),
        ("area", {"area(int)", "area(double)"}),
        ("_Z4aread", {"area(double)"}),
    ],
)
def test_a_pattern_keeps_its_functions(uprof, capture, pattern, labels):
    assert names(uprof.json("report", capture, "-f", pattern)) == labels


@pytest.mark.parametrize("option", ["-f", "--within"])
@pytest.mark.parametrize(
    "pattern", ["libc:work", "lib:work", "./a.so:work", "app::leaf(long)", "liba:"]
)
def test_a_refusal_lists_what_there_is(uprof, capture, option, pattern):
    result = uprof("report", capture, option, pattern)
    assert_refused(result, "app::leaf, area(double)")
    assert result.stderr.count(pattern) == 1


@pytest.mark.parametrize(
    "pattern, sampled",
    [("work", {"in_a"}), ("libb:work", {"in_b"}), ("work*", {"in_a", "in_b"})],
)
def test_within_says_when_it_pools(uprof, capture, pattern, sampled):
    assert names(uprof.json("report", capture, "--within", pattern)) == sampled
    for command in (["report"], ["export", "--format=folded"]):
        said = uprof(*command, capture, "--within", pattern).stderr
        assert ("pools the calls of work, work@libb" in said) == (len(sampled) > 1)


def test_one_version_of_a_file_chooses_the_function_in_all(uprof, tmp_path):
    paths = [
        write_capture(tmp_path / name, {"f": rows(at(0, 9), file=f"/lib/{name}")})
        for name in ("a.so.1", "a.so.2")
    ]
    [found] = uprof.json("report", *paths, "-f", "a.so.2:f")["functions"]
    assert found["calls"] == 2
