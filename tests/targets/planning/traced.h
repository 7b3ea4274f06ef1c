/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps a function whole, and under its own name. */
#ifdef __clang__
#define TRACED __attribute__((noinline, used))
#else
#define TRACED __attribute__((noipa, used))
#endif
