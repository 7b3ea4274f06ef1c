// SPDX-License-Identifier: MIT
#include "kernel/buffers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "kernel/ring.h"

/* About 90 ms of a core that does nothing but call a probed function. */
#define DEFAULT_BYTES (8U << 20)
#define DEFAULT_MIN_BYTES (1U << 20)
#define DEFAULT_TOTAL_BYTES (256U << 20)
/* The kernel side reads the tail for each record, so it should seldom change. */
#define RECORDS_PER_RELEASE 1024
#define PREFETCH_BYTES 1024
#define WAKEUPS_PER_BUFFER 8

struct cursor {
	uint64_t end_ns;
	const struct record_head *record;
	struct ring *ring;
};

struct buffers {
	size_t bytes;
	int cpu_slots;
	int count;
	int *fd_for_cpu;
	struct ring *rings;
	struct cursor *heap;
};

static size_t choose_size(uint64_t wanted)
{
	size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	size_t bytes = wanted ? (size_t)getpagesize() : DEFAULT_BYTES;

	while (bytes < wanted)
		bytes *= 2;
	while (!wanted && bytes > DEFAULT_MIN_BYTES && bytes * cpus > DEFAULT_TOTAL_BYTES)
		bytes /= 2;
	return bytes;
}

/* A CPU that cannot go offline has no such file, and one that is not present has no folder. */
static bool is_online(int cpu)
{
	auto_fclose FILE *file = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	file = fopen(path, "re");
	if (file)
		return fgetc(file) != '0';
	*strrchr(path, '/') = '\0';
	return access(path, F_OK) == 0;
}

static int add_ring(struct buffers *buffers, int cpu, struct error *err)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "uprof_rows", 0, 0, buffers->bytes, NULL);
	int status = fd < 0 ? fd : ring_map(&buffers->rings[buffers->count++], fd, buffers->bytes);

	if (status)
		return fail(
			err, status,
			"cannot make a ring buffer of %s for each CPU: %s; try a smaller --buffer",
			format_size(buffers->bytes).text, strerror(-status));
	buffers->fd_for_cpu[cpu] = fd;
	return 0;
}

int buffers_create(uint64_t bytes, struct buffers **created, struct error *err)
{
	int slots = libbpf_num_possible_cpus();
	struct buffers *buffers;
	int status = 0;

	if (slots < 0)
		return fail(err, slots, "cannot count this machine's CPUs; mount /sys");
	*created = buffers = calloc(1, sizeof(*buffers));
	if (!buffers)
		return fail_no_memory(err);
	buffers->bytes = choose_size(bytes);
	buffers->cpu_slots = slots;
	buffers->fd_for_cpu = calloc(slots, sizeof(*buffers->fd_for_cpu));
	buffers->rings = calloc(slots, sizeof(*buffers->rings));
	buffers->heap = calloc(slots, sizeof(*buffers->heap));
	if (!buffers->fd_for_cpu || !buffers->rings || !buffers->heap)
		return fail_no_memory(err);
	for (int cpu = 0; cpu < slots && !status; cpu++) {
		if (!cpu || is_online(cpu))
			status = add_ring(buffers, cpu, err);
		else
			buffers->fd_for_cpu[cpu] = buffers->fd_for_cpu[0];
	}
	return status;
}

void buffers_free(struct buffers *buffers)
{
	if (!buffers)
		return;
	for (int i = 0; i < buffers->count; i++) {
		close(buffers->rings[i].fd);
		ring_unmap(&buffers->rings[i]);
	}
	free(buffers->fd_for_cpu);
	free(buffers->rings);
	free(buffers->heap);
	free(buffers);
}

size_t buffers_wakeup_bytes(const struct buffers *buffers)
{
	return buffers->bytes / WAKEUPS_PER_BUFFER;
}

int buffers_cpu_slots(const struct buffers *buffers)
{
	return buffers->cpu_slots;
}

