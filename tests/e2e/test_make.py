# SPDX-License-Identifier: MIT
"""What a new user meets first: make and make demo."""

import pytest
from harness import BUILD, ROOT, Capture
from support.making import make, make_in


def test_plain_make_names_a_missing_package_before_compiling(spawn, tmp_path):
    result = make_in(spawn, ROOT, f"BUILD={tmp_path}", "CLANG=absent")
    assert result.returncode != 0
    assert "apt-get install clang\n" in result.stderr
    assert not list(tmp_path.rglob("*.o"))


@pytest.mark.bpf
def test_the_demo_reports_on_its_program(spawn):
    result = make(spawn, "demo")
    assert result.returncode == 0, result
    assert "1000 orders" in result.stdout
    capture = Capture(BUILD / "demo-capture")
    for stage in ("handle_order", "parse_order", "price_order", "store_order"):
        assert capture.exact_calls(stage) == 1000
        assert stage in result.stdout
