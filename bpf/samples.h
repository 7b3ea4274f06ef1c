/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Where a call's sampled values wait for its end. Strings wait here too, not in user space, so that
 * a filtered call sends nothing and a slow call's strings outlast any number of quick ones.
 */

#include "records.h"
#include "state.h"
#include "x86.h"

/* Calls under a uretprobe nested less deep than this keep their samples in their thread. */
#define NEAR_CALLS 8
#define NOT_PENDING NEAR_CALLS
#define MAX_FAR_CALLS 65536
#define MAX_LONG_STRINGS 4096
#define SHORT_STRING_BYTES 224
/* Up to this many integers take a quicker path. */
#define FEW_VALUES 4

struct call_samples {
	__u64 slots[MAX_SLOTS];
	__u64 outer_iteration;
	__u32 unread;  /* these two have a bit for each slot */
	__u32 strings; /* stored and not yet sent; the slot holds the length */
	__u8 is_filtered;
	__u8 is_step;
};

struct short_string {
	struct record_head head;
	char text[SHORT_STRING_BYTES];
};

/* A thread's working space. Under 8 KiB, the most that some kernels can allocate here. */
struct sampler {
	__u64 registers[GENERAL_REGISTERS];
	__u64 frame;
	__u64 result;
	__u64 stack[MAX_STACK_DEPTH];
	__u32 depth;
	__u32 is_spoiled;
	__u32 next;
	__u32 end;
	__u32 column_count;
	__u32 serial;
	__u64 id;	     /* of the call in hand */
	__u64 call_start_ns; /* 0 at its entry */
	struct sampled_record record;
	struct call_samples near[NEAR_CALLS];
	struct string_record string;
};

_Static_assert(sizeof(struct sampler) < 8000, "see above");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct sampler);
} samplers SEC(".maps");

SPARSE_HASH(far_samples, __u64, struct call_samples, MAX_FAR_CALLS);
SPARSE_HASH(short_strings, __u64, struct short_string, MAX_FAR_CALLS);
SPARSE_HASH(long_strings, __u64, struct string_record, MAX_LONG_STRINGS);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct function_program);
} programs SEC(".maps");

static __always_inline const struct function_program *program_of(__u32 function)
{
	return bpf_map_lookup_elem(&programs, &function);
}

