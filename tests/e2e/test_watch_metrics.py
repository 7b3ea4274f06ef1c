# SPDX-License-Identifier: MIT
"""--metrics-file, as Debian's node exporter, Prometheus and promtool read it."""

import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest
from support.core import AS_NOBODY, assert_refused, command, start
from harness import build, unpack, wait_until
from harness.watcher import Metrics, Watcher
from support.watching import BRISK, ONE_WINDOW, every, watch_ticks

pytestmark = pytest.mark.bpf

ODD_NAME = 'a"b\\c\n} 1\x1b'
ODD_NAME_SHOWN = 'a"b\\c\\x0a} 1\\x1b'
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def tools():
    return unpack("prometheus", "prometheus", "prometheus-node-exporter") / "usr/bin"


def lint(tools, path):
    with open(path) as text:
        result = subprocess.run(
            [tools / "promtool", "check", "metrics"], stdin=text, capture_output=True
        )
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def serve(spawn, *words, **options):
    """Starts a server on a loopback port that the kernel picks, and returns that."""
    server = spawn(*words, "--web.listen-address=127.0.0.1:0", **options)
    pattern = r'"Listening on" address=(127\.0\.0\.1:\d+)'
    return wait_until(lambda: re.search(pattern, server.stderr), words[0])[1]


def query(address, expression):
    url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
    try:
        with NO_PROXY.open(url) as response:
            return json.load(response)["data"]["result"]
    except urllib.error.HTTPError as error:
        assert error.code == 503, error.read()
        return []


def value(address, expression):
    [result] = query(address, expression)
    return float(result["value"][1])


