// SPDX-License-Identifier: MIT
/* Follows control flow, one instruction at a time. */
#include "plan/walk.h"

#define MAX_INSTRUCTIONS 500000
#define LONGEST_THUNK 64
#define LONGEST_SEARCH 256

/* What following one instruction leads to, besides a negative errno. */
enum {
	PATH_ENDS,
	PATH_GOES_ON,
};

static int give_up(struct walk *walk, const char *reason)
{
	walk->body->incomplete = reason;
	return PATH_ENDS;
}

static int queue_path(struct walk *walk, const struct path *path)
{
	return vec_push(&walk->pending[path->certainty], *path);
}

int walk_queue(struct walk *walk, uint64_t target, const struct values *values,
	       enum certainty certainty)
{
	struct path path = { target, *values, certainty, .is_target = true, .is_label = true };

	return queue_path(walk, &path);
}

static int32_t depth_by_cfa(const struct walk *walk, uint64_t address)
{
	struct cfa_rule rule;

	if (!eh_frame_cfa(walk->code->frames, address, &rule))
		return DEPTH_UNKNOWN;
	return values_from_cfa(&rule).depth;
}

static bool frame_is_live(const struct walk *walk, const struct body_instruction *at)
{
	struct cfa_rule rule;

	if (at->depth != DEPTH_UNKNOWN)
		return at->depth > 0;
	if (eh_frame_cfa(walk->code->frames, at->decoded.address, &rule))
		return !cfa_is_as_at_entry(&rule);
	return depth_is_known(at->frame_depth);
}

/* Joins a path to code already seen. True if that unsettles what was known there. */
static bool join(const struct walk *walk, struct body_instruction *seen, struct path *path)
{
	int32_t depth = seen->depth, frame_depth = seen->frame_depth;

	if (path->certainty != PATH_SURE)
		return false;
	if (depth == DEPTH_SWITCHED || path->values.depth == DEPTH_SWITCHED)
		seen->depth = DEPTH_SWITCHED;
	else if (depth != path->values.depth)
		seen->depth = depth_by_cfa(walk, path->address);
	if (frame_depth != values_frame_depth(&path->values)) {
		seen->frame_depth = DEPTH_UNKNOWN;
		path->values.registers[ARCH_FRAME_POINTER].kind = VALUE_UNKNOWN;
	}
	path->values.depth = seen->depth;
	return depth != seen->depth || frame_depth != seen->frame_depth;
}

static void see_through_thunk(const struct code *code, struct instruction *branch)
{
	struct instruction meaning = *branch;

	if (branch->flow == FLOW_CALL &&
	    arch_read_thunk(code_bytes(code, branch->address, LONGEST_THUNK), branch))
		return;
	if (!arch_read_thunk(code_bytes(code, branch->target, LONGEST_THUNK), &meaning))
		return;
	if (branch->flow == FLOW_JUMP) {
		*branch = meaning;
	} else if (meaning.flow == FLOW_INDIRECT_JUMP) {
		*branch = meaning;
		branch->flow = FLOW_INDIRECT_CALL;
	}
}

/* Sets `*visited` to the path's next instruction, unless there is nothing more to learn there. */
static int visit(struct walk *walk, struct path *path, struct body_instruction **visited)
{
	struct body *body = walk->body;
	struct body_instruction next = { .is_target = path->is_target, .is_label = path->is_label };
	uint64_t index;

	if (path->values.depth == DEPTH_UNKNOWN)
		path->values.depth = depth_by_cfa(walk, path->address);
	if (intmap_get(&walk->visited, path->address, &index)) {
		*visited = &body->instructions.items[index];
		(*visited)->is_target |= path->is_target;
		(*visited)->is_label |= path->is_label;
		return join(walk, *visited, path) ? PATH_GOES_ON : PATH_ENDS;
	}
	if (body->instructions.count == MAX_INSTRUCTIONS)
		return give_up(walk, "it is too large to analyse");
	if (!code_decode(walk->code, path->address, &next.decoded))
		return give_up(walk, "it holds an instruction that cannot be decoded");
	if (next.decoded.flow == FLOW_CALL || next.decoded.flow == FLOW_JUMP)
		see_through_thunk(walk->code, &next.decoded);
	next.depth = path->values.depth;
	next.frame_depth = values_frame_depth(&path->values);
	index = body->instructions.count;
	if (intmap_put(&walk->visited, path->address, index) || vec_push(&body->instructions, next))
		return -ENOMEM;
	*visited = &body->instructions.items[index];
	return PATH_GOES_ON;
}

