# SPDX-License-Identifier: MIT
"""What the tests of `uprof list` share."""

import subprocess

from harness import build


def plain(*sources, flags=(), **options):
    """The program planning/plain.c, with further sources from its folder."""
    paths = [f"planning/{source}" for source in ("plain.c", *sources)]
    return build(*paths, flags=[*flags, "-lm"], **options)


def shapes(**options):
    return build("planning/shapes.cc", **options)


def listed(uprof, *args, **options):
    """The functions, by name."""
    functions = uprof.json("list", *args, **options)["functions"]
    by_name = {function["name"]: function for function in functions}
    assert len(by_name) == len(functions), "two functions have one name"
    return by_name


def nm(path):
    """Each name of a function, with the addresses that binutils gives it."""
    text = subprocess.run(["nm", path], check=True, capture_output=True, text=True)
    found = {}
    for line in text.stdout.splitlines():
        address, kind, name = line[:16], line[17], line[19:]
        if kind in "tTwWi" and address.strip():
            found.setdefault(name, set()).add(int(address, 16))
    return found


def addresses(functions):
    return {int(function["address"], 16) for function in functions.values()}
