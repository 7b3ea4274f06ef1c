/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "capture/reader.h"
#include "export/protobuf.h"

/*
 * Streams a gzipped pprof profile, whose parts may come in any order. The first failure is kept
 * for pprof_finish(). Control codes in text are escaped, as pprof prints names as they are. The
 * writer must not move between opening and closing.
 */
struct pprof_writer {
	FILE *to;
	z_stream gzip;
	struct message pending;
	struct json_t *strings;
	uint64_t mappings;
	uint64_t functions;
	uint64_t locations;
	int status;
};

struct pprof_mapping {
	const char *file;
	const char *build_id; /* or NULL */
	bool has_lines;	      /* and inlined frames */
};

struct pprof_function {
	const char *name;
	const char *symbol; /* this and the next may be NULL */
	const char *source;
	uint32_t line;
};

struct pprof_line {
	uint64_t function;
	uint32_t line;
};

struct pprof_location {
	uint64_t mapping; /* or 0 */
	uint64_t address;
	const struct pprof_line *lines; /* innermost first */
	size_t line_count;
};

struct pprof_label {
	const char *key;
	const char *text; /* NULL for a number */
	int64_t number;
};

struct pprof_sample {
	const uint64_t *locations; /* leaf first */
	size_t location_count;
	const uint64_t *values; /* one for each sample type */
	size_t value_count;
	const struct pprof_label *labels;
	size_t label_count;
};

void pprof_open(struct pprof_writer *writer, FILE *to);

/* The last is the one shown by default. */
void pprof_sample_type(struct pprof_writer *writer, const char *name, const char *unit);
void pprof_comment(struct pprof_writer *writer, const char *text);

void pprof_period(struct pprof_writer *writer, const char *name, const char *unit, uint64_t period);

/* The capture's start, comment and warning, and how long a time the profile covers. */
void pprof_describe(struct pprof_writer *writer, const struct capture *capture,
		    int64_t duration_ns);

/* Each returns a new id. The first mapping is taken for the main program. */
uint64_t pprof_add_mapping(struct pprof_writer *writer, const struct pprof_mapping *mapping);
uint64_t pprof_add_function(struct pprof_writer *writer, const struct pprof_function *function);
uint64_t pprof_add_location(struct pprof_writer *writer, const struct pprof_location *location);

void pprof_add_sample(struct pprof_writer *writer, const struct pprof_sample *sample);

/* Frees the writer. A failed write does not set `err`. */
int pprof_finish(struct pprof_writer *writer, struct error *err);
