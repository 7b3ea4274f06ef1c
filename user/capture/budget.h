/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/format.h"
#include "capture/reader.h"

/* When each function was armed under a budget, what that cost, and estimates for the rest. */

/* Probes that take this share of a core may slow the calls that an estimate is scaled from. */
#define NOTABLE_PROBE_SHARE 0.1

/* Reads the section, if there is one, into the capture and its functions. */
int budget_section_load(struct capture *capture, struct error *err);

void arming_merge_function(struct function_arming *into, const struct function_arming *from);
void captured_budget_merge(struct captured_budget *into, const struct captured_budget *from);

/* All that follow hold without a budget too, and for merged captures. */

static inline bool function_was_paused(const struct captured_function *function)
{
	return function->arming.pause_count > 0;
}

/* How many of its functions were. */
size_t capture_paused_count(const struct capture *capture);

/* The length of the captures that probed it, with its pauses. */
int64_t function_window_ns(const struct capture *capture, const struct captured_function *function);

int64_t function_armed_ns(const struct capture *capture, const struct captured_function *function);

/* uprof's estimate of what probes cost the target. A span has no probes of its own. */
double function_probe_ns(const struct captured_function *function);

/* Multiplies a count or total into an estimate for the whole window. 1 if it was never paused. */
double function_scale(const struct captured_function *function);

/* How far chance may have moved that for the rows: about two standard errors. NAN if unknown. */
double function_scale_margin(const struct captured_function *function);

/* Whether a pause may overlap the interval. Not for merged captures. */
bool function_paused_between(const struct captured_function *function, int64_t from_ns,
			     int64_t to_ns);
