# SPDX-License-Identifier: MIT
"""The HTML export, as headless Chromium shows it."""

import re

import pytest

from support import made_captures as made
from support.browser import DOWN, ENTER, ESCAPE, TAB, Browser
from harness import Processes, build
from support.made_captures import call, function
from support.made_stacks import write_stacks
from support.made_timelines import timed

NAMES = "#functions .name"
MS = 10**6


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chromium")
    with Processes(folder) as processes:
        browser = Browser(processes.spawn, folder / "profile")
        yield browser
        browser.close()


@pytest.fixture
def show(chromium, uprof, tmp_path):
    def export_and_open(capture, **screen):
        page = tmp_path / "page.html"
        uprof.ok("export", capture, "--format", "html", "-o", page)
        chromium.open(page, **screen)
        return chromium

    yield export_and_open
    assert chromium.console() == []


@pytest.fixture
def nested(tmp_path):
    """Ten requests of 10 ms, each with two parses of 1 ms and a query of 6 ms."""
    starts = range(0, 200 * MS, 20 * MS)
    parses = [start + offset for start in starts for offset in (MS // 2, 2 * MS)]
    functions = {
        "request": function(timed(at, 10 * MS) for at in starts),
        "parse": function(timed(at, MS, depth=1) for at in parses),
        "query": function(timed(at + 3 * MS + 1, 6 * MS, depth=1) for at in starts),
    }
    return made.write_capture(tmp_path / "nested", functions)


def test_the_table_sorts_and_filters(show, nested):
    page = show(nested)
    assert page.texts(NAMES) == ["request", "query", "parse"]
    first = page.texts("#functions tbody tr:first-child td")
    assert first[:4] == ["request", "10", "100 ms", "10.0 ms"]
    page.click("#functions th:nth-child(3) button")
    assert page.texts(NAMES) == ["parse", "query", "request"]
    page.click("#functions th:nth-child(2) button")
    assert page.texts(NAMES) == ["parse", "request", "query"]
    page.click("#functions th:nth-child(1) button")
    assert page.texts(NAMES) == ["parse", "query", "request"]
    page.click("#filter")
    page.press("PAR")
    assert page.texts(NAMES) == page.texts("#selected") == ["parse"]


def test_the_keyboard_chooses_a_function(show, nested):
    page = show(nested)
    page.click("#functions th:last-child button")
    page.press(TAB + DOWN)
    assert page.texts("#selected") == page.texts(":focus") == ["query"]
    assert set(page.texts("#slowest td:first-child")) == {"6.00 ms"}


def test_the_flame_graph_zooms(show, nested):
    def widths():
        return page.evaluate(
            "Object.fromEntries([...document.querySelectorAll('.frame')].map(e =>"
            "[e.textContent, Math.round(100 * e.offsetWidth /"
            "e.parentNode.offsetWidth)]))"
        )

    page = show(nested)
    whole = {"all": 100, "request": 100, "query": 60, "parse": 20}
    assert widths() == whole
    page.click(".frame[title^=parse]")
    assert widths() == {"all": 100, "request": 100, "parse": 100}
    page.press(ESCAPE)
    assert widths() == whole
    page.press(DOWN + DOWN + ENTER)
    assert widths() == {"all": 100, "request": 100, "query": 100}


def test_a_spike_outlives_the_ring(show, tmp_path):
    calls = [call(2000 + n % 500, cmd="get") for n in range(20000)]
    spike = {"runqueueNs": 20 * MS, "blockedNs": 50 * MS, "iteration": 7}
    calls[5] = call(90 * MS, 15 * MS, cmd="keys", **spike)
    served = function(calls, 1000, {"cmd": "string"}, callsLost=3, probeCostNs=150)
    page = show(made.write_capture(tmp_path / "c", {"f": served}, comment="a spike"))
    slowest = dict(zip(page.texts("#slowest th"), page.texts("#slowest td")))
    expected = {
        "wall": "90.0 ms",
        "arguments": "cmd=keys",
        "CPU": "15.0 ms",
        "waiting for a core": "20.0 ms",
        "blocked": "50.0 ms",
        "other": "5.00 ms",
        "iteration": "7",
    }
    assert {key: slowest[key] for key in expected} == expected
    for shapes, calls_shown in (("#histogram .bar", 20000), ("#timeline .cell", 1000)):
        counts = re.findall(r": ([\d,]+) call", " ".join(page.texts(shapes)))
        assert sum(int(count.replace(",", "")) for count in counts) == calls_shown
    assert page.texts("#histogram .bar")[-1].endswith(": 1 call")
    assert page.texts(".outlier")[0].startswith("90.0 ms")
    (text,) = page.texts("body")
    assert page.texts("#comment") == ["a spike"]
    assert "3 calls lost" in text and "150 ns a call" in text and "1,000 rows" in text


def column(page, table, title):
    place = page.texts(f"{table} th").index(title) + 1
    return page.texts(f"{table} td:nth-child({place})")


@pytest.mark.parametrize("lost, more", [(0, ""), (100, "+")])
def test_probe_cost_stands_beside_the_times(show, tmp_path, lost, more):
    """A query leads a sort by 1 ms, but holds 200 probed steps that cost 2 ms."""
    cost = {"probeCostNs": 10000, "probeCostInRowNs": 4000}
    steps = [timed(1000 + n * 20000, 5000, depth=1) for n in range(200)]
    functions = {
        "query": function([timed(0, 10 * MS)], **cost),
        "sort": function([timed(20 * MS, 9 * MS)], **cost),
        "step": function(steps, callsLost=lost, **cost),
    }
    page = show(made.write_capture(tmp_path / "c", functions))
    probes = [f"2.00 ms{more}", f"4.00 µs{more}"]
    assert column(page, "#functions", "probes") == [*probes, "800 µs"]
    assert column(page, "#functions", "function")[0] == "query?"
    assert any(note.startswith("? ") for note in page.texts("#notes .warning"))
    assert column(page, "#slowest", "wall") == ["10.0 ms"]
    page.click("#everywhere")
    assert column(page, "#slowest", "wall")[:2] == ["10.0 ms?", "9.00 ms"]
    assert column(page, "#slowest", "probes")[:3] == [*probes, "4.00 µs"]


def test_any_bytes_stay_text(show, tmp_path):
    markup = "</script><!--<script><img src=x onerror=alert(1)>{{data}}&amp;\"'"
    calls = [call(5000, **{markup: markup.encode() + b"\0\xff\x1b"})]
    functions = {
        markup: function(calls, samples={markup: "string"}, file=markup, note=markup),
        "__proto__": function([call(10, nativeTid=44)]),
    }
    keys = dict.fromkeys(("program", "comment", "host"), markup)
    page = show(made.write_capture(tmp_path / "c", functions, **keys))
    assert page.texts(NAMES) == [markup, "__proto__"]
    assert page.texts("#comment") == page.texts("#program") == [markup]
    assert page.texts("td.arguments") == [rf"{markup}={markup}\x00\xff\x1b"]
    assert markup in page.texts(".frame")
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]


def test_the_page_names_nothing_outside_itself(uprof, nested):
    source = uprof.ok("export", nested, "--format", "html")
    assert "default-src 'none'" in source and "unsafe-" not in source
    assert not re.search(r"://|\b(src|href)=|url\(|@import", source)


def test_the_export_does_not_claim_to_leave_calls_out(uprof, tmp_path):
    wrapped = {"f": function([call(1000)] * 20, ring=5)}
    capture = made.write_capture(tmp_path / "capture", wrapped)
    result = uprof("export", capture, "--format", "html")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_phone_in_the_dark(show, nested):
    page = show(nested, width=360, scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", colour))) < 64


def test_a_thousand_functions_make_a_small_page(show, tmp_path):
    functions = {
        f"f{n}": function(call(900 + 7 * i * i + n, nativeTid=n + 1) for i in range(40))
        for n in range(1000)
    }
    page = show(made.write_capture(tmp_path / "c", functions))
    assert (tmp_path / "page.html").stat().st_size < 2 * 2**20
    assert len(page.texts(NAMES)) == 1000
    page.click("#everywhere")
    assert page.texts("#slowest .name") == [f"f{n}" for n in range(999, 979, -1)]


def test_captures_with_little_in_them(show, tmp_path):
    page = show(made.write_capture(tmp_path / "idle", {"f": function()}))
    assert "No calls were seen" in page.texts("#notes")[0]
    untimed = {"f": function([call(5, flags=made.UPPER_BOUND)])}
    page = show(made.write_capture(tmp_path / "untimed", untimed))
    assert page.texts("#histogram") == ["No call has a known duration."]
    page = show(made.write_capture(tmp_path / "instant", {"f": function([call(0)])}))
    page.click("#zoom")
    assert len(page.texts("#timeline .cell")) == 1


def test_an_observer_capture(show, tmp_path):
    functions = {"step": function(call(100 + n) for n in range(40))}
    page = show(made.write_observer_capture(tmp_path / "c", functions, ring=16))
    assert page.texts("#slowest-scope") == ["The slowest 16 of the retained rows."]
    assert page.texts(".legend span")[:2] == ["CPU", "off the CPU"]


def test_stack_samples_get_a_flame_graph_and_a_table(show, tmp_path):
    paths = {
        "main;parse": range(20),
        "main;query;[kernel]": range(60),
        "main": range(20),
    }
    page = show(write_stacks(tmp_path / "sampled", paths))
    assert page.texts("#sampled td:first-child") == ["[kernel]", "main", "parse"]
    assert "100 stack samples" in page.texts("#stack-notes")[0]
    assert page.evaluate("document.getElementById('functions').offsetWidth") == 0
    page.click(".frame[title^='query: 60 samples (60%)']")
    assert page.texts("#stack-flame .frame") == ["all", "main", "query", "[kernel]"]


@pytest.mark.bpf
def test_states_get_a_table_overall_and_one_by_key(show, spawn, uprof):
    target = spawn(build("states.c"))
    target.expect("ready")
    source = ["--state=page_flip", "--key=pipe", "--value=framebuffer->id"]
    tracer = uprof.attach(target, *source)
    for pipe, framebuffer in [(0, 0), (0, 1), (0, 0), (7, 0), (7, 0), (0, 1)]:
        target.ask(f"flip {pipe} {framebuffer}")
        target.expect("done")
    page = show(tracer.stop().path)

    def columns(table, *numbers):
        cell = f".states > :nth-child({table}) td:nth-child"
        return sorted(zip(*(page.texts(f"{cell}({n})") for n in numbers)))

    assert "page_flip" in page.texts(".states h2")[0]
    assert columns(2, 1, 2, 11) == [("41", "3", "1"), ("42", "1", "1")]
    by_key = [("0", "41", "2"), ("0", "42", "1"), ("7", "41", "1")]
    assert columns(4, 1, 2, 3) == by_key
    assert "2 stays still open" in " ".join(page.texts(".states p"))
