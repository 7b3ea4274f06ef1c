// SPDX-License-Identifier: MIT
#include "cli/command.h"

#include <string.h>

#include "base/text.h"

const struct option_spec *command_long_option(const struct command *command, const char *word)
{
	size_t length;

	if (!text_starts_with(word, "--"))
		return NULL;
	length = strcspn(word + 2, "=");
	for_each_group(group, command)
		for_each_option(spec, group)
			if (strlen(spec->name) == length && !strncmp(spec->name, word + 2, length))
				return spec;
	return NULL;
}

const struct option_spec *command_short_option(const struct command *command, int letter)
{
	for_each_group(group, command)
		for_each_option(spec, group)
			if (letter && spec->letter == letter)
				return spec;
	return NULL;
}
