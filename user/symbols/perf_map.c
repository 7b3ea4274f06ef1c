// SPDX-License-Identifier: MIT
#include "symbols/perf_map.h"

#include <ctype.h>
#include <string.h>

/* A line is taken once this much of it is known, since its name would be cut anyway. */
#define LONGEST_LINE (2 * JIT_LONGEST_NAME)

/* Steps over a hexadecimal number and the blanks that must follow it. */
static bool take_number(const char **at, const char *end, uint64_t *number)
{
	const char *c = *at, *digits;

	if (end - c > 2 && c[0] == '0' && tolower((unsigned char)c[1]) == 'x')
		c += 2;
	*number = 0;
	for (digits = c; c < end && isxdigit((unsigned char)*c); c++) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | (*c <= '9' ? *c - '0' : (*c | 0x20) - 'a' + 10);
	}
	if (c == digits || c == end || !isblank((unsigned char)*c))
		return false;
	while (c < end && isblank((unsigned char)*c))
		c++;
	*at = c;
	return true;
}

static bool add_line(const char *at, const char *end, int64_t since_ns, struct jit_table *table)
{
	uint64_t start, size;

	if (end > at && end[-1] == '\r')
		end--;
	if (at == end)
		return true;
	return take_number(&at, end, &start) && take_number(&at, end, &size) &&
	       jit_table_add(table, start, size, at, end - at, since_ns);
}

size_t perf_map_parse(struct perf_map *map, const char *text, size_t bytes, int64_t since_ns,
		      struct jit_table *table)
{
	size_t done = 0;

	while (done < bytes) {
		const char *line = text + done, *newline = memchr(line, '\n', bytes - done);
		const char *end = newline ?: text + bytes;

		if (!newline && !map->in_long_line && end - line < LONGEST_LINE)
			break;
		if (!map->in_long_line)
			map->bad_lines += !add_line(line, end, since_ns, table);
		map->in_long_line = !newline;
		done = end - text + (newline != NULL);
	}
	return done;
}
