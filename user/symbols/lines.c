// SPDX-License-Identifier: MIT
#include "symbols/lines.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "symbols/line_scan.h"
#include "symbols/store.h"

struct place_span {
	size_t first;
	size_t count;
};

static int compare_queries(const void *a, const void *b)
{
	const struct line_query *left = a, *right = b;

	return THREE_WAY(left->address, right->address);
}

static bool take_string(const byte_list *text, size_t *at, const char **string)
{
	const uint8_t *start = text->items + *at;
	const uint8_t *end = memchr(start, 0, text->count - *at);

	if (!end)
		return false;
	*string = *start ? (const char *)start : NULL;
	*at += end - start + 1;
	return true;
}

/* The answer may be cut short anywhere. */
static int read_answer(struct source_lines *lines, size_t count)
{
	struct line_record record;
	size_t first = 0;

	for (size_t at = 0; at + sizeof(record) <= lines->text.count;) {
		memcpy(&record, lines->text.items + at, sizeof(record));
		at += sizeof(record);

		struct source_place place = { .line = record.line,
					      .function_line = record.function_line };

		if (record.index >= count || lines->places.count - first >= MAX_INLINE_DEPTH ||
		    !take_string(&lines->text, &at, &place.function) ||
		    !take_string(&lines->text, &at, &place.file))
			break;
		if (vec_push(&lines->places, place))
			return -ENOMEM;
		if (record.places_left)
			continue;
		lines->spans[record.index] =
			(struct place_span){ first, lines->places.count - first };
		first = lines->places.count;
	}
	return 0;
}

int source_lines_find(const struct symbols *symbols, const uint64_t *addresses, size_t count,
		      struct source_lines *lines, struct error *err)
{
	auto_free struct line_query *queries = calloc(count + 1, sizeof(*queries));

	*lines = (struct source_lines){ .spans = calloc(count + 1, sizeof(*lines->spans)) };
	if (!queries || !lines->spans)
		return fail_no_memory(err);
	for (size_t i = 0; i < count; i++)
		queries[i] = (struct line_query){ addresses[i], i };
	qsort(queries, count, sizeof(*queries), compare_queries);

	int status = dwarf_job_run(symbols->dwarf, line_scan,
				   &(struct line_queries){ queries, count }, &lines->text);

	if (read_answer(lines, count))
		return fail_no_memory(err);
	return status ? dwarf_job_fail(symbols->dwarf, status, err) : 0;
}

void source_lines_free(struct source_lines *lines)
{
	vec_free(&lines->places);
	vec_free(&lines->text);
	free(take_pointer(lines->spans));
}

const struct source_place *source_lines_at(const struct source_lines *lines, size_t index,
					   size_t *count)
{
	*count = lines->spans ? lines->spans[index].count : 0;
	return *count ? &lines->places.items[lines->spans[index].first] : NULL;
}
