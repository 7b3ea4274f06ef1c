// SPDX-License-Identifier: MIT
#include "record/target/target.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/procfs.h"
#include "base/text.h"

/* Returns 0 if the process or the field is not there. */
static pid_t read_status_id(pid_t pid, const char *field)
{
	auto_fclose FILE *file = procfs_open(pid, "status");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		if (text_starts_with(line, field))
			return (pid_t)strtol(line + strlen(field), NULL, 10);
	return 0;
}

int target_check_proc(struct error *err)
{
	char own[16] = { 0 };

	if (readlink("/proc/self", own, sizeof(own) - 1) > 0 && strtol(own, NULL, 10) == getpid())
		return 0;
	return fail(
		err, -ENOENT,
		"/proc is missing, or shows another pid namespace than uprof's; mount it afresh (unshare --mount-proc)");
}

int target_open(pid_t pid, struct error *err)
{
	pid_t process;
	int pidfd;

	if (pid == getpid())
		return fail(err, -EINVAL, "process %d is uprof itself; give the target's pid", pid);
	pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pidfd >= 0)
		return pidfd;
	if (errno == ESRCH)
		return fail(err, -ESRCH,
			    "no such process: %d; check the pid with ps, where uprof runs", pid);
	pidfd = -errno;
	process = read_status_id(pid, "Tgid:");
	if (process && process != pid)
		return fail(
			err, -EINVAL,
			"%d is a thread of process %d; use --pid %d, which traces all its threads",
			pid, process, process);
	return fail(err, pidfd, "cannot open process %d: %s; check the pid with ps", pid,
		    strerror(-pidfd));
}

bool target_has_exited(int pidfd)
{
	struct pollfd wait = { .fd = pidfd, .events = POLLIN };

	return poll(&wait, 1, 0) > 0;
}

bool target_is_gone(pid_t pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

bool target_is_debugged(pid_t pid)
{
	return read_status_id(pid, "TracerPid:") != 0;
}

void target_read_name(pid_t pid, char *name, size_t size)
{
	if (!procfs_read_name(pid, name, size))
		snprintf(name, size, "%d", pid);
	name[strcspn(name, "\n")] = '\0';
}

/* /proc/PID/task/TID/children would be quicker, but not every kernel has it. */
int target_list_children(pid_t parent, pid_list *children)
{
	auto_closedir DIR *processes = opendir("/proc");

	for (pid_t pid; (pid = procfs_next_id(processes));)
		if (pid != getpid() && read_status_id(pid, "PPid:") == parent &&
		    vec_push(children, pid))
			return -ENOMEM;
	return 0;
}
