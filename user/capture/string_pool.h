/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "capture/recording.h"

struct pooled_string {
	struct pooled_string *next; /* in its bucket */
	uint64_t hash;
	uint64_t users;
	int64_t index; /* among the capture's strings; set when they are written */
	uint32_t length;
	bool is_cut;
	char bytes[];
};

/* Distinct strings, each kept while a row uses it. All zeroes is an empty one. */
struct string_pool {
	struct pooled_string **buckets;
	size_t bucket_count; /* a power of two */
	size_t count;
	uint64_t bytes; /* the sum of their costs */
};

/* What keeping a string takes, with its share of the buckets and of the allocator's overhead. */
static inline uint64_t string_cost(uint32_t length)
{
	return (uint64_t)length + 80;
}

uint64_t string_hash(const char *bytes, size_t length);

/* Both count one more user of the string that they return. This one is NULL if it is not there. */
struct pooled_string *string_pool_reuse(struct string_pool *pool, const struct sample_value *value,
					uint64_t hash);
/* NULL without memory. */
struct pooled_string *string_pool_add(struct string_pool *pool, const struct sample_value *value,
				      uint64_t hash);

void string_pool_release(struct string_pool *pool, struct pooled_string *string);
void string_pool_free(struct string_pool *pool);

/* In memory, a string column holds the string's address. */
static inline struct pooled_string *string_of_sample(int64_t sample)
{
	return (struct pooled_string *)(intptr_t)sample; // NOLINT(performance-no-int-to-ptr)
}
