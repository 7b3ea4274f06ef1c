/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "stat/result_report.h"

/* A result of `uprof stat`, read back from its JSON. Texts are borrowed from `document`. */

enum measure_kind {
	MEASURE_WALL,
	MEASURE_CALLGRIND,
	MEASURE_COUNTER,
	MEASURE_PEAK,
	MEASURE_TEXT,
};

struct saved_measure {
	const char *name;
	enum measure_kind kind;
	enum figure_unit unit;
	bool is_user_only;
	bool is_doubtful; /* only a bound */
	VEC(double) values;
};

struct saved_command {
	const char *name;
	bool has_failed;
	VEC(struct saved_measure) measures; /* each with a value or more */
};

struct saved_result {
	json_t *document;
	struct stat file;
	const char *host; /* these two may be NULL */
	const char *cpus;
	VEC(struct saved_command) commands;
};

/* Whether the file is JSON with a list of commands, as no capture's manifest is. */
bool is_saved_result(const char *path);

/* `result` starts as zeroes, and the caller frees it after failure too. */
int saved_result_load(const char *path, struct saved_result *result, struct error *err);
void saved_result_free(struct saved_result *result);
