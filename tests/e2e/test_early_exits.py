# SPDX-License-Identifier: MIT
"""Exit sites before the `ret`, against what the target says that its calls returned."""

from collections import Counter, defaultdict
from pathlib import Path

import pytest
from support.hazards import (
    PAIRING_UNCERTAIN,
    RAISED,
    ask,
    breakpoints,
    each_link_kind,
    finish,
    hazard,
    launch,
    outcomes,
    trace,
)

pytestmark = pytest.mark.bpf

CALLS = 20
RET = 0xC3
SITES = ["--returns", "sites"]


def program(*flags):
    return hazard("epilogues.c", "epilogues.S", flags=list(flags))


def results(target):
    """By function: what each call returned, and what it left behind its pointer."""
    made = defaultdict(list)
    for name, result, stored in map(str.split, ask(target, f"call {CALLS}")):
        made[name].append((int(result) % 2**64, int(stored)))
    return made


def returned(capture, name):
    return [value % 2**64 for value in outcomes(capture, name)]


def probed_returns(target, path):
    content = Path(path).read_bytes()
    return [at for at in breakpoints(target.pid, path) if content[at] == RET]


def test_only_sure_and_cheap_epilogues_lose_their_probe(uprof):
    listing = uprof.json("list", *SITES, program(), "early_*", "kept_*")["functions"]
    assert len(listing) == 22
    for function in listing:
        roles = {site["role"] for site in function["sites"]}
        is_early = function["name"].startswith("early_")
        assert ("earlyReturn" in roles) == is_early, function
        assert ("return" in roles) != is_early, function
        is_fast = is_early and function["name"] != "early_after_step"
        assert (function["cost"] == "fast") == is_fast, function


@each_link_kind
@pytest.mark.parametrize("stacks", ["plain", "copied"])
def test_each_return_is_seen_once_with_its_value(spawn, uprof, stacks, links):
    target = launch(spawn, program(*["-DSWITCHES"] * (stacks == "copied")))
    assert uprof.json("list", "--pid", target.pid, "helper")["stacks"] == stacks
    untraced = results(target)
    patterns = ["-f", "early_*", "-f", "kept_*", "-f", "jumps_to_early"]
    tracer = uprof.attach(target, *patterns, *SITES, env=links)
    assert results(target) == untraced
    capture = finish(tracer, target)

    expected = {name: [value for value, _ in made] for name, made in untraced.items()}
    expected["early_joins"] += expected["jumps_to_early"]
    recursion = [inner for outer in range(CALLS) for inner in range(outer, -1, -1)]
    expected["early_recursive"] = [expected["early_recursive"][n] for n in recursion]
    # The last of its ways out is a jump to code that is not traced.
    assert returned(capture, "kept_beside_tail")[1::2] == list(range(1, CALLS, 2))
    del expected["kept_beside_tail"]
    for name, values in expected.items():
        assert returned(capture, name) == values, name
        assert not any(row.flags & PAIRING_UNCERTAIN for row in capture.rows(name))
    depths = Counter(row.depth for row in capture.rows("early_recursive"))
    assert depths == {depth: CALLS - depth for depth in range(CALLS)}
    assert not any(capture.errors.values()), capture.errors


@pytest.mark.parametrize("branches", [[], ["--branches=probes"]], ids=["", "branches"])
def test_a_ret_has_a_breakpoint_only_if_branches_are_watched(spawn, uprof, branches):
    path = program()
    target = launch(spawn, path)
    tracer = uprof.attach(target, "-f", "early_both_ways", *SITES, *branches)
    assert len(probed_returns(target, path)) == (2 if branches else 0)
    finish(tracer, target)


def test_expressions_see_what_the_caller_does(spawn, uprof):
    target = launch(spawn, program())
    options = [
        "-f",
        "early_both_ways",
        "--arg",
        "value=u64(ret)",
        "--where",
        "ret > 20",
    ]
    options += ["-f", "kept_store", "--arg", "stored=*arg1@exit"]
    tracer = uprof.attach(target, *options, *SITES)
    made = results(target)
    capture = finish(tracer, target)
    large = [{"value": value} for value, _ in made["early_both_ways"] if value > 20]
    assert capture.samples("early_both_ways") == large
    stored = [{"stored": stored} for _, stored in made["kept_store"]]
    assert capture.samples("kept_store") == stored


def test_the_calibrated_cost_follows_the_traps_that_a_call_takes(spawn, uprof):
    names = ["early_at_entry", "early_joins", "early_after_step", "early_or_later"]
    names += ["kept_store", "kept_after_step", "kept_beside_tail"]
    options = [word for name in names for word in ("-f", name)]
    capture = trace(uprof, launch(spawn, program()), "call 2", *options, *SITES)
    cost = {name: int(capture.timing[name]["probeCostNs"]) for name in names}
    in_row = {
        name: int(capture.timing[name]["probeCostInRowNs"] or 0) for name in names
    }

    assert cost["early_at_entry"] == cost["early_joins"] // 2
    assert in_row["early_at_entry"] == 0 < in_row["early_joins"]
    assert in_row["early_after_step"] == in_row["kept_after_step"]
    assert cost["early_after_step"] == max(
        cost["kept_store"], in_row["early_after_step"]
    )
    # One call of each left by either exit.
    assert cost["early_or_later"] == (cost["early_at_entry"] + cost["early_joins"]) // 2
    assert cost["kept_beside_tail"] == (cost["kept_store"] + cost["early_joins"]) // 2


def test_rows_of_no_length_are_marked_and_nested(spawn, uprof):
    options = ["-f", "early_at_entry", "-f", "early_or_later", "-f", "helper"]
    target = launch(spawn, program())
    capture = trace(uprof, target, f"call {CALLS}", *options, *SITES)
    rows = sorted(capture.rows("early_or_later"), key=lambda row: row.startMonoNs)
    lasted = [row.endMonoNs > row.startMonoNs for row in rows]
    assert lasted == [number % 2 == 1 for number in range(CALLS)]

    [instant] = uprof.json("report", capture.path, "-f", "early_at_entry")["functions"]
    assert (instant["calls"], instant["wallNs"]["max"]) == (CALLS, 0)
    assert instant["nearProbeCost"]
    paths = uprof.json("report", capture.path, "--tree")["paths"]
    roots = {path["function"]: path for path in paths if not path["depth"]}
    assert roots["early_at_entry"]["calls"] == roots["early_or_later"]["calls"] == CALLS
    assert not roots["early_at_entry"]["wallNs"]["probeCost"]
    outer = roots["early_or_later"]["id"]
    inside = [(p["function"], p["calls"]) for p in paths if p["parent"] == outer]
    assert inside == [("helper", CALLS // 2)]


def test_a_call_that_faults_in_its_epilogue_has_not_returned(spawn, uprof):
    capture = trace(uprof, launch(spawn, program()), "fault", "-f", "kept_load", *SITES)
    assert outcomes(capture, "kept_load") == [RAISED, 2]


def test_goroutines_whose_stacks_move(uprof):
    path = hazard("epilogues.go")
    [function] = uprof.json("list", path, "main.pick")["functions"]
    assert "earlyReturn" in {site["role"] for site in function["sites"]}
    tracer = uprof.run("-f", "main.pick", "--", path)
    capture = tracer.finish()
    printed = Counter(map(int, tracer.process.stdout.split()))
    assert Counter(outcomes(capture, "main.pick")) == printed and printed.total() == 800
    assert not any(capture.errors.values()), capture.errors