/* A compiler lets a path that cannot happen run off the end of the function. */
static bool is_dead_end(const struct walk *walk, uint64_t address, int32_t depth)
{
	struct address_range extent;
	struct instruction next;

	if (body_contains(walk->body, address) || !body_contains(walk->body, address - 1))
		return false;
	if (depth_by_cfa(walk, address) == 0)
		return depth > 0 && walk_is_other_function(walk, address, false);
	return !code_extent(walk->code, address, &extent) &&
	       code_decode(walk->code, address, &next) && next.operation == OPERATION_NOP &&
	       eh_frame_find(walk->code->frames, address - 1);
}

static int follow_direct_jump(struct walk *walk, struct body_instruction *jump,
			      const struct values *before)
{
	const struct instruction *decoded = &jump->decoded;
	struct destination destination = { .address = decoded->target };
	bool conditional = decoded->condition != BRANCH_ALWAYS;
	struct values values = *before;

	if (decoded->target == walk->body->entry) {
		jump->loops_to_entry = true;
		return 0;
	}
	if (is_dead_end(walk, decoded->target, values.depth))
		return 0;
	if (!body_contains(walk->body, decoded->target))
		destination = code_destination(walk->code, decoded);
	if (destination.import || destination.address != decoded->target ||
	    (walk_is_other_function(walk, decoded->target, conditional) &&
	     !frame_is_live(walk, jump))) {
		jump->departure = DEPARTURE_TAIL;
		jump->destination = destination;
		return 0;
	}
	jump->departure = DEPARTURE_NONE;
	values_branch(&values, decoded->condition, true);
	return queue_path(walk,
			  &(struct path){ decoded->target, values, PATH_SURE, .is_target = true });
}

static int follow_indirect_jump(struct walk *walk, struct body_instruction *jump,
				const struct values *values)
{
	int status;

	jump->destination = code_destination(walk->code, &jump->decoded);
	if (destination_is_known(&jump->destination)) {
		jump->departure = DEPARTURE_TAIL;
		return 0;
	}
	status = walk_follow_table(walk, jump, values);
	if (status)
		return status < 0 ? status : 0;
	jump->departure = DEPARTURE_UNKNOWN;
	jump->has_live_frame = frame_is_live(walk, jump);
	walk->has_hidden_paths = true;
	return 0;
}

static uint64_t skip_nops(const struct walk *walk, uint64_t address)
{
	struct instruction next;

	while (body_contains(walk->body, address) && code_decode(walk->code, address, &next) &&
	       next.operation == OPERATION_NOP)
		address += next.length;
	return address;
}

/* What follows a call that never returns is the function's end, or code with another frame. */
static bool may_return(const struct walk *walk, const struct instruction *call)
{
	uint64_t next = skip_nops(walk, instruction_end(call));
	struct cfa_rule before, after;
	struct address_range extent;

	if (!body_contains(walk->body, next) || symbols_at(walk->code->symbols, next, NULL))
		return false;
	/* Cold parts lie end to end. */
	if (code_extent(walk->code, next, &extent) && extent.start > call->address)
		return false;
	if (!eh_frame_cfa(walk->code->frames, call->address, &before) ||
	    !eh_frame_cfa(walk->code->frames, next, &after))
		return true;
	return before.is_expression || after.is_expression ||
	       (before.base == after.base && before.offset == after.offset);
}

static int follow_call(struct walk *walk, struct body_instruction *call, struct path *path)
{
	const struct instruction *decoded = &call->decoded;

	/* A call of the next instruction is a way to push its address. */
	if (decoded->flow == FLOW_CALL && decoded->target == instruction_end(decoded) &&
	    body_contains(walk->body, decoded->target) && depth_is_known(path->values.depth) &&
	    !symbols_at(walk->code->symbols, decoded->target, NULL)) {
		path->values.depth += ARCH_WORD_BYTES;
		return PATH_GOES_ON;
	}
	call->destination = code_destination(walk->code, decoded);
	if (!body_contains(walk->body, decoded->address))
		return give_up(walk, "it jumps to code that no symbol or unwind table bounds");
	if (!may_return(walk, decoded))
		return PATH_ENDS;
	path->certainty = PATH_AFTER_CALL;
	return queue_path(walk, path);
}

