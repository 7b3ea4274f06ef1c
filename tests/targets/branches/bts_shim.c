/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into uprof, this hands each system call on the intel_bts PMU to the simulated kernel of
 * tests/e2e/support/bts_kernel.py, which listens in the folder $SIMULATED_BTS. An event is a
 * connection. A request is a line of text, and its answer an errno and a file's path.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define PMU_TYPE 4242
#define TEXT_BYTES 512
#define NEXT(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))

static struct sockaddr_un kernel_address(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", getenv("SIMULATED_BTS"));
	return address;
}

static bool is_event(int fd)
{
	struct sockaddr_un peer = { 0 };
	socklen_t size = sizeof(peer);

	return fd >= 0 && !getpeername(fd, (struct sockaddr *)&peer, &size) &&
	       !strcmp(peer.sun_path, kernel_address().sun_path);
}

/* Leaves the path in `text`. An event whose thread has ended accepts everything. */
static bool ask(int event, char text[TEXT_BYTES])
{
	char answer[TEXT_BYTES] = "0 ", *path;

	if (send(event, text, strlen(text), MSG_NOSIGNAL) > 0)
		recv(event, answer, sizeof(answer) - 1, 0);

	int code = (int)strtol(answer, &path, 10);

	snprintf(text, TEXT_BYTES, "%s", path + 1);
	errno = code;
	return !code;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
FILE *fopen(const char *path, const char *mode)
{
	static char type[] = "4242\n";

	if (!strcmp(path, "/sys/bus/event_source/devices/intel_bts/type"))
		return fmemopen(type, strlen(type), "r");
	return NEXT(fopen)(path, mode);
}

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	struct sockaddr_un address = kernel_address();
	int event = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	bool has_times = attr->sample_id_all && attr->sample_type == PERF_SAMPLE_TIME &&
			 attr->use_clockid && attr->clockid == 1;
	bool is_valid = has_times && cpu == -1 && attr->disabled && attr->exclude_kernel &&
			!attr->inherit && !attr->config;
	char text[TEXT_BYTES];

	snprintf(text, sizeof(text), "open %d %u %d", tid, attr->aux_watermark, is_valid);
	if (!connect(event, (struct sockaddr *)&address, sizeof(address)) && ask(event, text))
		return event;
	close(event);
	return -1;
}

long syscall(long number, ...)
{
	void *words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, void *);
	va_end(list);
	if (number == SYS_perf_event_open && ((struct perf_event_attr *)words[0])->type == PMU_TYPE)
		return open_event(words[0], (pid_t)(long)words[1], (int)(long)words[2]);
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	char text[TEXT_BYTES];

	if (!is_event(fd))
		return NEXT(mmap)(address, bytes, protection, flags, fd, offset);
	snprintf(text, sizeof(text), "map %ld %zu %d", (long)offset, bytes,
		 protection & PROT_WRITE && flags & MAP_SHARED);
	if (!ask(fd, text))
		return MAP_FAILED;

	int file = open(text, O_RDWR | O_CLOEXEC);
	void *mapped = NEXT(mmap)(address, bytes, protection, flags, file, 0);

	close(file);
	return mapped;
}

int ioctl(int fd, unsigned long request, ...)
{
	char text[TEXT_BYTES];
	va_list list;

	va_start(list, request);
	void *argument = va_arg(list, void *);
	va_end(list);
	if (!is_event(fd))
		return NEXT(ioctl)(fd, request, argument);
	snprintf(text, sizeof(text), "%s",
		 request == PERF_EVENT_IOC_ENABLE    ? "enable"
		 : request == PERF_EVENT_IOC_DISABLE ? "disable"
						     : "unknown");
	return ask(fd, text) ? 0 : -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
