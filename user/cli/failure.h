/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"
#include "cli/command.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_REGRESSION = 3,
	EXIT_RUN_FAILED = 125, /* as with env, the other statuses of `run` are its command's */
};

/* Prints the message with a pointer to the command's help, and returns EXIT_USAGE. */
PRINTF_LIKE(2, 3) int usage_error(const struct command *command, const char *format, ...);

/* Prints the message, and returns EXIT_FAILED. */
int report_failure(const struct error *err);
int report_no_memory(void);

/* As usage_error(), for a failure that may quote the text at fault. */
int report_usage_failure(const struct command *command, const struct error *err);
