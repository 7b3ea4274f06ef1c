// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/completion/complete.h"
#include "cli/failure.h"
#include "cli/help.h"

static int print_version(int argc, char **argv)
{
	(void)argc, (void)argv;
	puts("uprof " UPROF_VERSION);
	return EXIT_DONE;
}

/* Those that start with "__" serve uprof's own scripts, and may change with them. */
static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} builtins[] = {
	{ "help", help_run },		{ "--help", help_run },	 { "-h", help_run },
	{ "--version", print_version }, { "-V", print_version }, { "__describe", help_describe },
	{ "__complete", complete_run },
};

static int dispatch(int argc, char **argv)
{
	const struct command *command = command_named(argv[0]);

	if (command)
		return command->run(argc, argv);
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (!strcmp(argv[0], builtins[i].name))
			return builtins[i].run(argc, argv);
	return reject_command(argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		help_print_overview(stderr);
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