def test_one_quantile_across_two_watchers(spawn, uprof, tmp_path, public_dir, tools):
    exporter = serve(
        spawn,
        shutil.copy(tools / "prometheus-node-exporter", public_dir),
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={public_dir}",
        cwd=public_dir,
        **AS_NOBODY,
    )
    job = {"job_name": "node", "static_configs": [{"targets": [exporter]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    prometheus = serve(
        spawn,
        tools / "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
    )

    took = []
    for name, naps in (("quick", "nap 30 3000"), (ODD_NAME, "nap 10 60000")):
        target, path = start(spawn, "paced.c"), public_dir / f"{name}.prom"
        options = ("--pid", target.pid, "-f", "nap", "--metrics-file", path)
        watcher = Watcher(uprof, tmp_path / "out", *options, *ONE_WINDOW, umask=0o077)
        watcher.armed()
        took += [int(ns) / 1e9 for ns in command(target, naps)]
        watcher.stop()
        lint(tools, path)

    count = "uprof_call_duration_seconds_count"
    wait_until(lambda: len(query(prometheus, f"{count} > 0")) == 2, "a scrape", 60)
    assert value(prometheus, "node_textfile_scrape_error") == 0
    counts = {r["metric"]["watch"]: r["value"][1] for r in query(prometheus, count)}
    assert counts == {"quick": "30", ODD_NAME_SHOWN: "10"}
    buckets = 'sum by (le) (uprof_call_duration_seconds_bucket{function="nap"})'
    for share, least in ((0.5, 0.0025), (0.9, 0.05)):
        quantile = value(prometheus, f"histogram_quantile({share}, {buckets})")
        # In the bucket of the target's own figure; bounds are at most 2.5 times apart.
        assert least <= quantile <= sorted(took)[int(share * len(took))] * 2.5
    total = value(prometheus, "sum(uprof_call_duration_seconds_sum)")
    assert 30 * 0.003 + 10 * 0.06 <= total <= sum(took)


def test_counters_add_up_the_captures(spawn, uprof, tmp_path, tools):
    target, path = start(spawn), tmp_path / "m.prom"
    options = (
        "--pid",
        target.pid,
        "-f",
        "leaf",
        "-f",
        "never_called",
        "--rows",
        10**6,
    )
    watcher = Watcher(
        uprof, tmp_path / "out", *options, *every(500, 250), "--metrics-file", path
    )
    watcher.armed()
    with open(path) as replaced:
        text = replaced.read()
        target.ask("flood")
        for _ in range(3):
            watcher.written()
        watcher.stop()
        target.ask("ebb")
        replaced.seek(0)
        assert replaced.read() == text != path.read_text()
    lint(tools, path)
    assert {entry.name for entry in tmp_path.iterdir()} == {"m.prom", "out"}

    totals, captures = Metrics(path), watcher.captures()
    rows = [row for capture in captures for row in capture.rows("leaf")]
    assert totals("calls_total", function="leaf") == len(rows) > 0
    assert totals("calls_total", function="never_called") == 0
    timed = [row for row in rows if not row.flags & 7]
    cpu = sum(row.cpuNs for row in timed if not row.flags & 8) / 1e9
    without_cpu = sum(bool(row.flags & 15) for row in rows)
    assert totals("calls_without_cpu_total", function="leaf") == without_cpu
    assert totals("call_cpu_seconds_total", function="leaf") == pytest.approx(cpu)
    for name, labels, count in totals.series:
        if name.endswith("_bucket") and labels["function"] == "leaf":
            bound = float(labels["le"]) * 1e9
            assert sum(row.wallNs <= bound * 0.98 for row in timed) <= count
            assert count <= sum(row.wallNs <= bound * 1.02 for row in timed)
    traced = sum(capture.finished - capture.started for capture in captures) / 1e9
    assert totals("timings_disturbed") == 0
    assert totals("traced_seconds_total") == pytest.approx(traced)
    assert totals("armed_seconds_total", function="never_called") == pytest.approx(
        traced
    )
    # The default budget pauses a function that is called flat out.
    assert 0 < totals("armed_seconds_total", function="leaf") < traced / 2
    assert 0 < totals("probe_seconds_total", function="leaf") < traced / 4
    assert totals("cpu_seconds_total") > 0 and totals("setup_seconds_total") > 0


def test_names_stay_text_and_series_are_bounded(spawn, uprof, tmp_path, tools):
    names = [f"f_{n}" for n in range(230)]
    long_names = [f"f_{'x' * 300}{n}" for n in range(2)]
    source = "#include <unistd.h>\n"
    for name in names + long_names + ["f_odd"]:
        body = "" if name in names else "usleep(50000);"
        source += f"__attribute__((noipa)) void {name}(void) {{ {body} }}\n"
    calls = "".join(f"{name}();" for name in names + long_names + ["f_odd"])
    (tmp_path / "many.c").write_text(f"{source}int main(void) {{ {calls} }}")
    program, path = tmp_path / 'pro"gram', tmp_path / "m.prom"
    rename = f"--redefine-sym=f_odd=f_{ODD_NAME}"
    built = build(tmp_path / "many.c", flags=["-O0"])
    subprocess.run(["objcopy", rename, built, program], check=True)

    options = (
        "--binary",
        program,
        "-f",
        "f_*",
        "--metrics-file",
        path,
        "--budget=none",
    )
    watcher = Watcher(uprof, tmp_path / "out", *options, *ONE_WINDOW).armed()
    assert spawn(program).wait().returncode == 0
    assert "sum the rest as (other)" in watcher.stop().stderr
    lint(tools, path)
    totals = Metrics(path)
    counts = {
        labels["function"]: count
        for name, labels, count in totals.series
        if name == "uprof_calls_total" and labels["program"] == r"pro\"gram"
    }
    assert len(counts) == 201 and counts["(other)"] == 33
    assert counts[r"f_a\"b\\c\\x0a} 1\\x1b"] == 1
    assert len([name for name in counts if "xxx" in name and len(name) < 256]) == 2
    assert not totals.values("armed_seconds_total", function="(other)")


def test_faults_of_the_metrics_file(spawn, uprof, tmp_path):
    target, path = start(spawn, "paced.c"), tmp_path / "textfile" / "m.prom"
    os.mkfifo(tmp_path / "fifo")

    def refused(file, phrase):
        options = ("--pid", target.pid, "-f", "tick", "--metrics-file", file)
        assert_refused(uprof("watch", *BRISK, *options), 1, phrase)

    refused(path, "make its folder")
    refused("fifo", "not a plain file")
    path.parent.mkdir()
    watcher = watch_ticks(
        uprof, tmp_path / "out", target, *BRISK, "--metrics-file", path
    )
    watcher.written()
    refused(path, "another uprof watch")
    path.parent.rename(tmp_path / "moved")
    watcher.process.expect_stderr("uprof: warning: cannot write the metrics")
    path.parent.mkdir()
    watcher.stop()
    assert Metrics(path)("calls_total") == sum(
        c.calls("tick") for c in watcher.captures()
    )
