/* SPDX-License-Identifier: MIT */
#pragma once

#include <signal.h>
#include <stddef.h>
#include <stdio.h>

/* Returns 0 or a negative errno. */
int write_all(int fd, const void *data, size_t size);

/* 0, or the negative errno of a write to `stream` that has just failed. */
int stream_status(FILE *stream);

/* What a user can do when an output named by -o fails with this (positive) errno. */
const char *write_remedy(int error_number);

/* In this scope, passing the file-size limit fails with EFBIG instead of killing the process. */
#define IGNORE_SIZE_SIGNAL_IN_SCOPE                  \
	__attribute__((cleanup(size_signal_restore), \
		       unused)) struct sigaction size_signal_before = size_signal_ignore()

struct sigaction size_signal_ignore(void);
void size_signal_restore(const struct sigaction *previous);
