/* SPDX-License-Identifier: MIT */
#pragma once

#include <errno.h>
#include <stddef.h>

/*
 * Functions that can fail return a negative errno and describe the failure here. A message names
 * the cause and the remedy, starts in lower case and has no final newline.
 */
struct error {
	char message[2048];
	/* The user's text that is at fault, or empty, and the offset of the byte to point at. */
	char quote[256];
	unsigned int caret;
};

#define PRINTF_LIKE(format_at, arguments_at) \
	__attribute__((format(printf, format_at, arguments_at)))

/* The arguments may include err->message, to wrap an earlier failure. Drops the quote. */
PRINTF_LIKE(2, 3) void error_set(struct error *err, const char *format, ...);

/* Follows error_set(). Of a long text, only the part around `offset` is kept. */
void error_point_at(struct error *err, const char *text, size_t offset);

/* Sets the message and evaluates to `code`, which is read first so that it may be -errno. */
#define fail(err, code, ...)                 \
	({                                   \
		int fail_code = (code);      \
		error_set(err, __VA_ARGS__); \
		fail_code;                   \
	})

#define fail_no_memory(err) fail(err, -ENOMEM, "out of memory; free some, or ask for less")
