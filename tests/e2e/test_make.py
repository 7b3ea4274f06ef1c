# SPDX-License-Identifier: MIT
"""What a new user meets first: make, make demo and make install."""

import pytest
from harness import BUILD, ROOT, Capture


@pytest.fixture
def make(spawn):
    def run(*args):
        # The make that started the tests must not pass its own options on.
        quiet = {"MAKEFLAGS": "", "MAKELEVEL": ""}
        return spawn("make", *args, cwd=ROOT, env=quiet).wait(100)

    return run


def test_plain_make_names_a_missing_package_before_compiling(make, tmp_path):
    result = make(f"BUILD={tmp_path}", "CLANG=absent")
    assert result.returncode != 0
    assert "apt-get install clang\n" in result.stderr
    assert not list(tmp_path.rglob("*.o"))


def test_install_and_uninstall(make, spawn, tmp_path):
    where = [f"BUILD={BUILD}", f"DESTDIR={tmp_path}", "PREFIX=/opt"]
    assert make("install", *where).returncode == 0
    assert "uprof" in spawn(tmp_path / "opt/bin/uprof", "--version").wait().stdout
    assert "libiberty" in (tmp_path / "opt/share/doc/uprof/NOTICE").read_text()
    assert make("uninstall", *where).returncode == 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.bpf
def test_the_demo_reports_on_its_program(make):
    result = make("demo", f"BUILD={BUILD}")
    assert result.returncode == 0, result
    assert "1000 orders" in result.stdout
    capture = Capture(BUILD / "demo-capture")
    for stage in ("handle_order", "parse_order", "price_order", "store_order"):
        assert capture.exact_calls(stage) == 1000
        assert stage in result.stdout