static __always_inline struct sampler *this_sampler(void)
{
	return bpf_task_storage_get(&samplers, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline struct call_samples *samples_of(struct sampler *sampler, __u64 id)
{
	if ((id & ID_PLACE_MASK) < NEAR_CALLS)
		return &sampler->near[id & (NEAR_CALLS - 1)];
	return bpf_map_lookup_elem(&far_samples, &id);
}

static __always_inline bool was_mark_due(const struct function_program *program,
					 const struct call_samples *samples)
{
	__u32 slot = (program->mark_guard - 1) & (MAX_SLOTS - 1);

	return !program->mark_guard || samples->unread >> slot & 1 || samples->slots[slot];
}

static __always_inline __u64 string_key(__u64 id, __u64 slot)
{
	return id | slot << ID_SLOT_SHIFT;
}

/*
 * Reads a string into a slot. A negative `length` means up to its NUL, and then `bound`, unless it
 * is 0, is the size of the array that holds it. Returns false on failure.
 */
__noinline int store_string(struct call_samples *samples, __u32 slot, __u64 address, __s64 length,
			    __u64 bound)
{
	/*
	 * Afresh, as before Linux 6.2 a map's value cannot be memory passed to a global function.
	 */
	struct sampler *sampler = this_sampler();
	struct string_record *string;
	__u64 bytes = length, key;

	if (!sampler || !samples)
		return false;
	string = &sampler->string;
	if (length < 0) {
		bytes = bound && bound <= MAX_STRING_BYTES ? bound + 1 : MAX_STRING_BYTES + 2;
		barrier_var(bytes);
		if (bytes > MAX_STRING_BYTES + 2)
			return false;
		length = bpf_probe_read_user_str(string->text, bytes, (void *)address);
		/* It counts the NUL, except that older kernels return 0 for an empty string. */
		length -= length > 0;
	} else {
		if (bytes > MAX_STRING_BYTES)
			bytes = MAX_STRING_BYTES;
		barrier_var(bytes);
		if (bytes > MAX_STRING_BYTES ||
		    bpf_probe_read_user(string->text, bytes, (void *)address))
			return false;
	}
	if (length < 0)
		return false;
	string->head.flags = length > MAX_STRING_BYTES ? CALL_STRING_IS_CUT : 0;
	string->head.text_bytes = length > MAX_STRING_BYTES ? MAX_STRING_BYTES : length;
	string->head.kind = RECORD_STRING;
	key = string_key(sampler->id, slot);
	if (length <= SHORT_STRING_BYTES
		    ? bpf_map_update_elem(&short_strings, &key, string, BPF_ANY)
		    : bpf_map_update_elem(&long_strings, &key, string, BPF_ANY))
		return false;
	samples->slots[slot & (MAX_SLOTS - 1)] = length;
	samples->strings |= 1U << (slot & (MAX_SLOTS - 1));
	return true;
}

static __always_inline void send_string(void *map, __u64 *key, __u64 most_bytes,
					const struct record_head *owner, __u32 position)
{
	struct record_head *head = bpf_map_lookup_elem(map, key);
	__u64 bytes;

	if (!head)
		return;
	head->end_ns = owner->end_ns;
	head->tid = owner->tid;
	head->position = position;
	bytes = head->text_bytes;
	barrier_var(bytes);
	if (bytes <= most_bytes)
		output(head, sizeof(*head) + bytes);
}

/* Frees a slot's string, having sent it ahead of the sampler's record if it has a place there. */
__noinline int release_string(struct sampler *sampler, struct call_samples *samples, __u32 slot,
			      __u32 position)
{
	bool is_wanted;
	__u64 key;

	slot &= MAX_SLOTS - 1;
	if (!sampler || !samples || !(samples->strings >> slot & 1))
		return 0;
	samples->strings &= ~(1U << slot);
	key = string_key(sampler->id, slot);
	is_wanted = position < sampler->record.value_count;
	if (samples->slots[slot] <= SHORT_STRING_BYTES) {
		if (is_wanted)
			send_string(&short_strings, &key, SHORT_STRING_BYTES,
				    &sampler->record.call.head, position);
		bpf_map_delete_elem(&short_strings, &key);
	} else {
		if (is_wanted)
			send_string(&long_strings, &key, MAX_STRING_BYTES,
				    &sampler->record.call.head, position);
		bpf_map_delete_elem(&long_strings, &key);
	}
	return 0;
}

/* Gives the sampler's record `count` slots from `first` up, and sends their strings ahead. */
static __always_inline void fill_values(struct sampler *sampler, struct call_samples *samples,
					__u32 first, __u64 count)
{
	struct sampled_record *record = &sampler->record;

	record->unread = samples->unread >> first;
	record->strings = samples->strings >> first;
	record->value_count = count;
	/* Linux 6.1 refuses the shape that the compiler gives to this loop. */
#pragma unroll
	for (__u32 i = 0; i < MAX_RECORD_VALUES; i++) {
		if (i >= record->value_count)
			break;
		record->values[i] = samples->slots[(first + i) & (MAX_SLOTS - 1)];
		if (samples->strings)
			release_string(sampler, samples, first + i, i);
	}
}

/* False if there is no room. */
static __always_inline bool send_record(struct sampled_record *record)
{
	__u64 count = record->value_count;

	barrier_var(count);
	if (count > MAX_RECORD_VALUES)
		return false;
	/* Or the compiler does the sum before the test, which older verifiers refuse. */
	barrier_var(count);
	return output(record, __builtin_offsetof(struct sampled_record, values) +
				      count * sizeof(record->values[0]));
}

static __always_inline void free_samples(struct sampler *sampler, struct call_samples *samples)
{
	__u64 id = sampler->id;

	for (__u32 slot = 0; slot < MAX_SLOTS && samples->strings; slot++)
		release_string(sampler, samples, slot, MAX_RECORD_VALUES);
	if ((id & ID_PLACE_MASK) >= NEAR_CALLS)
		bpf_map_delete_elem(&far_samples, &id);
}
