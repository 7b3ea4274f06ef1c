/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "kernel/features.h"

/* Whether tracing would work here, found by trying each step short of probing a process. */

struct check {
	const char *name;
	const char *detail;
	const char *remedy;
	enum feature_state state;
	bool is_required;
};

struct checkup {
	struct check checks[FEATURE_COUNT + 6];
	size_t count;
	bool is_ready;
	struct error obstacle; /* if not ready */
	struct error bts_obstacle;
	struct error tracepoint_obstacle;
	const char *link_kind;
	/* Both end with NULL. */
	const char *const *capabilities;
	const char *const *other_user_capabilities;
};

int checkup_run(struct checkup *checkup, struct error *err);
