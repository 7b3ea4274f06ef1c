/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/command.h"

extern const struct command attach_command;
extern const struct command run_command;
extern const struct command watch_command;
extern const struct command list_command;
extern const struct command report_command;
extern const struct command export_command;
extern const struct command diff_command;
extern const struct command stat_command;
extern const struct command doctor_command;

/* Those above, in the order of --help. It ends with NULL. */
extern const struct command *const commands[];

#define for_each_command(each) for (const struct command *const *each = commands; *each; each++)

/* NULL if there is none of that name. */
const struct command *command_named(const char *name);

/* Says that there is none, with the nearest names. Returns EXIT_USAGE. */
int reject_command(const char *name);
