// SPDX-License-Identifier: MIT
#include "kernel/return_syscall.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/frames.h"
#include "base/cleanup.h"
#include "kernel/release.h"

#define FILTER_ERRNO EDOM

enum outcome {
	OUTCOME_REACHED,
	OUTCOME_FILTERED,
	OUTCOME_REFUSED, /* by the kernel, or by a filter that uprof itself runs under */
};

static void on_illegal_use(int signal_number)
{
	(void)signal_number;
	_exit(OUTCOME_REACHED);
}

static bool install_filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH_TRAMPOLINE_SYSCALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | FILTER_ERRNO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { .len = ARRAY_SIZE(rules), .filter = rules };

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/* Called from outside a trampoline, the system call answers with SIGILL or ENXIO. */
static enum outcome fork_and_call(bool filtered)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		signal(SIGILL, on_illegal_use);
		if (filtered && !install_filter())
			_exit(OUTCOME_REFUSED);
		syscall(ARCH_TRAMPOLINE_SYSCALL);
		if (errno == FILTER_ERRNO)
			_exit(OUTCOME_FILTERED);
		_exit(errno == ENXIO ? OUTCOME_REACHED : OUTCOME_REFUSED);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return OUTCOME_REFUSED;
	return WEXITSTATUS(status);
}

/* If uprof has inherited SIGCHLD ignored, the child's status would be thrown away. */
static enum outcome call_in_child(bool filtered)
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	enum outcome outcome = fork_and_call(filtered);

	signal(SIGCHLD, inherited);
	return outcome;
}

bool uretprobe_uses_syscall(void)
{
	/* A filter of our own would hide the call, and then only the release can tell. */
	return release_is_at_least(6, 11) || call_in_child(false) == OUTCOME_REACHED;
}

bool uretprobe_survives_seccomp(void)
{
	return call_in_child(true) == OUTCOME_REACHED || !uretprobe_uses_syscall();
}
