// SPDX-License-Identifier: MIT
#include "cli/help.h"

#include <jansson.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/failure.h"

#define WIDTH 79
#define HELP_COLUMN 28

const struct command help_overview = {
	.name = "uprof",
	.summary = "Time every call of chosen functions in a running, unmodified program",
	.usage = "COMMAND [options]",
	.groups =
		(const struct option_group[]){
			{ "Options",
			  (const struct option_spec[]){
				  { "help", 'h', NULL,
				    "show this help; 'uprof help COMMAND' shows a command's", NULL,
				    0 },
				  { "version", 'V', NULL, "show the version", NULL, 0 },
				  { 0 },
			  } },
			{ 0 },
		},
	.examples =
		(const struct example[]){
			{ "Find and time the busy functions of a process",
			  "sudo uprof attach --pid 4242" },
			{ "Time one function for 10 seconds",
			  "sudo uprof attach --pid 4242 -f handle -d 10s -o spike" },
			{ "See its slowest calls", "uprof report spike --slowest 5" },
			{ 0 },
		},
};

/* Of the next word. In a usage, what is in brackets counts as one. */
static int word_length(const char *text, bool is_usage)
{
	int length = 0, depth = 0;

	for (; text[length] && (text[length] != ' ' || depth); length++)
		if (is_usage)
			depth += !!strchr("[(", text[length]) - !!strchr("])", text[length]);
	return length;
}

/* Goes on from `column`, where every further line starts too. */
static void print_wrapped(FILE *to, int column, const char *text, bool is_usage)
{
	int at = column;

	while (*text) {
		int length = word_length(text, is_usage);

		if (at > column && at + 1 + length > WIDTH)
			at = fprintf(to, "\n%*s", column, "") - 1;
		at += fprintf(to, "%s%.*s", at > column ? " " : "", length, text);
		text += length + (text[length] == ' ');
	}
	fputc('\n', to);
}

static void print_option(FILE *to, const struct option_spec *spec)
{
	int at = spec->letter ? fprintf(to, "  -%c, --%s", spec->letter, spec->name)
			      : fprintf(to, "      --%s", spec->name);

	if (spec->value_name)
		at += fprintf(to, "%s%s", option_value_is_optional(spec) ? "" : " ",
			      spec->value_name);
	if (at + 2 > HELP_COLUMN)
		at = fprintf(to, "\n") - 1;
	fprintf(to, "%*s", HELP_COLUMN - at, "");
	print_wrapped(to, HELP_COLUMN, spec->help, false);
}

static void print_options_and_examples(FILE *to, const struct command *command)
{
	for_each_group(group, command) {
		fprintf(to, "\n%s:\n", group->title);
		for_each_option(spec, group)
			print_option(to, spec);
	}
	fputs("\nExamples:", to);
	for (const struct example *example = command->examples; example->line; example++)
		fprintf(to, "\n  # %s\n  %s\n", example->purpose, example->line);
}

void help_print_overview(FILE *to)
{
	fprintf(to, "usage: uprof %s\n\n%s.\n\nCommands:\n", help_overview.usage,
		help_overview.summary);
	for_each_command(command)
		fprintf(to, "  %-8s %s\n", (*command)->name, (*command)->summary);
	print_options_and_examples(to, &help_overview);
	fputs("\n'man uprof' has more.\n", to);
}

void help_print_command(const struct command *command)
{
	print_wrapped(stdout, printf("usage: uprof %s ", command->name), command->usage, true);
	printf("\n%s.\n", command->summary);
	if (command->note) {
		putchar('\n');
		print_wrapped(stdout, 0, command->note, false);
	}
	print_options_and_examples(stdout, command);
	printf("\n'man uprof-%s' has more.\n", command->name);
}

int help_run(int argc, char **argv)
{
	const struct command *command = argc > 1 ? command_named(argv[1]) : NULL;

	if (command)
		help_print_command(command);
	else if (argc == 1 || argv[1][0] == '-' || !strcmp(argv[1], "help"))
		help_print_overview(stdout);
	else
		return reject_command(argv[1]);
	return EXIT_DONE;
}

static json_t *command_json(const struct command *command)
{
	json_t *options = json_array(), *examples = json_array();

	for_each_group(group, command)
		for_each_option(spec, group)
			json_array_append_new(options,
					      json_pack("{s:s, s:s, s:s#, s:s?, s:s}", "group",
							group->title, "name", spec->name, "letter",
							&spec->letter, spec->letter != 0, "value",
							spec->value_name, "help", spec->help));
	for (const struct example *example = command->examples; example->line; example++)
		json_array_append_new(examples, json_pack("{s:s, s:s}", "purpose", example->purpose,
							  "line", example->line));
	return json_pack("{s:s, s:s, s:s, s:s?, s:o, s:o}", "name", command->name, "summary",
			 command->summary, "usage", command->usage, "note", command->note,
			 "options", options, "examples", examples);
}

int help_describe(int argc, char **argv)
{
	json_t *each = json_array();
	json_auto_t *root = NULL;

	(void)argc, (void)argv;
	for_each_command(command)
		json_array_append_new(each, command_json(*command));
	root = json_pack("{s:s, s:o, s:o}", "version", UPROF_VERSION, "overview",
			 command_json(&help_overview), "commands", each);
	if (!root)
		return report_no_memory();
	json_dumpf(root, stdout, JSON_INDENT(2));
	putchar('\n');
	return EXIT_DONE;
}
