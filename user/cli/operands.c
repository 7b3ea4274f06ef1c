// SPDX-License-Identifier: MIT
#include "cli/operands.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/failure.h"
#include "stat/saved.h"

bool is_absent(const char *path)
{
	return access(path, F_OK) != 0 && errno == ENOENT;
}

static bool is_elf_file(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char magic[SELFMAG];

	return fd >= 0 && pread(fd, magic, SELFMAG, 0) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

int report_unopened(const struct command *command, const struct operands *captures,
		    const struct error *err)
{
	for (int i = 0; i < captures->count; i++) {
		const char *word = captures->words[i];
		auto_free char *option = text_format("--%s", word);

		if (option && command_long_option(command, option) && is_absent(word))
			return usage_error(command,
					   "there is no capture '%s'; for the option, write %s",
					   word, option);
		if (is_elf_file(word)) {
			log_status(
				"%s is a program or library, not a capture; give the folder that 'uprof attach' or 'uprof run' wrote",
				word);
			return EXIT_FAILED;
		}
		if (is_saved_result(word)) {
			log_status(
				"%s is a result of 'uprof stat', not a capture; only 'uprof diff' reads those",
				word);
			return EXIT_FAILED;
		}
	}
	return report_failure(err);
}
