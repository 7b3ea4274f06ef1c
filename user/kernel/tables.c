// SPDX-License-Identifier: MIT
#include "kernel/tables.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "kernel/tracer_private.h"

#define BATCH_ITEMS 1024

#define map_fd(tracer, name) bpf_map__fd((tracer)->bpf->maps.name)

/* Makes every thread read its process's entries again. */
static void advance_epoch(struct tracer *tracer)
{
	__atomic_fetch_add(&tracer_controls(tracer)->epoch, 1, __ATOMIC_SEQ_CST);
}

int tables_add_process(struct tracer *tracer, pid_t pid, bool may_hold)
{
	const struct process_state state = { .may_hold = may_hold };
	int status = bpf_map_update_elem(map_fd(tracer, processes), &pid, &state, BPF_NOEXIST);

	advance_epoch(tracer);
	return status == -EEXIST ? 0 : status;
}

void tables_remove_process(struct tracer *tracer, pid_t pid)
{
	bpf_map_delete_elem(map_fd(tracer, processes), &pid);
	bpf_map_delete_elem(map_fd(tracer, verdicts), &pid);
	advance_epoch(tracer);
}

bool tables_have_process(const struct tracer *tracer, pid_t pid)
{
	struct process_state state;

	return !bpf_map_lookup_elem(map_fd(tracer, processes), &pid, &state);
}

int tables_set_verdict(struct tracer *tracer, pid_t pid, const struct process_verdict *verdict)
{
	int status = bpf_map_update_elem(map_fd(tracer, verdicts), &pid, verdict, BPF_ANY);

	/* It may have exited just before, and then nobody else would remove this. */
	if (!tables_have_process(tracer, pid))
		bpf_map_delete_elem(map_fd(tracer, verdicts), &pid);
	advance_epoch(tracer);
	return status;
}

int tables_add_indirect_jump(struct tracer *tracer, uint64_t cookie,
			     const struct indirect_jump *jump)
{
	return bpf_map_update_elem(map_fd(tracer, indirect_jumps), &cookie, jump, BPF_ANY);
}

int tables_add_epilogues(struct tracer *tracer, uint64_t cookie, const struct epilogues *epilogues)
{
	return bpf_map_update_elem(map_fd(tracer, early_returns), &cookie, epilogues, BPF_ANY);
}

int tables_add_probed_code(struct tracer *tracer, const struct code_address *code)
{
	const uint8_t present = 1;

	return bpf_map_update_elem(map_fd(tracer, probed_code), code, &present, BPF_ANY);
}

int tables_store_operations(struct tracer *tracer, uint32_t first,
			    const struct operation *operations, size_t count)
{
	int status = 0;

	for (uint32_t index = first; index < first + count && !status; index++)
		status = bpf_map_update_elem(map_fd(tracer, operations), &index,
					     &operations[index - first], BPF_ANY);
	return status;
}

int tables_set_program(struct tracer *tracer, uint32_t function,
		       const struct function_program *program)
{
	return bpf_map_update_elem(map_fd(tracer, programs), &function, program, BPF_ANY);
}

typedef int entry_visitor(void *context, const void *key, const void *value);

/* In batches, which unlike key-by-key walks do not start over when an entry is removed. */
static int visit_entries(const struct bpf_map *map, entry_visitor *visit, void *context)
{
	size_t key_bytes = bpf_map__key_size(map), value_bytes = bpf_map__value_size(map);
	auto_free char *keys = calloc(BATCH_ITEMS, key_bytes);
	auto_free char *values = calloc(BATCH_ITEMS, value_bytes);
	uint32_t position, *from = NULL;
	bool last = false;

	if (!keys || !values)
		return -ENOMEM;
	for (; !last; from = &position) {
		uint32_t count = BATCH_ITEMS;
		int status = bpf_map_lookup_batch(bpf_map__fd(map), from, &position, keys, values,
						  &count, NULL);

		last = status == -ENOENT;
		if (last)
			status = 0;
		for (size_t i = 0; i < count && !status; i++)
			status = visit(context, keys + i * key_bytes, values + i * value_bytes);
		if (status)
			return status;
	}
	return 0;
}

static int collect_pid(void *pids, const void *key, const void *value)
{
	(void)value;
	return vec_push((pid_list *)pids, *(const pid_t *)key);
}

