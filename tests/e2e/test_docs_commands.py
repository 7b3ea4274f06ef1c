# SPDX-License-Identifier: MIT
"""Runs the commands that the README and the reference pages show, from the Markdown.

A page's commands run in order, in one folder. Its scene, if it has one, first makes
what they take for granted. A command that cannot run here must be in NOT_RUN.
"""

import json
import os
import re
import shutil
import socket
from pathlib import Path

import pytest
from harness import ROOT, build, wait_until
from harness.pages import Command, all_pages
from harness.python import python_with_perf
from harness.stage import PROGRAMS, Stage

PAGES = all_pages()

# The start of a command, and why it is not run. test_docs_pages.py still checks each
# one's options or goals.
NOT_RUN = {
    r"(sudo )?make\b": "it builds, installs or tests uprof, as test_make*.py do",
    r"sudo apt-get install ./build/": "it would change this machine",
    r"sudo examples/chromium/profile.sh ": "it is slow, and test_jit.py runs it",
}


def is_run(command):
    return not any(re.match(start, command.text) for start in NOT_RUN)


def commands_of(name):
    return list(filter(is_run, PAGES[name].commands))


@pytest.mark.parametrize("name", PAGES)
def test_each_command_is_accounted_for(name):
    for command in commands_of(name):
        assert (
            command.language == "python"
            or command.text.startswith("-f ")
            or command.program in PROGRAMS
        ), f"add its program to PROGRAMS, or it to NOT_RUN: {command.text}"


def test_no_excuse_outlives_its_command():
    texts = [command.text for page in PAGES.values() for command in page.commands]
    for start in NOT_RUN:
        assert any(re.match(start, text) for text in texts), start


@pytest.mark.parametrize(
    "text",
    [
        "uprof list --pid 1",
        "uprof list --binary ../other",
        "uprof list --binary examples/orders.c",
        "uprof list /usr/bin/true",
        "true",
    ],
)
def test_the_stage_refuses_what_is_not_its_own(tmp_path, text):
    with pytest.raises(AssertionError, match=re.escape(text)):
        Stage(lambda *_, **__: pytest.fail("it ran"), tmp_path).run(Command(text))


def record_redis(stage, output):
    probes = "--cycle beforeSleep -f call -a 'command=str(*(*(*(arg0+80))+8))'"
    text = f"uprof attach --pid $(pidof redis-server) {probes} -o {output}"
    stage.play([Command(text)])


def two_builds(stage):
    for name in "old", "new":
        stage.install(build("stand_in.c"), name)
    stage.write("input", "GET\n")


def readme(stage, commands):
    two_builds(stage)
    stage.play(commands)


def snapshots(stage, commands):
    first = stage.folder / "night/snapshot-1/manifest.json"
    stage.load = lambda _: wait_until(first.exists, "a snapshot")
    stage.play(commands)


def branches(stage, commands):
    stage.write("usual.txt", "GET\n")
    stage.write("odd.txt", "GET\n!\n")
    stage.play(commands)


def capture_format(stage, commands):
    record_redis(stage, "capture")
    stage.play(commands)
    assert stage.output("import json").count("'sequence'") >= 2000


def counters(stage, commands):
    stage.install(Path("/usr/bin/python3"), "bin/python3")
    stage.play(commands)


def expressions(stage, commands):
    """The examples are options alone, and here they share one capture."""
    options = " ".join(command.text for command in commands)
    stage.play([Command(f"uprof attach --pid 4242 -o all {options}")])

    def values(column):
        report = stage.run(Command(f"uprof report all --by {column} --json"))
        return {group["value"] for group in json.loads(report.stdout)["groups"]}

    assert values("size") == {8}
    assert values("data") == {"ping"}
    assert values("path") == {"missing"}
    assert values("reader") == {3}
    assert {number % 2 for number in values("id")} == {0}


