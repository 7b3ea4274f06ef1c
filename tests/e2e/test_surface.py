# SPDX-License-Identifier: MIT
"""Options, JSON keys, CSV columns and exit statuses may be added, and never lost."""

import json

import pytest

from support.stored import STORED, copy_stored, show
from support.surface import LIVE_VIEWS, live_surface, parse, reading_surface

RELEASED = parse((STORED / "surface.txt").read_text())


def lost(surface, is_live):
    released = {
        where: names
        for where, names in RELEASED.items()
        if (where.partition(" --json")[0] in LIVE_VIEWS and "|" in where) == is_live
    }
    assert released
    missing = {at: names - surface.get(at, set()) for at, names in released.items()}
    return {where: names for where, names in missing.items() if names}


def test_options_and_what_is_read_from_captures(tmp_path):
    assert lost(reading_surface(tmp_path), is_live=False) == {}


@pytest.mark.bpf
def test_keys_of_doctor_list_and_stat(tmp_path):
    assert lost(live_surface(tmp_path), is_live=True) == {}


@pytest.mark.parametrize(
    "command, status",
    [
        ("--version", 0),
        ("report whole", 0),
        ("report absent", 1),
        ("stat -r 1 -- false", 1),
        ("absent", 2),
        ("report", 2),
        ("export whole --format absent", 2),
        ("diff --base fast.json --new slow.json", 3),
        ("diff --base fast.json --new slow.json --fail-over 150", 0),
        ("diff --base slow.json --new fast.json", 0),
        ("run --absent -- true", 125),
        pytest.param("run --sample -- false", 1, marks=pytest.mark.bpf),
        pytest.param("run --sample -- ./truth.json", 126, marks=pytest.mark.bpf),
        pytest.param("run --sample -- ./absent", 127, marks=pytest.mark.bpf),
    ],
)
def test_exit_statuses(tmp_path, command, status):
    folder = copy_stored(tmp_path)
    result = json.loads((folder / "stat.json").read_text())
    del result["commands"][1:]
    (folder / "fast.json").write_text(json.dumps(result))
    result["commands"][0]["callgrindInstructions"] *= 2
    (folder / "slow.json").write_text(json.dumps(result))
    found, _, errors = show(command, folder)
    assert found == status, errors
