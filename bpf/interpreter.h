/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Runs the operations of bytecode.h at a call's entry and return, outside its timed interval. */

#include "iterations.h"
#include "samples.h"
#include "state.h"
#include "x86.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_STORED_OPERATIONS);
	__type(key, __u32);
	__type(value, struct operation);
} operations SEC(".maps");

/* The masks are for the verifier; the compiler of expressions keeps within the bounds. */
static __always_inline __u64 *top_of(struct sampler *sampler)
{
	return &sampler->stack[(sampler->depth - 1) & (MAX_STACK_DEPTH - 1)];
}

static __always_inline void push(struct sampler *sampler, __u64 value)
{
	sampler->depth++;
	*top_of(sampler) = value;
}

static __always_inline __u64 pop(struct sampler *sampler)
{
	__u64 value = *top_of(sampler);

	sampler->depth--;
	return value;
}

static __always_inline __u64 narrow(__u64 value, __u64 bits, bool is_signed)
{
	__u64 spare = (64 - bits) & 63;

	return is_signed ? (__u64)((__s64)(value << spare) >> spare) : value << spare >> spare;
}

static __always_inline void store(struct call_samples *samples, __u32 slot, __u64 value)
{
	slot &= MAX_SLOTS - 1;
	samples->slots[slot] = value;
	samples->unread &= ~(1U << slot);
}

static __always_inline void store_register(const struct sampler *sampler,
					   struct call_samples *samples, const struct operation *op)
{
	__u64 value = sampler->registers[op->number & (GENERAL_REGISTERS - 1)];

	store(samples, op->slot, narrow(value, op->value, op->is_signed));
}

static __always_inline void load(struct sampler *sampler, const struct operation *op)
{
	__u64 *top = top_of(sampler), value = 0, bytes = op->number;

	barrier_var(bytes);
	if (bytes > sizeof(value) || bpf_probe_read_user(&value, bytes, (void *)(*top + op->value)))
		sampler->is_spoiled = true;
	*top = value;
}

static __always_inline __u64 combine(const struct operation *op, __u64 left, __u64 right)
{
	/* Flipping the sign bits makes an unsigned comparison a signed one. */
	__u64 flip = (__u64)op->is_signed << 63;

	switch (op->code) {
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_AND:
		return left & right;
	case OP_EQUAL:
		return left == right;
	case OP_LESS:
		return (left ^ flip) < (right ^ flip);
	default:
		return (left ^ flip) > (right ^ flip);
	}
}

static __always_inline void compute(struct sampler *sampler, const struct call_samples *samples,
				    const struct operation *op)
{
	__u64 right;

	switch (op->code) {
	case OP_CONSTANT:
		return push(sampler, op->value);
	case OP_REGISTER:
		return push(sampler, sampler->registers[op->number & (GENERAL_REGISTERS - 1)]);
	case OP_FRAME:
		return push(sampler, sampler->frame + op->value);
	case OP_RESULT:
		return push(sampler, sampler->result);
	case OP_SLOT:
		sampler->is_spoiled |= samples->unread >> (op->slot & (MAX_SLOTS - 1)) & 1;
		return push(sampler, samples->slots[op->slot & (MAX_SLOTS - 1)]);
	case OP_LOAD:
		return load(sampler, op);
	case OP_NARROW:
		return push(sampler,
			    narrow(pop(sampler) >> (op->value & 63), op->number, op->is_signed));
	case OP_NOT:
		return push(sampler, !pop(sampler));
	case OP_AND_THEN:
	case OP_OR_ELSE:
		if (!*top_of(sampler) == (op->code == OP_AND_THEN))
			sampler->next += op->value;
		else
			pop(sampler);
		return;
	default:
		right = pop(sampler);
		return push(sampler, combine(op, pop(sampler), right));
	}
}

static __always_inline void store_text(struct sampler *sampler, struct call_samples *samples,
				       const struct operation *op, __u64 top)
{
	__u64 address = op->number ? pop(sampler) : top;
	__s64 length = op->number ? (__s64)top : -1;

	/* A negative length, as read() returns on failure, names no string. */
	if (op->number && length < 0)
		return;
	if (store_string(samples, op->slot, address, length, op->value))
		samples->unread &= ~(1U << (op->slot & (MAX_SLOTS - 1)));
}

static __always_inline void end_expression(struct sampler *sampler, struct call_samples *samples,
					   const struct operation *op)
{
	bool is_for_row = op->code == OP_KEEP_IF ||
			  (op->code != OP_SKIP_UNLESS && op->slot < sampler->column_count);
	bool is_read = !sampler->is_spoiled;
	__u64 top = pop(sampler);

	if (samples->is_filtered && is_for_row) {
		sampler->end = 0;
	} else if (op->code == OP_STORE) {
		if (is_read)
			store(samples, op->slot, top);
		else
			samples->unread |= 1U << (op->slot & (MAX_SLOTS - 1));
	} else if (op->code == OP_STORE_STRING) {
		if (is_read)
			store_text(sampler, samples, op, top);
	} else if (!is_read || !top) {
		if (!is_read)
			count_loss(LOSS_FILTER_UNREAD);
		if (op->code == OP_KEEP_IF) {
			samples->is_filtered = true;
			sampler->end = 0;
		}
		sampler->next += op->value;
	}
	sampler->depth = 0;
	sampler->is_spoiled = false;
}

__noinline int send_mark(struct thread *thread, struct sampler *sampler,
			 struct call_samples *samples, struct operation *op)
{
	struct call_record *mark;

