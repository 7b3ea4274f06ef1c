// SPDX-License-Identifier: MIT
#include "tests/fuzz/jit_pieces.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "tests/fuzz/fuzz.h"

#define ROOM_BYTES (64U << 10)
#define LARGEST_PIECE 61

static void parse_in_pieces(jit_parser *parse, void *state, const uint8_t *data, size_t size,
			    struct jit_table *table)
{
	uint64_t done = 0;

	for (size_t written = 0; written < size;) {
		written = MIN(size, written + 1 + data[written] % LARGEST_PIECE);
		if (done < written) {
			auto_free void *piece = exact_copy(data + done, written - done);

			done += parse(state, piece, written - done, table);
		}
	}
}

static void require_same_at(const struct jit_table tables[2], uint64_t address, int64_t time_ns,
			    bool or_later)
{
	struct jit_symbol a, b;
	bool is_found = jit_table_find(&tables[0], address, time_ns, or_later, &a);

	require(is_found == jit_table_find(&tables[1], address, time_ns, or_later, &b));
	if (!is_found)
		return;
	require(address - a.start < a.size && strlen(a.name) <= JIT_LONGEST_NAME);
	require(a.start == b.start && a.size == b.size && !strcmp(a.name, b.name));
}

void require_same_names_in_pieces(jit_parser *parse, void *whole_state, void *pieces_state,
				  const uint8_t *data, size_t size)
{
	size_t room[] = { ROOM_BYTES, ROOM_BYTES };
	struct jit_table tables[] = { { .room_bytes = &room[0] }, { .room_bytes = &room[1] } };

	parse(whole_state, data, size, &tables[0]);
	parse_in_pieces(parse, pieces_state, data, size, &tables[1]);
	require(tables[0].codes.count == tables[1].codes.count);
	require(room[0] <= ROOM_BYTES && room[0] == room[1]);

	/* Whatever may be an address in the file, as a word or as a line's first number. */
	for (size_t at = 0; at < size; at++) {
		char text[sizeof("0x0123456789abcdef")] = "";
		uint64_t word;

		memcpy(text, data + at, MIN(size - at, sizeof(text) - 1));
		memcpy(&word, text, sizeof(word));
		if (!at || data[at - 1] == '\n')
			require_same_at(tables, strtoull(text, NULL, 16), INT64_MAX - 1, false);
		require_same_at(tables, word, at % 2 ? INT64_MAX - 1 : (int64_t)at, at % 3);
	}
	jit_table_free(&tables[0]);
	jit_table_free(&tables[1]);
	require(room[0] == ROOM_BYTES);
}