int tables_list_processes(const struct tracer *tracer, pid_list *pids)
{
	return visit_entries(tracer->bpf->maps.processes, collect_pid, pids);
}

/* Only the start of each stripe, as most of it is usually spare. */
static int add_stripe(const struct tracer *tracer, uint32_t first, struct call_counts *counts,
		      size_t count)
{
	struct call_counts values[BATCH_ITEMS];
	uint32_t keys[BATCH_ITEMS];

	for (size_t done = 0; done < count;) {
		uint32_t before = first + done - 1, last, read = MIN(count - done, BATCH_ITEMS);
		int status = bpf_map_lookup_batch(map_fd(tracer, call_counts),
						  first + done ? &before : NULL, &last, keys,
						  values, &read, NULL);

		if (status)
			return status;
		for (uint32_t i = 0; i < read; i++, done++) {
			counts[done].entered += values[i].entered;
			counts[done].filtered += values[i].filtered;
		}
	}
	return 0;
}

int tables_read_counts(const struct tracer *tracer, struct call_counts *counts, size_t count)
{
	int status = 0;

	memset(counts, 0, count * sizeof(*counts));
	for (uint32_t stripe = 0; stripe < tracer->counter_stripes && !status; stripe++)
		status = add_stripe(tracer, stripe * tracer->options.function_capacity, counts,
				    count);
	return status;
}

void tables_forget_samples(struct tracer *tracer, uint64_t id)
{
	if (!id)
		return;
	bpf_map_delete_elem(map_fd(tracer, far_samples), &id);
	for (uint64_t slot = 0; slot < MAX_SLOTS; slot++) {
		uint64_t key = id | slot << ID_SLOT_SHIFT;

		if (bpf_map_delete_elem(map_fd(tracer, short_strings), &key))
			bpf_map_delete_elem(map_fd(tracer, long_strings), &key);
	}
}

static int collect_frame(void *frames, const void *key, const void *value)
{
	const struct stored_frame stored = {
		.key = *(const struct frame_key *)key,
		.frame = *(const struct site_frame *)value,
	};

	if (stored.key.at.slot == SLOT_OF_GOROUTINE_HEAD)
		return 0;
	return vec_push((frame_list *)frames, stored);
}

int tables_list_frames(const struct tracer *tracer, frame_list *frames)
{
	return visit_entries(tracer->bpf->maps.site_frames, collect_frame, frames);
}

bool tables_remove_frame(struct tracer *tracer, const struct frame_key *key,
			 struct site_frame *removed)
{
	const struct frame_key head = { .pid = key->pid, .goroutine = key->goroutine };

	if (key->goroutine)
		bpf_map_delete_elem(map_fd(tracer, site_frames), &head);
	return !bpf_map_lookup_and_delete_elem(map_fd(tracer, site_frames), key, removed);
}

/* The iterator gives up with EAGAIN after a million tasks without output, and can go on. */
static ssize_t read_fully(int fd, void *buffer, size_t bytes)
{
	size_t done = 0;

	while (done < bytes) {
		ssize_t got = read(fd, (char *)buffer + done, bytes - done);

		if (got == 0)
			break;
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		done += got > 0 ? got : 0;
	}
	return (ssize_t)done;
}

int tables_snapshot_threads(const struct tracer *tracer, struct threads_snapshot *snapshot)
{
	auto_close int fd = bpf_iter_create(bpf_link__fd(tracer->bpf->links.snapshot_threads));

	if (fd < 0)
		return fd;
	for (;;) {
		struct thread_view view = { .first_pending = snapshot->pending.count };
		ssize_t got = read_fully(fd, &view.thread, sizeof(view.thread));
		size_t bytes = view.thread.pending_count * sizeof(struct pending_return);

		if (got != sizeof(view.thread))
			return got > 0 ? -EIO : (int)got;
		if (vec_push(&snapshot->threads, view) ||
		    vec_reserve(&snapshot->pending, view.first_pending + MAX_PENDING_RETURNS))
			return -ENOMEM;
		if (read_fully(fd, snapshot->pending.items + view.first_pending, bytes) !=
		    (ssize_t)bytes)
			return -EIO;
		snapshot->pending.count += view.thread.pending_count;
	}
}

void threads_snapshot_free(struct threads_snapshot *snapshot)
{
	vec_free(&snapshot->threads);
	vec_free(&snapshot->pending);
}