/* Hand-written code may go on into whatever lies next. */
static int follow_to_next(struct walk *walk, struct body_instruction *last, const struct path *path)
{
	if (path->address == walk->body->entry) {
		last->falls_to_entry = true;
		return PATH_ENDS;
	}
	if (path->values.depth > 0 && is_dead_end(walk, path->address, path->values.depth))
		return PATH_ENDS;
	/*
	 * An instruction takes one exit site, so after one the next function counts as shared code.
	 */
	if (path->values.depth || path->follows_exit ||
	    !walk_is_other_function(walk, path->address, false))
		return walk_add_part_around(walk, path->address) ? -ENOMEM : PATH_GOES_ON;
	last->departure = DEPARTURE_FALL;
	last->destination.address = path->address;
	return PATH_ENDS;
}

static bool takes_label_address(const struct walk *walk, const struct instruction *instruction)
{
	uint64_t address = code_taken_address(walk->code, instruction);

	return address && address != walk->body->entry && body_contains(walk->body, address);
}

static int follow(struct walk *walk, struct body_instruction *at, struct path *path)
{
	const struct instruction *decoded = &at->decoded;
	int status = 0;

	walk->has_hidden_paths |= takes_label_address(walk, decoded);
	values_step(&path->values, decoded);
	path->address = instruction_end(decoded);
	path->is_target = path->is_label = false;
	path->follows_exit &= decoded->operation == OPERATION_NOP;
	switch (decoded->flow) {
	case FLOW_NEXT:
		/* A system call at the very end is an exit. */
		if (decoded->operation == OPERATION_SYSTEM_CALL &&
		    body_contains(walk->body, decoded->address) &&
		    !body_contains(walk->body, path->address))
			return PATH_ENDS;
		return follow_to_next(walk, at, path);
	case FLOW_CALL:
	case FLOW_INDIRECT_CALL:
		return follow_call(walk, at, path);
	case FLOW_JUMP:
		status = follow_direct_jump(walk, at, &path->values);
		break;
	case FLOW_INDIRECT_JUMP:
		status = follow_indirect_jump(walk, at, &path->values);
		break;
	case FLOW_RETURN:
		break;
	case FLOW_STOP:
		/* A program may handle the trap and go on, as it would past a debugger's. */
		walk->has_hidden_paths |= decoded->length == 1 && path->certainty == PATH_SURE;
		break;
	case FLOW_FAR:
		return give_up(walk, "it leaves by a far branch");
	}
	if (status || decoded->condition == BRANCH_ALWAYS)
		return status;
	path->follows_exit = at->departure != DEPARTURE_NONE || at->loops_to_entry ||
			     decoded->flow == FLOW_RETURN;
	values_branch(&path->values, decoded->condition, false);
	return follow_to_next(walk, at, path);
}

static int follow_path(struct walk *walk, struct path path)
{
	struct body_instruction *at = NULL;
	int status = walk_add_part_around(walk, path.address);

	if (status)
		return status;
	do {
		status = visit(walk, &path, &at);
		if (status == PATH_GOES_ON)
			status = follow(walk, at, &path);
	} while (status == PATH_GOES_ON);
	return status;
}

/*
 * Calls that never return tend to lie late, so of the paths after calls the earliest goes first.
 * That only helps precision, so the search for it is kept short.
 */
static struct path take_path(struct walk *walk, enum certainty rank)
{
	struct path *paths = walk->pending[rank].items, taken;
	size_t last = --walk->pending[rank].count, best = last;
	uint64_t entry = walk->body->entry;

	for (size_t i = 0; rank == PATH_AFTER_CALL && i < last && i < LONGEST_SEARCH; i++)
		if (paths[i].address - entry < paths[best].address - entry)
			best = i;
	taken = paths[best];
	paths[best] = paths[last];
	return taken;
}

int walk_follow_queued(struct walk *walk)
{
	for (size_t rank = 0; rank < PATH_CERTAINTIES;) {
		int status;

		if (!walk->pending[rank].count) {
			rank++;
			continue;
		}
		status = follow_path(walk, take_path(walk, rank));
		if (status)
			return status;
		rank = 0;
	}
	return 0;
}
