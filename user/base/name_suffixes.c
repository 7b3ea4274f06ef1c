// SPDX-License-Identifier: MIT
#include "base/name_suffixes.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define RUST_HASH_MARK "::h"

static const struct clone_suffix clone_suffixes[] = {
	{ "lto_priv", CLONE_RENAMED, false }, { "llvm", CLONE_RENAMED, false },
	{ "__uniq", CLONE_RENAMED, false },   { "localalias", CLONE_RENAMED, true },
	{ "isra", CLONE_ADAPTED, false },     { "constprop", CLONE_ADAPTED, false },
	{ "clone", CLONE_ADAPTED, false },    { "specialized", CLONE_ADAPTED, false },
	{ "argprom", CLONE_ADAPTED, true },   { "argelim", CLONE_ADAPTED, true },
	{ "part", CLONE_PART, false },	      { "cold", CLONE_COLD, true },
	{ "__part", CLONE_COLD, false },
};

const struct clone_suffix *clone_suffix_at(const char *dot)
{
	size_t length = strcspn(dot + 1, ".");

	for (size_t i = 0; i < ARRAY_SIZE(clone_suffixes); i++) {
		const struct clone_suffix *suffix = &clone_suffixes[i];

		if (!strncmp(dot + 1, suffix->word, length) && !suffix->word[length])
			return suffix->is_bare || dot[1 + length] ? suffix : NULL;
	}
	return NULL;
}

char *rust_hash_suffix(char *name)
{
	size_t length = strlen(name), tail = strlen(RUST_HASH_MARK) + RUST_HASH_DIGITS;

	if (length > tail && text_starts_with(name + length - tail, RUST_HASH_MARK) &&
	    strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
		return name + length - tail;
	return NULL;
}