int buffers_fd_for_cpu(const struct buffers *buffers, int cpu)
{
	return buffers->fd_for_cpu[cpu];
}

int buffers_install(const struct buffers *buffers, int rings)
{
	uint32_t cpus = buffers_cpu_slots(buffers), installed = cpus;
	auto_free uint32_t *keys = calloc(cpus, sizeof(*keys));
	auto_free int *fds = calloc(cpus, sizeof(*fds));
	int status = 0;

	if (!keys || !fds)
		return -ENOMEM;
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		keys[cpu] = cpu;
		fds[cpu] = buffers_fd_for_cpu(buffers, (int)cpu);
	}
	/* Each single update waits for a grace period; batches came in Linux 5.19. */
	if (!bpf_map_update_batch(rings, keys, fds, &installed, NULL))
		return 0;
	for (uint32_t cpu = 0; cpu < cpus && !status; cpu++)
		status = bpf_map_update_elem(rings, &keys[cpu], &fds[cpu], BPF_ANY);
	return status;
}

struct ring *buffers_rings(const struct buffers *buffers, int *count)
{
	*count = buffers->count;
	return buffers->rings;
}

int buffers_watch(const struct buffers *buffers, int epoll, uint32_t tag)
{
	/* Level-triggered, a ring would be ready as long as it held a single record. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.u32 = tag };

	for (int i = 0; i < buffers->count; i++)
		if (epoll_ctl(epoll, EPOLL_CTL_ADD, buffers->rings[i].fd, &event))
			return -errno;
	return 0;
}

static void sift_down(struct cursor *heap, int count, int at)
{
	struct cursor moving = heap[at];

	for (int child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && heap[child + 1].end_ns < heap[child].end_ns;
		if (moving.end_ns <= heap[child].end_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* Behind a record that is still being written there may be any that ended after `passed_ns`. */
static bool load_cursor(struct cursor *cursor, uint64_t passed_ns, uint64_t *until_ns)
{
	cursor->record = ring_peek(cursor->ring);
	if (!cursor->record) {
		if (!ring_is_empty(cursor->ring) && passed_ns < *until_ns)
			*until_ns = passed_ns;
		return false;
	}
	__builtin_prefetch((const char *)cursor->record + PREFETCH_BYTES);
	cursor->end_ns = cursor->record->end_ns;
	return true;
}

static void release_all(struct buffers *buffers)
{
	for (int i = 0; i < buffers->count; i++)
		ring_release(&buffers->rings[i]);
}

static int fill_heap(struct buffers *buffers, uint64_t *until_ns)
{
	int count = 0;

	for (int i = 0; i < buffers->count; i++) {
		ring_refresh(&buffers->rings[i]);
		buffers->heap[count].ring = &buffers->rings[i];
		count += load_cursor(&buffers->heap[count], 0, until_ns);
	}
	for (int i = count / 2 - 1; i >= 0; i--)
		sift_down(buffers->heap, count, i);
	return count;
}

void buffers_drain(struct buffers *buffers, uint64_t until_ns, record_handler *handler,
		   void *context)
{
	struct cursor *first = buffers->heap;
	int count = fill_heap(buffers, &until_ns);

	for (size_t handled = 1; count && first->end_ns <= until_ns; handled++) {
		handler(context, first->record);
		ring_skip(first->ring, first->record);
		if (!load_cursor(first, first->end_ns, &until_ns))
			*first = buffers->heap[--count];
		sift_down(buffers->heap, count, 0);
		if (handled % RECORDS_PER_RELEASE == 0)
			release_all(buffers);
	}
	release_all(buffers);
}

void buffers_peek(const struct buffers *buffers, record_handler *handler, void *context)
{
	for (int i = 0; i < buffers->count; i++) {
		struct ring ring = buffers->rings[i];
		const struct record_head *record;

		ring_refresh(&ring);
		for (; (record = ring_peek_past_busy(&ring)); ring_skip(&ring, record))
			handler(context, record);
	}
}
