// SPDX-License-Identifier: MIT
#include "capture/recording.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "capture/recording_state.h"

#define MAX_BLIND_INTERVALS 10000
#define MAX_THREADS 65536
/* The target's owner picks the size, and hashing delays arming. */
#define LARGEST_HASHED_SOURCE (1LL << 30)

struct recording *recording_create(const struct recording_limits *limits)
{
	struct recording *recording = calloc(1, sizeof(*recording));

	if (!recording)
		return NULL;
	recording->limits = *limits;
	recording->spare_bytes = limits->memory_bytes;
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
	recorded_function_free_rows(function);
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
	vec_for_each(section, &recording->sections) {
		json_decref(section->facts);
		free(section->content);
	}
	vec_free(&recording->sections);
	vec_free(&recording->functions);
	vec_free(&recording->string_functions);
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

const char *recording_function_label(const struct recording *recording, size_t function)
{
	return recording->functions.items[function].label;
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
	if (recording->blind_intervals.count == MAX_BLIND_INTERVALS)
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
		if (index == MAX_THREADS)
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

void recording_borrow_checksums(struct recording *recording, struct checksum_memory *memory)
{
	recording->checksums = memory;
}

int recording_add_source(struct recording *recording, const char *path, int fd, struct error *err)
{
	struct recorded_source added = { 0 };
	struct stat file;
	int status = fstat(fd, &file) ? -errno : 0;

	if (!status && file.st_size <= LARGEST_HASHED_SOURCE)
		status = checksum_recall(recording->checksums, fd, &file, &added.checksum);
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

int recording_set_section(struct recording *recording, const char *name, json_t *facts,
			  void *content, size_t bytes)
{
	const struct recorded_section section = { name, facts, content, bytes };

	vec_for_each(old, &recording->sections) {
		if (facts && !strcmp(old->name, name)) {
			json_decref(old->facts);
			free(old->content);
			*old = section;
			return 0;
		}
	}
	if (facts && !vec_push(&recording->sections, section))
		return 0;
	json_decref(facts);
	free(content);
	return -ENOMEM;
}
