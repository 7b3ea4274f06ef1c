# SPDX-License-Identifier: MIT
"""What the tests of one subject share. What any test may need is in harness."""
