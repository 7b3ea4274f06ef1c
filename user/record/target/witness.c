// SPDX-License-Identifier: MIT
#include "record/target/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "record/target/signals.h"

#define NAME "witness"

void witness_drop_name(const char *command)
{
	/* The words of argv lie end to end where /proc reads them. */
	char *words = program_invocation_name, *second = words + strlen(words) + 1;
	const char *end = command ? command - 1 : second + strlen(second);

	strncpy(words, NAME, end - words);
	prctl(PR_SET_NAME, NAME);
}

bool witness_shares_group(pid_t pid)
{
	return getpgid(pid) == getpgrp();
}

static _Noreturn void serve(int channel, pid_t parent, const char *command)
{
	sigset_t all;
	int number;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* The end of the channel would not wake one that is stopped. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	witness_drop_name(command);
	dup2(channel, STDIN_FILENO);
	close_descriptors_from(STDIN_FILENO + 1);
	while (getppid() == parent &&
	       read(STDIN_FILENO, &number, sizeof(number)) == sizeof(number)) {
		bool has_come = signals_discard(number);

		send(STDIN_FILENO, &has_come, sizeof(has_come), MSG_NOSIGNAL);
	}
	_exit(0);
}

int witness_start(struct witness *witness, const char *command)
{
	pid_t parent = getpid(), pid;
	int ends[2], status;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pid = fork();
	if (pid == 0)
		serve(ends[1], parent, command);
	status = pid < 0 ? -errno : 0;
	close(ends[1]);
	if (status)
		close(ends[0]);
	else
		*witness = (struct witness){ .pid = pid, .channel = ends[0] };
	return status;
}

int witness_take(const struct witness *witness, int number)
{
	struct pollfd answer = { .fd = witness->channel, .events = POLLIN };
	bool has_come;

	if (send(witness->channel, &number, sizeof(number), MSG_NOSIGNAL) != sizeof(number))
		return -1;
	/* It may have been stopped with the group, and not continued with uprof. */
	while (poll(&answer, 1, WITNESS_GRACE_NS / NS_PER_MS) == 0)
		kill(witness->pid, SIGCONT);
	if (recv(witness->channel, &has_come, sizeof(has_come), 0) != sizeof(has_come))
		return -1;
	return has_come;
}

void witness_end(struct witness *witness)
{
	if (!witness->pid)
		return;
	close_descriptor(&witness->channel);
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
	witness->pid = 0;
}
