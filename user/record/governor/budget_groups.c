// SPDX-License-Identifier: MIT

/*
 * Under a budget each group of functions has links of its own, so that pausing one disturbs no
 * other. Most groups are one function.
 */

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "record/governor/budget_state.h"

/* The functions queued at one time. Each points to an earlier one of its group, or to itself. */
struct batch {
	function_list functions;
	size_t *leaders;
};

static void batch_free(struct batch *batch)
{
	vec_free(&batch->functions);
	free(batch->leaders);
}

static size_t leader_of(struct batch *batch, size_t member)
{
	while (batch->leaders[member] != member)
		member = batch->leaders[member] = batch->leaders[batch->leaders[member]];
	return member;
}

static void join(struct batch *batch, size_t left, size_t right)
{
	size_t a = leader_of(batch, left), b = leader_of(batch, right);

	batch->leaders[MAX(a, b)] = MIN(a, b);
}

static int join_by_key(struct batch *batch, struct intmap *owners, uint64_t key, size_t member)
{
	uint64_t owner;

	if (!intmap_get(owners, key, &owner))
		return intmap_put(owners, key, member);
	join(batch, owner, member);
	return 0;
}

static size_t first_request_of_span(const struct record_options *options, size_t request)
{
	const char *span = options->requests[request].span;

	for (size_t i = 0; span && i < request; i++)
		if (options->requests[i].span && !strcmp(options->requests[i].span, span))
			return i;
	return request;
}

/* An instruction has one probe for all its functions, and one end of a span is no use alone. */
static int join_partners(const struct session *session, struct batch *batch)
{
	auto_cleanup(intmap_free) struct intmap of_instruction = { 0 };
	auto_cleanup(intmap_free) struct intmap of_span = { 0 };
	int status = 0;

	for (size_t i = 0; i < batch->functions.count; i++) {
		const struct planned_function *function =
			plan_function(session->plan, batch->functions.items[i]);

		vec_for_each(site, &function->sites)
			status |=
				join_by_key(batch, &of_instruction,
					    (uint64_t)function->file << 44 ^ site->file_offset, i);
		vec_for_each(mark, &function->sampling.marks)
			status |= join_by_key(
				batch, &of_span,
				first_request_of_span(session->options, mark->request), i);
	}
	return status ? -ENOMEM : 0;
}

/* A link takes a descriptor in each process. Half of those left is kept for later code. */
static void join_neighbours(const struct budget *budget, struct batch *batch)
{
	size_t size = batch->functions.count / MAX(budget->spare_groups / 2, 1) + 1;

	for (size_t i = 0; i < batch->functions.count; i++)
		join(batch, i, i - i % size);
}

static void leave_group(struct session *session, size_t function)
{
	if (governor_release_function(&session->budget->governor,
				      session->functions.items[function].group, function))
		budget_book_pause(session, function);
}

static void price_entry(struct session *session, size_t function)
{
	session->budget->governor.meter.gates[function].entry_ns =
		calibration_entry_ns(&session->calibration, plan_function(session->plan, function));
}

/* One end of a span may change its method alone, and must still be paused with the other. */
static void keep_marks_in_their_groups(struct session *session, function_list *functions)
{
	size_t kept = 0;

	vec_for_each(function, functions) {
		if (session->functions.items[*function].has_group &&
		    plan_function(session->plan, *function)->sampling.marks.count)
			price_entry(session, *function);
		else
			functions->items[kept++] = *function;
	}
	functions->count = kept;
}

static int add_group(struct session *session, function_list *members)
{
	struct budget *budget = session->budget;
	bool has_cycle = false;

	vec_for_each(member, members) {
		const struct planned_function *function = plan_function(session->plan, *member);

		if (session->functions.items[*member].has_group)
			leave_group(session, *member);
		session->functions.items[*member].group = budget->governor.groups.count;
		session->functions.items[*member].has_group = true;
		has_cycle |= function->sampling.is_cycle;
		price_entry(session, *member);
	}
	budget->spare_groups -= budget->spare_groups > 0;
	return MIN(governor_add_group(&budget->governor, members, has_cycle), 0);
}

static int add_groups(struct session *session, struct batch *batch)
{
	size_t count = batch->functions.count;
	auto_free function_list *groups = calloc(count, sizeof(*groups));
	int status = 0;

	if (!groups)
		return -ENOMEM;
	for (size_t i = 0; i < count && !status; i++)
		status = vec_push(&groups[leader_of(batch, i)], batch->functions.items[i]);
	for (size_t i = 0; i < count; i++) {
		if (!status && groups[i].count)
			status = add_group(session, &groups[i]);
		vec_free(&groups[i]);
	}
	return status;
}

int budget_group_functions(struct session *session)
{
	auto_cleanup(batch_free) struct batch batch = { 0 };
	struct budget *budget = session->budget;

	if (session_read_queue(session, &budget->queue_position, &batch.functions))
		return -ENOMEM;
	keep_marks_in_their_groups(session, &batch.functions);
	if (!batch.functions.count)
		return 0;
	batch.leaders = calloc(batch.functions.count, sizeof(*batch.leaders));
	if (!batch.leaders)
		return -ENOMEM;
	for (size_t i = 0; i < batch.functions.count; i++)
		batch.leaders[i] = i;
	join_neighbours(budget, &batch);
	return join_partners(session, &batch) ?: add_groups(session, &batch);
}
