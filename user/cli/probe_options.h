/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"
#include "cli/options.h"
#include "plan/request.h"

/* The options that say what to probe and what to sample there. Their order matters. */

struct probe_settings {
	VEC(struct probe_request) requests;
	size_t current; /* the request that -a, --where and --key apply to */
	size_t span;	/* the begin of the latest span; its end is the next */
	bool has_span;
	size_t tracepoint_count;
	uint64_t most_state_keys;
};

/* For settings that start with a `struct probe_settings`. */
extern const struct option_spec probe_options[];
extern const struct option_spec per_probe_options[];

/* Checks that each span and state is whole, gives both ends of a span the key if only one has it,
 * and moves the tracepoints to the end. */
int probe_settings_complete(struct probe_settings *settings, struct error *err);
