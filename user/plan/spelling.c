// SPDX-License-Identifier: MIT
#include "plan/spelling.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/demangle.h"

char *spell_short(const struct symbol *symbol)
{
	return demangle(symbol->name, DEMANGLE_NAME) ?: strndup(symbol->name, symbol->base_length);
}

char *spell_full(const struct symbol *symbol)
{
	auto_free char *signature = demangle(symbol->name, DEMANGLE_SIGNATURE);

	return signature ? text_format("%s%s", signature, clone_suffix(symbol))
			 : strdup(symbol->name);
}

void strip_template_arguments(char *name)
{
	char *out = name;
	int nesting = 0;

	while (*name) {
		size_t kept = 1;

		if (!nesting && text_starts_with(name, "operator")) {
			kept = strlen("operator");
			kept += strspn(name + kept, "<>=-[]");
		} else if (!nesting && text_starts_with(name, "::<")) {
			name += strlen("::");
			continue;
		} else if (*name == '<' || *name == '[') {
			nesting++;
		} else if (nesting && (*name == '>' || *name == ']')) {
			nesting--;
			name++;
			continue;
		}
		if (!nesting) {
			memmove(out, name, kept);
			out += kept;
		}
		name += kept;
	}
	*out = '\0';
}

/* FNV-1a. */
uint64_t spelling_hash(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		if (*text != ' ')
			hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

bool spelling_equal(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}
