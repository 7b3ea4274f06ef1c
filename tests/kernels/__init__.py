# SPDX-License-Identifier: MIT
"""Runs end-to-end tests on Debian's older kernels, in QEMU. See docs/testing.md."""
