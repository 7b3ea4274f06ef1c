// SPDX-License-Identifier: MIT
#include "record/session/values.h"

#include <string.h>

/* Past this, the oldest can only be a string whose record found its buffer full. */
#define MAX_STAGED 256
#define UNUSED_TID 0

static struct string_record *find_room(staged_strings *staged, const struct record_head *head)
{
	struct string_record *oldest = NULL;

	vec_for_each(string, staged) {
		if (string->head.tid == UNUSED_TID ||
		    (string->head.tid == head->tid && string->head.end_ns != head->end_ns))
			return string;
		if (!oldest || string->head.end_ns < oldest->head.end_ns)
			oldest = string;
	}
	if (staged->count >= MAX_STAGED || vec_reserve(staged, staged->count + 1))
		return oldest;
	return &staged->items[staged->count++];
}

void values_stage_string(staged_strings *staged, const struct string_record *string)
{
	struct string_record *room = find_room(staged, &string->head);

	if (room)
		memcpy(room, string, sizeof(string->head) + string->head.text_bytes);
}

void values_take(staged_strings *staged, const struct sampled_record *record, struct values *values)
{
	const struct record_head *head = &record->call.head;

	values->count = record->value_count;
	/* Each string counts as unread until it is found. */
	values->unread = record->unread | record->strings;
	for (size_t i = 0; i < values->count; i++)
		values->items[i] = (struct sample_value){ .number = (int64_t)record->values[i] };
	if (!record->strings)
		return;
	vec_for_each(string, staged) {
		if (string->head.tid != head->tid)
			continue;
		string->head.tid = UNUSED_TID;
		if (string->head.end_ns != head->end_ns)
			continue;
		values->unread &= ~(1U << string->head.position);
		values->items[string->head.position] = (struct sample_value){
			.text = string->text,
			.text_bytes = string->head.text_bytes,
			.is_cut = string->head.flags & CALL_STRING_IS_CUT,
		};
	}
}
