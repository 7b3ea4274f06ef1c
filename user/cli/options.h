/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

/* One row drives both parsing and --help. A table ends with a row of zeroes. */
struct option_spec {
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch; "[=NAME]" if the value may be left out */
	const char *help;
	/* `field` is the command's settings plus `offset`; `value` is NULL if none is given. */
	int (*apply)(void *field, const char *value, struct error *err);
	size_t offset;
};

struct option_group {
	const char *title;
	const struct option_spec *options;
};

struct command {
	const char *name;
	const char *summary;
	const char *usage; /* what follows "uprof NAME" */
	const char *examples;
	const struct option_group *groups; /* ends with a row of zeroes; may be NULL */
	bool operands_end_options;	   /* the operands are another command's words */
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* What is left of argv after the options; ends with NULL. */
struct operands {
	char **words;
	int count;
};

/*
 * Applies the options to `settings`; -h and -v are built in. Returns false, with the exit status,
 * if the command should end here, after its help or a usage error.
 */
bool options_parse(const struct command *command, int argc, char **argv, void *settings,
		   struct operands *operands, int *status);

/* Prints the message with a pointer to the command's help, and returns EXIT_USAGE. */
PRINTF_LIKE(2, 3) int usage_error(const struct command *command, const char *format, ...);

/* Prints the message, and returns EXIT_FAILED. */
int report_failure(const struct error *err);

/* As usage_error(), for a failure that may quote the text at fault. */
int report_usage_failure(const struct command *command, const struct error *err);

/* Ready-made `apply` functions, named for the type of the field. */
int option_bool(void *field, const char *value, struct error *err);
int option_string(void *field, const char *value, struct error *err);
int option_pid(void *field, const char *value, struct error *err);
int option_duration_ns(void *field, const char *value, struct error *err); /* int64_t, above 0 */
int option_size_bytes(void *field, const char *value, struct error *err);  /* uint64_t */
