# SPDX-License-Identifier: MIT
"""uprof diff, on seeded captures whose true change is known."""

import itertools
import json
import random

import pytest

from support import made_captures as made
from support.made_captures import assert_refused, call, function

TYPICAL = 100_000


class Lab:
    def __init__(self, uprof, folder):
        self.uprof = uprof
        self.paths = (folder / f"capture-{n}" for n in itertools.count())
        self.random = random.Random(7)

    def calls(self, scale=1.0, noise=0.005, count=200, spread=0.05, stalls=0.0):
        level = TYPICAL * scale * self.random.lognormvariate(0, noise)
        walls = [level * self.random.lognormvariate(0, spread) for _ in range(count)]
        return [
            call(int(wall * self.stall() if self.random.random() < stalls else wall))
            for wall in walls
        ]

    def stall(self):
        return min(5 * self.random.paretovariate(1.1), 5000)

    def function(self, scale=1.0, **entry):
        return function(self.calls(scale), ring=1, **{"file": "/bin/demo", **entry})

    def side(self, make, runs=5, **keys):
        return [
            made.write_capture(next(self.paths), make(), **keys) for _ in range(runs)
        ]

    def run(self, base, new, *options):
        return self.uprof("diff", "--base", *base, "--new", *new, *options)

    def diff(self, base, new):
        result = self.run(base, new, "--json")
        report = json.loads(result.stdout)
        assert result.returncode == (3 if "slower" in verdicts(report).values() else 0)
        return report

    def one(self, make_base, make_new, runs=5):
        base = self.side(lambda: {"f": make_base()}, runs)
        new = self.side(lambda: {"f": make_new()}, runs)
        (only,) = self.diff(base, new)["functions"]
        return only


def verdicts(report):
    return {entry["name"]: entry["verdict"] for entry in report["functions"]}


def notes(entry):
    return " ".join(entry["notes"])


@pytest.fixture
def lab(uprof, tmp_path):
    return Lab(uprof, tmp_path)


def test_each_verdict_and_the_exit_status(lab):
    def build(slow, fast, extra):
        return lambda: {
            "slow": lab.function(slow),
            "fast": lab.function(fast),
            "same": lab.function(),
            "noisy": function(lab.calls(noise=0.2), ring=1, file="/bin/demo"),
            "idle": function(file="/bin/demo"),
            extra: lab.function(),
        }

    base, new = lab.side(build(1, 1, "gone")), lab.side(build(1.1, 0.8, "added"))
    report = lab.diff(base, new)
    assert list(verdicts(report).items()) == [
        ("slow", "slower"),
        ("fast", "faster"),
        ("noisy", "cannot tell"),
        ("same", "no change"),
    ]
    slow = report["functions"][0]
    assert 5 < slow["interval"][0] < 10 < slow["interval"][1] < 15
    assert slow["confidencePercent"] == 95
    assert [entry["name"] for entry in report["onlyInBase"]] == ["gone"]
    assert [entry["name"] for entry in report["onlyInNew"]] == ["added"]
    assert lab.run(base, new, "--fail-over", "5%").returncode == 3
    lenient = lab.run(base, new, "--fail-over", "15")
    assert lenient.returncode == 0
    assert "slower" in lenient.stdout and "gone: only in base" in lenient.stdout


def test_a_tenth_is_found_among_heavy_tails(lab):
    def build(scale):
        return lambda: {
            f"f{n}": function(
                lab.calls(scale if n < 5 else 1, 0.01, 1000, 0.2, stalls=0.01), ring=1
            )
            for n in range(10)
        }

    found = verdicts(lab.diff(lab.side(build(1), 6), lab.side(build(1.1), 6)))
    assert {name for name in found if found[name] in ("slower", "faster")} == {
        f"f{n}" for n in range(5)
    }


def test_false_alarms_stay_under_the_stated_rate(lab):
    def build():
        return {
            f"f{n}": function(lab.calls(1, 0.05, 60, 0.3, stalls=0.01), ring=1)
            for n in range(5)
        }

    pool, trials, alarms = lab.side(build, 120), 200, 0
    for _ in range(trials):
        chosen = lab.random.sample(pool, 8)
        report = lab.diff(chosen[:4], chosen[4:])
        alarms += bool({"slower", "faster"} & set(verdicts(report).values()))
    assert 100 * alarms / trials <= report["falseAlarmPercent"]


def test_a_slower_tail_is_found_by_the_mean(lab):
    def with_tail():
        return function(lab.calls(count=995) + lab.calls(100, count=5), ring=1)

    def smooth():
        return function(lab.calls(1.025), ring=1)

    found = lab.one(smooth, with_tail, runs=10)
    assert (found["verdict"], found["statistic"]) == ("slower", "mean")
    assert found["new"]["meanNs"] == pytest.approx(1.5 * TYPICAL, rel=0.03)


