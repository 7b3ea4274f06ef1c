# SPDX-License-Identifier: MIT
"""Runs each recipe from its Markdown. It must find the fault that was planted."""

import json
import os
import re
import sqlite3

import pytest
from harness import Unavailable, library_path, unpack
from harness.pages import Command, all_pages
from harness.stage import Stage
from support.nginx import Nginx

RECIPES = {p.path.stem: p for p in all_pages().values() if "/recipes/" in p.name}
NAME = "SELECT name FROM customers WHERE id = ?"
SUM = "SELECT sum(cents) FROM orders WHERE customer = ?"
PAGE = "SELECT cents FROM orders WHERE id > ? LIMIT 20"
UNITS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}


def ms(text):
    number, unit = re.fullmatch(r"([\d.]+)([a-z]+)", text).groups()
    return float(number) * UNITS[unit]


def groups(text):
    """From `report --by` a string: each value's calls and total time, in order."""
    rows = re.findall(r'^\?? +([\d,]+) +(\S+) .*"(.*)"$', text, re.MULTILINE)
    return {
        name: (int(calls.replace(",", "")), ms(total)) for calls, total, name in rows
    }


def require_version(version, wanted):
    if wanted not in version:
        raise Unavailable(f"the recipe has the offsets of {wanted}, not {version}")


def redis_spike(stage, commands):
    redis = stage.start_redis("--enable-debug-command", "yes")
    require_version(redis.ask("INFO", "server").split()[2], "redis_version:7.0")
    core = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(redis.server.pid, core)
    redis.ask("DEBUG", "POPULATE", 500_000)

    def three_spikes(_):
        redis.benchmark(2000)
        redis.ask("KEYS", "*nothing*")
        redis.ask("DEBUG", "SLEEP", 0.2)
        rival = stage.spawn("sh", "-c", "echo ready; while :; do :; done")
        os.sched_setaffinity(rival.pid, core)
        rival.expect("ready")
        os.setpriority(os.PRIO_PROCESS, redis.server.pid, os.nice(0) + 5)
        redis.ask("EVAL", "for i = 1, 20000000 do end", 0)
        rival.kill()

    stage.load = three_spikes
    stage.play(commands)
    calls = re.findall(
        r'(.*) call on .*\n +command = "(\w+)"', stage.output("--slowest")
    )
    parts = {
        name: [*map(ms, re.findall(r"[\d.]+[a-z]+", row)[2:5])] for row, name in calls
    }
    # The machine may have rivals of its own, so waiting for a core is never ruled out.
    cpu, waiting, blocked = parts["KEYS"]
    assert cpu > 5 and blocked < cpu / 10
    cpu, waiting, blocked = parts["DEBUG"]
    assert blocked > 190 and cpu < 20
    cpu, waiting, blocked = parts["EVAL"]
    assert waiting > max(cpu / 2, 10 * blocked)
    assert groups(stage.output("--by command"))["SET"][0] == 2000


def nginx_requests(stage, commands):
    nginx = Nginx(stage.spawn, stage.folder)
    libraries = library_path(unpack("nginx", "nginx"))
    version = stage.spawn(nginx.program, "-v", env=libraries).wait().stderr
    require_version(version, "nginx/1.22")

    def requests(_):
        for _ in range(3):
            nginx.request_with_a_slow_upstream(0.2)
        for path in ["/", "/", "/news"] * 20:
            nginx.request(path)
        nginx.stop()

    stage.load = requests
    stage.replacements["/usr/sbin/nginx"] = str(nginx.program)
    with nginx.upstream:
        stage.play(commands)
    uris = groups(stage.output("--by uri"))
    assert {uri: calls for uri, (calls, _) in uris.items()} == {
        "/upstream": 3,
        "/": 40,
        "/news": 20,
    }
    assert uris["/upstream"][1] >= 600
    assert "status = 200" in stage.output("--slowest")


def slow_sql(stage, commands):
    require_version(sqlite3.sqlite_version, "3.40")
    stage.replacements["/usr/lib/x86_64-linux-gnu"] = "lib"
    stage.play(commands)
    before, after = (
        groups(stage.output(f"report {name}")) for name in ("sql", "indexed")
    )
    assert [before[query][0] for query in (NAME, SUM, PAGE)] == [100, 100, 1050]
    assert next(iter(before)) == SUM and after[SUM][0] == 100
    assert "0xf8(%rdi),%rax" in stage.output("objdump")


def control_loop(stage, commands):
    stage.play(commands)
    # A busy machine makes other turns late too, so they cannot be ruled out.
    counted = int(stage.output("./motor").split()[0])
    missed = re.search(r"missed by (\d+) of 200", stage.output("--deadline"))
    assert 6 <= counted <= int(missed[1])
    whole = stage.run(Command("uprof report loop --iterations --deadline 5ms --json"))
    turns = {turn["iteration"]: turn for turn in json.loads(whole.stdout)["iterations"]}
    for phase, numbers in ("plan", [49, 99, 149, 199]), ("journal", [79, 159]):
        assert all(
            turns[n]["missed"] and turns[n]["phases"][phase]["wallNs"] > 5e6
            for n in numbers
        )
    journal = re.search(r".* journal$", stage.output("--iteration 79"), re.M)[0]
    _, wall, cpu, _, blocked = map(ms, journal.split()[:5])
    assert wall >= 8 and blocked > cpu


def ci_gate(stage, commands):
    stage.statuses["uprof diff"] = {3}
    stage.play(commands)
    assert re.search(r"^price_order .* slower$", stage.output("--base old-*"), re.M)
    stage.statuses.clear()
    stage.run(Command("uprof stat --tool callgrind -o again.json -- ./old 20"))
    stage.run(Command("uprof diff --base old.json --new again.json --fail-over 1"))


def numpy(stage, commands):
    stage.play(commands)
    lines = stage.output("import numpy").splitlines()
    sizes = {
        n: (calls, us)
        for n, calls, us in (map(int, re.findall(r"\d+", line)) for line in lines)
    }
    assert sizes.keys() == {1, 2, 3, 4, 60}
    assert sum(calls for calls, _ in sizes.values()) == 1000 and sizes[60][0] == 20
    assert sizes[60][1] > 5 * sizes[4][1]


CHECKS = {
    "ci-gate": ci_gate,
    "control-loop": control_loop,
    "nginx-requests": nginx_requests,
    "numpy": numpy,
    "redis-spike": redis_spike,
    "slow-sql": slow_sql,
}


@pytest.mark.bpf
@pytest.mark.timeout(300)
@pytest.mark.parametrize("name", RECIPES)
def test_the_recipe_finds_what_was_planted(spawn, tmp_path, name):
    CHECKS[name](Stage(spawn, tmp_path), RECIPES[name].commands)
