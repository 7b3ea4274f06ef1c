# SPDX-License-Identifier: MIT
"""`uprof doctor` says whether tracing will work, and what to do if not."""

import json
import signal

import pytest
from support.core import AS_NOBODY, public_uprof

pytestmark = pytest.mark.bpf


def is_missing(check):
    return check["tried"] and not check["ok"]


def diagnose(uprof, **options):
    """Returns the JSON, having checked that the text says the same."""
    text, data = uprof("doctor", **options), uprof("doctor", "--json", **options)
    report = json.loads(data.stdout)
    assert text.returncode == data.returncode == (0 if report["ready"] else 1)
    for check in report["checks"]:
        assert check["name"] in text.stdout
        if is_missing(check):
            assert check["detail"] and check["remedy"], check
            assert " ".join(check["remedy"].split()) in " ".join(text.stdout.split())
    return report


def failures(report):
    return " ".join(
        str(check) for check in report["checks"] if is_missing(check)
    ).lower()


def test_root_is_ready(uprof):
    report = diagnose(uprof)
    assert report["ready"] is True
    assert "tracepoints" in [check["name"] for check in report["checks"] if check["ok"]]
    assert all(name.upper().startswith("CAP_") for name in report["capabilities"])


def test_without_privileges_it_names_those_needed(spawn, public_dir):
    report = diagnose(public_uprof(spawn, public_dir), **AS_NOBODY)
    assert report["ready"] is False
    assert report["capabilities"]
    assert "cap_" in failures(report)
    assert "CAP_BPF" in report["obstacle"] and "doctor" not in report["obstacle"]
    assert "mount tracefs" in failures(report)


def test_the_fallback_is_ready_but_needs_more_privilege(uprof):
    report = diagnose(uprof, env={"UPROF_DISABLE": "uprobe_session,uprobe_multi"})
    assert report["ready"] is True
    assert "multi" in failures(report)
    assert "CAP_SYS_ADMIN" in map(str.upper, report["capabilities"])


def test_an_ignored_sigchld_hides_no_feature(uprof):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    assert uprof.json("doctor", preexec_fn=ignore) == uprof.json("doctor")


def test_missing_btf_is_named(uprof):
    report = diagnose(uprof, env={"UPROF_DISABLE": "btf"})
    assert report["ready"] is False
    assert "config_debug_info_btf" in failures(report)
