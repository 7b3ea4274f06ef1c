// SPDX-License-Identifier: MIT
#include "kernel/perf_events.h"

#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group)
{
	attributes->size = sizeof(*attributes);

	long fd = syscall(SYS_perf_event_open, attributes, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

int perf_events_open_on_cpus(struct perf_event_attr *attributes, descriptor_list *events)
{
	int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return cpus;
	for (int cpu = 0; cpu < cpus; cpu++) {
		int fd = perf_event_open(attributes, -1, cpu, -1);

		/* It is offline. */
		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return fd;
		if (vec_push(events, fd)) {
			close(fd);
			return -ENOMEM;
		}
	}
	return events->count ? 0 : -ENODEV;
}

void perf_events_close(descriptor_list *events)
{
	vec_for_each(fd, events)
		close(*fd);
	vec_free(events);
}

static const char *remedy_for(int status)
{
	switch (status) {
	case -EACCES:
	case -EPERM:
		return "run as root, or with CAP_PERFMON and CAP_IPC_LOCK (and CAP_SYS_ADMIN where kernel.perf_event_paranoid is above 2)";
	case -EMFILE:
		return "raise ulimit -n";
	case -ENOMEM:
		return "free some memory";
	default:
		return "use a kernel with CONFIG_PERF_EVENTS, outside any sandbox that denies perf_event_open";
	}
}

int perf_event_fail(struct error *err, int status, const char *purpose)
{
	return fail(err, status, "cannot %s: %s; %s", purpose, strerror(-status),
		    remedy_for(status));
}

int perf_ring_map(struct perf_ring *ring, int event, size_t bytes)
{
	void *mapped =
		mmap(NULL, getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

	*ring = (struct perf_ring){ 0 };
	if (mapped == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ .page = mapped, .bytes = bytes };
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->bytes);
	ring->page = NULL;
}

const struct perf_event_header *perf_ring_peek(const struct perf_ring *ring,
					       union perf_record *spare)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	size_t offset = ring->tail & (ring->bytes - 1), before_end = ring->bytes - offset;
	const struct perf_event_header *record = (const void *)(data + offset);

	if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == ring->tail)
		return NULL;
	if (record->size <= before_end)
		return record;
	memcpy(spare, record, before_end);
	memcpy((char *)spare + before_end, data, record->size - before_end);
	return &spare->header;
}

void perf_ring_skip(struct perf_ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
