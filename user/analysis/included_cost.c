// SPDX-License-Identifier: MIT
#include "analysis/included_cost.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/call_tree.h"
#include "base/cleanup.h"

#define DEEPEST (COST_DEPTHS - 1)

/* A chain of accounts, each with a call inside the one before. The first is the empty chain. */
struct chain {
	size_t outer;
	size_t account;
	double inside_ns;
};

struct charging {
	struct cost_ledger *ledger;
	const struct capture *capture;
	account_chooser *choose;
	void *context;
	struct whole_window window;
	VEC(struct chain) chains;
	struct intmap chain_places;
	uint32_t *depths; /* of each function, as in an account */
};

static void charging_free(struct charging *charging)
{
	vec_free(&charging->chains);
	intmap_free(&charging->chain_places);
	free(charging->depths);
}

static int depth_of(const struct row *row)
{
	return (int)MIN((uint64_t)row->depth, DEEPEST);
}

uint32_t cost_depth_bit(const struct captured_function *function, const struct row *row)
{
	return 1U << (function->kind == KIND_SPAN ? DEEPEST : depth_of(row));
}

bool capture_is_calibrated(const struct capture *capture)
{
	vec_for_each(function, &capture->functions)
		if (function->facts.cost.per_call_ns)
			return true;
	return false;
}

int cost_ledger_open(struct cost_ledger *ledger, uint32_t depths)
{
	return vec_push(&ledger->accounts, (struct cost_account){ .depths = depths });
}

void cost_ledger_free(struct cost_ledger *ledger)
{
	vec_free(&ledger->accounts);
}

static int extend_chain(struct charging *charging, size_t account, uint64_t *chain)
{
	struct chain longer = { .outer = *chain, .account = account };
	uint64_t key = *chain << 32 | account;

	if (intmap_get(&charging->chain_places, key, chain))
		return 0;
	*chain = charging->chains.count;
	if (*chain > UINT32_MAX || account > UINT32_MAX)
		return -ENOMEM;
	return vec_push(&charging->chains, longer)
		       ?: intmap_put(&charging->chain_places, key, *chain);
}

static void charge_callers(struct charging *charging, const struct nested_call *call, size_t chain)
{
	double cost_ns = (double)call->function->facts.cost.per_call_ns;
	int depth = depth_of(&call->row->base);

	if (call->placement == PLACED_APART)
		return;
	charging->depths[call->function - charging->capture->functions.items] |= 1U << depth;
	charging->chains.items[chain].inside_ns += cost_ns;
	if (call->placement == PLACED_BELOW_GAP)
		charging->ledger->before_window_ns[depth] += cost_ns;
	else if (call->placement == PLACED_AMBIGUOUS || call->placement == PLACED_TOO_DEEP)
		charging->ledger->any_time_ns[depth] += cost_ns;
}

static int charge_call(void *context, const struct nested_call *call, struct call_mark *mark,
		       struct error *err)
{
	struct charging *charging = context;
	const struct row *row = &call->row->base;
	int64_t from_ns = MAX(row->start_ns, charging->window.from_ns);
	struct cost_account *account;
	size_t chosen = NO_ACCOUNT;

	mark->path = call->around ? call->around->path : 0;
	if (call->is_open)
		return 0;
	charge_callers(charging, call, mark->path);
	if (charging->choose(charging->context, call->function, call->row, &chosen))
		return fail_no_memory(err);
	if (chosen == NO_ACCOUNT || !row_knows_wall(row))
		return 0;
	account = &charging->ledger->accounts.items[chosen];
	account->depths |= cost_depth_bit(call->function, row);
	if (row->end_ns > from_ns)
		account->complete_wall_ns += (double)(row->end_ns - from_ns);
	return extend_chain(charging, chosen, &mark->path) ? fail_no_memory(err) : 0;
}

static void close_chains(struct charging *charging)
{
	for (size_t i = charging->chains.count; i-- > 1;) {
		const struct chain *chain = &charging->chains.items[i];

		charging->ledger->accounts.items[chain->account].inside_ns += chain->inside_ns;
		charging->chains.items[chain->outer].inside_ns += chain->inside_ns;
	}
}

/* They are taken to be no deeper than the function's retained rows. */
static void charge_calls_without_rows(struct charging *charging)
{
	for (size_t i = 0; i < charging->capture->functions.count; i++) {
		const struct captured_function *function = &charging->capture->functions.items[i];
		int depth =
			DEEPEST - (charging->depths[i] ? __builtin_clz(charging->depths[i]) : 0);
		double cost_ns = (double)function->facts.cost.per_call_ns;
		double dropped = (double)(function->calls_seen - function->rows_retained);
		double counted =
			(double)function->calls_filtered + (double)function->facts.calls_lost;

		if (function->kind == KIND_SPAN)
			continue;
		if (function->rows_retained)
			charging->ledger->before_window_ns[depth] += cost_ns * dropped;
		else
			counted += dropped;
		charging->ledger->any_time_ns[depth] += cost_ns * counted;
	}
}

int cost_ledger_add(struct cost_ledger *ledger, const struct capture *capture,
		    account_chooser *choose, void *context, struct error *err)
{
	auto_cleanup(charging_free) struct charging charging = {
		.ledger = ledger,
		.capture = capture,
		.choose = choose,
		.context = context,
		.depths = calloc(capture->functions.count + 1, sizeof(uint32_t)),
	};
	int status;

	if (!charging.depths || vec_push(&charging.chains, (struct chain){ 0 }))
		return fail_no_memory(err);
	status = whole_window_find(capture, &charging.window, err)
			 ?: nesting_walk(capture, charge_call, &charging, err);
	if (status)
		return status;
	close_chains(&charging);
	charge_calls_without_rows(&charging);
	return 0;
}

struct included_cost cost_ledger_settle(const struct cost_ledger *ledger, size_t account,
					double own_ns, double total_ns)
{
	const struct cost_account *settled = &ledger->accounts.items[account];
	double known_ns = fmin(own_ns + settled->inside_ns, total_ns);
	double before_window_ns = 0;
	double any_time_ns = 0;

	for (int depth = __builtin_ffs((int)settled->depths) ?: 1; depth < COST_DEPTHS; depth++) {
		before_window_ns += ledger->before_window_ns[depth];
		any_time_ns += ledger->any_time_ns[depth];
	}
	before_window_ns = fmin(before_window_ns, fmax(total_ns - settled->complete_wall_ns, 0));
	return (struct included_cost){
		.known_ns = known_ns,
		.most_ns = fmin(known_ns + before_window_ns + any_time_ns, total_ns),
	};
}

void cost_judge_rank(struct included_cost *cost, double total_ns, double *best_below)
{
	cost->is_rank_in_doubt = total_ns - COST_DOUBT_MULTIPLE * cost->most_ns < *best_below;
	/* What has no time cannot overtake. */
	if (total_ns > 0)
		*best_below = fmax(*best_below, total_ns - COST_DOUBT_MULTIPLE * cost->known_ns);
}
