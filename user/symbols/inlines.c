// SPDX-License-Identifier: MIT
#include "symbols/inlines.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/intmap.h"
#include "symbols/demangle.h"
#include "symbols/inline_scan.h"

struct inlines {
	struct dwarf_source source;
	bool scanned;
	int status;
	struct intmap counts;
};

struct inlines *inlines_create(struct dwarf_source source)
{
	struct inlines *inlines = calloc(1, sizeof(*inlines));

	if (inlines)
		inlines->source = source;
	return inlines;
}

void inlines_free(struct inlines *inlines)
{
	if (inlines)
		intmap_free(&inlines->counts);
	free(inlines);
}

static int add_records(struct inlines *inlines, const byte_list *answer)
{
	struct inline_record record;

	for (size_t at = 0; at + sizeof(record) <= answer->count; at += sizeof(record)) {
		uint64_t earlier = 0;

		memcpy(&record, answer->items + at, sizeof(record));
		intmap_get(&inlines->counts, record.key, &earlier);
		if (intmap_put(&inlines->counts, record.key, earlier + record.count))
			return -ENOMEM;
	}
	return 0;
}

static int scan(struct inlines *inlines)
{
	auto_vec byte_list answer = { 0 };

	return dwarf_job_run(inlines->source, inline_scan, NULL, &answer)
		       ?: add_records(inlines, &answer);
}

static uint64_t count_of(const struct inlines *inlines, const char *name, bool has_linkage_name)
{
	uint64_t count = 0;

	intmap_get(&inlines->counts, inline_key(name, has_linkage_name), &count);
	return count;
}

int inlines_count(struct inlines *inlines, const char *name, size_t *count, struct error *err)
{
	if (!inlines->scanned)
		inlines->status = scan(inlines);
	inlines->scanned = true;
	if (inlines->status)
		return dwarf_job_fail(inlines->source, inlines->status, err);

	/* gcc records no linkage name for a static C++ function. */
	auto_free char *readable = demangle(name, DEMANGLE_NAME);

	*count = count_of(inlines, name, true) + count_of(inlines, readable ?: name, false);
	return 0;
}
