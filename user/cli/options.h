/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "cli/command.h"
#include "cli/failure.h"
#include "cli/option_values.h"

/* The last group of every command. */
extern const struct option_spec general_options[];

/* What is left of argv after the options; ends with NULL. */
struct operands {
	char **words;
	int count;
};

/*
 * Applies the options to `settings`. Returns false, with the exit status,
 * if the command should end here, after its help or a usage error.
 */
bool options_parse(const struct command *command, int argc, char **argv, void *settings,
		   struct operands *operands, int *status);
