# SPDX-License-Identifier: MIT
"""`report --tree`, on made captures and on targets of known structure."""

import collections
import random

import pytest
from support.core import command, functions, start
from support.made_captures import CPU_UNKNOWN, TAIL_JUMP, UPPER_BOUND, WINDOW
from support.made_captures import unwrapped, write_observer_capture
from support.made_timelines import at, capture_in, rows, still_open


def paths(uprof, *args):
    names, found = {None: ""}, {}
    for path in uprof.json("report", "--tree", *args)["paths"]:
        names[path["id"]] = f"{names[path['parent']]}/{path['function'] or '?'}"
        found[names[path["id"]][1:]] = path
    return found


def times(uprof, *args):
    """Each path's calls, total and self time."""
    return {
        name: (path["calls"], path["wallNs"]["total"], path["wallNs"]["self"])
        for name, path in paths(uprof, *args).items()
    }


def text(uprof, *args):
    return unwrapped(uprof.ok("report", "--tree", *args))


@pytest.fixture
def plain(tmp_path):
    return capture_in(
        tmp_path,
        a=rows(at(0, 1000), at(2000, 2500)),
        b=rows(at(100, 600, 1), at(50, 90, nativeTid=44)),
        c=rows(at(200, 300, 2), at(700, 750, 1), at(2100, 2200, 1)),
    )


def test_time_by_path(uprof, plain):
    assert list(times(uprof, plain).items()) == [
        ("a", (2, 1500, 850)),
        ("a/b", (1, 500, 400)),
        ("a/b/c", (1, 100, 100)),
        ("a/c", (2, 150, 150)),
        ("b", (1, 40, 40)),
    ]
    assert "1.50us 97% - 850ns 750ns 2 a" in text(uprof, plain)
    assert "all calls" in text(uprof, plain)


def test_captures_add_up_and_a_selection_keeps_its_paths(uprof, plain, tmp_path):
    other = capture_in(tmp_path, b=rows(at(0, 10)))
    found = times(uprof, plain, other, "-f", "b")
    assert list(found) == ["a", "a/b", "a/b/c", "b"]
    assert (found["a"], found["b"]) == ((2, 1500, 850), (2, 50, 50))


@pytest.mark.parametrize("rival, in_doubt", [(15000, True), (1000, False)])
def test_probe_cost(uprof, tmp_path, rival, in_doubt):
    inner = [at(1000 * n, 1000 * n + 300, 1) for n in range(1, 11)]
    capture = capture_in(
        tmp_path,
        busy=rows(at(0, 20000)),
        row=rows(*inner, probeCostNs=600, probeCostInRowNs=200),
        rival=rows(at(30000, 30000 + rival)),
    )
    found = paths(uprof, capture)
    assert found["busy"]["wallNs"] == {
        "total": 20000,
        "probeCost": 6000,
        "self": 13000,
        "selfMeasured": 17000,
    }
    assert found["busy/row"]["wallNs"]["self"] == 1000
    assert found["busy"]["rankInDoubt"] == in_doubt
    assert ("Probe cost may be why" in text(uprof, capture)) == in_doubt


def test_a_wrapped_ring_narrows_the_window(uprof, tmp_path):
    inner = [at(100 * n, 100 * n + 10, 1) for n in range(1, 10)]
    capture = capture_in(tmp_path, a=rows(at(0, 1000)), b=rows(*inner, ring=3))
    assert times(uprof, capture) == {"a": (1, 290, 270), "a/b": (3, 20, 20)}
    assert "The ring of b reaches back no further" in text(uprof, capture)


def test_an_open_parent_lasts_to_the_end(uprof, tmp_path):
    capture = capture_in(tmp_path, a=rows(**still_open(0)), b=rows(at(10, 30, 1)))
    assert times(uprof, capture) == {"a": (1, WINDOW, WINDOW - 20), "a/b": (1, 20, 20)}
    assert "still open" in text(uprof, capture)


def test_a_missing_parent_is_not_guessed(uprof, tmp_path):
    capture = capture_in(
        tmp_path, a=rows(at(0, 100)), b=rows(callsFiltered=1), c=rows(at(10, 30, 2))
    )
    assert times(uprof, capture) == {
        "a": (1, 100, 80),
        "a/?": (0, 20, None),
        "a/?/c": (1, 20, 20),
    }
    assert "1 call lost or filtered out" in text(uprof, capture)


