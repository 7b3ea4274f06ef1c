// SPDX-License-Identifier: MIT
#include "record/stacks/unwinder.h"

#include <string.h>

#include "arch/frames.h"

/* Start-up code without a table is told by being this near the entry point and the stack's top. */
#define START_CODE_BYTES 128
#define START_STACK_BYTES 32
#define LARGEST_GUESSED_FRAME_BYTES 2048
#define MAX_LOOKUPS (16 * STACK_MAX_FRAMES)
#define LARGEST_LEAF_BYTES 4096

struct frame {
	struct frame_registers registers;
	bool is_return_address;
	struct code_place place;
	struct frame_guide guide;
};

struct walk {
	struct frame_guides *guides;
	enum unwind_method method;
	const struct address_space *space;
	const struct stack_copy *copy;
	int lookups;
	bool may_have_skipped;
};

/* Reads the stack as it would be without uretprobes. */
static bool read_stack(const void *context, uint64_t address, uint64_t *word)
{
	const struct stack_copy *copy = context;
	const struct stack_head *head = copy->head;

	if (!stack_copy_read(copy, address, word))
		return false;
	for (size_t i = 0; *word == head->trampoline && i < head->record.count; i++)
		if (head->replaced[i].slot == address)
			*word = head->replaced[i].address;
	return true;
}

static struct stack_reader reader_of(const struct walk *walk)
{
	return (struct stack_reader){ read_stack, walk->copy };
}

/* Moves a frame that is in the kernel's trampoline or slots to the code that it stands for. */
static void leave_uprobe_code(const struct walk *walk, struct frame *frame)
{
	const struct stack_head *head = walk->copy->head;
	uint64_t *address = &frame->registers.values[CFA_PC];
	uint64_t *stack = &frame->registers.values[CFA_SP];
	uint64_t offset = *address - head->trampoline, return_offset, word;

	if (head->stepped_copy && *address - head->stepped_copy <= ARCH_LONGEST_INSTRUCTION) {
		*address += head->stepped_address - head->stepped_copy;
		return;
	}
	if (!head->trampoline || offset >= ARCH_UPROBE_SLOT_BYTES || frame->is_return_address)
		return;
	for (size_t i = 0; i < head->record.count; i++) {
		uint64_t above = head->replaced[i].slot + ARCH_WORD_BYTES;

		/* The slot of a call that is still running holds the trampoline's address. */
		if (above - *stack > ARCH_TRAMPOLINE_STACK_BYTES ||
		    (above > *stack && offset &&
		     stack_copy_read(walk->copy, above - ARCH_WORD_BYTES, &word) &&
		     word == head->trampoline))
			continue;
		*address = head->replaced[i].address;
		*stack = above;
		frame->is_return_address = true;
		return;
	}
	if (arch_trampoline_return_offset(offset, &return_offset) &&
	    read_stack(walk->copy, *stack + return_offset, address)) {
		*stack += return_offset + ARCH_WORD_BYTES;
		frame->is_return_address = true;
	}
}

/* Fills in the place and the guide. False if the frame cannot be a real one. */
static bool locate(struct walk *walk, struct frame *frame)
{
	const struct stack_head *head = walk->copy->head;
	struct guide_request request = { walk->space, .tid = (pid_t)head->tid };
	uint64_t address;

	if (walk->lookups++ >= MAX_LOOKUPS)
		return false;
	leave_uprobe_code(walk, frame);
	address = frame->registers.values[CFA_PC];
	frame->place = address_space_find(walk->space, (int64_t)head->record.time_ns, address);
	request.place = frame->place;
	request.is_return_address = frame->is_return_address;
	if (address == head->registers[CFA_PC]) {
		request.code = head->code;
		request.code_bytes = head->code_bytes;
	}
	frame->guide = *frame_guides_find(walk->guides, &request);
	return !frame->is_return_address || frame->guide.can_be_returned_to;
}

static bool step_by(struct walk *walk, const struct frame *frame, const struct frame_row *row,
		    struct frame *caller)
{
	/* A caller lies above, but for signals, Go's runtime, and vfork, which pops its return. */
	bool may_change_stack = row->is_signal_frame || frame->guide.source == GUIDE_GO_TABLE ||
				row->registers[CFA_PC].kind == RULE_IN_REGISTER;