	if (!thread || !sampler || !samples || !op)
		return 0;
	mark = &sampler->record.call;
	fill_head(&mark->head, thread, thread->iteration, 0);
	mark->head.kind = RECORD_MARK;
	mark->head.function = op->value;
	mark->head.end_ns = sampler->call_start_ns ? thread->clocks.wall_ns : now_ns();
	mark->start_ns = sampler->call_start_ns ? sampler->call_start_ns : mark->head.end_ns;
	mark->marks_missed = function_marks_missed(&controls);
	fill_values(sampler, samples, op->slot, op->number);
	if (!send_record(&sampler->record))
		count_loss(LOSS_MARK);
	return 0;
}

static __always_inline struct operation *take_operation(struct sampler *sampler)
{
	__u32 index = sampler->next++;

	return bpf_map_lookup_elem(&operations, &index);
}

/* Returns whether there is more to do. */
__noinline int run_operation(struct thread *thread, struct sampler *sampler,
			     struct call_samples *samples)
{
	struct operation *op = sampler ? take_operation(sampler) : NULL;

	if (!thread || !samples || !op)
		return false;
	if (op->code < OP_STORE) {
		compute(sampler, samples, op);
	} else if (op->code < OP_STORE_REGISTER) {
		end_expression(sampler, samples, op);
	} else if (op->code == OP_STORE_REGISTER) {
		store_register(sampler, samples, op);
	} else if (op->code == OP_MARK) {
		send_mark(thread, sampler, samples, op);
	} else {
		samples->is_step = op->code == OP_STEP;
		samples->outer_iteration = thread->iteration;
		thread->iteration = new_iteration();
	}
	return sampler->next < sampler->end;
}

__noinline int run_operations(struct thread *thread, struct sampler *sampler,
			      struct call_samples *samples)
{
	for (int i = 0; i < MAX_OPERATIONS; i++)
		if (!run_operation(thread, sampler, samples))
			break;
	return 0;
}

/* Plain arguments are the commonest columns, and a call for each costs more than its work. */
static __always_inline void store_leading_registers(struct sampler *sampler,
						    struct call_samples *samples)
{
#pragma unroll
	for (int i = 0; i < FEW_VALUES; i++) {
		const struct operation *op = bpf_map_lookup_elem(&operations, &sampler->next);

		if (!op || op->code != OP_STORE_REGISTER)
			return;
		store_register(sampler, samples, op);
		if (++sampler->next == sampler->end)
			return;
	}
}

static __always_inline void begin_list(struct sampler *sampler,
				       const struct function_program *program, __u32 first,
				       __u32 count)
{
	sampler->next = first;
	sampler->end = first + count;
	sampler->column_count = program->column_count;
}

/* `place` is the call's index among its thread's pending returns, or NOT_PENDING. */
static __always_inline struct call_samples *make_samples(const struct thread *thread,
							 struct sampler *sampler, __u64 place)
{
	__u64 id = (__u64)thread->tid << ID_TID_SHIFT |
		   (__u64)sampler->serial++ << ID_SERIAL_SHIFT |
		   (place < NEAR_CALLS ? place : NEAR_CALLS);
	struct call_samples *samples;

	sampler->id = id;
	if (place >= NEAR_CALLS)
		bpf_map_update_elem(&far_samples, &sampler->id, &sampler->near[0], BPF_ANY);
	samples = samples_of(sampler, id);
	if (samples) {
		samples->unread = ~0U;
		samples->strings = 0;
		samples->is_filtered = false;
		samples->is_step = false;
	}
	return samples;
}

/* `frame` is the address of the call's return address. */
static __always_inline void sample_entry(const struct pt_regs *regs, struct thread *thread,
					 struct open_call *call, __u64 frame, __u64 place)
{
	const struct function_program *program;
	struct call_samples *samples;
	struct sampler *sampler;

	if (!sampling)
		return;
	if (metering && is_void(thread->iteration))
		thread->iteration = 0;
	call->samples_id = 0;
	call->is_filtered = false;
	call->is_mark_due = true;
	call->iteration = thread->iteration;
	program = program_of(call->function);
	if (!program || !(program->entry_count | program->return_count))
		return;
	sampler = this_sampler();
	samples = sampler ? make_samples(thread, sampler, place) : NULL;
	if (!samples)
		return;
	call->samples_id = sampler->id;
	if (!program->entry_count)
		return;
	copy_general_registers(regs, sampler->registers);
	sampler->frame = frame;
	sampler->call_start_ns = 0;
	begin_list(sampler, program, program->first, program->entry_count);
	store_leading_registers(sampler, samples);
	if (sampler->next < sampler->end)
		run_operations(thread, sampler, samples);
	if (metering && samples->is_step)
		thread->iteration |= (call->function + 1ULL) << ITERATION_STEP_SHIFT;
	call->iteration = thread->iteration;
	call->is_filtered = samples->is_filtered;
	call->is_mark_due = was_mark_due(program, samples);
}

__noinline int run_return_list(struct thread *thread, struct open_call *call, __u64 result)
{
	const struct function_program *program = call ? program_of(call->function) : NULL;
	struct sampler *sampler = this_sampler();
	struct call_samples *samples;

	if (!program || !sampler || gate_has_cut(call->function, call->start.wall_ns))
		return 0;
	sampler->id = call->samples_id;
	samples = samples_of(sampler, sampler->id);
	sampler->result = result;
	sampler->call_start_ns = call->start.wall_ns;
	begin_list(sampler, program, program->first + program->entry_count, program->return_count);
	return run_operations(thread, sampler, samples);
}

static __always_inline void sample_return(struct thread *thread, struct open_call *call,
					  __u64 result)
{
	const struct function_program *program;

	if (!sampling || !call->samples_id)
		return;
	program = program_of(call->function);
	if (program && program->return_count)
		run_return_list(thread, call, result);
}
