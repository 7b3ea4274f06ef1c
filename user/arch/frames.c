// SPDX-License-Identifier: MIT
#include "arch/frames.h"

#include <sys/ucontext.h>

#define MAX_INSTRUCTIONS 400
#define MAX_BRANCHES 48
#define MAX_FRAME_BYTES (1 << 24)
#define SHORTEST_CALL 2
#define LONGEST_CALL 7
#define DIRECT_CALL 0xe8
#define INDIRECT_CALL 0xff

/* One way on from the address in question. Offsets are from the stack pointer there. */
struct path {
	uint64_t address;
	int32_t stack;
	int32_t frame_pointer_offset;
	int32_t pushed_offset;
	bool has_pushed; /* the frame pointer, on this path */
	bool has_popped; /* one that was saved before it */
	bool has_lost_frame_pointer;
	bool has_lost_stack;
	bool follows_call;
};

struct search {
	struct code_span code;
	struct path paths[MAX_BRANCHES];
	size_t path_count; /* each branch target is taken up once */
	int instructions_left;
	bool uses_frame_pointer;
};

static void add_path(struct search *search, struct path path, uint64_t address)
{
	for (size_t i = 0; i < search->path_count; i++)
		if (search->paths[i].address == address)
			return;
	path.address = address;
	if (search->path_count < MAX_BRANCHES && address - search->code.address < search->code.size)
		search->paths[search->path_count++] = path;
}

static struct frame_shape shape_at_return(const struct path *path, int32_t return_offset)
{
	if (path->has_lost_stack || return_offset < 0)
		return (struct frame_shape){ .base = FRAME_UNDECIDED };
	return (struct frame_shape){ FRAME_ON_STACK_POINTER, return_offset, path->has_popped,
				     .frame_pointer_offset = path->frame_pointer_offset };
}

/* At the instruction that points the frame pointer at the caller's. */
static struct frame_shape shape_at_prologue(struct path path)
{
	if (!path.has_pushed || path.pushed_offset != path.stack) {
		path.has_popped = true;
		path.frame_pointer_offset = path.stack;
	}
	return shape_at_return(&path, path.stack + ARCH_WORD_BYTES);
}

static void follow_frame_pointer(struct path *path, const struct instruction *instruction)
{
	if (instruction->operation == OPERATION_PUSH && instruction->source == ARCH_FRAME_POINTER &&
	    !path->has_pushed && !path->has_lost_frame_pointer) {
		path->has_pushed = true;
		path->pushed_offset = path->stack - ARCH_WORD_BYTES;
	} else if (instruction->operation == OPERATION_POP &&
		   instruction->destination == ARCH_FRAME_POINTER) {
		if (!path->has_pushed || path->pushed_offset != path->stack) {
			path->has_popped = true;
			path->frame_pointer_offset = path->stack;
		}
		path->has_pushed = path->has_lost_frame_pointer = false;
	} else if (instruction->written & REGISTER_BIT(ARCH_FRAME_POINTER)) {
		path->has_lost_frame_pointer = true;
	}
}

static void follow_stack_pointer(struct path *path, const struct instruction *instruction)
{
	int64_t moved = (int64_t)path->stack + instruction->stack_change;

	if (instruction->stack_effect == STACK_ADJUSTED && moved > -MAX_FRAME_BYTES &&
	    moved < MAX_FRAME_BYTES)
		path->stack = (int32_t)moved;
	else if (instruction->stack_effect != STACK_KEPT)
		path->has_lost_stack = true;
}

static bool decode_next(struct search *search, uint64_t address, struct instruction *instruction)
{
	struct code_span code = search->code;

	if (search->instructions_left-- <= 0 || address - code.address >= code.size)
		return false;
	code_span_advance(&code, address - code.address);
	return arch_decode(code, instruction) && !instruction->implausible;
}

static struct frame_shape follow(struct search *search, struct path path)
{
	struct instruction next;

	for (; decode_next(search, path.address, &next); path.address += next.length) {
		bool saves_frame_pointer =
			next.operation == OPERATION_PUSH && next.source == ARCH_FRAME_POINTER;

		/* The call never returns, and this is padding or the next function. */
		if (path.follows_call && saves_frame_pointer)
			break;
		if (next.flow == FLOW_RETURN)
			return shape_at_return(&path, path.stack);
		if (next.operation == OPERATION_COPY && next.source == ARCH_STACK_POINTER &&
		    next.destination == ARCH_FRAME_POINTER)
			return shape_at_prologue(path);
		if (next.stack_effect == STACK_FROM_REGISTER && next.source == ARCH_FRAME_POINTER &&
		    !path.has_lost_frame_pointer && !path.has_popped)
			return (struct frame_shape){ .base = FRAME_ON_FRAME_POINTER };
		search->uses_frame_pointer |= next.memory.present &&
					      next.memory.base == ARCH_FRAME_POINTER &&
					      !path.has_lost_frame_pointer && !path.has_popped;
		follow_frame_pointer(&path, &next);
		follow_stack_pointer(&path, &next);
		if (next.operation != OPERATION_NOP)
			path.follows_call = next.pushes_return;
		if (next.flow == FLOW_JUMP)
			add_path(search, path, next.target);
		if (next.flow != FLOW_NEXT && !next.pushes_return &&
		    (next.flow != FLOW_JUMP || next.condition == BRANCH_ALWAYS))
			break;
	}
	return (struct frame_shape){ .base = FRAME_UNDECIDED };
}

struct frame_shape arch_read_frame(struct code_span code, uint64_t address)
{
	struct search search = { .code = code, .instructions_left = MAX_INSTRUCTIONS };
	struct frame_shape shape = { .base = FRAME_UNDECIDED };

	add_path(&search, (struct path){ 0 }, address);
	for (size_t i = 0; i < search.path_count && shape.base == FRAME_UNDECIDED; i++)
		shape = follow(&search, search.paths[i]);
	shape.uses_frame_pointer = search.uses_frame_pointer;
	return shape;
}

bool arch_ends_with_call(struct code_span code, uint64_t *target)
{
	bool is_call = false;

	*target = 0;
	for (size_t length = SHORTEST_CALL; length <= LONGEST_CALL && length <= code.size;
	     length++) {
		struct code_span tail = code;
		struct instruction call;

		code_span_advance(&tail, code.size - length);
		if ((tail.bytes[0] != DIRECT_CALL && tail.bytes[0] != INDIRECT_CALL) ||
		    !arch_decode(tail, &call) || call.length != length || !call.pushes_return)
			continue;
		is_call = true;
		if (call.flow == FLOW_CALL)
			*target = call.target;
	}
	return is_call;
}

int32_t arch_signal_frame_offset(unsigned int dwarf_register)
{
	static const uint8_t slots[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

	return (int32_t)(offsetof(ucontext_t, uc_mcontext.gregs) +
			 slots[dwarf_register] * sizeof(greg_t));
}

/* From Linux 6.11: three pushes, the system call, pop %r11, pop %rcx, ret. Before, an int3. */
bool arch_trampoline_return_offset(uint64_t offset, uint64_t *return_offset)
{
	enum {
		AT_FIRST_POP = 13,
		AT_SECOND_POP = 15,
		AT_RETURN = 16,
	};

	*return_offset = offset == AT_FIRST_POP	   ? 2 * ARCH_WORD_BYTES
			 : offset == AT_SECOND_POP ? ARCH_WORD_BYTES
						   : 0;
	return offset >= AT_FIRST_POP && offset <= AT_RETURN;
}