def jit(stage, commands):
    for name, program in ("node", shutil.which("node")), (
        "python3.12",
        python_with_perf(),
    ):
        (stage.folder / "bin" / name).symlink_to(program)
    stage.write(
        "app.js",
        """function spin() { for (let i = 0, n = 0; i < 1e6; i++) n ^= i; }
        while (process.cpuUsage().user < 400000) spin();
        require("fs").appendFileSync("maps", process.pid + " ");""",
    )
    stage.write(
        "app.py",
        "import os, time\n"
        "def spin(): sum(range(10000))\n"
        "while time.process_time() < 0.3: spin()\n"
        "open('maps', 'a').write(f'{os.getpid()} ')\n",
    )
    stage.write("maps", "")
    try:
        stage.play(commands)
    finally:
        for pid in (stage.folder / "maps").read_text().split():
            os.unlink(f"/tmp/perf-{pid}.map")


def metrics(stage, commands):
    stage.replacements["/var/lib/prometheus/node-exporter"] = str(stage.folder)
    stage.play(commands)
    assert 'function="call"' in (stage.folder / "redis.prom").read_text()


def report(stage, commands):
    record_redis(stage, "spike")
    stage.play(commands)


def stat(stage, commands):
    two_builds(stage)
    stage.replacements["300000"] = "3000"
    # The two builds are the same, and one comparison in twenty is a false alarm.
    stage.statuses["uprof diff"] = {0, 3}
    # The page's second interpreter and its benchmarks only have to start.
    stage.script("pypy3", 'exec python3 "$@"')
    for name in "nbody.py", "json.py":
        stage.write(name, "")
    stage.play(commands)


def states(stage, commands):
    usual_load = stage.load
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def load(command):
            usual_load(command)
            for _ in range(5):
                socket.create_connection(listener.getsockname()).close()
                listener.accept()[0].close()

        stage.load = load
        stage.replacements["41407"] = str(listener.getsockname()[1])
        stage.play(commands)
    assert "TCP_ESTABLISHED" in stage.output("report sockets")


def example_test(stage, commands):
    """Its example is a test."""
    [example] = commands
    stage.write("test_example.py", example.text)
    options = ["-p", "conftest", "-c", ROOT / "tests/e2e/pytest.ini", "test_example.py"]
    environment = {"PYTHONPATH": str(ROOT / "tests/e2e")}
    result = stage.spawn(
        "/usr/bin/python3", "-B", "-m", "pytest", *options, env=environment
    ).wait(100)
    assert result.returncode == 0 and "1 passed" in result.stdout, result


def trees(stage, commands):
    stage.install(build("control_loop.c"), "control_loop")
    stage.write("turns", "loop 40 20000\n")
    probes = "--step tick -f plan -f act -f sense -a sensor=arg0"
    stage.play(
        [Command(f"uprof run -o loop {probes} -- ./control_loop <turns"), *commands]
    )


def watch(stage, commands):
    stage.replacements["20261225T09"] = "2???????T??"
    stage.replacements["/srv/profiles"] = str(stage.folder)
    stage.replacements["--user backup"] = "--user root"
    stage.script("upload", 'echo "$@" >uploaded')
    stage.play(commands)
    wait_until(lambda: list(stage.folder.glob("uprof-server-*.pb.gz")), "the export")
    uploaded = stage.folder / "uploaded"
    wait_until(lambda: uploaded.exists() and uploaded.read_text(), "the upload")
    assert re.match(r"--bucket traces .*uprof-server-", uploaded.read_text())


SCENES = {
    "README.md": readme,
    "docs/branches.md": branches,
    "docs/capture-format.md": capture_format,
    "docs/counters.md": counters,
    "docs/expressions.md": expressions,
    "docs/jit.md": jit,
    "docs/metrics.md": metrics,
    "docs/report.md": report,
    "docs/snapshots.md": snapshots,
    "docs/stat.md": stat,
    "docs/states.md": states,
    "docs/testing.md": example_test,
    "docs/trees.md": trees,
    "docs/watch.md": watch,
}


@pytest.mark.bpf
@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    "name", [name for name in PAGES if commands_of(name) and "/recipes/" not in name]
)
def test_the_commands_work(spawn, tmp_path, name):
    stage = Stage(spawn, tmp_path)
    if name in SCENES:
        SCENES[name](stage, commands_of(name))
    else:
        stage.play(commands_of(name))
