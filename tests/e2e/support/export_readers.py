# SPDX-License-Identifier: MIT
"""Reads exports back, with other projects' tools wherever one exists."""

import collections
import csv
import decimal
import io
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, Unavailable
from harness.debian import unpacking

ENGINE, ENGINE_VERSION = "@paulirish/trace_engine", "0.0.71"
OLDEST_NODE = 20
CONTROL_CODE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")

Sample = collections.namedtuple("Sample", "path values labels")


def output_of(*command):
    """What a tool prints, which must be UTF-8 and come with no complaint."""
    if not shutil.which(command[0]):
        raise Unavailable(f"{command[0]} is not installed")
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def trace_engine():
    root = BUILD / "unpacked" / f"trace_engine-{ENGINE_VERSION}"
    if int(output_of("node", "--version")[1:].split(".")[0]) < OLDEST_NODE:
        raise Unavailable(f"Chrome DevTools' parser needs node {OLDEST_NODE}")
    with unpacking(), tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        if not root.exists():
            flags = ["--no-package-lock", "--ignore-scripts", "--loglevel=error"]
            flags += ["--no-audit", "--no-update-notifier", f"--prefix={scratch}/root"]
            output_of("npm", "install", *flags, f"{ENGINE}@{ENGINE_VERSION}")
            Path(scratch, "root").rename(root)
    return root / "node_modules" / ENGINE


def devtools_threads(path):
    """By thread id: its `name`, `process` and `calls`, each call before its callees."""
    script = Path(__file__).with_name("devtools_trace.mjs")
    threads = json.loads(output_of("node", script, trace_engine(), path))
    return {thread["tid"]: thread for thread in threads if thread["calls"]}


def trace_events(path, phase):
    """In order of time, with times as exact decimals."""
    trace = json.loads(path.read_text("utf-8"), parse_float=decimal.Decimal)
    events = [event for event in trace["traceEvents"] if event["ph"] == phase]
    return sorted(events, key=lambda event: (event["ts"], -event.get("dur", 0)))


def trace_paths(path):
    """Counts the slices by path. Fails unless those of each thread nest."""
    stacks = collections.defaultdict(list)
    paths = collections.Counter()
    for event in trace_events(path, "X"):
        stack, end = stacks[event["pid"], event["tid"]], event["ts"] + event["dur"]
        while stack and stack[-1][1] <= event["ts"]:
            stack.pop()
        assert event["dur"] >= 0 and (not stack or end <= stack[-1][1]), event
        stack.append((event["name"], end))
        paths[";".join(name for name, _ in stack)] += 1
    return paths


def trace_pairs(path):
    """The async events, as (begin, end)."""
    begins, ends = trace_events(path, "b"), trace_events(path, "e")
    by_key = {(e["pid"], e["cat"], e["name"], e["id"]): e for e in ends}
    assert len(begins) == len(ends) == len(by_key)
    return [(b, by_key.pop((b["pid"], b["cat"], b["name"], b["id"]))) for b in begins]


def pprof(path, *options):
    return output_of("go", "tool", "pprof", "-symbolize=none", *options, path)


def pprof_samples(path):
    _, samples, places = re.split(r"(?m)^(?:Samples:|Locations)\n", pprof(path, "-raw"))
    places = re.findall(r"(?m)^ *(\d+): 0x\w+ (?:M=\d+ )?(.*) :0\S* s=0", places)
    types, samples = samples.split("\n", 1)
    names, found = dict(places), []
    for values, stack, labels in re.findall(
        r"([ \d]+):([ \d]+)\n((?:.*\]\s*\n)*)", samples
    ):
        found.append(
            Sample(
                ";".join(names[place] for place in reversed(stack.split())),
                dict(zip(re.findall(r"(\w+)/", types), map(int, values.split()))),
                dict(re.findall(r"(\w+):\[(.*?)\]", labels)),
            )
        )
    return found


def pprof_sums(path, sample_type):
    sums = collections.Counter()
    for sample in pprof_samples(path):
        sums[sample.path] += sample.values[sample_type]
    return dict(sums)


def folded_stacks(path):
    lines = [line.rsplit(" ", 1) for line in path.read_text("utf-8").splitlines()]
    stacks = {stack: int(value) for stack, value in lines}
    assert len(stacks) == len(lines)
    return stacks


def annotate(path, *options):
    flags = ["--auto=no", "--threshold=100", "--show-percs=no"]
    return output_of("callgrind_annotate", *flags, *options, path)


def callgrind_costs(path, event="Wall", inclusive="no"):
    text = annotate(path, f"--show={event}", f"--inclusive={inclusive}")
    rows = re.findall(r"(?m)^ *([\d,]+) +\?\?\?:(.*) \[.*\]$", text)
    return {name: int(cost.replace(",", "")) for cost, name in rows}


def stays_of(uprof, capture):
    text = uprof.ok("export", capture.path, "--format", "states-csv")
    return list(csv.DictReader(io.StringIO(text)))
