/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* uprof as a whole. It has no `run`. */
extern const struct command help_overview;

void help_print_overview(FILE *to);
void help_print_command(const struct command *command);

/* `uprof help [COMMAND]`. Returns an exit status. */
int help_run(int argc, char **argv);

/* `uprof __describe`: the same as JSON, from which the man pages are made. */
int help_describe(int argc, char **argv);
