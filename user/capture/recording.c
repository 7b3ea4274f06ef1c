// SPDX-License-Identifier: MIT
#include "capture/recording.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "capture/recording_state.h"

#define MOST_BLIND_INTERVALS 10000
#define MOST_THREADS 65536
#define MOST_RESERVED_ROWS 32
/* The target's owner picks the size, and hashing delays arming. */
#define LARGEST_HASHED_SOURCE (1LL << 30)

struct recording *recording_create(const struct recording_limits *limits)
{
	struct recording *recording = calloc(1, sizeof(*recording));

	if (!recording)
		return NULL;
	recording->limits = *limits;
	recording->spare_rows = limits->memory_bytes / sizeof(struct row);
	return recording;
}

static void free_facts(struct function_facts *facts)
{
	free((char *)facts->symbol);
	free((char *)facts->file);
	free((char *)facts->build_id);
	free((char *)facts->returns);
	free((char *)facts->returns_reason);
	free((char *)facts->note);
}

static void free_function(struct recorded_function *function)
{
	ring_free(&function->ring);
	if (function->dropped)
		statistics_free(function->dropped);
	free(function->dropped);
	free(function->label);
	free_facts(&function->facts);
	vec_free(&function->open_calls);
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	vec_for_each(function, &recording->functions)
		free_function(function);
	vec_for_each(error, &recording->errors) {
		free(error->cause);
		free(error->advice);
	}
	vec_for_each(blind, &recording->blind_intervals)
		free((char *)blind->cause);
	vec_for_each(thread, &recording->threads)
		free(thread->name);
	vec_for_each(source, &recording->sources)
		free(source->path);
	vec_free(&recording->functions);
	vec_free(&recording->errors);
	vec_free(&recording->blind_intervals);
	vec_free(&recording->threads);
	vec_free(&recording->sources);
	intmap_free(&recording->thread_by_tid);
	free(recording);
}

/* NULL stays NULL; `status` is set only on failure. */
static char *copy_text(const char *text, int *status)
{
	char *copy = text ? strdup(text) : NULL;

	if (text && !copy)
		*status = -ENOMEM;
	return copy;
}

int recording_add_function(struct recording *recording, const char *label)
{
	struct recorded_function function = { .label = strdup(label) };

	if (function.label && !vec_push(&recording->functions, function))
		return 0;
	free(function.label);
	return -ENOMEM;
}

int recording_describe_function(struct recording *recording, size_t function,
				const struct function_facts *facts)
{
	struct function_facts *kept = &recording->functions.items[function].facts;
	struct function_facts copy = *facts;
	int status = 0;

	copy.symbol = copy_text(facts->symbol, &status);
	copy.file = copy_text(facts->file, &status);
	copy.build_id = copy_text(facts->build_id, &status);
	copy.returns = copy_text(facts->returns, &status);
	copy.returns_reason = copy_text(facts->returns_reason, &status);
	copy.note = copy_text(facts->note, &status);
	free_facts(kept);
	*kept = copy;
	return status;
}

/* A few rows are held back for each function not yet called, or a busy one would take them all. */
static uint64_t rows_allowed(const struct recording *recording, const struct ring *ring)
{
	uint64_t functions = recording->functions.count;
	uint64_t share = recording->limits.memory_bytes / sizeof(struct row) / (2 * functions);
	uint64_t each = MIN(MAX(share, 1), MIN(recording->limits.rows, MOST_RESERVED_ROWS));
	uint64_t reserved = (functions - recording->called_functions) * each;
	uint64_t allowed = recording->spare_rows > reserved ? recording->spare_rows - reserved : 0;

	if (!ring->capacity && !allowed)
		allowed = MIN(recording->spare_rows, 1);
	return MIN(allowed, recording->limits.rows - ring->capacity);
}

static void grow_or_wrap(struct recording *recording, struct recorded_function *function)
{
	size_t added;

	if (!function->calls_seen)
		recording->called_functions++;
	added = ring_grow(&function->ring, rows_allowed(recording, &function->ring));
	recording->spare_rows -= added;
	if (added)
		return;
	function->wrapped = true;
	function->dropped = calloc(1, sizeof(*function->dropped));
}

static void sum_up_dropped(struct recorded_function *function, const struct row *row)
{
	if (!function->dropped || statistics_add(function->dropped, row))
		function->statistics_failed = true;
}

