// SPDX-License-Identifier: MIT
#include "cli/commands.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/suggest.h"
#include "cli/failure.h"

const struct command *const commands[] = {
	&attach_command, &run_command,	&watch_command, &list_command,	 &report_command,
	&export_command, &diff_command, &stat_command,	&doctor_command, NULL,
};

const struct command *command_named(const char *name)
{
	for_each_command(command)
		if (!strcmp(name, (*command)->name))
			return *command;
	return NULL;
}

static char *near_commands(const char *name)
{
	auto_cleanup(suggestions_free) struct suggestions suggestions = { .wanted = name };

	/* What those who know perf, bpftrace or uftrace type first. */
	if (!strcmp(name, "record") || !strcmp(name, "trace"))
		return strdup("attach or run");
	for_each_command(command)
		suggestions_offer(&suggestions, (*command)->name);
	suggestions_offer(&suggestions, "help");
	suggestions_offer(&suggestions, "--help");
	suggestions_offer(&suggestions, "--version");
	return suggestions_text(&suggestions);
}

int reject_command(const char *name)
{
	auto_free char *near = near_commands(name);

	if (near)
		log_status("unknown command '%s' (did you mean %s?)", name, near);
	else if (name[0] == '-')
		log_status("give a command before '%s'; 'uprof --help' lists them", name);
	else
		log_status("unknown command '%s'; 'uprof --help' lists the commands", name);
	return EXIT_USAGE;
}
