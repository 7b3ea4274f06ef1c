/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/branch_options.h"
#include "cli/counter_options.h"
#include "cli/options.h"
#include "cli/probe_options.h"
#include "cli/snapshot_options.h"
#include "cli/stack_options.h"
#include "record/record.h"

/* What `attach`, `run` and `watch` share. */

struct capture_settings {
	struct probe_settings probes; /* first, as its options expect */
	struct record_options record;
	VEC(char *) counter_lists; /* the names of the counters point into these */
	bool returns_given;
	bool unwind_given;
	bool budget_given;
	bool chooses_functions; /* so none need be named */
};

extern const struct option_spec capture_options[];

#define IN_RECORD(field) offsetof(struct capture_settings, record.field)

/* clang-format off */
#define CAPTURE_OPTION_GROUPS \
	{ "Probes", probe_options }, \
	{ "For the probe before them", per_probe_options }, \
	{ "Counters", counter_options }, \
	{ "Branches", branch_options }, \
	{ "Snapshots", snapshot_options }, \
	{ "Stack samples", stack_options }, \
	{ "Capture", capture_options }
/* clang-format on */

/* `argv` is the command's own, and is kept for the capture. */
int capture_settings_init(struct capture_settings *settings, int argc, char **argv);
void capture_settings_free(struct capture_settings *settings);

/* Wants --pid or --binary, though tracepoints alone need neither. Returns an exit status. */
int capture_settings_settle_target(const struct command *command,
				   struct capture_settings *settings);

/* Checks what no one option can. Returns an exit status. */
int capture_settings_complete(const struct command *command, struct capture_settings *settings);
