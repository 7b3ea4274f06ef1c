# SPDX-License-Identifier: MIT
"""make install and make deb, and what they install, with the source out of reach."""

import gzip
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, LONG, ROOT, UPROF, Uprof, build
from support.making import made, make, make_in

DOCS = "share/doc/uprof"
HIDE = 'mount -t tmpfs none "$1" && ! test -e "$1/Makefile" && shift && exec "$@"'

pytestmark = [
    pytest.mark.timeout(300),
    pytest.mark.unsanitized("make would link the objects without their runtime"),
]


def output(spawn, *command, **options):
    result = spawn(*command, **options).wait()
    assert result.returncode == 0, result
    return result.stdout


def contents(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


def check_main_job(spawn, folder, program):
    """Traces and reports in a mount namespace where this source tree is empty."""
    hidden = ["unshare", "--mount", "sh", "-c", HIDE, "sh", ROOT]
    uprof = Uprof(spawn, folder, [*hidden, program])
    target = spawn(shutil.copy(build("calls.c"), folder))
    target.expect("ready")
    tracer = uprof.attach(target, "-f", "leaf")
    assert target.ask("leaf 321") == "done"
    assert tracer.stop().exact_calls("leaf") == 321
    assert re.search(r"^leaf +321 ", uprof.ok("report", tracer.output), re.MULTILINE)
    uprof.ok("export", tracer.output, "--format", "html", "-o", folder / "page.html")
    assert "<script" in (folder / "page.html").read_text()
    assert target.wait().returncode == 0


def broken_links(docs):
    return [
        (page, link)
        for page in docs.rglob("*.md")
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
        if not (page.parent / link).exists()
    ]


def check_manual(prefix, zsh_folder, suffix=""):
    for page in "man1/uprof.1", "man1/uprof-attach.1", "man5/uprof-capture.5":
        assert (prefix / f"share/man/{page}{suffix}").stat().st_size
    assert (prefix / "share/bash-completion/completions/uprof").stat().st_size
    assert (prefix / "share/zsh" / zsh_folder / "_uprof").stat().st_size


def test_uninstall_undoes_install_and_no_more(spawn, tmp_path):
    stage = tmp_path / "a stage"
    prefix = stage / "opt/tools"
    (prefix / "bin").mkdir(parents=True)
    before = contents(stage)
    where = [f"DESTDIR={stage}", "PREFIX=/opt/tools"]

    made(spawn, "install", *where)
    assert output(spawn, prefix / "bin/uprof", "--version").startswith("uprof")
    assert "libiberty" in (prefix / DOCS / "NOTICE").read_text()
    assert not broken_links(prefix / DOCS)
    check_manual(prefix, "site-functions")
    assert all(
        path.stat().st_mode & 0o066 == 0o044 for path in prefix.glob("share/**/*")
    )
    notes = prefix / DOCS / "notes.txt"
    notes.write_text("The administrator's own.")

    made(spawn, "uninstall", *where)
    kept = notes.relative_to(stage)
    assert contents(stage) == {*before, kept, *kept.parents[:-1]}


def test_a_second_install_replaces_the_first(spawn, tmp_path):
    where = f"PREFIX={tmp_path}/new/prefix"
    made(spawn, "install", where, "DOC_DIR=share/doc/renamed")
    made(spawn, "install", where)
    assert (tmp_path / "new/prefix" / DOCS / "README.md").exists()
    assert not (tmp_path / "new/prefix/share/doc/renamed").exists()
    made(spawn, "uninstall", where)
    assert not contents(tmp_path)


def test_a_relative_prefix_is_refused(spawn):
    result = make(spawn, "uninstall", "PREFIX=~/.local")
    assert result.returncode != 0 and "absolute path" in result.stderr


def owners_of_libraries(spawn, program):
    needed = re.findall(r"NEEDED.*\[(.*)\]", output(spawn, "readelf", "-d", program))
    patterns = [f"*/x86_64-linux-gnu/{name}" for name in needed]
    lines = output(spawn, "dpkg-query", "--search", *patterns).splitlines()
    return {line.split(":")[0] for line in lines}


@pytest.mark.bpf
@pytest.mark.skipif(not shutil.which("dpkg"), reason="dpkg is not installed")
def test_the_package_works_without_the_source(spawn, tmp_path):
    made(spawn, "deb")
    version = output(spawn, UPROF, "--version").split()[1]
    package = BUILD / f"uprof_{version}_amd64.deb"
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-bad-path"]
    # The libraries are this machine's, and its dpkg may be set to leave out docs.
    output(spawn, *dpkg, "--force-depends", "--path-include=*", "--install", package)

    program, docs = root / "usr/bin/uprof", root / "usr" / DOCS
    depends = output(spawn, "dpkg-deb", "--field", package, "Depends").split(", ")
    assert {name.split()[0] for name in depends} == owners_of_libraries(spawn, program)
    assert "libiberty (= " in output(spawn, "dpkg-deb", "-f", package, "Built-Using")
    assert version in gzip.decompress((docs / "changelog.gz").read_bytes()).decode()
    assert not broken_links(docs)
    check_manual(root / "usr", "vendor-completions", ".gz")
    assert output(spawn, *dpkg, "--verify", "uprof") == ""
    check_main_job(spawn, tmp_path, program)

    output(spawn, *dpkg, "--purge", "uprof")
    assert not (root / "usr").exists()


def clone_of_this_tree(spawn, folder):
    """Through a repository of the files as they are now, committed or not."""
    origin, clone = folder / "origin.git", folder / "clone"
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}"]
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    no_settings = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    for command in (
        ["git", "init", "--bare", origin],
        [*git, "add", "--all"],
        [*git, *author, "commit", "--message=Snapshot"],
        ["git", "clone", f"file://{origin}", clone],
    ):
        output(spawn, *command, env=no_settings)
    return clone


def lend_objects(clone):
    """Copied in the order in which they are made, so that each is up to date."""
    for folder in "bpf", "skeletons", "user":
        place = clone / "build" / folder
        shutil.copytree(BUILD / folder, place, copy_function=shutil.copyfile)
    Path(clone, "build/user/main.o").unlink()


@pytest.mark.bpf
@pytest.mark.timeout(1200)
def test_installed_from_a_clone_it_works_without_the_source(spawn, tmp_path):
    clone = clone_of_this_tree(spawn, tmp_path)
    if not LONG:
        lend_objects(clone)
    result = make_in(spawn, clone, "install", f"PREFIX={tmp_path}/usr", timeout=1000)
    assert result.returncode == 0, result
    changes = output(spawn, "git", "status", "--porcelain", "--ignored", cwd=clone)
    assert changes == "!! build/\n"
    shutil.rmtree(clone)
    check_main_job(spawn, tmp_path, tmp_path / "usr/bin/uprof")
