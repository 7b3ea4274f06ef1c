/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* What can be told of a command before it runs. */

/* The setting that makes the command copy its own code to huge pages, if a known one is there. */
const char *command_copies_own_code(char *const *command);

/* Whether the command is a script or a wrapper such as env, whose job is to run other programs. */
bool command_is_wrapper(const char *command);
