// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_OPTIONS 96
#define FIRST_LONG_CODE 256

static int apply_verbose(void *field, const char *value, struct error *err)
{
	(void)field, (void)value, (void)err;
	log_set_verbose(true);
	return 0;
}

static const struct option_spec general_options[] = {
	{ "verbose", 'v', NULL, "explain each step, with libbpf's own messages", apply_verbose, 0 },
	{ "help", 'h', NULL, "show this help", NULL, 0 },
	{ 0 },
};

/* The option tables, in the forms that getopt_long takes. */
struct parser {
	const struct option_spec *specs[MAX_OPTIONS];
	struct option long_options[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 3];
	int count;
};

static bool value_is_optional(const struct option_spec *spec)
{
	return spec->value_name && text_starts_with(spec->value_name, "[=");
}

static void add_options(struct parser *parser, const struct option_spec *spec)
{
	for (; spec->name && parser->count < MAX_OPTIONS; spec++) {
		char *letters = parser->letters + strlen(parser->letters);

		parser->long_options[parser->count] = (struct option){
			.name = spec->name,
			.has_arg = value_is_optional(spec) ? optional_argument
				   : spec->value_name	   ? required_argument
							   : no_argument,
			.val = spec->letter ? spec->letter : FIRST_LONG_CODE + parser->count,
		};
		parser->specs[parser->count++] = spec;
		if (spec->letter)
			*letters++ = spec->letter;
		if (spec->letter && spec->value_name)
			*letters = ':';
	}
}

static const struct option_spec *spec_for(const struct parser *parser, int code)
{
	for (int i = 0; i < parser->count; i++)
		if (parser->long_options[i].val == code)
			return parser->specs[i];
	return NULL;
}

static void print_group(const char *title, const struct option_spec *spec)
{
	printf("\n%s:\n", title);
	for (; spec->name; spec++) {
		char letter[] = { '-', spec->letter, ',', '\0' };
		char form[64];

		snprintf(form, sizeof(form), "%3s --%s%s%s", spec->letter ? letter : "", spec->name,
			 value_is_optional(spec) ? "" : " ",
			 spec->value_name ? spec->value_name : "");
		printf("  %-30s %s\n", form, spec->help);
	}
}

static void print_help(const struct command *command)
{
	printf("usage: uprof %s %s\n\n%s\n", command->name, command->usage, command->summary);
	for (const struct option_group *group = command->groups; group && group->title; group++)
		print_group(group->title, group->options);
	print_group("General", general_options);
	if (command->examples)
		printf("\nExamples:\n%s", command->examples);
}

static int reject_option(const struct command *command, const struct parser *parser, int code,
			 const char *word)
{
	const struct option_spec *spec = spec_for(parser, optopt);

	if (spec && code == ':')
		return usage_error(command, "--%s needs a value: %s", spec->name, spec->value_name);
	if (spec)
		return usage_error(command, "--%s takes no value", spec->name);
	if (optopt)
		return usage_error(command, "unknown option '-%c'", optopt);
	return usage_error(command, "unknown option '%s'", word);
}

/*
 * An abbreviation that works today would turn ambiguous, and break scripts, as options are added.
 */
static const char *abbreviation_used(const struct option_spec *spec, char **argv)
{
	const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];

	return text_starts_with(word + 2, spec->name) ? NULL : word;
}

static bool apply_next(const struct command *command, const struct option_spec *spec,
		       void *settings, int *status)
{
	struct error err;

	if (!spec->apply) {
		print_help(command);
		*status = EXIT_DONE;
		return false;
	}
	if (spec->apply(spec->offset ? (char *)settings + spec->offset : settings, optarg, &err)) {
		*status = usage_error(command, "--%s: %s", spec->name, err.message);
		return false;
	}
	return true;
}

bool options_parse(const struct command *command, int argc, char **argv, void *settings,
		   struct operands *operands, int *status)
{
	struct parser parser = { 0 };

	snprintf(parser.letters, sizeof(parser.letters),
		 command->operands_end_options ? "+:" : ":");
	for (const struct option_group *group = command->groups; group && group->title; group++)
		add_options(&parser, group->options);
	add_options(&parser, general_options);

	for (optind = 0;;) {
		int long_index = -1;
		int code =
			getopt_long(argc, argv, parser.letters, parser.long_options, &long_index);
		const struct option_spec *spec = spec_for(&parser, code);

		if (code == -1)
			break;
		if (!spec) {
			*status = reject_option(command, &parser, code, argv[optind - 1]);
			return false;
		}
		if (long_index >= 0 && abbreviation_used(spec, argv)) {
			*status = usage_error(command, "unknown option '%s' (did you mean --%s?)",
					      abbreviation_used(spec, argv), spec->name);
			return false;
		}
		if (!apply_next(command, spec, settings, status))
			return false;
	}
	*operands = (struct operands){ .words = argv + optind, .count = argc - optind };
	return true;
}

int usage_error(const struct command *command, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	log_status("%s; see 'uprof %s --help'", text, command->name);
	return EXIT_USAGE;
}

static void print_quote(const struct error *err)
{
	auto_free char *before = strndup(err->quote, err->quote[0] ? err->caret : 0);
	auto_free char *shown = before ? text_printable(before) : NULL;
	int columns = 0;

	if (!err->quote[0] || !shown)
		return;
	for (const char *c = shown; *c; c++)
		columns += (*c & 0xc0) != 0x80; /* not the rest of a UTF-8 character */
	log_status("    %s", err->quote);
	log_status("    %*s^", columns, "");
}

int report_usage_failure(const struct command *command, const struct error *err)
{
	usage_error(command, "%s", err->message);
	print_quote(err);
	return EXIT_USAGE;
}

int report_failure(const struct error *err)
{
	log_status("%s", err->message);
	print_quote(err);
	return EXIT_FAILED;
}

int option_bool(void *field, const char *value, struct error *err)
{
	(void)value, (void)err;
	*(bool *)field = true;
	return 0;
}

int option_string(void *field, const char *value, struct error *err)
{
	if (!*value)
		return fail(err, -EINVAL, "the value is empty");
	*(const char **)field = value;
	return 0;
}

int option_pid(void *field, const char *value, struct error *err)
{
	uint64_t pid;

	if (*(pid_t *)field)
		return fail(err, -EINVAL,
			    "it takes one process; add --follow for its children, or use --binary");
	if (parse_count(value, 1, INT_MAX, &pid, err))
		return fail(err, -EINVAL,
			    "'%s' is not a process id; give one number, as ps shows it", value);
	*(pid_t *)field = (pid_t)pid;
	return 0;
}

int option_duration_ns(void *field, const char *value, struct error *err)
{
	int64_t *ns = field;
	int status = parse_duration(value, ns, err);

	if (!status && !*ns)
		return fail(err, -EINVAL, "'%s' is no time at all; give one above zero", value);
	return status;
}

int option_size_bytes(void *field, const char *value, struct error *err)
{
	return parse_size(value, field, err);
}
