/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/queue.h>

#include "record/session/values.h"

/* The spans that have begun and not ended, by key and by age. */

#define MAX_OPEN_SPANS 65536
#define MAX_OPEN_SPAN_BYTES (16U << 20)

struct span_key {
	uint32_t span;
	uint32_t pid;
	uint64_t parts[MAX_KEY_PARTS];
};

struct open_span {
	LIST_ENTRY(open_span) same_hash;
	TAILQ_ENTRY(open_span) by_age;
	struct span_key key;
	size_t bytes;
	int64_t start_ns;
	uint64_t marks_missed; /* as its first mark had it */
	int64_t iteration;
	uint32_t tid;
	uint32_t unread;
	bool has_outlived_process; /* so it is never found, though its pid may be used again */
	size_t value_count;
	struct sample_value values[]; /* and then their texts */
};

struct open_spans {
	LIST_HEAD(span_bucket, open_span) * buckets;
	TAILQ_HEAD(, open_span) by_age;
	/* Those count as the oldest, so that a process's exit need not look at them again. */
	struct open_span *last_to_outlive_process;
	size_t count;
	size_t bytes;
};

int open_spans_init(struct open_spans *open);
void open_spans_free(struct open_spans *open);

struct open_span *open_spans_find(const struct open_spans *open, const struct span_key *key);

/* Copies the values and their texts. NULL without memory. */
struct open_span *open_spans_add(struct open_spans *open, const struct span_key *key,
				 const struct sample_value *values, size_t value_count);
void open_spans_remove(struct open_spans *open, struct open_span *span);
void open_spans_end_process(struct open_spans *open, uint32_t pid, int64_t end_ns);

/* Whether a mark was lost since it began, or came with a key that could not be read. */
static inline bool open_span_may_lack_marks(const struct open_span *span, uint64_t marks_missed,
					    int64_t key_unread_ns)
{
	return marks_missed != span->marks_missed || key_unread_ns >= span->start_ns;
}

/* The oldest span if the table is over a limit, else NULL. */
struct open_span *open_spans_to_evict(const struct open_spans *open);