@pytest.mark.parametrize("flags", [UPPER_BOUND, TAIL_JUMP])
def test_a_call_without_an_end_has_no_self_time(uprof, tmp_path, flags):
    capture = capture_in(
        tmp_path,
        a=rows(at(0, 100)),
        b=rows(at(5, 100, 1, flags=flags)),
        c=rows(at(10, 30, 2)),
    )
    assert times(uprof, capture) == {
        "a": (1, 100, 80),
        "a/b": (1, 20, None),
        "a/b/c": (1, 20, 20),
    }


def test_coroutines_and_spans_give_no_false_path(uprof, tmp_path):
    capture = capture_in(
        tmp_path,
        a=rows(at(0, 100)),
        b=rows(at(5, 200)),
        c=rows(at(10, 30, 1)),
        request=rows(at(0, 900, flags=CPU_UNKNOWN), kind="span"),
    )
    assert set(paths(uprof, capture)) == {"a", "b", "?", "?/c"}
    assert "several possible callers" in text(uprof, capture)
    assert "1 span left out" in text(uprof, capture)


def test_the_observers_calls_nest_by_time(uprof, tmp_path):
    made = {"a": rows(at(0, 100)), "b": rows(at(10, 30), at(200, 205))}
    capture = write_observer_capture(tmp_path / "observer", made, ring=8)
    assert times(uprof, capture) == {
        "a": (1, 100, 80),
        "a/b": (1, 20, 20),
        "b": (1, 5, 5),
    }


def test_a_huge_tree_is_cut_in_text_only(uprof, tmp_path):
    deep = rows(*(at(n, 1000 - n, n) for n in range(300)))
    capture = capture_in(tmp_path, **{'\x1b[2J"': deep})
    assert len(paths(uprof, capture)) == 300
    shown = text(uprof, capture)
    assert "100 shorter paths" in shown and "[200]" in shown and "\x1b" not in shown


def test_no_calls(uprof, tmp_path):
    capture = capture_in(tmp_path, idle=rows())
    assert not paths(uprof, capture) and "No call paths" in text(uprof, capture)


@pytest.mark.bpf
def test_a_real_program(spawn, uprof):
    target = start(spawn)
    tracer = uprof.attach(target, *functions("outer", "middle", "leaf", "descend"))
    for line in ("outer 500", "threads 3 100", "descend 3"):
        command(target, line)
    capture = tracer.stop()
    found = paths(uprof, capture.path)
    assert {name: path["calls"] for name, path in found.items()} == {
        "outer": 500,
        "outer/middle": 1000,
        "outer/middle/leaf": 3000,
        "leaf": 300,
        "descend": 1,
        "descend/descend": 1,
        "descend/descend/descend": 1,
    }
    outer, middle = (
        sum(r.wallNs for r in capture.rows(f)) for f in ("outer", "middle")
    )
    wall = found["outer"]["wallNs"]
    assert (wall["total"], wall["selfMeasured"]) == (outer, outer - middle)
    assert wall["self"] < wall["selfMeasured"]


def test_random_trees_on_many_threads(uprof, tmp_path):
    generator = random.Random(1)
    made, expected = collections.defaultdict(list), {}

    def grow(callers, start, tid):
        path = [*callers, generator.choice("abc")]
        end, inside = start + generator.randrange(1, 9), 0
        for _ in range(generator.randrange(4) if len(path) < 5 else 0):
            wall = grow(path, end, tid) - end
            end, inside = end + wall + generator.randrange(3), inside + wall
        made[path[-1]].append(at(start, end, len(callers), nativeTid=tid))
        calls, total, own = expected.get("/".join(path), (0, 0, 0))
        wall = end - start
        expected["/".join(path)] = (calls + 1, total + wall, own + wall - inside)
        return end

    for tid in range(1500):
        grow([], grow([], generator.randrange(10**4), tid), tid)
    capture = capture_in(tmp_path, **{f: rows(*calls) for f, calls in made.items()})
    assert times(uprof, capture) == expected


def test_json_escapes_codes_that_a_terminal_would_obey(uprof, tmp_path):
    name = "a\u202eb\x9bc\x7fd\x1b\u00e9"
    capture = capture_in(tmp_path, **{name: rows(at(0, 1000))})
    assert r'"a\u202eb\u009bc\u007fd\u001b' in uprof.ok(
        "report", "--tree", "--json", capture
    )
    assert list(paths(uprof, capture)) == [name]
