// SPDX-License-Identifier: MIT
#include "record/rows/open_spans.h"

#include <string.h>

#include "base/hash.h"

#define BUCKET_BITS 16

int open_spans_init(struct open_spans *open)
{
	*open = (struct open_spans){ .buckets = calloc(1U << BUCKET_BITS, sizeof(*open->buckets)) };
	TAILQ_INIT(&open->by_age);
	return open->buckets ? 0 : -ENOMEM;
}

void open_spans_free(struct open_spans *open)
{
	while (open->count)
		open_spans_remove(open, TAILQ_FIRST(&open->by_age));
	free(open->buckets);
}

static struct span_bucket *bucket_of(const struct open_spans *open, const struct span_key *key)
{
	uint64_t hash = (uint64_t)key->span << 32 | key->pid;

	for (size_t i = 0; i < MAX_KEY_PARTS; i++)
		hash = (hash ^ hash >> 32 ^ key->parts[i]) * HASH_MULTIPLIER;
	return &open->buckets[hash >> (64 - BUCKET_BITS)];
}

struct open_span *open_spans_find(const struct open_spans *open, const struct span_key *key)
{
	struct open_span *span = LIST_FIRST(bucket_of(open, key));

	while (span && (span->has_outlived_process || memcmp(&span->key, key, sizeof(*key))))
		span = LIST_NEXT(span, same_hash);
	return span;
}

struct open_span *open_spans_add(struct open_spans *open, const struct span_key *key,
				 const struct sample_value *values, size_t value_count)
{
	size_t bytes = sizeof(struct open_span) + value_count * sizeof(*values);
	struct open_span *span;
	char *texts;

	for (size_t i = 0; i < value_count; i++)
		bytes += values[i].text_bytes;
	span = malloc(bytes);
	if (!span)
		return NULL;
	*span = (struct open_span){ .key = *key, .bytes = bytes, .value_count = value_count };
	texts = (char *)&span->values[value_count];
	for (size_t i = 0; i < value_count; i++) {
		span->values[i] = values[i];
		if (!values[i].text)
			continue;
		span->values[i].text = texts;
		texts = mempcpy(texts, values[i].text, values[i].text_bytes);
	}
	LIST_INSERT_HEAD(bucket_of(open, key), span, same_hash);
	TAILQ_INSERT_TAIL(&open->by_age, span, by_age);
	open->count++;
	open->bytes += bytes;
	return span;
}

void open_spans_remove(struct open_spans *open, struct open_span *span)
{
	if (span == open->last_to_outlive_process)
		open->last_to_outlive_process = NULL;
	LIST_REMOVE(span, same_hash);
	TAILQ_REMOVE(&open->by_age, span, by_age);
	open->count--;
	open->bytes -= span->bytes;
	free(span);
}

void open_spans_end_process(struct open_spans *open, uint32_t pid, int64_t end_ns)
{
	struct open_span **last = &open->last_to_outlive_process;
	struct open_span *span = *last ? TAILQ_NEXT(*last, by_age) : TAILQ_FIRST(&open->by_age);

	for (struct open_span *next; span; span = next) {
		next = TAILQ_NEXT(span, by_age);
		if (span->key.pid != pid || span->start_ns > end_ns)
			continue;
		span->has_outlived_process = true;
		TAILQ_REMOVE(&open->by_age, span, by_age);
		if (*last)
			TAILQ_INSERT_AFTER(&open->by_age, *last, span, by_age);
		else
			TAILQ_INSERT_HEAD(&open->by_age, span, by_age);
		*last = span;
	}
}

struct open_span *open_spans_to_evict(const struct open_spans *open)
{
	bool is_over = open->count > MAX_OPEN_SPANS || open->bytes > MAX_OPEN_SPAN_BYTES;

	return is_over ? TAILQ_FIRST(&open->by_age) : NULL;
}
