// SPDX-License-Identifier: MIT
#include "kernel/stack_copier.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/epoll.h>

#include "arch/abi.h"
#include "base/cleanup.h"
#include "base/procfs.h"
#include "kernel/tracer_private.h"

#include <stack_sampler.skel.h>

#define MAX_WAKEUPS 64

struct stack_copier {
	struct stack_sampler_bpf *bpf;
	struct buffers *buffers;
	int epoll;
};

static int load(struct stack_copier *copier, const struct tracer *tracer,
		const struct stack_copier_options *options)
{
	struct stack_sampler_bpf *bpf = copier->bpf = stack_sampler_bpf__open();
	int cpus = buffers_cpu_slots(copier->buffers), status;

	if (!bpf)
		return -errno;
	bpf->rodata->program_inode = options->program_inode;
	bpf->rodata->copies_stack = !options->frame_pointers_alone;
	bpf->rodata->wakeup_bytes = buffers_wakeup_bytes(copier->buffers);
	bpf->rodata->time_namespace_offset_ns = procfs_clock_offset_ns(getpid());
	bpf->rodata->pid_namespace = tracer_controls(tracer)->pid_namespace;
	bpf->rodata->pid_level = tracer_controls(tracer)->pid_level;
	bpf_map__set_max_entries(bpf->maps.earned_ns, cpus);
	bpf_map__set_max_entries(bpf->maps.rings, cpus);
	status = bpf_map__set_inner_map_fd(bpf->maps.rings, buffers_fd_for_cpu(copier->buffers, 0));
	if (!status)
		status = bpf_map__reuse_fd(bpf->maps.processes,
					   bpf_map__fd(tracer->bpf->maps.processes));
	status = status ?: stack_sampler_bpf__load(bpf);
	return status ?: buffers_install(copier->buffers, bpf_map__fd(bpf->maps.rings));
}

int stack_copier_open(const struct tracer *tracer, const struct stack_copier_options *options,
		      struct stack_copier **opened, struct error *err)
{
	struct stack_copier *copier = *opened = calloc(1, sizeof(*copier));
	int status;

	if (!copier)
		return fail_no_memory(err);
	copier->epoll = -1;
	status = buffers_create(options->buffer_bytes, &copier->buffers, err);
	if (status)
		return status;
	copier->epoll = epoll_create1(EPOLL_CLOEXEC);
	status = copier->epoll < 0 ? -errno : buffers_watch(copier->buffers, copier->epoll, 0);
	status = status ?: load(copier, tracer, options);
	if (status)
		return fail(
			err, status,
			"cannot load the BPF program that samples stacks: %s; -v shows libbpf's account",
			strerror(-status));
	return 0;
}

void stack_copier_free(struct stack_copier *copier)
{
	if (!copier)
		return;
	close_descriptor(&copier->epoll);
	stack_sampler_bpf__destroy(copier->bpf);
	buffers_free(copier->buffers);
	free(copier);
}

int stack_copier_program(const struct stack_copier *copier)
{
	return bpf_program__fd(copier->bpf->progs.on_tick);
}

int stack_copier_descriptor(const struct stack_copier *copier)
{
	return copier->epoll;
}

struct stack_losses stack_copier_losses(const struct stack_copier *copier)
{
	return *(volatile struct stack_losses *)&copier->bpf->bss->losses;
}

/*
 * Gathers the oldest sample, or the remains of a lost one, and skips it. False if it may still be
 * being written.
 */
static bool gather_sample(struct ring *ring, struct stack_copy *copy)
{
	const struct stack_record *record = ring_peek(ring);
	const uint64_t time_ns = record->time_ns;
	size_t room = ring->bytes - (ring->head - ring->tail);
	struct ring reader = *ring;

	for (; record && record->time_ns == time_ns && !copy->head; record = ring_peek(&reader)) {
		if (record->kind == STACK_RECORD_HEAD)
			copy->head = (const void *)record;
		else if (record->kind == STACK_RECORD_CHAIN)
			copy->chain = (const void *)record;
		else if (record->count && copy->page_count < ARRAY_SIZE(copy->pages))
			copy->pages[copy->page_count++] = (const void *)record;
		ring_skip(&reader, record);
	}
	/* A sample that found the buffer full must not keep it so. */
	if (!copy->head && !record && room > sizeof(struct stack_chain) + BPF_RINGBUF_HDR_SZ)
		return false;
	ring->tail = reader.tail;
	return true;
}

static struct ring *oldest_ring(struct ring *rings, int count, int64_t until_ns)
{
	struct ring *oldest = NULL;

	for (int i = 0; i < count; i++) {
		const struct stack_record *record = ring_peek(&rings[i]);

		if (record && (int64_t)record->time_ns < until_ns) {
			until_ns = (int64_t)record->time_ns;
			oldest = &rings[i];
		}
	}
	return oldest;
}

void stack_copier_drain(struct stack_copier *copier, int64_t until_ns, stack_copy_handler *handler,
			void *context)
{
	struct epoll_event woken[MAX_WAKEUPS];
	int count;
	struct ring *rings = buffers_rings(copier->buffers, &count), *ring;
	bool wants_more = true;

	epoll_wait(copier->epoll, woken, MAX_WAKEUPS, 0);
	for (int i = 0; i < count; i++)
		ring_refresh(&rings[i]);
	while (wants_more && (ring = oldest_ring(rings, count, until_ns))) {
		struct stack_copy copy = { 0 };

		/* It then looks empty until the next call. */
		if (!gather_sample(ring, &copy))
			ring->head = ring->tail;
		wants_more = !copy.head || handler(context, &copy);
		ring_release(ring);
	}
}

static bool read_chain(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	uint64_t at = copy->head->registers[CFA_FP];

	for (size_t i = 0; copy->chain && i < copy->chain->record.count; i++) {
		const struct chain_link *link = &copy->chain->links[i];

		if (address == at || address == at + sizeof(link->next)) {
			*word = address == at ? link->next : link->return_address;
			return true;
		}
		at = link->next;
	}
	return false;
}

bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	for (size_t i = 0; i < copy->page_count; i++) {
		const struct stack_page *page = copy->pages[i];
		uint64_t offset = address - page->address;

		if (offset < page->record.count && page->record.count - offset >= sizeof(*word)) {
			memcpy(word, page->bytes + offset, sizeof(*word));
			return true;
		}
	}
	return read_chain(copy, address, word);
}
