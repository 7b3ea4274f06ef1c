# SPDX-License-Identifier: MIT
"""Gathers the reports of a sanitized build, which tests/sanitizer_log.c writes."""

import os
import re
import tempfile

LOG_BYTES = 1 << 20
COUNT_BYTES = 8
REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error: |CHECK failed")


class SanitizerLog:
    """Programs that are given `environment` write here, whichever user they run as."""

    def __init__(self) -> None:
        self._file = tempfile.NamedTemporaryFile(prefix="uprof-sanitizers-")
        self._file.truncate(LOG_BYTES)
        os.chmod(self._file.name, 0o666)
        self.environment = {"UPROF_TEST_SANITIZER_LOG": self._file.name}

    def text(self) -> str:
        text = os.pread(self._file.fileno(), LOG_BYTES, COUNT_BYTES)
        return text.rstrip(b"\0").decode(errors="replace")

    def reports(self) -> int:
        """A full log may have lost one."""
        used = int.from_bytes(os.pread(self._file.fileno(), COUNT_BYTES, 0), "little")
        return len(REPORT.findall(self.text())) + (used > LOG_BYTES - COUNT_BYTES)
