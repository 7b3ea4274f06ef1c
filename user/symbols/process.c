// SPDX-License-Identifier: MIT
#include "symbols/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "arch/abi.h"
#include "base/cleanup.h"
#include "base/procfs.h"
#include "base/text.h"

int process_fail(struct error *err, int code, pid_t pid, const char *entry)
{
	if (code == -ENOENT || code == -ESRCH)
		return fail(err, -ESRCH, "no such process: %d is not running; check the pid", pid);
	if (code == -EACCES || code == -EPERM)
		return fail(err, -EACCES,
			    "cannot read /proc/%d/%s: permission denied; "
			    "run as root or with CAP_SYS_PTRACE",
			    pid, entry);
	return fail(err, code, "cannot read /proc/%d/%s: %s", pid, entry, strerror(-code));
}

static FILE *open_thread_entry(pid_t pid, pid_t tid, const char *entry)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, entry);
	return fopen(path, "re");
}

/* Anyone may read statm, whose first number is 0 for a thread without memory. */
static bool has_memory(pid_t pid, pid_t tid)
{
	auto_fclose FILE *sizes = open_thread_entry(pid, tid, "statm");

	return sizes && fgetc(sizes) > '0';
}

pid_t process_live_thread(pid_t pid, struct error *err)
{
	if (has_memory(pid, pid))
		return pid;

	auto_closedir DIR *threads = opendir(procfs_path(pid, "task").text);

	if (!threads)
		return process_fail(err, -errno, pid, "task");
	for (pid_t tid; (tid = procfs_next_id(threads));)
		if (has_memory(pid, tid))
			return tid;
	return fail(err, -ESRCH, "process %d has exited or is a kernel thread; check the pid", pid);
}

static bool add_thread_traits(pid_t pid, pid_t tid, struct process_traits *traits)
{
	auto_fclose FILE *status = open_thread_entry(pid, tid, "status");
	auto_free char *line = NULL;
	size_t capacity = 0;

	if (!status)
		return false;
	while (getline(&line, &capacity, status) > 0) {
		if (text_starts_with(line, "Seccomp:") && strpbrk(line, "123456789"))
			traits->seccomp = true;
		if (text_starts_with(line, ARCH_STATUS_FEATURES) &&
		    strstr(line, ARCH_STATUS_SHADOW_STACK))
			traits->shadow_stack = true;
	}
	return !ferror(status);
}

int process_read_traits(pid_t pid, struct process_traits *traits, struct error *err)
{
	auto_closedir DIR *threads = opendir(procfs_path(pid, "task").text);
	bool any = false;

	*traits = (struct process_traits){ 0 };
	if (!threads)
		return process_fail(err, -errno, pid, "task");
	for (pid_t tid; (tid = procfs_next_id(threads));)
		any |= add_thread_traits(pid, tid, traits);
	return any ? 0 : process_fail(err, -ESRCH, pid, "status");
}

static ssize_t read_thread_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	auto_close int memory = open(procfs_path(tid, "mem").text, O_RDONLY | O_CLOEXEC);

	if (memory >= 0)
		return pread(memory, buffer, size, (off_t)address);

	/* Another user's `mem` also needs CAP_DAC_READ_SEARCH; this needs only CAP_SYS_PTRACE. */
	struct iovec local = { buffer, size };
	struct iovec remote = { (void *)address, size }; // NOLINT(performance-no-int-to-ptr)

	return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

int process_read_memory(pid_t pid, uint64_t address, void *buffer, size_t size, struct error *err)
{
	pid_t tid = process_live_thread(pid, err);

	if (tid < 0)
		return tid;

	ssize_t got = read_thread_memory(tid, address, buffer, size);

	if (got == (ssize_t)size)
		return 0;
	if (got == 0)
		return process_fail(err, -ESRCH, pid, "mem");
	if (got < 0 && errno != EIO && errno != EFAULT && errno != EINVAL)
		return process_fail(err, -errno, pid, "mem");
	return fail(err, -EFAULT, "process %d has nothing readable at %#lx", pid, address);
}

int process_open_root(pid_t pid, struct error *err)
{
	pid_t tid = process_live_thread(pid, err);

	if (tid < 0)
		return tid;
	int root = open(procfs_path(tid, "root").text, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? process_fail(err, -errno, pid, "root") : root;
}
