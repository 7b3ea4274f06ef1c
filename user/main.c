// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"

static const struct command *const commands[] = {
	&attach_command, &run_command,	&watch_command, &list_command,	 &report_command,
	&export_command, &diff_command, &stat_command,	&doctor_command, NULL,
};

static void print_overview(FILE *to)
{
	fputs("usage: uprof COMMAND [options]\n\n"
	      "Times every call of chosen functions in a running, unmodified program.\n\n"
	      "Commands:\n",
	      to);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(to, "  %-8s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'uprof COMMAND --help' lists a command's options.\n", to);
}

static int dispatch(int argc, char **argv)
{
	const char *name = argv[0];

	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_overview(stdout);
		return EXIT_DONE;
	}
	if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("uprof " UPROF_VERSION);
		return EXIT_DONE;
	}
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp(name, (*command)->name))
			return (*command)->run(argc, argv);
	log_status("unknown command '%s'; 'uprof --help' lists the commands", name);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_DONE) {
		log_status("cannot write to standard output: %s; send it somewhere with room",
			   strerror(errno));
		return EXIT_FAILED;
	}
	return status;
}
