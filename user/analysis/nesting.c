// SPDX-License-Identifier: MIT
#include "analysis/nesting.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/intmap.h"

#define FEWEST_SCOPES_SWEPT 1024
#define NEVER INT64_MAX

/*
 * The calls seen so far at one depth all end after the call in hand, so those that started before
 * it are around it. It is enough to keep the one that started first, and its first rival.
 */
struct level {
	int64_t start_ns;
	int64_t end_ns;
	int64_t rival_start_ns; /* of a call with another path */
	struct call_mark mark;
	bool is_stacked;
};

struct slice {
	int64_t start_ns;
	int64_t end_ns;
	int64_t depth;
};

/* A thread, or a whole process if calls move between threads. */
struct scope {
	uint64_t key;
	int64_t first_start_ns;
	VEC(struct level) levels;
	VEC(struct slice) stack;
};

struct scopes {
	VEC(struct scope) all;
	struct intmap by_key;
	size_t sweep_at;
	size_t latest;
};

struct nesting {
	struct scopes threads;
	struct scopes processes;
	bool has_depths;
	bool calls_move;
};

static void scope_free(struct scope *scope)
{
	vec_free(&scope->levels);
	vec_free(&scope->stack);
}

static void scopes_free(struct scopes *scopes)
{
	vec_for_each(scope, &scopes->all)
		scope_free(scope);
	vec_free(&scopes->all);
	intmap_free(&scopes->by_key);
}

static void nesting_free(struct nesting *nesting)
{
	scopes_free(&nesting->threads);
	scopes_free(&nesting->processes);
}

/* Forgets the scopes with no call open at `now_ns`. */
static int sweep(struct scopes *scopes, int64_t now_ns)
{
	size_t kept = 0;

	vec_for_each(scope, &scopes->all) {
		if (scope->first_start_ns > now_ns)
			scope_free(scope);
		else
			scopes->all.items[kept++] = *scope;
	}
	scopes->all.count = kept;
	scopes->sweep_at = MAX(2 * kept, FEWEST_SCOPES_SWEPT);
	intmap_free(&scopes->by_key);
	for (size_t i = 0; i < kept; i++)
		if (intmap_put(&scopes->by_key, scopes->all.items[i].key, i))
			return -ENOMEM;
	return 0;
}

static struct scope *scope_for(struct scopes *scopes, uint64_t key, int64_t now_ns)
{
	uint64_t at = scopes->latest;

	if (at < scopes->all.count && scopes->all.items[at].key == key)
		return &scopes->all.items[at];
	if (!intmap_get(&scopes->by_key, key, &at)) {
		if (scopes->all.count >= scopes->sweep_at && sweep(scopes, now_ns))
			return NULL;
		at = scopes->all.count;
		if (vec_push(&scopes->all, (struct scope){ .key = key, .first_start_ns = NEVER }) ||
		    intmap_put(&scopes->by_key, key, at))
			return NULL;
	}
	scopes->latest = at;
	return &scopes->all.items[at];
}

/* Returns the level of the call around `row`, if one is known. */
static const struct level *place(const struct scope *scope, const struct row *row, int64_t depth,
				 enum placement *placement)
{
	*placement = depth ? PLACED_BELOW_GAP : PLACED_OUTERMOST;
	for (size_t at = MIN((size_t)depth, scope->levels.count); at--;) {
		const struct level *level = &scope->levels.items[at];

		if (level->start_ns > row->start_ns || level->end_ns < row->end_ns)
			continue;
		if (level->rival_start_ns <= row->start_ns) {
			*placement = PLACED_AMBIGUOUS;
			return NULL;
		}
		if (at + 1 == (size_t)depth)
			*placement = PLACED_IN_PARENT;
		return level;
	}
	return NULL;
}

static int remember(struct scope *scope, size_t depth, struct level call)
{
	static const struct level empty = { .start_ns = NEVER, .rival_start_ns = NEVER };
	struct level *level;

	while (scope->levels.count <= depth)
		if (vec_push(&scope->levels, empty))
			return -ENOMEM;
	level = &scope->levels.items[depth];
	call.rival_start_ns = level->rival_start_ns;
	if (call.mark.path != level->mark.path)
		call.rival_start_ns = MIN(call.rival_start_ns, MAX(call.start_ns, level->start_ns));
	if (call.start_ns < level->start_ns)
		*level = call;
	else
		level->rival_start_ns = call.rival_start_ns;
	scope->first_start_ns = MIN(scope->first_start_ns, call.start_ns);
	return 0;
}

