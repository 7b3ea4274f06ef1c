// SPDX-License-Identifier: MIT
#include "symbols/names.h"

#include <string.h>

#include "base/hash.h"
#include "base/name_suffixes.h"

size_t name_base_length(const char *name)
{
	/* Rust's legacy mangling writes "::" as "..". */
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		if (dot != name && dot[-1] != '.' && clone_suffix_at(dot))
			return dot - name;
	return strlen(name);
}

size_t name_parent_length(const char *name)
{
	for (const char *dot = strchr(name + name_base_length(name), '.'); dot;
	     dot = strchr(dot + 1, '.')) {
		const struct clone_suffix *suffix = clone_suffix_at(dot);

		if (suffix && suffix->kind == CLONE_COLD)
			return dot - name;
	}
	return 0;
}

uint64_t name_hash(const char *name, size_t length)
{
	uint64_t hash = length;

	for (size_t at = 0; at < length; at += 8) {
		uint64_t word = 0;

		if (length - at >= 8)
			memcpy(&word, name + at, 8);
		else
			memcpy(&word, name + at, length - at);
		hash = (hash ^ word) * HASH_MULTIPLIER;
		hash ^= hash >> 29;
	}
	return hash;
}