	if (!frame_row_apply(row, &frame->registers, reader_of(walk), &caller->registers))
		return false;
	caller->is_return_address = !row->is_signal_frame;
	return (may_change_stack ||
		caller->registers.values[CFA_SP] > frame->registers.values[CFA_SP]) &&
	       locate(walk, caller);
}

static bool step_by_size(struct walk *walk, const struct frame *frame, int32_t bytes,
			 struct frame *caller)
{
	const struct frame_row row = frame_row_of_size(bytes);

	return step_by(walk, frame, &row, caller);
}

/* A word on top of the stack that looks like a return address may be left from an earlier call. */
static bool could_have_called(const struct frame *caller, const struct frame *leaf)
{
	return !caller->guide.callee ||
	       (caller->place.file == leaf->place.file && !caller->guide.callee_has_table &&
		leaf->place.address - caller->guide.callee < LARGEST_LEAF_BYTES);
}

/*
 * If a function has no frame pointer of its own, the register is still that of one further up,
 * whose return address then lies between the two pointers.
 */
static bool may_hide_caller(struct walk *walk, const struct frame *frame)
{
	uint64_t low = frame->registers.values[CFA_SP], high = frame->registers.values[CFA_FP];
	struct frame other = { .is_return_address = true };

	if (frame->place.kind == PLACE_GENERATED || frame->guide.uses_frame_pointer)
		return false;
	if (high - low > LARGEST_GUESSED_FRAME_BYTES)
		return true;
	for (uint64_t slot = low; slot < high; slot += ARCH_WORD_BYTES)
		if (!read_stack(walk->copy, slot, &other.registers.values[CFA_PC]) ||
		    (locate(walk, &other) && other.guide.row.base == CFA_FP))
			return true;
	return walk->lookups >= MAX_LOOKUPS;
}

/* For code whose frame neither a table nor its instructions show. */
static bool step_by_guess(struct walk *walk, const struct frame *frame, struct frame *caller)
{
	const uint64_t *values = frame->registers.values;
	bool is_on_frame_pointer = values[CFA_FP] == values[CFA_SP];

	if (!frame->is_return_address && step_by_size(walk, frame, 0, caller) &&
	    could_have_called(caller, frame))
		return true;
	/* The process has ended. Of generated code only CPython's stubs lack frame pointers. */
	if (frame->guide.source == GUIDE_UNREADABLE && frame->place.kind == PLACE_GENERATED &&
	    frame->is_return_address && !is_on_frame_pointer &&
	    step_by_size(walk, frame, ARCH_WORD_BYTES, caller) && caller->place.file &&
	    caller->guide.source == GUIDE_TABLE)
		return true;
	if (!step_by(walk, frame, &frame->guide.row, caller))
		return false;
	walk->may_have_skipped |= may_hide_caller(walk, frame);
	return true;
}

static bool step_by_frame_pointer(struct walk *walk, const struct frame *frame,
				  struct frame *caller)
{
	const struct frame_row row = frame_row_by_frame_pointer();
	uint64_t cfa;

	if (!step_by(walk, frame, &row, caller))
		return false;
	walk->may_have_skipped |=
		!frame_row_cfa(&frame->guide.row, &frame->registers, reader_of(walk), &cfa) ||
		cfa != caller->registers.values[CFA_SP] || frame->guide.row.skips_caller ||
		(frame->guide.source <= GUIDE_UNREADABLE && may_hide_caller(walk, frame));
	return true;
}

/* The frame pointer is the caller's. Its callee's return address is where its own frame ends. */
static bool find_skipped_caller(struct walk *walk, const struct frame *frame, struct frame *caller)
{
	uint64_t *values = caller->registers.values;

	caller->registers = frame->registers;
	caller->is_return_address = true;
	for (int64_t bytes = 0; bytes < FAR_FRAME_BYTES; bytes += ARCH_WORD_BYTES) {
		values[CFA_SP] = values[CFA_FP] - bytes;
		if (read_stack(walk->copy, values[CFA_SP] - ARCH_WORD_BYTES, &values[CFA_PC]) &&
		    locate(walk, caller) && caller->guide.callee &&
		    could_have_called(caller, frame) &&
		    caller->guide.row.offset == bytes + 2L * ARCH_WORD_BYTES)
			return true;
	}
	return false;
}

