/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "export/protobuf.h"

/*
 * Streams a gzipped pprof profile, whose parts may come in any order. The first failure is kept
 * for pprof_finish(). Text is UTF-8. The writer must not move between opening and closing.
 */
struct pprof_writer {
	FILE *to;
	z_stream gzip;
	struct message pending;
	struct json_t *strings;
	struct json_t *mappings;
	uint64_t locations;
	int status;
};

struct pprof_place {
	const char *name;
	const char *symbol; /* this and the next two may be NULL */
	const char *file;
	const char *build_id;
	uint64_t address;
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

/* `started_ns` is since the epoch, or 0. */
void pprof_times(struct pprof_writer *writer, int64_t started_ns, int64_t duration_ns);

/* Returns a new location's id. The first file named is taken for the main program. */
uint64_t pprof_location(struct pprof_writer *writer, const struct pprof_place *place);
void pprof_add_sample(struct pprof_writer *writer, const struct pprof_sample *sample);

/* Frees the writer. Returns 0 or a negative errno. */
int pprof_finish(struct pprof_writer *writer);
