// SPDX-License-Identifier: MIT
#include "record/stacks/stack_store.h"

#include <string.h>
#include <sys/param.h>

#include "base/procfs.h"
#include "record/stacks/stack_files.h"
#include "record/stacks/stack_generated.h"

#define FIRST_FILE (STACK_FILE_UNKNOWN + 1)
#define MAX_THREAD_NAMES (2 * MAX_STACK_THREADS)

_Static_assert(STACK_MAX_FRAMES + 2 <= STACK_MAX_DEPTH, "a reader must take the deepest stack");

struct stack_store {
	struct stack_tally tally;
	struct stack_files files;
	struct generated_code generated;
	struct intmap name_by_tid;
	struct intmap thread_by_tid; /* its latest entry */
};

struct stack_store *stack_store_create(void)
{
	struct stack_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	generated_code_init(&store->generated, &store->tally);
	if (!stack_tally_init(&store->tally))
		return store;
	stack_store_free(store);
	return NULL;
}

void stack_store_free(struct stack_store *store)
{
	if (!store)
		return;
	generated_code_free(&store->generated);
	stack_files_free(&store->files);
	stack_tally_free(&store->tally);
	intmap_free(&store->name_by_tid);
	intmap_free(&store->thread_by_tid);
	free(store);
}

uint32_t stack_store_add_file(struct stack_store *store, const struct object *object,
			      const struct eh_frame *frames, pid_t pid)
{
	size_t number;

	return stack_files_add(&store->files, object, frames, pid, &number) ? FIRST_FILE + number
									    : STACK_FILE_UNKNOWN;
}

void stack_store_end_program(struct stack_store *store, pid_t pid)
{
	generated_code_end_program(&store->generated, pid);
}

void stack_store_name_thread(struct stack_store *store, pid_t tid, const char *name)
{
	/* A name that is forgotten is read again. */
	if (store->name_by_tid.count == MAX_THREAD_NAMES)
		intmap_free(&store->name_by_tid);
	intmap_put(&store->name_by_tid, tid, stack_data_intern(&store->tally.data, name));
}

static uint32_t name_of(struct stack_store *store, pid_t tid)
{
	uint64_t name = STACK_NO_TEXT;
	char text[64];

	if (intmap_get(&store->name_by_tid, tid, &name))
		return name;
	procfs_read_name(tid, text, sizeof(text));
	stack_store_name_thread(store, tid, text);
	intmap_get(&store->name_by_tid, tid, &name);
	return name;
}

static uint32_t thread_of(struct stack_store *store, pid_t pid, pid_t tid)
{
	struct stack_data *data = &store->tally.data;
	const struct stack_thread now = { pid, tid, name_of(store, tid), name_of(store, pid) };
	uint64_t index = STACK_OTHER_THREADS;

	if (pid <= 0 || tid <= 0)
		return STACK_OTHER_THREADS;
	if (intmap_get(&store->thread_by_tid, tid, &index) &&
	    !memcmp(&data->threads.items[index], &now, sizeof(now)))
		return index;
	if (data->threads.count == MAX_STACK_THREADS || vec_push(&data->threads, now))
		return data->threads.items[index].pid == now.pid ? index : STACK_OTHER_THREADS;
	intmap_put(&store->thread_by_tid, tid, data->threads.count - 1);
	return data->threads.count - 1;
}

static uint64_t locate(struct stack_store *store, const struct stack_frame *frame)
{
	/* After a call that never returns, the next byte is another function's. */
	uint64_t address = frame->address - frame->is_return_address;

	if (frame->file == STACK_FILE_GENERATED)
		return address | FRAME_IS_GENERATED;
	if (frame->file == STACK_FILE_UNKNOWN)
		return LOCATION_UNKNOWN;
	return stack_files_locate(&store->files, &store->tally, frame->file - FIRST_FILE, address);
}

void stack_store_add(struct stack_store *store, const struct stack_sample *sample)
{
	uint32_t thread = thread_of(store, sample->pid, sample->tid);
	size_t kept = MIN(sample->frame_count, STACK_MAX_FRAMES), count = 0;
	uint32_t locations[STACK_MAX_DEPTH];
	uint64_t frames[STACK_MAX_DEPTH];
	bool has_generated = false;

	if (sample->in_kernel || !kept)
		frames[count++] = sample->in_kernel ? LOCATION_KERNEL : LOCATION_UNKNOWN;
	for (size_t i = 0; i < kept; i++)
		frames[count++] = locate(store, &sample->frames[i]);
	if (!sample->is_whole || kept < sample->frame_count)
		frames[count++] = LOCATION_UNKNOWN_CALLERS;
	for (size_t i = 0; i < count; i++) {
		has_generated |= (frames[i] & FRAME_IS_GENERATED) != 0;
		locations[i] = frames[i];
	}
	if (has_generated)
		generated_code_add(&store->generated,
				   &(struct generated_sample){ sample->pid, thread, sample->time_ns,
							       frames, count });
	else
		stack_tally_count(&store->tally, thread, sample->time_ns, locations, count);
}

void stack_store_count_lost(struct stack_store *store, const char *cause, uint64_t count)
{
	struct stack_data *data = &store->tally.data;
	const struct stack_loss added = { stack_data_intern(data, cause), count };

	vec_for_each(loss, &data->losses) {
		if (loss->cause == added.cause) {
			loss->samples += count;
			return;
		}
	}
	if (count)
		(void)vec_push(&data->losses, added);
}

void stack_store_warn(struct stack_store *store, const char *text)
{
	stack_data_warn(&store->tally.data, text);
}

void stack_store_run(struct stack_store *store, const struct recording *recording, int64_t now_ns)
{
	generated_code_run(&store->generated, now_ns);
	stack_timeline_trim(&store->tally.data, recording);
}

int stack_store_save(struct stack_store *store, const struct stack_source *source,
		     struct recording *recording, struct error *err)
{
	struct stack_data *data = &store->tally.data;

	data->event = stack_data_intern(data, source->event);
	data->unwind = stack_data_intern(data, source->unwind);
	data->frequency_hz = source->frequency_hz;
	generated_code_settle(&store->generated);
	if (stack_files_name(&store->files, data) || stack_data_write(data, recording))
		return fail_no_memory(err);
	return 0;
}