void recording_add_row(struct recording *recording, size_t function, const struct row *row)
{
	struct recorded_function *recorded = &recording->functions.items[function];
	struct ring *ring = &recorded->ring;

	if (!recorded->wrapped && ring->count == ring->capacity)
		grow_or_wrap(recording, recorded);
	recorded->calls_seen++;
	if (recorded->wrapped) {
		const struct row *oldest = ring->count ? ring_slot(ring, ring->oldest) : NULL;

		if (!oldest || row->end_ns < oldest->end_ns) {
			sum_up_dropped(recorded, row);
			return;
		}
		sum_up_dropped(recorded, oldest);
		ring_drop_oldest(ring);
	}
	ring_insert(ring, row);
}

int recorded_function_statistics(const struct recorded_function *function,
				 struct call_statistics *statistics)
{
	*statistics = (struct call_statistics){ 0 };
	if (function->statistics_failed ||
	    (function->dropped && statistics_merge(statistics, function->dropped)))
		return -ENOMEM;
	for (size_t slot = 0; slot < function->ring.count; slot++)
		if (statistics_add(statistics, ring_slot(&function->ring, slot)))
			return -ENOMEM;
	return 0;
}

int recording_add_open_call(struct recording *recording, size_t function, const struct row *row)
{
	struct open_call call = {
		.tid = row->tid,
		.pid = row->pid,
		.depth = row->depth,
		.start_ns = row->start_ns,
	};

	return vec_push(&recording->functions.items[function].open_calls, call);
}

uint64_t recording_calls_seen(const struct recording *recording, size_t function)
{
	return recording->functions.items[function].calls_seen;
}

int recording_count_error(struct recording *recording, const char *cause, const char *advice,
			  uint64_t count)
{
	struct recorded_error added = { .count = count };
	int status = 0;

	if (!count)
		return 0;
	vec_for_each(error, &recording->errors) {
		if (!strcmp(error->cause, cause)) {
			error->count += count;
			return 0;
		}
	}
	added.cause = copy_text(cause, &status);
	added.advice = copy_text(advice, &status);
	if (!status && !vec_push(&recording->errors, added))
		return 0;
	free(added.cause);
	free(added.advice);
	return -ENOMEM;
}

int recording_add_blind_interval(struct recording *recording, const struct blind_interval *blind)
{
	struct blind_interval added = *blind;
	int status = 0;

	recording->blind_interval_count++;
	if (recording->blind_intervals.count == MOST_BLIND_INTERVALS)
		return 0;
	added.cause = copy_text(blind->cause, &status);
	if (!status && !vec_push(&recording->blind_intervals, added))
		return 0;
	free((char *)added.cause);
	return -ENOMEM;
}

int recording_name_thread(struct recording *recording, int64_t tid, const char *name)
{
	uint64_t index = recording->threads.count;
	char *copy;

	if (!intmap_get(&recording->thread_by_tid, tid, &index)) {
		if (index == MOST_THREADS)
			return 0;
		if (vec_reserve(&recording->threads, index + 1) ||
		    intmap_put(&recording->thread_by_tid, tid, index))
			return -ENOMEM;
		recording->threads.items[index] = (struct recorded_thread){ .tid = tid };
		recording->threads.count++;
	}
	copy = strdup(name);
	if (!copy)
		return -ENOMEM;
	free(recording->threads.items[index].name);
	recording->threads.items[index].name = copy;
	return 0;
}

int recording_add_source(struct recording *recording, const char *path, int fd, struct error *err)
{
	struct recorded_source added = { 0 };
	struct stat file;
	int status = fstat(fd, &file) ? -errno : 0;

	if (!status && file.st_size <= LARGEST_HASHED_SOURCE)
		status = checksum_file(fd, file.st_size, &added.checksum);
	if (status)
		return fail(err, status, "cannot read %s: %s; try again once the file is whole",
			    path, strerror(-status));
	vec_for_each(source, &recording->sources)
		if (!strcmp(source->path, path) &&
		    !strcmp(source->checksum.text, added.checksum.text))
			return 0;
	added.path = strdup(path);
	if (added.path && !vec_push(&recording->sources, added))
		return 0;
	free(added.path);
	return fail_no_memory(err);
}
