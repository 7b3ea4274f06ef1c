// SPDX-License-Identifier: MIT
#include "cli/completion/processes.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/procfs.h"
#include "base/text.h"
#include "base/units.h"
#include "stat/job.h"

#define LONGEST_COMM 15
#define STAT_VIRTUAL_BYTES 23

/* A file of /proc up to the first of `ends`, or NULL. */
static char *read_first(pid_t pid, const char *entry, const char *ends)
{
	auto_fclose FILE *file = procfs_open(pid, entry);
	char text[PATH_MAX];

	return file && fgets(text, sizeof(text), file) ? strndup(text, strcspn(text, ends)) : NULL;
}

static pid_t parse_pid(const char *text)
{
	struct error err;
	uint64_t pid;

	return parse_count(text, 1, INT_MAX, &pid, &err) ? 0 : (pid_t)pid;
}

void offer_processes(struct offers *offers)
{
	DIR *proc = opendir("/proc");

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = parse_pid(entry->d_name);
		auto_free char *name = NULL;

		/* Kernel threads and zombies have no memory. */
		if (pid && pid != getpid() && procfs_stat_field(pid, STAT_VIRTUAL_BYTES))
			name = read_first(pid, "comm", "\n");
		if (name)
			offers_add(offers, entry->d_name, name);
	}
	if (proc)
		closedir(proc);
}

pid_t process_meant_by(const char *word)
{
	auto_cleanup(offers_free) struct offers all = { .typed = "" };
	auto_free char *name = NULL;
	const char *last;

	if (!text_starts_with(word, "$(pidof ") && !text_starts_with(word, "$(pgrep "))
		return parse_pid(word);
	last = text_base_name(strrchr(word, ' ') + 1);
	name = strndup(last, strcspn(last, ")"));
	offer_processes(&all);
	vec_for_each(process, &all.list)
		if (name && !strncmp(process->description, name, LONGEST_COMM))
			return parse_pid(process->name);
	return 0;
}

char *process_guess_program(pid_t pid)
{
	static char *const daemons_too[] = {
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", NULL
	};
	/* Servers write their status over their arguments, as in "nginx: master process". */
	auto_free char *first = read_first(pid, "cmdline", " :");

	return first && *first ? find_program(first, NULL) ?: find_program(first, daemons_too)
			       : NULL;
}
