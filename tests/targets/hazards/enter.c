// SPDX-License-Identifier: MIT
/* enter MEMBER PID COMMAND...: runs a command in MEMBER's mount and pid namespaces, as PID. */
#include <limits.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

int main(int argc, char **argv)
{
	char folder[PATH_MAX];
	pid_t wanted, child;
	int member, status = 0;
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (unsigned long)&wanted,
					.set_tid_size = 1 };

	REQUIRE(argc > 3 && getcwd(folder, sizeof(folder)));
	member = (int)syscall(SYS_pidfd_open, strtol(argv[1], NULL, 10), 0);
	REQUIRE(setns(member, CLONE_NEWNS | CLONE_NEWPID) == 0 && chdir(folder) == 0);
	wanted = (pid_t)strtol(argv[2], NULL, 10);
	child = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (!child)
		REQUIRE(execv(argv[3], argv + 3) == 0);
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