static bool step(struct walk *walk, const struct frame *frame, struct frame *caller)
{
	enum guide_source source = frame->guide.source;

	if (walk->method == UNWIND_FP)
		return step_by_frame_pointer(walk, frame, caller);
	if (frame->guide.row.skips_caller && find_skipped_caller(walk, frame, caller))
		return true;
	walk->may_have_skipped |= frame->guide.row.skips_caller;
	if (source == GUIDE_TABLE || source == GUIDE_GO_TABLE)
		return step_by(walk, frame, &frame->guide.row, caller);
	if (walk->method == UNWIND_DWARF)
		return false;
	if (source == GUIDE_CODE)
		return step_by(walk, frame, &frame->guide.row, caller);
	return step_by_guess(walk, frame, caller);
}

static bool is_outermost(const struct walk *walk, const struct frame *frame)
{
	const struct object *object = frame->place.file ? frame->place.file->object : NULL;
	uint64_t depth = walk->copy->head->first_stack_pointer - frame->registers.values[CFA_SP];

	return frame_row_is_outermost(&frame->guide.row) ||
	       (object && frame->place.address - object->entry < START_CODE_BYTES &&
		depth <= START_STACK_BYTES);
}

static void add_frame(struct unwound_stack *stack, const struct frame *frame)
{
	const struct code_file *file = frame->place.file;
	bool has_object = file && file->object;

	stack->frames[stack->count++] = (struct unwound_frame){
		.file = has_object ? file : NULL,
		.address = has_object ? frame->place.address : frame->registers.values[CFA_PC],
		.is_generated = frame->place.kind == PLACE_GENERATED,
		/* A handler returns to the start of its trampoline, which made no call. */
		.is_return_address = frame->is_return_address && !frame->guide.row.is_signal_frame,
	};
}

static void walk_from(struct walk walk, uint64_t address, struct unwound_stack *stack)
{
	struct frame frames[2], *frame = &frames[0];

	memcpy(frame->registers.values, walk.copy->head->registers,
	       sizeof(frame->registers.values));
	frame->registers.values[CFA_PC] = address;
	frame->registers.known = (1U << CFA_REGISTERS) - 1;
	frame->is_return_address = false;
	stack->count = 0;
	stack->is_whole = false;
	/* The kernel's own workers, as for io_uring, have no user side. */
	if (!address || !locate(&walk, frame))
		return;
	while (stack->count < STACK_MAX_FRAMES) {
		add_frame(stack, frame);
		if (is_outermost(&walk, frame)) {
			stack->is_whole = !walk.may_have_skipped;
			return;
		}
		if (!step(&walk, frame, &frames[stack->count % 2]))
			return;
		frame = &frames[stack->count % 2];
	}
}

static bool follows_probe(const struct walk *walk)
{
	const struct stack_head *head = walk->copy->head;
	struct code_place place;
	uint8_t original;

	if (!head->follows_breakpoint)
		return false;
	place = address_space_find(walk->space, (int64_t)head->record.time_ns,
				   head->registers[CFA_PC] - 1);
	return place.file && place.file->object &&
	       object_read(place.file->object, place.address, &original, 1) &&
	       original != ARCH_BREAKPOINT;
}

void unwind_stack(struct frame_guides *guides, enum unwind_method method,
		  const struct address_space *space, const struct stack_copy *copy,
		  struct unwound_stack *stack)
{
	const struct walk walk = { guides, method, space, .copy = copy };
	uint64_t address = copy->head->registers[CFA_PC];

	/* The probed instruction is still to run, or is one byte long and was emulated. */
	if (follows_probe(&walk)) {
		walk_from(walk, address - 1, stack);
		if (stack->is_whole)
			return;
	}
	walk_from(walk, address, stack);
}
