// SPDX-License-Identifier: MIT
/* The input is an ELF file. Its .eh_frame, its LSDAs and Go's table are read, and their rules run.
 */
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "symbols/eh_frame.h"
#include "symbols/go_frames.h"
#include "tests/fuzz/fuzz.h"

#define MAX_ADDRESSES 32 /* in each function */
#define STACK_BOTTOM 0x7ffc0000
#define STACK_BYTES 4096

static bool read_stack(const void *context, uint64_t address, uint64_t *word)
{
	(void)context;
	*word = address + 16;
	return address - STACK_BOTTOM < STACK_BYTES;
}

static void apply(const struct frame_row *row)
{
	struct frame_registers frame = { .known = (1U << CFA_REGISTERS) - 1 }, caller;

	for (size_t i = 0; i < CFA_REGISTERS; i++)
		frame.values[i] = STACK_BOTTOM + 64 * i;
	if (frame_row_apply(row, &frame, (struct stack_reader){ read_stack, NULL }, &caller))
		require(caller.known >> CFA_SP & caller.known >> CFA_PC & 1);
}

static void read_entry(const struct object *object, const struct eh_frame *frames,
		       const struct fde *fde)
{
	const struct segment *segment = object_segment_at(object, fde->start);
	auto_vec call_site_list sites = { 0 };
	int status = lsda_call_sites(object, fde, &sites);
	struct frame_row row;
	struct cfa_rule rule;

	require(!status || status == -EBADMSG);
	require(segment && segment->executable && fde->start < fde->end);
	for (uint64_t at = fde->start; at < MIN(fde->end, fde->start + MAX_ADDRESSES); at++) {
		const struct fde *found = eh_frame_find(frames, at);

		require(!found || (found->start <= at && at < found->end));
		if (eh_frame_row(frames, at, &row))
			apply(&row);
	}
	eh_frame_cfa(frames, fde->end - 1, &rule);
}

static void read_eh_frame(const struct object *object)
{
	struct eh_frame *frames;
	struct error err = { 0 };
	const struct fde *all;
	size_t count;

	if (eh_frame_load(object, &frames, &err)) {
		require_explained(&err);
		return;
	}
	all = eh_frame_all(frames, &count);
	for (size_t i = 0; i < count; i++) {
		require(!i || all[i - 1].start <= all[i].start);
		read_entry(object, frames, &all[i]);
	}
	eh_frame_free(frames);
}

static void read_go_table(const struct object *object)
{
	auto_vec go_function_list functions = { 0 };
	struct error err = { 0 };
	uint64_t last_end = 0;
	struct frame_row row;

	if (go_table_read(object, &functions, &err)) {
		require_explained(&err);
		return;
	}
	vec_for_each(function, &functions) {
		require(function->address >= last_end && strlen(function->name));
		require(object_code_at(object, function->address));
		last_end = function->address + function->size;
		for (uint64_t i = 0; i < MIN(function->size, MAX_ADDRESSES); i++)
			if (go_frame_row(object, &functions, function->address + i, &row))
				apply(&row);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err = { 0 };
	struct object *object;

	if (object_open_path(scratch_write("program", data, size), &object, &err)) {
		require_explained(&err);
		return 0;
	}
	read_eh_frame(object);
	read_go_table(object);
	object_close(object);
	return 0;
}
