# SPDX-License-Identifier: MIT
"""Each module has run(session, results). Its docstring's first line is its heading."""
