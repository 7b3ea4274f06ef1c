# SPDX-License-Identifier: MIT
"""An interactive bash or zsh on a pty, with uprof's completion loaded."""

import json
import os
import pty
import re
import select
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import ROOT, UPROF, Process, scaled

SCRIPTS = ROOT / "packaging/completion"
PROMPT = "ready> "
SHOW = "import json, sys; print('words:', json.dumps(sys.argv[1:]))"
COMMON = f"""
PS1='{PROMPT}'
show() {{ {sys.executable} -ISc {shlex.quote(SHOW)} "$@"; }}
"""
BASHRC = f"""
set +o history
bind "set completion-query-items 0"
bind "set page-completions off"
source /usr/share/bash-completion/bash_completion
source {shlex.quote(str(SCRIPTS / "uprof.bash"))}
"""
ZSHRC = f"""
bindkey -e
unsetopt automenu
LISTMAX=1000000
fpath=({shlex.quote(str(SCRIPTS))} $fpath)
autoload compinit && compinit -u -D
"""


class Shell:
    def __init__(self, spawn: Callable[..., Process], name: str, home: Path) -> None:
        (home / ".bashrc").write_text(BASHRC + COMMON)
        (home / ".zshrc").write_text(ZSHRC + COMMON)
        self.terminal, inner = pty.openpty()
        environment = {
            "HOME": str(home),
            "ZDOTDIR": str(home),
            "INPUTRC": os.devnull,
            "TERM": "vt100",
            "PATH": f"{UPROF.parent}:{os.environ['PATH']}",
        }
        command = ["zsh", "-d"] if name == "zsh" else ["bash"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inner)
        spawn(
            "setsid",
            "--ctty",
            *command,
            env=environment,
            **streams,
            start_new_session=False,
        )
        os.close(inner)
        self._read_until(PROMPT)

    def close(self) -> None:
        os.close(self.terminal)

    def _read_until(self, pattern: str) -> str:
        text = ""
        while not re.search(pattern, text, re.DOTALL):
            assert select.select([self.terminal], [], [], scaled(30))[0], text
            text += os.read(self.terminal, 65536).decode(errors="replace")
        return text

    def screen(self, keys: str) -> str:
        """Types the keys, then runs the line as arguments of `show`."""
        os.write(self.terminal, f"{keys}\x01show \n".encode())
        return self._read_until(rf"words: \[.*\]\r\n.*{PROMPT}")

    def words(self, keys: str) -> Any:
        """What a program would be given, after these keys."""
        return json.loads(re.findall(r"words: (\[.*\])\r\n", self.screen(keys))[0])

    def run(self, line: str) -> None:
        os.write(self.terminal, f"{line}; show\n".encode())
        self._read_until(rf"words: \[\]\r\n.*{PROMPT}")
