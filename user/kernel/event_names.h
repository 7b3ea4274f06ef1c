/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A countable event, under perf's name for it. */
struct event {
	const char *name; /* as it was given; borrowed */
	uint32_t type;	  /* these two as in perf_event_attr */
	uint64_t config;
	bool user_only;	  /* NAME:u */
	bool kernel_only; /* NAME:k */
};

/* A generic or cache event's name, or rHEX, and perhaps :u or :k. Failure gives near names. */
int event_parse(const char *name, struct event *event, struct error *err);

/* Each name that it knows in turn, and then NULL. */
const char *event_known_name(size_t index);

static inline bool event_is_software(const struct event *event, enum perf_sw_ids which)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == which;
}

/* It counts nanoseconds, and in both modes whichever is asked for. */
bool event_is_clock(const struct event *event);

/* It never happens in user mode, where it would always read 0. */
bool event_is_kernel_side(const struct event *event);

/* For counting, with the times that tell whether it was multiplexed. */
struct perf_event_attr event_attributes(const struct event *event);

/* Why perf_event_open() failed with this (positive) errno, and the remedy. */
const char *event_refusal(const struct event *event, int error_number);
