// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/suggest.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "output/phrase.h"

#define MAX_OPTIONS 96
#define FIRST_LONG_CODE 256

static int apply_verbose(void *field, const char *value, struct error *err)
{
	(void)field, (void)value, (void)err;
	log_set_verbose(true);
	return 0;
}

const struct option_spec general_options[] = {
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

static void add_option(struct parser *parser, const struct option_spec *spec)
{
	char *letters = parser->letters + strlen(parser->letters);

	assert(parser->count < MAX_OPTIONS);
	parser->long_options[parser->count] = (struct option){
		.name = spec->name,
		.has_arg = option_value_is_optional(spec) ? optional_argument
			   : spec->value_name		  ? required_argument
							  : no_argument,
		.val = spec->letter ? spec->letter : FIRST_LONG_CODE + parser->count,
	};
	parser->specs[parser->count++] = spec;
	if (spec->letter)
		*letters++ = spec->letter;
	if (spec->letter && spec->value_name)
		*letters = ':';
}

static const struct option_spec *spec_for(const struct parser *parser, int code)
{
	for (int i = 0; i < parser->count; i++)
		if (parser->long_options[i].val == code)
			return parser->specs[i];
	return NULL;
}

static char *near_options(const struct command *command, const char *name)
{
	auto_cleanup(suggestions_free) struct suggestions suggestions = { .wanted = name };

	for_each_group(group, command) {
		for_each_option(spec, group) {
			auto_free char *spelled = text_format("--%s", spec->name);

			if (spelled)
				suggestions_offer(&suggestions, spelled);
		}
	}
	return suggestions_text(&suggestions);
}

/* The commands that take the option `word`, or else `letter`; empty if none does. */
static struct phrase owners_of(const char *word, int letter)
{
	struct phrase owners = { "" };

	for_each_command(other)
		if (word ? command_long_option(*other, word) : command_short_option(*other, letter))
			phrase_add(&owners, "%s'uprof %s'",
				   *owners.text ? ", " : " (it belongs to ", (*other)->name);
	if (*owners.text)
		phrase_add(&owners, ")");
	return owners;
}

static int reject_long_option(const struct command *command, const char *word)
{
	auto_free char *name = strndup(word, strcspn(word, "="));
	auto_free char *near = name ? near_options(command, name) : NULL;
	struct phrase owners = owners_of(word, 0);

	if (near && !*owners.text)
		return usage_error(command, "unknown option '%s' (did you mean %s?)", name, near);
	return usage_error(command, "unknown option '%s'%s", name ?: word, owners.text);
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
		return usage_error(command, "unknown option '-%c'%s", optopt,
				   owners_of(NULL, optopt).text);
	return reject_long_option(command, word);
}

/*
 * An abbreviation that works today would turn ambiguous, and break scripts, as options are added.
 */
static const char *abbreviation_used(const struct command *command, char **argv)
{
	const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];

	return command_long_option(command, word) ? NULL : word;
}

/* As in `--sample 999`, which would otherwise be taken for an operand. */
static bool is_detached_value(const struct option_spec *spec, const char *next)
{
	const char *choice;

	if (!option_value_is_optional(spec) || optarg || !next || !*next)
		return false;
	choice = strstr(spec->value_name + 1, next);
	return word_is_number(next) ||
	       (choice && strchr("=|", choice[-1]) && strchr("|]", choice[strlen(next)]));
}

static bool apply_next(const struct command *command, const struct option_spec *spec,
		       void *settings, int *status)
{
	struct error err;

	if (!spec->apply) {
		help_print_command(command);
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
		 command->operands == OPERANDS_COMMAND ? "+:" : ":");
	for_each_group(group, command)
		for_each_option(spec, group)
			add_option(&parser, spec);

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
		if (long_index >= 0 && abbreviation_used(command, argv)) {
			*status = reject_long_option(command, abbreviation_used(command, argv));
			return false;
		}
		if (is_detached_value(spec, argv[optind])) {
			*status = usage_error(command,
					      "write --%s=%s, since its value may be left out",
					      spec->name, argv[optind]);
			return false;
		}
		if (!apply_next(command, spec, settings, status))
			return false;
	}
	*operands = (struct operands){ .words = argv + optind, .count = argc - optind };
	return true;
}
