// SPDX-License-Identifier: MIT
#include "record/target/command_traits.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

static int open_on_path(const char *command)
{
	const char *folders = getenv("PATH");

	if (strchr(command, '/'))
		return open(command, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	while (folders && *folders) {
		int length = (int)strcspn(folders, ":");
		auto_free char *path = text_format("%.*s/%s", length, folders, command);

		if (path && access(path, X_OK) == 0)
			return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		folders += length + (folders[length] == ':');
	}
	return -1;
}

bool command_is_wrapper(const char *command)
{
	static const char *const wrappers[] = {
		"bash",	   "busybox", "chroot",	 "chrt",    "dash",    "env",	  "flock",
		"ionice",  "make",    "nice",	 "nohup",   "nsenter", "numactl", "prlimit",
		"runuser", "setarch", "setpriv", "setsid",  "sh",      "stdbuf",  "su",
		"sudo",	   "taskset", "time",	 "timeout", "unshare", "xargs",	  "zsh",
	};
	auto_close int fd = open_on_path(command);
	char start[2];

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (!strcmp(text_base_name(command), wrappers[i]))
			return true;
	return fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
	       !memcmp(start, "#!", 2);
}

static bool asks_node_for_large_pages(const char *words)
{
	return words && (strstr(words, "-largepages=on") || strstr(words, "-largepages=silent"));
}

const char *command_copies_own_code(char *const *command)
{
	for (; *command; command++)
		if (asks_node_for_large_pages(*command) || strstr(*command, "huge_code_pages=1"))
			return *command;
	if (asks_node_for_large_pages(getenv("NODE_OPTIONS")))
		return "NODE_OPTIONS";
	return getenv("HUGETLB_ELFMAP") ? "HUGETLB_ELFMAP" : NULL;
}
