# SPDX-License-Identifier: MIT
"""The guests' disk: those of this machine's files that the tests use, in place."""

import lzma
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Iterable

from harness import BUILD, ROOT, UPROF

SEARCH_PATH = "/usr/bin:/usr/sbin:/bin:/sbin"
PROGRAMS = "busybox cat chroot mount node readelf setpriv sh true unshare".split()
SPARE_BYTES = 2 << 30

LIST_PACKAGES = """
import sys, greenlet, pytest, pytest_timeout
for name, module in list(sys.modules.items()):
    if "." not in name and getattr(module, "__file__", None):
        print(getattr(module, "__path__", [module.__file__])[0])
"""

USERS = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"
GROUPS = "root:x:0:\nnogroup:x:65534:\n"


def installed(program: str) -> Path:
    path = shutil.which(program, path=f"{SEARCH_PATH}:{os.environ['PATH']}")
    if not path:
        raise FileNotFoundError(f"{program} is not installed")
    return Path(path)


class Tree:
    """A folder that becomes the root of a guest."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._elf_files: list[Path] = []
        for name in "dev", "etc", "proc", "root", "sys", "tmp":
            (root / name).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        self.write("/etc/passwd", USERS.encode())
        self.write("/etc/group", GROUPS.encode())

    def write(self, path: str, content: bytes, mode: int = 0o644) -> None:
        place = self._inside(Path(path))
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(content)
        place.chmod(mode)

    def add(self, path: Path) -> None:
        """Copies a file or folder, with the links that lead to it."""
        for step in [*reversed(path.parents), path]:
            if step.is_symlink():
                link = step.parent.resolve() / step.name
                self._add_link(link)
                self.add(link.parent / link.readlink() / path.relative_to(step))
                return
        path = path.resolve()
        if path.is_dir():
            for child in path.iterdir():
                self.add(child)
        elif path.is_file() and not self._inside(path).exists():
            self._add_file(path)

    def add_libraries(self) -> None:
        """Adds what the programs and libraries so far are linked with."""
        listing = subprocess.run(
            ["ldd", *self._elf_files], capture_output=True, text=True
        )
        for library in set(re.findall(r"(/\S+) \(0x", listing.stdout)):
            self.add(Path(library))

    def _add_link(self, link: Path) -> None:
        place = self._inside(link)
        place.parent.mkdir(parents=True, exist_ok=True)
        if not place.is_symlink():
            place.symlink_to(link.readlink())

    def _add_file(self, path: Path) -> None:
        self._inside(path).parent.mkdir(parents=True, exist_ok=True)
        # Python's compiled files are valid only beside a source of the same date.
        shutil.copy2(path, self._inside(path))
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                self._elf_files.append(path)

    def _inside(self, path: Path) -> Path:
        return self.root / path.relative_to("/")


def add_python(tree: Tree) -> None:
    tree.add(Path(sys.executable))
    for path in Path(sysconfig.get_path("stdlib")).iterdir():
        if not path.name.startswith(("config-", "test")):
            tree.add(path)
    packages = subprocess.check_output([sys.executable, "-c", LIST_PACKAGES], text=True)
    for package in packages.splitlines():
        tree.add(Path(package))


def add_tests(tree: Tree, extras: Iterable[Path]) -> None:
    add_python(tree)
    for program in PROGRAMS:
        tree.add(installed(program))
    tree.add(Path("/bin/sh"))
    tree.add(Path("/etc/ld.so.cache"))
    # Debian's node loads parts of itself from here.
    for name in "acorn", "acorn-walk", "cjs-module-lexer", "minimatch", "undici":
        tree.add(Path("/usr/share/nodejs", name))
    for path in UPROF, BUILD / "targets", ROOT / "tests", *extras:
        tree.add(path)
    tree.add_libraries()


def overlay_module(kernel_root: Path) -> bytes:
    [module] = kernel_root.glob("**/overlayfs/overlay.ko*")
    content = module.read_bytes()
    return lzma.decompress(content) if module.suffix == ".xz" else content


def make_image(tree: Tree, image: Path) -> None:
    files = (path for path in tree.root.rglob("*") if not path.is_symlink())
    size = SPARE_BYTES + sum(path.stat().st_size for path in files)
    with image.open("wb") as file:
        file.truncate(size)
    options = ["-q", "-t", "ext4", "-O", "^has_journal", "-d", str(tree.root)]
    subprocess.run([installed("mke2fs"), *options, image], check=True)
