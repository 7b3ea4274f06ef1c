// SPDX-License-Identifier: MIT
#include "record/states/state_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

#define MIN_ADDRESS (1LL << 44)
/* Leaves room for an escape, the hash and a comma. */
#define MAX_SHOWN_BYTES (STATE_PART_BYTES - 32)

/* Unlike the string pool's, it is the same in every capture. */
static uint64_t stable_hash(const struct sample_value *value)
{
	uint64_t hash = HASH_START;

	for (uint32_t i = 0; i < value->text_bytes; i++)
		hash = hash_byte(hash, (unsigned char)value->text[i]);
	return hash;
}

/* A long string ends in a hash of the whole, so that two which start alike stay apart. */
static char *put_string(char *to, const struct sample_value *value, bool is_one_of_several)
{
	const char *limit = to + MAX_SHOWN_BYTES;
	uint32_t done = 0;

	for (; done < value->text_bytes && to < limit; done++) {
		char byte = value->text[done];

		if (!byte || (byte == ',' && is_one_of_several))
			to = stpcpy(to, byte ? "\\x2c" : "\\x00");
		else
			*to++ = byte;
	}
	if (done < value->text_bytes || value->is_cut)
		to += sprintf(to, "...%016" PRIx64, stable_hash(value));
	return to;
}

static char *put_number(char *to, int64_t number, enum column_type type)
{
	if (number >= MIN_ADDRESS || number <= -MIN_ADDRESS ||
	    (number < 0 && type == COLUMN_UNSIGNED))
		return to + sprintf(to, "0x%" PRIx64, (uint64_t)number);
	return to + sprintf(to, "%" PRId64, number);
}

void state_text_format(struct state_text *to, const struct sample_value *values,
		       const enum column_type *types, size_t count)
{
	char *end = to->text;

	for (size_t i = 0; i < count; i++) {
		if (i)
			*end++ = ',';
		end = types[i] == COLUMN_STRING ? put_string(end, &values[i], count > 1)
						: put_number(end, values[i].number, types[i]);
	}
	*end = '\0';
}
