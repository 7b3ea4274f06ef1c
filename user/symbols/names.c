// SPDX-License-Identifier: MIT
#include "symbols/names.h"

#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/hash.h"

static const char *const clone_suffixes[] = {
	"cold", "__part", "isra",	"constprop",   "part",	  "lto_priv",
	"llvm", "__uniq", "localalias", "specialized", "argprom", "argelim",
};

static bool is_suffix(const char *dot, const char *word)
{
	size_t length = strlen(word);

	return !strncmp(dot + 1, word, length) && (dot[length + 1] == '.' || !dot[length + 1]);
}

size_t name_base_length(const char *name)
{
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		/* Rust's legacy mangling writes "::" as "..". */
		if (dot == name || dot[-1] == '.')
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(clone_suffixes); i++)
			if (is_suffix(dot, clone_suffixes[i]))
				return dot - name;
	}
	return strlen(name);
}

size_t name_parent_length(const char *name)
{
	for (const char *dot = strchr(name + name_base_length(name), '.'); dot;
	     dot = strchr(dot + 1, '.'))
		if (is_suffix(dot, "cold") || is_suffix(dot, "__part"))
			return dot - name;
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
