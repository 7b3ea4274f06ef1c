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
    assert len(listing) == 19
    for function in listing:
        roles = {site["role"] for site in function["sites"]}
        is_early = function["name"].startswith("early_")
        assert ("earlyReturn" in roles) == is_early, function
        assert ("return" in roles) != is_early, function
        assert (function["cost"] == "fast") == is_early, function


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