/* Returns the innermost stacked call that shares time with `row`, or NULL. */
static const struct slice *unwind(struct scope *thread, const struct row *row)
{
	for (; thread->stack.count; thread->stack.count--) {
		const struct slice *top = &thread->stack.items[thread->stack.count - 1];

		if (top->start_ns < row->end_ns || top->start_ns <= row->start_ns)
			return top;
	}
	return NULL;
}

static bool fits_in(const struct slice *top, const struct row *row, int64_t depth)
{
	return !top ||
	       (top->start_ns <= row->start_ns && row->end_ns <= top->end_ns && top->depth < depth);
}

/* A call whose end was not seen has no CPU time either, though it may not have moved. */
static bool has_moved(const struct timed_call *call)
{
	return !call->is_open && (call->row.base.flags &
				  (ROW_CPU_UNKNOWN | ROW_END_IS_UPPER_BOUND)) == ROW_CPU_UNKNOWN;
}

static bool do_calls_move(const struct capture *capture)
{
	vec_for_each(function, &capture->functions) {
		const uint64_t *flagged = function->statistics.flagged;

		if (function->kind != KIND_SPAN &&
		    flagged[__builtin_ctz(ROW_CPU_UNKNOWN)] >
			    flagged[__builtin_ctz(ROW_END_IS_UPPER_BOUND)])
			return true;
	}
	return false;
}

static int visit_in_place(struct nesting *nesting, const struct timed_call *timed,
			  nesting_visitor *visit, void *context, struct error *err)
{
	const struct row *row = &timed->row.base;
	struct nested_call call = { timed->function, &timed->row, timed->is_open,
				    .placement = PLACED_TOO_DEEP };
	struct level own = { .start_ns = row->start_ns, .end_ns = row->end_ns };
	struct scope *thread = scope_for(&nesting->threads, thread_key(row), row->end_ns);
	struct scope *scope = nesting->calls_move
				      ? scope_for(&nesting->processes, row->pid, row->end_ns)
				      : thread;
	const struct level *around = NULL;
	const struct slice *top;
	int64_t depth;
	bool is_placed;
	int status;

	if (!thread || !scope)
		return fail_no_memory(err);
	top = unwind(thread, row);
	depth = nesting->has_depths ? row->depth : (int64_t)thread->stack.count;
	is_placed = depth >= 0 && depth < NESTING_MAX_DEPTH;
	if (is_placed)
		around = place(scope, row, depth, &call.placement);
	call.around = around ? &around->mark : NULL;
	call.is_stacked = fits_in(top, row, depth) && !has_moved(timed) &&
			  call.placement != PLACED_AMBIGUOUS && row->start_ns <= row->end_ns &&
			  (!around || around->is_stacked);
	own.is_stacked = call.is_stacked;
	status = visit(context, &call, &own.mark, err);
	if (status)
		return status;
	thread->first_start_ns = MIN(thread->first_start_ns, row->start_ns);
	if (call.is_stacked &&
	    vec_push(&thread->stack, (struct slice){ row->start_ns, row->end_ns, depth }))
		return fail_no_memory(err);
	return is_placed && remember(scope, depth, own) ? fail_no_memory(err) : 0;
}

static int visit_span(const struct timed_call *timed, nesting_visitor *visit, void *context,
		      struct error *err)
{
	struct nested_call call = { timed->function, &timed->row, timed->is_open,
				    .placement = PLACED_APART };
	struct call_mark unused = { 0 };

	return visit(context, &call, &unused, err);
}

int nesting_walk(const struct capture *capture, nesting_visitor *visit, void *context,
		 struct error *err)
{
	auto_cleanup(timeline_close) struct timeline timeline = { 0 };
	auto_cleanup(nesting_free) struct nesting nesting = {
		.has_depths = !capture->from_observer,
		.calls_move = do_calls_move(capture),
	};
	const struct timed_call *call;
	int status = timeline_open(&timeline, capture, err);

	while (!status && (status = timeline_next(&timeline, &call, err)) > 0)
		status = call->function->kind == KIND_SPAN
				 ? visit_span(call, visit, context, err)
				 : visit_in_place(&nesting, call, visit, context, err);
	return MIN(status, 0);
}
