// SPDX-License-Identifier: MIT
#include "record/target/launch.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "record/target/accounts.h"

#define STOP_POLL_NS (50 * NS_PER_US)
#define STOP_WAIT_NS (100 * NS_PER_MS)

struct failure {
	int error_number;
	bool at_exec;
};

int launch_become(const struct passwd *account)
{
	if (account->pw_uid == geteuid() && account->pw_uid == getuid())
		return 0;
	return account_join_groups(account) || setgid(account->pw_gid) || setuid(account->pw_uid) ||
	       setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
	       setenv("LOGNAME", account->pw_name, 1);
}

static _Noreturn void run_child(int channel, char **command, const struct passwd *account,
				const struct signals *signals)
{
	struct failure failure = { 0 };
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(STATUS_NOT_STARTED);
	if (!account || !launch_become(account)) {
		/* If uprof is killed while it holds the command stopped, the command runs on. */
		prctl(PR_SET_PDEATHSIG, SIGCONT);
		signals_restore(signals);
		execvp(command[0], command);
		failure.at_exec = true;
	}
	failure.error_number = errno;
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(STATUS_NOT_STARTED);
}

int launch_prepare(struct launch *launch, char **command, const char *user,
		   const struct signals *signals, struct error *err)
{
	const struct passwd *account = user ? account_find(user, err) : NULL;
	int ends[2];
	int status;
	pid_t pid;

	launch->name = command[0];
	if (user && !account)
		return -EINVAL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(err, -errno, "cannot start %s: %s; raise ulimit -n", command[0],
			    strerror(errno));
	pid = fork();
	if (pid == 0) {
		close(ends[0]);
		run_child(ends[1], command, account, signals);
	}
	close_descriptor(&ends[1]);
	launch->channel = ends[0];
	if (pid < 0)
		return fail(err, -errno, "cannot start %s: %s; raise ulimit -u", command[0],
			    strerror(errno));
	launch->pid = pid;
	/* Second, so that it sees no signal that came before there was a command. */
	status = witness_start(&launch->witness, command[0]);
	if (status)
		return fail(err, status, "cannot start %s: %s; raise ulimit %s", command[0],
			    strerror(-status), status == -EMFILE ? "-n" : "-u");
	return 0;
}

int launch_release(struct launch *launch, struct error *err)
{
	auto_close int channel = take_descriptor(&launch->channel);
	struct failure failure;
	int code;

	if (send(channel, "", 1, MSG_NOSIGNAL) != 1 ||
	    recv(channel, &failure, sizeof(failure), 0) != sizeof(failure))
		return 0;
	launch_abort(launch);
	code = -failure.error_number;
	if (!failure.at_exec)
		return fail(err, code, "cannot switch to the user given by --user: %s; run as root",
			    strerror(-code));
	launch->status = code == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return fail(err, code, "cannot run %s: %s; %s", launch->name, strerror(-code),
		    code == -ENOENT ? "check the name and PATH"
				    : "check that it is a program that this user may execute");
}

/*
 * The kernel side may deliver its SIGSTOP late, and a SIGCONT before it would be in vain. But
 * someone else's SIGCONT may have ended the stop already, so the wait is bounded.
 */
void launch_resume(const struct launch *launch)
{
	for (int waited = 0; waited < STOP_WAIT_NS; waited += STOP_POLL_NS) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, launch->pid, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) ||
		    info.si_pid)
			break;
		sleep_ns(STOP_POLL_NS);
	}
	kill(launch->pid, SIGCONT);
}

void launch_abort(struct launch *launch)
{
	close_descriptor(&launch->channel);
	witness_end(&launch->witness);
	if (!launch->pid)
		return;
	kill(launch->pid, SIGKILL);
	waitpid(launch->pid, NULL, 0);
	launch->pid = 0;
}

static int open_pidfd(const struct launch *launch)
{
	return launch->pid ? (int)syscall(SYS_pidfd_open, launch->pid, 0) : -1;
}

static bool was_sent_to_all(const struct launch *launch, const struct signals *signals)
{
	auto_close int pidfd = open_pidfd(launch);
	struct pollfd end = { .fd = pidfd, .events = POLLIN };
	int number = signals->to_pass_on, seen;

	poll(&end, 1, WITNESS_GRACE_NS / NS_PER_MS);
	seen = witness_take(&launch->witness, number);
	if (seen < 0)
		return signals->is_from_terminal;
	/* If the one taken was for uprof alone, then the group's is still waiting. */
	while (seen && signals_discard(number))
		witness_take(&launch->witness, number);
	return seen;
}

void launch_pass_on(const struct launch *launch, struct signals *signals)
{
	if (signals->to_pass_on && launch->pid &&
	    !(was_sent_to_all(launch, signals) && witness_shares_group(launch->pid)))
		kill(launch->pid, signals->to_pass_on);
	signals->to_pass_on = 0;
}

int launch_wait(struct launch *launch, struct signals *signals)
{
	auto_close int pidfd = open_pidfd(launch);
	struct pollfd waits[] = { { .fd = pidfd, .events = POLLIN },
				  { .fd = signals->fd, .events = POLLIN } };
	int status;

	while (pidfd >= 0 && !waits[0].revents) {
		launch_pass_on(launch, signals);
		poll(waits, ARRAY_SIZE(waits), -1);
		signals_take(signals);
	}
	if (launch->pid && waitpid(launch->pid, &status, 0) == launch->pid) {
		launch->killed_by = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		launch->status = launch->killed_by ? STATUS_SIGNALLED + launch->killed_by
						   : WEXITSTATUS(status);
	}
	launch->pid = 0;
	witness_end(&launch->witness);
	return launch->status;
}
