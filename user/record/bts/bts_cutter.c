// SPDX-License-Identifier: MIT
#include "record/bts/bts_cutter.h"

#define MAX_DEPTH 65536
#define ZERO_PAGE_BYTES 4096
#define ANY_ADDRESS 0

/* What a cutter works with while it is fed. */
struct feed {
	struct bts_cutter *cutter;
	struct bts_steps *steps;
	struct bts_matcher *matcher;
};

void bts_cutter_reset(struct bts_cutter *cutter)
{
	cutter->frames.count = 0;
	cutter->calls.count = 0;
	cutter->trail.count = 0;
	cutter->detour = 0;
}

void bts_cutter_free(struct bts_cutter *cutter)
{
	vec_free(&cutter->frames);
	vec_free(&cutter->calls);
	edge_trail_free(&cutter->trail);
}

static inline void push_frame(struct bts_cutter *cutter, struct traced_frame frame)
{
	if (cutter->frames.count < cutter->frames.capacity)
		cutter->frames.items[cutter->frames.count++] = frame;
	else if (cutter->frames.count >= MAX_DEPTH || vec_push(&cutter->frames, frame))
		bts_cutter_reset(cutter);
}

static void open_call(struct bts_cutter *cutter, uint32_t function)
{
	const struct traced_call call = { ++cutter->clock, function, cutter->frames.count };

	if (!cutter->frames.count || cutter->calls.count == MAX_DEPTH ||
	    vec_push(&cutter->calls, call))
		bts_cutter_reset(cutter);
}

static void close_calls(const struct feed *feed, size_t frames, bool returns)
{
	struct bts_cutter *cutter = feed->cutter;

	while (cutter->calls.count &&
	       cutter->calls.items[cutter->calls.count - 1].frames > frames) {
		const struct traced_call *call = &cutter->calls.items[--cutter->calls.count];
		const struct cut_call cut = {
			call->opened,
			edges_collect(feed->steps->edges, &cutter->trail, call->opened),
			call->function,
		};

		if (returns && call->frames == frames + 1)
			bts_matcher_add_cut(feed->matcher, &cut);
		else
			edges_release_path(feed->steps->edges, cut.path);
	}
	if (!frames)
		bts_cutter_reset(cutter);
}

/* Leaves `frames`. If it `returns`, the last one to go does so; any others are thrown away. */
static inline void unwind(const struct feed *feed, size_t frames, bool returns)
{
	struct bts_cutter *cutter = feed->cutter;

	cutter->frames.count = frames;
	if (cutter->calls.items[cutter->calls.count - 1].frames > frames)
		close_calls(feed, frames, returns);
}

static bool returns_to(const struct traced_frame *frame, uint64_t address)
{
	return !frame->is_signal && frame->address == address;
}

/* For the edge that was just taken. */
static bool has_new_stack(const struct bts_cutter *cutter, const struct bts_step *step)
{
	return step->loads_stack || cutter->stack_loaded == cutter->clock - 1;
}

static void return_oddly(const struct feed *feed, const struct bts_step *step)
{
	const struct traced_frame *frames = feed->cutter->frames.items;
	size_t top = feed->cutter->frames.count - 1;

	if (returns_to(&frames[top], ANY_ADDRESS)) {
		/* Code that we cannot read may have jumped, where we took it to call. */
		unwind(feed, top - (top && returns_to(&frames[top - 1], step->to)), true);
		return;
	}
	for (size_t level = top; level-- > 0;) {
		if (returns_to(&frames[level], step->to)) {
			unwind(feed, level, true);
			return;
		}
	}
	if (has_new_stack(feed->cutter, step)) /* to another coroutine */
		unwind(feed, 0, false);
	else if (top && returns_to(&frames[top - 1], ANY_ADDRESS) && !step->lands_on_start)
		unwind(feed, top - 1, true); /* a return thunk drops a frame of its own */
	else
		unwind(feed, top, true); /* a retpoline rewrites its own */
}

/* The target is taken to be the innermost frame of its function, if any of ours is. */
static void leap(const struct feed *feed, const struct bts_step *step)
{
	const struct traced_frame *frames = feed->cutter->frames.items;
	size_t level = feed->cutter->frames.count;

	if (step->from < VIA_DETOUR && bts_steps_in_one_function(feed->steps, step->from, step->to))
		return;
	while (--level) {
		/* A return address may lie just past the end of its function. */
		uint64_t inside = frames[level].address - !frames[level].is_signal;

		if (frames[level].address &&
		    bts_steps_in_one_function(feed->steps, inside, step->to))
			break;
	}
	unwind(feed, level, false);
}

