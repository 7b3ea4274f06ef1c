// SPDX-License-Identifier: MIT
#include "symbols/jit_table.h"

#include <string.h>

#define GRANULE_BITS 10
#define LARGEST_CODE_BYTES (256U << 20)
/* Keeps a look-up quick, whatever the file says. */
#define MAX_CANDIDATES 4096
/* Vectors and hash tables are up to half empty, and malloc() has its own header. */
#define CODE_BYTES (2 * sizeof(struct jit_code) + 16)
#define LINK_BYTES (2 * sizeof(struct jit_link) + 48)

struct jit_code {
	struct jit_symbol symbol;
	int64_t since_ns;
	int64_t until_ns;
};

/* One code in one granule's list, which runs from the newest to the oldest. */
struct jit_link {
	uint32_t code;
	uint32_t older; /* its index + 1, or 0 */
};

static bool take_room(struct jit_table *table, size_t bytes)
{
	if (bytes > *table->room_bytes)
		return false;
	*table->room_bytes -= bytes;
	table->used_bytes += bytes;
	return true;
}

static bool link_newest_code(struct jit_table *table, uint64_t granule)
{
	uint64_t older = 0;

	intmap_get(&table->newest_link, granule, &older);
	return !vec_push(&table->links, (struct jit_link){ table->codes.count - 1, older }) &&
	       !intmap_put(&table->newest_link, granule, table->links.count);
}

bool jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, const char *name,
		   size_t name_bytes, int64_t since_ns)
{
	uint64_t first = start >> GRANULE_BITS, last = (start + size - 1) >> GRANULE_BITS;
	struct jit_code code = { { NULL, start, size }, since_ns, INT64_MAX };

	if (size > LARGEST_CODE_BYTES || start + size < start)
		return false;
	if (!size || table->is_full)
		return true;
	if (name_bytes > JIT_LONGEST_NAME)
		name_bytes = JIT_LONGEST_NAME;
	table->is_full =
		!take_room(table, CODE_BYTES + name_bytes + (last - first + 1) * LINK_BYTES) ||
		vec_reserve(&table->codes, table->codes.count + 1) ||
		!(code.symbol.name = strndup(name, name_bytes));
	if (table->is_full)
		return true;
	table->codes.items[table->codes.count++] = code;
	for (uint64_t granule = first; granule <= last && !table->is_full; granule++)
		table->is_full = !link_newest_code(table, granule);
	return true;
}

static struct jit_code *find_code(const struct jit_table *table, uint64_t address, int64_t time_ns,
				  bool or_later)
{
	struct jit_code *later = NULL;
	uint64_t next = 0;

	intmap_get(&table->newest_link, address >> GRANULE_BITS, &next);
	for (int tried = 0; next && tried < MAX_CANDIDATES; tried++) {
		const struct jit_link *link = &table->links.items[next - 1];
		struct jit_code *code = &table->codes.items[link->code];

		next = link->older;
		if (address - code->symbol.start >= code->symbol.size)
			continue;
		if (code->since_ns <= time_ns)
			return time_ns < code->until_ns ? code : NULL;
		/* Of lines that were read together, the last wins. */
		if (!later || code->since_ns < later->since_ns)
			later = code;
	}
	return or_later && !next ? later : NULL;
}

void jit_table_move(struct jit_table *table, uint64_t from, uint64_t to, uint64_t size,
		    int64_t time_ns)
{
	struct jit_code *code = find_code(table, from, time_ns, false);

	if (!code)
		return;
	code->until_ns = time_ns;
	jit_table_add(table, to, size, code->symbol.name, strlen(code->symbol.name), time_ns);
}

bool jit_table_find(const struct jit_table *table, uint64_t address, int64_t time_ns, bool or_later,
		    struct jit_symbol *symbol)
{
	const struct jit_code *code = find_code(table, address, time_ns, or_later);

	if (code)
		*symbol = code->symbol;
	return code;
}

void jit_table_free(struct jit_table *table)
{
	vec_for_each(code, &table->codes)
		free((char *)code->symbol.name);
	vec_free(&table->codes);
	vec_free(&table->links);
	intmap_free(&table->newest_link);
	*table->room_bytes += table->used_bytes;
	table->used_bytes = 0;
}
