/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"

extern const struct command attach_command;
extern const struct command run_command;
extern const struct command watch_command;
extern const struct command list_command;
extern const struct command report_command;
extern const struct command export_command;
extern const struct command diff_command;
extern const struct command stat_command;
extern const struct command doctor_command;