@pytest.mark.parametrize(
    "scale, verdict", [(1, "cannot tell"), (1.1, "cannot tell"), (1.5, "slower")]
)
def test_one_capture_claims_no_confidence(lab, scale, verdict):
    found = lab.one(lab.function, lambda: lab.function(scale), runs=1)
    assert (found["verdict"], found["confidencePercent"]) == (verdict, None)
    assert "only one capture" in notes(found)


def test_single_calls_need_several_captures(lab):
    def once(scale):
        return lambda: function(lab.calls(scale, count=1))

    alone = lab.one(once(1), once(2), runs=1)
    assert (alone["verdict"], alone["interval"]) == ("cannot tell", [None, None])
    assert lab.one(once(1), once(2))["verdict"] == "slower"


@pytest.mark.parametrize(
    "scale, before, after, words",
    [
        (1.5, {}, {"callsFiltered": 9}, "filtered"),
        (1.5, {"where": "arg0"}, {"where": "arg1", "callsFiltered": 9}, "filtered"),
        (1.5, {}, {"callsLost": 50}, "lost"),
        (1, {"probeCostInRowNs": 20000}, {"probeCostInRowNs": 20000}, "too near"),
        (1.06, {"probeCostInRowNs": 500}, {"probeCostInRowNs": 6500}, "cost differs"),
        (
            1.06,
            {"returns": "sites", "probeCostNs": 8000},
            {"returns": "uretprobe", "probeCostNs": 8000},
            "methods differ",
        ),
    ],
)
def test_what_could_mislead_gives_no_verdict(lab, scale, before, after, words):
    found = lab.one(
        lambda: lab.function(**before), lambda: lab.function(scale, **after)
    )
    assert found["verdict"] == "cannot tell" and words in notes(found)


def test_the_same_filter_on_both_sides_is_comparable(lab):
    kept = {"where": "arg0 > 1", "callsFiltered": 900}
    found = lab.one(lambda: lab.function(**kept), lambda: lab.function(1.1, **kept))
    assert found["verdict"] == "slower" and "passed --where" in notes(found)


def test_names_match_across_builds(lab):
    def build(program, library, clone, twin, rust, overload, build_id):
        return lambda: {
            clone: lab.function(file=program),
            "scan.part." + build_id: lab.function(file=program),
            twin: lab.function(file=library),
            rust: lab.function(file=program),
            overload: lab.function(file=program, symbol="_Z3addi"),
            "0x1040": lab.function(file=program, buildId=build_id),
        }

    old = ("/a/old", "/a/libz.so.1.2", "scan.isra.0", "scan@libz.so.1.2")
    new = ("/b/new", "/b/libz.so.1.3", "scan.constprop.3", "scan@0x2040#2")
    report = lab.diff(
        lab.side(build(*old, "m::f::h" + "0a" * 8, "add", "11"), 2),
        lab.side(build(*new, "m::f::h" + "1b" * 8, "add(int)", "22"), 2),
    )
    assert sorted((f["name"], f["file"]) for f in report["functions"]) == [
        ("add(int)", "/b/new"),
        ("m::f", "/b/new"),
        ("scan", "/b/libz.so.1.3"),
        ("scan", "/b/new"),
        ("scan.part", "/b/new"),
    ]
    assert report["onlyInNew"] == [{"name": "0x1040", "file": "/b/new"}]
    assert "old and new are taken for two builds" in notes(report)


def test_observer_captures(lab):
    def side(scale):
        return [
            made.write_observer_capture(
                next(lab.paths), {"step": function(lab.calls(scale))}, ring=100
            )
            for _ in range(4)
        ]

    (found,) = lab.diff(side(1), side(1.1))["functions"]
    assert found["verdict"] == "slower" and "retained rows" in notes(found)


def test_names_stay_text(lab):
    name = "a\x1b[2J\x7f\u009b<b>"
    side = lab.side(lambda: {name: lab.function()}, 2)
    assert list(verdicts(lab.diff(side, side))) == [name]
    for options in ([], ["--json"]):
        assert not set("\x1b\x7f\u009b") & set(lab.run(side, side, *options).stdout)


def test_a_capture_on_both_sides_gets_a_warning(lab):
    a, b, c = lab.side(lambda: {"f": lab.function()}, 3)
    assert "both" not in lab.run([a], [b, c]).stderr
    for base, new in ([a, b], [b / "manifest.json", c]), ([b], [b]):
        result = lab.run(base, new, "--json")
        assert result.returncode == 0 and json.loads(result.stdout)["functions"]
        assert result.stderr.count("warning: both --base and --new have") == 1


def test_bad_input(lab, uprof):
    (a,) = lab.side(lambda: {"a": lab.function()}, 1)
    (b,) = lab.side(lambda: {"b": lab.function()}, 1)
    assert_refused(lab.run([a], [b]), "no called function in common")
    assert_refused(lab.run([a, a / "manifest.json"], [a]), "twice")
    assert_refused(lab.run([a], [a, "absent"]), "absent")
    for words in (["--base", a], [a, b], ["--base", a, "--new"]):
        assert uprof("diff", *words).returncode == 2
    for percent in ("-1", "nan", "5x", "", "."):
        assert lab.run([a], [a], "--fail-over", percent).returncode == 2
