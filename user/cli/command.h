/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* A command's tables. They drive parsing, --help, completion and the man pages. */

/* A table of options ends with a row of zeroes. */
struct option_spec {
	const char *name;
	char letter;
	/*
	 * NULL for a switch, and "[=NAME]" if the value may be left out. It also says how the value
	 * is completed: "a|b" offers those words; completion/complete.c knows PID, FILE and such.
	 */
	const char *value_name;
	const char *help;
	/* `field` is the command's settings plus `offset`; `value` is NULL if none is given. */
	int (*apply)(void *field, const char *value, struct error *err);
	size_t offset;
};

struct option_group {
	const char *title;
	const struct option_spec *options;
};

struct example {
	const char *purpose;
	const char *line; /* for a shell; broken by hand to fit 72 columns */
};

enum operand_kind {
	OPERANDS_NONE,
	OPERANDS_CAPTURES,
	OPERANDS_PATTERNS, /* after a file, unless --pid is given */
	OPERANDS_COMMAND,  /* another command's words, which end the options */
};

struct command {
	const char *name;
	const char *summary;
	const char *usage;		   /* what follows "uprof NAME" */
	const char *note;		   /* NULL, or a paragraph for --help */
	const struct option_group *groups; /* ends with a row of zeroes */
	const struct example *examples;	   /* likewise */
	enum operand_kind operands;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

#define for_each_group(group, command) \
	for (const struct option_group *group = (command)->groups; group->title; group++)

#define for_each_option(spec, group) \
	for (const struct option_spec *spec = (group)->options; spec->name; spec++)

static inline bool option_value_is_optional(const struct option_spec *spec)
{
	return spec->value_name && spec->value_name[0] == '[' && spec->value_name[1] == '=';
}

/* The option that `word` spells in full, as "--name" or "--name=value"; or NULL. */
const struct option_spec *command_long_option(const struct command *command, const char *word);
const struct option_spec *command_short_option(const struct command *command, int letter);
