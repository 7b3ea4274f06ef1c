// SPDX-License-Identifier: MIT
#include "symbols/confined.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "symbols/bounds.h"

#define READ_BYTES 65536

static uint64_t address_space_in_use(void)
{
	auto_fclose FILE *sizes = fopen("/proc/self/statm", "re");
	char line[32];

	if (!sizes || !fgets(line, sizeof(line), sizes))
		return 0;
	return strtoull(line, NULL, 10) * getpagesize();
}

static bool lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return false;
	limit.rlim_cur = limit.rlim_max = most < limit.rlim_max ? most : limit.rlim_max;
	return !setrlimit(resource, &limit);
}

static bool confine(void)
{
	/*
	 * Room for the sections, once as read and once unpacked, and for what is built from them.
	 */
	return !prctl(PR_SET_PDEATHSIG, SIGKILL) && lower_limit(RLIMIT_CORE, 0) &&
	       lower_limit(RLIMIT_AS, address_space_in_use() + 2 * MAX_DWARF_BYTES) &&
	       lower_limit(RLIMIT_CPU, MAX_DWARF_CPU_SECONDS) && lower_limit(RLIMIT_NOFILE, 0);
}

/* The result follows the answer down the pipe, as there is no exit status if SIGCHLD is ignored. */
_Noreturn static void run_child(confined_job *job, const void *context, int output)
{
	int result = confine() ? job(context, output) : -EPERM;

	_exit(write(output, &result, sizeof(result)) != sizeof(result));
}

static int collect(int input, byte_list *answer)
{
	int64_t deadline = monotonic_ns() + MAX_DWARF_WALL_SECONDS * NS_PER_SECOND;

	while (answer->count < MAX_TABLE_BYTES) {
		struct pollfd readable = { .fd = input, .events = POLLIN };
		int64_t left_ms = (deadline - monotonic_ns()) / NS_PER_MS;

		if (left_ms <= 0)
			return -ETIMEDOUT;
		if (poll(&readable, 1, (int)left_ms) <= 0)
			continue;
		if (vec_reserve(answer, answer->count + READ_BYTES))
			return -ENOMEM;

		ssize_t got = read(input, answer->items + answer->count, READ_BYTES);

		if (got <= 0)
			return got ? -errno : 0;
		answer->count += got;
	}
	return -EBADMSG;
}

int confined_run(confined_job *job, const void *context, byte_list *answer)
{
	int ends[2], ending = 0, result;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	auto_close int input = ends[0];
	pid_t child = fork();

	if (!child)
		run_child(job, context, ends[1]);
	close_descriptor(&ends[1]);
	if (child < 0)
		return -errno;

	int status = collect(input, answer);

	if (status)
		kill(child, SIGKILL);
	while (waitpid(child, &ending, 0) < 0 && errno == EINTR)
		;
	if (status)
		return status;
	/* The hard limit on CPU time is enforced with SIGKILL. */
	if (WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL)
		return -ETIMEDOUT;
	if (ending || answer->count < sizeof(result))
		return -EBADMSG;
	answer->count -= sizeof(result);
	memcpy(&result, answer->items + answer->count, sizeof(result));
	return result;
}
