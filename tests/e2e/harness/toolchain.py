# SPDX-License-Identifier: MIT
"""Builds targets, cached by content. A cache hit needs no compiler."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from .environment import BUILD, TARGETS

SHARED_CACHE = BUILD / "targets"
# Probes on one file affect each other, so tests that run side by side get copies.
WORKER = os.environ.get("PYTEST_XDIST_WORKER")
CACHE = BUILD / f"targets-{WORKER}" if WORKER else SHARED_CACHE
C_BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")]

COMPILERS = {
    ".c": "gcc",
    ".S": "gcc",
    ".s": "gcc",
    ".cc": "g++",
    ".cpp": "g++",
    ".rs": "rustc",
    ".go": "go",
}
CXX_DRIVERS = {"gcc": "g++", "clang": "clang++"}
C_FLAGS = ["-O2", "-g", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-pthread"]
LOCAL_INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def build(
    *sources: str | Path,
    compiler: str | None = None,
    flags: Sequence[str] = (),
    shared: bool = False,
    libraries: Sequence[Path] = (),
    name: str | None = None,
) -> Path:
    """Returns the program built from `sources`, which are relative to tests/targets.

    The suffixes choose the language; "gcc" and "clang" stand for their C++ drivers too.
    `flags` follow the defaults (-O2 -g), so they win. `shared` makes libNAME.so, which
    a later build can take in `libraries`. The result is shared: copy it to change it.
    """
    paths = [TARGETS / source for source in sources]
    compiler = compiler or COMPILERS[paths[0].suffix]
    if any(COMPILERS.get(path.suffix) == "g++" for path in paths):
        compiler = CXX_DRIVERS.get(compiler, compiler)
    name = name or (f"lib{paths[0].stem}.so" if shared else paths[0].stem)

    options = [*flags]
    if shared:
        options += ["-shared", "-fPIC", f"-Wl,-soname,{name}"]
    key = _cache_key([compiler, name, *options], [*paths, *libraries])
    output = CACHE / f"{paths[0].stem}-{key}" / name
    original = SHARED_CACHE / output.relative_to(CACHE)
    if not original.exists():
        _compile(_command(compiler, paths, options, libraries), original)
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(original, f"{output}.partial")).rename(output)
    return output


def _cache_key(words: Sequence[str], files: Sequence[Path]) -> str:
    digest = hashlib.sha256(repr([C_FLAGS, words]).encode())
    pending, seen = list(files), set()
    while pending:
        path = pending.pop().resolve()
        if path in seen:
            continue
        seen.add(path)
        if CACHE.resolve() in path.parents:
            digest.update(path.parent.name.encode())
            continue
        content = path.read_bytes()
        digest.update(path.name.encode() + hashlib.sha256(content).digest())
        for header in LOCAL_INCLUDE.findall(content):
            places = [folder / header.decode() for folder in (path.parent, TARGETS)]
            pending += [place for place in places if place.exists()][:1]
    return digest.hexdigest()[:16]


def _command(
    compiler: str, paths: list[Path], options: list[str], libraries: Sequence[Path]
) -> list[str]:
    """The command, with "{output}" in the place of the file that it makes."""
    # The distribution's toolchain comes before any that the user has on PATH.
    tool = shutil.which(compiler, path="/usr/bin") or compiler
    files = [str(path) for path in paths]
    if compiler == "go":
        return [tool, "build", *options, "-o", "{output}", *files]
    if compiler == "rustc":
        defaults = ["--edition=2021", "-g"]
        if not any("opt-level" in option or option == "-O" for option in options):
            defaults.append("-O")
        return [tool, *defaults, *options, "-o", "{output}", *files]
    links = []
    for library in libraries:
        folder = str(library.parent)
        if library.parent.parent == CACHE:
            folder = f"$ORIGIN/../{library.parent.name}"
        links += [str(library), f"-Wl,-rpath,{folder}"]
    return [tool, *C_FLAGS, f"-I{TARGETS}", "-o", "{output}", *files, *links, *options]


def _compile(command: list[str], output: Path) -> None:
    if os.environ.get("UPROF_TEST_PREBUILT"):
        raise FileNotFoundError(f"{output} was not built beforehand")
    output.parent.mkdir(parents=True, exist_ok=True)
    go_settings = {"GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": "-buildvcs=false"}
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        partial = Path(scratch) / output.name
        command = [str(partial) if word == "{output}" else word for word in command]
        done = subprocess.run(
            command,
            cwd=TARGETS,
            env=os.environ | go_settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}")
        partial.rename(output)
