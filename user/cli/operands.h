/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"

bool is_absent(const char *path);

/* As report_failure(), with other advice if an operand was never a capture. */
int report_unopened(const struct command *command, const struct operands *captures,
		    const struct error *err);
