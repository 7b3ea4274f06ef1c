/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/vec.h"
#include "bpf/events.h"
#include "capture/recording.h"

/* The values of a sampled record, joined with the strings that were sent just ahead of it. */

struct values {
	size_t count;
	uint32_t unread; /* a bit for each */
	struct sample_value items[MAX_RECORD_VALUES];
};

/* A thread sends its strings and their record in one go, so few are ever waiting. */
typedef VEC(struct string_record) staged_strings;

void values_stage_string(staged_strings *staged, const struct string_record *string);

/* The texts last until the next string is staged. A string that never came is marked unread. */
void values_take(staged_strings *staged, const struct sampled_record *record,
		 struct values *values);

/* The row flags that say which values are unread. */
static inline int64_t values_unread_flags(const struct values *values)
{
	return (int64_t)(values->unread & ((1U << values->count) - 1)) << ROW_FLAG_COUNT;
}
