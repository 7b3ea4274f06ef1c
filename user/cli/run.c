// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "cli/capture_options.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "record/target/command_traits.h"

static const struct option_spec command_options[] = {
	{ "user", 0, "USER", "run the command as this user", option_string,
	  offsetof(struct capture_settings, record.user) },
	{ "follow", 0, NULL,
	  "descendants are always traced; this lets a pattern match only in them", option_bool,
	  offsetof(struct capture_settings, record.await_matches) },
	{ 0 },
};

static const struct option_group groups[] = {
	CAPTURE_OPTION_GROUPS,
	{ "Command", command_options },
	{ "General", general_options },
	{ 0 },
};

static const char *misplaced_option(const struct operands *command)
{
	for (int i = 1; i < command->count; i++) {
		const char *word = command->words[i];

		if (!strcmp(word, "-f") || command_long_option(&run_command, word))
			return word;
	}
	return NULL;
}

static int parse(int argc, char **argv, struct capture_settings *settings)
{
	int status = capture_settings_init(settings, argc, argv);
	struct operands operands;

	if (status || !options_parse(&run_command, argc, argv, settings, &operands, &status))
		return status;
	if (!operands.count)
		return usage_error(&run_command, "give the command to run, after --");
	if (!settings->probes.requests.count && !settings->record.sample_hz &&
	    misplaced_option(&operands))
		return usage_error(
			&run_command,
			"give -f or --sample before the command; the '%s' after it is the command's own",
			misplaced_option(&operands));
	settings->record.command = operands.words;
	return capture_settings_complete(&run_command, settings);
}

static int run(int argc, char **argv)
{
	auto_cleanup(capture_settings_free) struct capture_settings settings;
	struct record_options *record = &settings.record;
	int status = parse(argc, argv, &settings);
	struct session *session = NULL;
	int command_status;

	if (status || !record->command)
		return status ? EXIT_RUN_FAILED : EXIT_DONE;
	record->follow = true;
	record->await_matches |= command_is_wrapper(record->command[0]);
	/* A live line would be mixed up with the command's own output. */
	record->show_progress = isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO);

	status = capture_and_summarise(record, stderr, &session);
	command_status = record_wait_for_command(session);
	record_free(session);
	if (command_status < 0 || (status && !command_status))
		return EXIT_RUN_FAILED;
	return command_status;
}

static const struct example examples[] = {
	{ "Time a function, and leave stdout to the command",
	  "sudo uprof run -f sqlite3_step -- sqlite3 shop.db .dump > dump.sql" },
	{ "Sample the stacks of a build", "sudo uprof run --sample=999 -- make" },
	{ "Run the command as yourself, not as root",
	  "sudo uprof run --user \"$USER\" -f libc:malloc -- ./server" },
	{ 0 },
};

const struct command run_command = {
	.name = "run",
	.summary = "Time calls in a command, from its start",
	.usage = "[-f [FILE:]PATTERN]... [--sample] [options] -- COMMAND...",
	.groups = groups,
	.examples = examples,
	.operands = OPERANDS_COMMAND,
	.run = run,
};
