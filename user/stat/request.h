/* SPDX-License-Identifier: MIT */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "kernel/event_names.h"

/* What `uprof stat` is asked to do. Texts are borrowed. */

#define MAX_COMMANDS 4096
#define MAX_EVENTS 64
#define MAX_EVENTS_PER_RUN 8
#define MAX_PARAMS 8

enum tool {
	TOOL_TIME,
	TOOL_COUNTERS,
	TOOL_CALLGRIND,
	TOOL_SIZE,
	TOOL_COUNT,
};

extern const char *const tool_names[TOOL_COUNT];

typedef VEC(const char *) text_list;

/* A command before its parameters are filled in. It has either `text` or `words`. */
struct command_template {
	const char *text;
	char *const *words;
	const char *name; /* or NULL */
};

struct param {
	const char *name;
	text_list values;
};

struct stat_request {
	VEC(struct command_template) templates;
	VEC(struct param) params;
	text_list prepares;
	text_list settings; /* of the environment, each NAME=VALUE */
	bool use_shell;

	bool tools[TOOL_COUNT];
	uint64_t repeat;
	uint64_t warmup;
	VEC(struct event) events;
	uint64_t events_per_run;
	uint64_t jobs;		   /* 0 to choose */
	const char *callgrind_dir; /* or NULL */

	const char *cpu_list; /* NULL if the runs are not pinned */
	cpu_set_t cpus;
	bool cpu_is_isolated; /* and chosen for that reason */
	bool show_output;
};
