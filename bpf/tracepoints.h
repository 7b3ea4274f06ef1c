/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Runs a state's operations on a tracepoint's record, and sends the mark. A tracepoint may fire in
 * an interrupt, so the working space is the CPU's and not the thread's.
 */

#include "interpreter.h"
#include "threads.h"

/* No thread has such an id; the reader joins strings to their record by it. */
#define FIRST_CPU_TID (1U << 31)

struct tracepoint_space {
	struct sampler sampler;
	__u32 is_busy;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tracepoint_space);
} tracepoint_spaces SEC(".maps");

static __always_inline struct tracepoint_space *this_space(void)
{
	__u32 first = 0;

	return bpf_map_lookup_elem(&tracepoint_spaces, &first);
}

static __always_inline bool is_kernel_address(__u64 address)
{
	return (__s64)address < 0;
}

/* A field may point into the kernel or, as those of system calls do, into the running process. */
static __always_inline long read_anywhere(void *to, __u32 bytes, __u64 address)
{
	return is_kernel_address(address) ? bpf_probe_read_kernel(to, bytes, (void *)address)
					  : bpf_probe_read_user(to, bytes, (void *)address);
}

static __always_inline void load_anywhere(struct sampler *sampler, const struct operation *op)
{
	__u64 *top = top_of(sampler), value = 0, bytes = op->number;

	barrier_var(bytes);
	if (bytes > sizeof(value) || read_anywhere(&value, bytes, *top + op->value))
		sampler->is_spoiled = true;
	*top = value;
}

/* `length` and `bound` are as for store_string(). Returns false on failure. */
__noinline int send_tracepoint_string(__u32 position, __u64 address, __s64 length, __u64 bound)
{
	struct tracepoint_space *space = this_space();
	struct string_record *string;
	__u64 bytes = length >= 0 ? length : bound ? bound + 1 : MAX_STRING_BYTES;

	if (!space)
		return false;
	string = &space->sampler.string;
	if (bytes > MAX_STRING_BYTES)
		bytes = MAX_STRING_BYTES;
	barrier_var(bytes);
	if (bytes > MAX_STRING_BYTES)
		return false;
	if (length < 0) {
		length = is_kernel_address(address)
				 ? bpf_probe_read_kernel_str(string->text, bytes, (void *)address)
				 : bpf_probe_read_user_str(string->text, bytes, (void *)address);
		bytes = length - (length > 0);
	} else if (read_anywhere(string->text, bytes, address)) {
		return false;
	}
	barrier_var(bytes);
	if (bytes > MAX_STRING_BYTES)
		return false;
	string->head = space->sampler.record.call.head;
	string->head.kind = RECORD_STRING;
	string->head.position = position;
	string->head.text_bytes = bytes;
	return output(string, sizeof(string->head) + bytes);
}

static __always_inline void end_tracepoint_expression(struct sampler *sampler,
						      struct call_samples *samples,
						      const struct operation *op)
{
	__u32 bit = 1U << (op->slot & (MAX_SLOTS - 1));
	bool is_read = !sampler->is_spoiled;
	__u64 top = pop(sampler);

	samples->unread |= op->code == OP_SKIP_UNLESS ? 0 : bit;
	if (op->code == OP_SKIP_UNLESS) {
		if (!is_read)
			count_loss(LOSS_FILTER_UNREAD);
		if (!is_read || !top)
			sampler->next += op->value;
	} else if (is_read && op->code == OP_STORE) {
		store(samples, op->slot, top);
	} else if (is_read && !(op->number && (__s64)top < 0) &&
		   send_tracepoint_string(op->slot, op->number ? pop(sampler) : top,
					  op->number ? (__s64)top : -1, op->value)) {
		store(samples, op->slot, 0);
		samples->strings |= bit;
	}
	sampler->depth = 0;
	sampler->is_spoiled = false;
}

/* A state's values are its first slots. */
static __always_inline void send_tracepoint_mark(struct sampler *sampler,
						 struct call_samples *samples,
						 const struct operation *op)
{
	struct sampled_record *record = &sampler->record;

	record->call.head.function = op->value;
	record->call.marks_missed = controls.losses[LOSS_TRACEPOINT_HIT];
	record->unread = samples->unread;
	record->strings = samples->strings;
	samples->strings = 0;
	record->value_count = op->number;
	__builtin_memcpy(record->values, samples->slots, MAX_STATE_VALUES * sizeof(__u64));
	if (!output(record, __builtin_offsetof(struct sampled_record, values[MAX_STATE_VALUES])))
		count_loss(LOSS_TRACEPOINT_HIT);
}

__noinline int running_id(__u32 number)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	return number == TRACEPOINT_REGISTER_TID ? visible_id(task) : visible_pid(task);
}

/* Returns whether there is more to do. */
__noinline int run_tracepoint_operation(void)
{
	struct tracepoint_space *space = this_space();
	struct operation *op = space ? take_operation(&space->sampler) : NULL;
	struct call_samples *samples;
	struct sampler *sampler;

	if (!op)
		return false;
	sampler = &space->sampler;
	samples = &sampler->near[0];
	if (op->code == OP_REGISTER || op->code == OP_STORE_REGISTER)
		sampler->registers[op->number & (GENERAL_REGISTERS - 1)] = running_id(op->number);
	if (op->code == OP_LOAD)
		load_anywhere(sampler, op);
	else if (op->code < OP_STORE)
		compute(sampler, samples, op);
	else if (op->code < OP_STORE_REGISTER)
		end_tracepoint_expression(sampler, samples, op);
	else if (op->code == OP_STORE_REGISTER)
		store_register(sampler, samples, op);
	else
		send_tracepoint_mark(sampler, samples, op);
	return sampler->next < sampler->end;
}

/*
 * The cookie has the first operation, and in its upper half the end. The result is always 1, as 0
 * would hide the hit from every other user of the tracepoint.
 */
SEC("tracepoint")
int on_tracepoint(void *context)
{
	struct tracepoint_space *space = this_space();
	__u64 cookie = bpf_get_attach_cookie(context);
	struct sampler *sampler;

	if (!space || !controls.armed)
		return 1;
	if (READ_ONCE(space->is_busy)) {
		count_loss(LOSS_TRACEPOINT_HIT);
		return 1;
	}
	space->is_busy = true;
	sampler = &space->sampler;
	sampler->record.call.head.end_ns = now_ns();
	sampler->record.call.head.tid = FIRST_CPU_TID | bpf_get_smp_processor_id();
	sampler->record.call.head.kind = RECORD_MARK;
	sampler->frame = (__u64)context;
	sampler->next = cookie;
	sampler->end = cookie >> 32;
	for (int i = 0; i < MAX_OPERATIONS; i++)
		if (!run_tracepoint_operation())
			break;
	space->is_busy = false;
	return 1;
}