static void take_unread(const struct feed *feed, const struct bts_step *step)
{
	struct bts_cutter *cutter = feed->cutter;
	size_t top = cutter->frames.count - 1;

	if (returns_to(&cutter->frames.items[top], step->to))
		unwind(feed, top, true);
	else if (step->lands_on_start)
		push_frame(cutter, (struct traced_frame){ .address = ANY_ADDRESS });
}

static inline void take_edge(const struct feed *feed, const struct bts_step *step)
{
	struct bts_cutter *cutter = feed->cutter;
	size_t top = cutter->frames.count - 1;

	edges_take_on(feed->steps->edges, &cutter->trail, step->id, ++cutter->clock);
	if (step->is_broken)
		cutter->trail.forgotten_until = cutter->clock;
	if (step->action == STEP_JUMP)
		return;
	if (step->action == STEP_CALL)
		push_frame(cutter, (struct traced_frame){ .address = step->return_address });
	else if (step->action == STEP_RETURN && returns_to(&cutter->frames.items[top], step->to))
		unwind(feed, top, true);
	else if (step->action == STEP_RETURN)
		return_oddly(feed, step);
	else if (step->action == STEP_LEAP && has_new_stack(cutter, step))
		leap(feed, step);
	else if (step->action == STEP_UNREAD)
		take_unread(feed, step);
}

static void enter_handler(struct bts_cutter *cutter)
{
	push_frame(cutter, (struct traced_frame){ cutter->position, true, cutter->detour });
	if (cutter->frames.count)
		push_frame(cutter, (struct traced_frame){ .address = ANY_ADDRESS });
}

/* Returns whether the run that the signal broke goes on. */
static bool leave_handler(const struct feed *feed)
{
	struct bts_cutter *cutter = feed->cutter;
	size_t top = cutter->frames.count - 1;
	const struct traced_frame frame = cutter->frames.items[top];

	unwind(feed, frame.is_signal ? top : 0, false);
	cutter->position = frame.address;
	cutter->detour = frame.detour;
	return frame.is_signal;
}

static inline void follow(const struct feed *feed, uint64_t from, uint64_t to)
{
	struct bts_cutter *cutter = feed->cutter;
	struct bts_step *step;

	do
		step = bts_steps_find(feed->steps, cutter->position, cutter->detour ?: from, to);
	while (step->action == STEP_SIGNAL_RETURN && leave_handler(feed));
	step->count++;
	if (step->action < STEP_RESUME) {
		take_edge(feed, step);
	} else if (step->action == STEP_SIGNAL) {
		enter_handler(cutter);
	} else if (step->action == STEP_DETOUR) {
		cutter->detour = cutter->detour ?: from | VIA_DETOUR;
		return;
	} else if (step->loads_stack) {
		cutter->stack_loaded = cutter->clock;
	}
	cutter->position = to;
	cutter->detour = 0;
	if (step->function != NO_FUNCTION && step->action != STEP_RESUME)
		open_call(cutter, step->function);
}

static void enter_if_probed(const struct feed *feed, uint64_t from, uint64_t to)
{
	const struct bts_step *step = bts_steps_find(feed->steps, OUTSIDE_CALLS, from, to);

	if (step->function == NO_FUNCTION)
		return;
	push_frame(feed->cutter, (struct traced_frame){ .address = step->return_address });
	open_call(feed->cutter, step->function);
	feed->cutter->position = to;
}

void bts_cutter_feed(struct bts_cutter *cutter, struct bts_steps *steps,
		     struct bts_matcher *matcher, const struct bts_record *records, size_t count)
{
	const struct feed feed = { cutter, steps, matcher };
	const bool *entry_at_offset = steps->probes->entry_at_offset;

	for (const struct bts_record *record = records; record < records + count; record++) {
		uint64_t from = (int64_t)record->from < 0 ? FROM_KERNEL : record->from;
		uint64_t to = record->to;

		/* Padding has a source of 0, and may have a stale target. */
		if (from < ZERO_PAGE_BYTES || (int64_t)to < ZERO_PAGE_BYTES)
			continue;
		if (cutter->frames.count)
			follow(&feed, from, to);
		else if (entry_at_offset[to % PAGE_OFFSETS])
			enter_if_probed(&feed, from, to);
	}
}
