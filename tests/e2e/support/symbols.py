# SPDX-License-Identifier: MIT
"""Runs user/symbols under the sanitizers, and reads ELF files without it."""

import collections
import functools
import hashlib
import re
import shutil
import struct
import subprocess
from pathlib import Path

from harness.environment import ROOT, scaled
from harness.toolchain import build

SANITIZERS = ["-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
LIBRARIES = ["-ldw", "-lelf", "-liberty", "-ljansson", "-llzma", "-lz", "-lm"]
Section = collections.namedtuple("Section", "header offset size")


def tool(*command):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, timeout=scaled(60))
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


@functools.cache
def dumper():
    user = ROOT / "user"
    sources = sorted(
        [*user.glob("symbols/*.c"), *user.glob("base/*.c"), user / "arch/abi.c"]
    )
    headers = sorted(
        [*user.glob("symbols/*.h"), *user.glob("base/*.h"), user / "arch/abi.h"]
    )
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in headers))
    flags = [f"-I{user}", f"-DHEADERS_{digest.hexdigest()}", *SANITIZERS, *LIBRARIES]
    return build("symbols_dump.c", *sources, flags=flags)


def dump(*args, prefix=()):
    """The dumper's rows by kind, with numbers as numbers."""
    rows = collections.defaultdict(list)
    for line in tool(*prefix, dumper(), *args).split("\n"):
        kind, *fields = line.split("\t")
        numbers = (int(f) if re.fullmatch(r"-?\d{1,20}", f) else f for f in fields)
        rows[kind].append(tuple(numbers))
    return rows


def messages(rows):
    return "\n".join(row[0] for row in rows["error"] + rows["warning"])


def names(rows):
    return {row[0] for row in rows["function"]}


def program(*flags):
    flags = ["-Wl,--build-id", *flags]
    return build("symbols_main.c", "symbols_other.c", flags=flags)


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def copy(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, destination))


def split(source, folder, link=True):
    """Returns a stripped copy, and its debug file beside it."""
    stripped, debug = folder / "app", folder / "app.debug"
    folder.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", source, debug)
    options = [f"--add-gnu-debuglink={debug}"] if link else []
    tool("objcopy", "--strip-all", *options, source, stripped)
    return stripped, debug


def with_section(path, name, contents):
    blob = path.with_name("section")
    blob.write_bytes(contents)
    tool("objcopy", f"--add-section={name}={blob}", path)
    return path


def sections(data):
    (start,) = struct.unpack_from("<Q", data, 40)
    count, names_index = struct.unpack_from("<HH", data, 60)
    (names_at,) = struct.unpack_from("<Q", data, start + 64 * names_index + 24)
    found = {}
    for header in range(start, start + 64 * count, 64):
        name, offset, size = struct.unpack_from("<I20xQQ", data, header)
        text = data[names_at + name : data.index(0, names_at + name)].decode()
        found[text] = Section(header, offset, size)
    return found


def patched(source, destination, *edits):
    """Each edit is an offset, a struct format and a value."""
    data = bytearray(source.read_bytes())
    for offset, layout, value in edits:
        struct.pack_into(layout, data, offset, value)
    copy(source, destination).write_bytes(data)
    return destination


def without_section_headers(source, destination):
    return patched(source, destination, (40, "<Q", 0), (60, "<I", 0))
