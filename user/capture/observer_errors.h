/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* How to tell people of a key of observerErrors. Captures and JSON hold only the key. */
struct observer_error {
	const char *cause;
	const char *text;
	bool is_ordinary; /* comes of tracing a running program, and loses nothing */
};

/* The text is `cause` itself if this uprof does not know it. */
struct observer_error observer_error_describe(const char *cause);
