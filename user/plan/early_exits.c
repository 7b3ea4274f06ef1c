// SPDX-License-Identifier: MIT
/*
 * Slides exit probes backwards, onto the jumps that lead to an epilogue. Each path to a `ret` must
 * pass exactly one of the sites that replace it.
 */
#include "plan/early_exits.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/intmap.h"
#include "plan/epilogue.h"
#include "plan/known_names.h"
#include "plan/landings.h"

#define LONGEST_EPILOGUE 16   /* instructions */
#define MAX_INSTRUCTIONS 5000 /* the search is quadratic */
/* A single-stepped probe costs about three emulated ones on bare metal, and more in a guest. */
#define MAX_IDLE_HITS 2

/* One direction of a jump, or a nop, from which a `ret` is sure to be reached. */
struct way {
	const struct body_instruction *at;
	bool taken;	 /* true unless a conditional jump runs on */
	size_t replaced; /* the index of the `ret`'s site */
	struct epilogue epilogue;
};

struct slider {
	struct code *code;
	bool on_goroutine;
	site_list *sites;
	struct body body;
	struct intmap refused; /* addresses that are not to be probed */
	VEC(struct way) ways;
};

static void slider_free(struct slider *slider)
{
	body_free(&slider->body);
	intmap_free(&slider->refused);
	vec_free(&slider->ways);
}

static bool is_entry_site(const struct slider *slider, const struct body_instruction *at)
{
	return at->decoded.address == slider->sites->items[0].address;
}

static bool jumps_to(const struct body_instruction *jump, uint64_t address)
{
	return jump->decoded.flow == FLOW_JUMP && jump->decoded.target == address;
}

/* A program may handle a breakpoint of its own, and go on. */
static bool may_run_on(const struct instruction *decoded)
{
	return decoded->flow == FLOW_NEXT || decoded->pushes_return ||
	       decoded->flow == FLOW_INDIRECT_CALL || decoded->condition != BRANCH_ALWAYS ||
	       (decoded->flow == FLOW_STOP && decoded->length == 1);
}

static bool is_padding(const struct code *code, uint64_t start, uint64_t end)
{
	struct instruction next;

	while (start < end && code_decode(code, start, &next) &&
	       (next.operation == OPERATION_NOP || next.flow == FLOW_STOP))
		start += next.length;
	return start == end;
}

/* A jump table may be longer than it seemed, so any indirect jump may lead to any label. */
static bool may_jump_unseen_to(const struct body_instruction *jump,
			       const struct body_instruction *at)
{
	if (jump->decoded.flow != FLOW_INDIRECT_JUMP || jump->departure == DEPARTURE_TAIL)
		return false;
	return jump->has_live_frame || jump->depth == at->depth || !depth_is_known(jump->depth) ||
	       !depth_is_known(at->depth);
}

/*
 * Whether more leads to `at` than the body's direct jumps and its previous instruction. Returns 1,
 * 0 or -ENOMEM.
 */
static int has_unseen_way_in(const struct slider *slider, const struct body_instruction *at)
{
	const struct body *body = &slider->body;
	uint64_t address = at->decoded.address;

	if (at == body->instructions.items || address == body->entry || is_entry_site(slider, at) ||
	    at->is_label || symbols_at(slider->code->symbols, address, NULL) ||
	    !is_padding(slider->code, instruction_end(&at[-1].decoded), address))
		return 1;
	vec_for_each(other, &body->instructions)
		if (may_jump_unseen_to(other, at) ||
		    code_taken_address(slider->code, &other->decoded) == address)
			return 1;
	return landings_from_outside(slider->code, body, at[-1].decoded.address + 1, address + 1);
}

/* `first` is the next to run after the probe. Returns 1 if the way is added, 0 or -ENOMEM. */
static int add_way(struct slider *slider, struct way way, const struct body_instruction *first)
{
	if (way.at->decoded.probe != PROBE_EMULATED || slider->ways.count == MAX_EARLY_EXITS ||
	    intmap_get(&slider->refused, way.at->decoded.address, NULL) ||
	    !epilogue_read(slider->code, first, slider->on_goroutine, &way.epilogue))
		return 0;
	return vec_push(&slider->ways, way) ?: 1;
}

/* Returns 1 if nothing else leads to `at` but its previous instruction, 0 or -ENOMEM. */
static int add_jumps_to(struct slider *slider, const struct body_instruction *at, size_t replaced)
{
	int status = has_unseen_way_in(slider, at);

	if (status)
		return status < 0 ? status : 0;
	vec_for_each(jump, &slider->body.instructions) {
		if (!jumps_to(jump, at->decoded.address))
			continue;
		status = add_way(slider, (struct way){ jump, true, .replaced = replaced }, at);
		if (status <= 0)
			return status;
	}
	return 1;
}

/* Walks back from a `ret`. Returns 1 if each path to it now has a way, 0 or -ENOMEM. */
static int add_ways_to(struct slider *slider, const struct body_instruction *at, size_t replaced)
{
	for (int passed = 0; passed < LONGEST_EPILOGUE; passed++, at--) {
		int status = add_way(slider, (struct way){ at, true, .replaced = replaced }, at);

		if (status)
			return status;
		status = add_jumps_to(slider, at, replaced);
		if (status <= 0)
			return status;
		if (instruction_end(&at[-1].decoded) != at->decoded.address ||
		    !may_run_on(&at[-1].decoded))
			return 1;
		if (at[-1].decoded.flow == FLOW_JUMP)
			return add_way(slider, (struct way){ at - 1, false, .replaced = replaced },
				       at);
		if (!epilogue_may_hold(at - 1))
			return 0;
	}
	return 0;
}

/* Finds ways for all the paths to one site, or for none. */
static int cover_site(struct slider *slider, size_t index)
{
	const struct site *site = &slider->sites->items[index];
	const struct body_instruction *at = body_at(&slider->body, site->address);
	size_t before = slider->ways.count;
	int status = 0;

	if (site->role == SITE_RETURN && !site->emulated && at && !at->depth &&
	    !at->decoded.pushes_return)
		status = add_ways_to(slider, at, index);
	if (!status)
		slider->ways.count = before;
	return status < 0 ? status : 0;
}

static const struct way *find_way(const struct slider *slider, const struct body_instruction *at,
				  bool taken)
{
	vec_for_each(way, &slider->ways)
		if (way->at == at && way->taken == taken)
			return way;
	return NULL;
}

/* Whether the instruction's probe is also hit by calls that go on, at a cost that is new. */
static bool has_idle_hits(const struct slider *slider, const struct body_instruction *at)
{
	return at->decoded.condition != BRANCH_ALWAYS && !is_entry_site(slider, at) &&
	       !find_way(slider, at, true) != !find_way(slider, at, false);
}

static bool never_returns(const struct slider *slider, const struct body_instruction *call)
{
	const struct symbol *callee =
		symbols_at(slider->code->symbols, call->destination.address, NULL);
	const char *name = call->destination.import ?: callee ? callee->name : "";
	enum role role = role_of_name(name);

	return role == ROLE_ABORTS || role == ROLE_UNWINDS;
}

/* The instruction that runs next in one direction, unless the call ends there. */
static const struct body_instruction *successor(const struct slider *slider,
						const struct body_instruction *at, bool taken)
{
	const struct instruction *decoded = &at->decoded;

	if (find_way(slider, at, taken))
		return NULL;
	if (taken && decoded->flow == FLOW_JUMP)
		return body_at(&slider->body, decoded->target);
	if (taken != (decoded->condition == BRANCH_ALWAYS) || !may_run_on(decoded) ||
	    (decoded->pushes_return && never_returns(slider, at)))
		return NULL;
	return body_at(&slider->body, instruction_end(decoded));
}

/* Whether a call that comes here leaves without having saved a single-step. */
static bool saves_nothing(const struct body_instruction *at)
{
	return at->decoded.flow == FLOW_RETURN || at->decoded.flow == FLOW_INDIRECT_JUMP ||
	       at->departure != DEPARTURE_NONE;
}

/*
 * Whether idle hits of this jump could make some call dearer than it is with the probe on `ret`, as
 * those of a loop's test would. Returns 1, 0 or -ENOMEM.
 */
static int may_cost_more(const struct slider *slider, const struct body_instruction *jump)
{
	const struct body_instruction *first = slider->body.instructions.items;
	auto_free bool *seen = calloc(slider->body.instructions.count, sizeof(*seen));
	auto_vec VEC(const struct body_instruction *) pending = { 0 };
	int idle_hits = 0;

	if (!seen || vec_push(&pending, jump))
		return -ENOMEM;
	while (pending.count) {
		const struct body_instruction *at = pending.items[--pending.count];

		idle_hits += has_idle_hits(slider, at);
		if (idle_hits > MAX_IDLE_HITS || saves_nothing(at))
			return 1;
		for (int taken = 0; taken < 2; taken++) {
			const struct body_instruction *next = successor(slider, at, taken);

			if (next == jump)
				return 1;
			if (!next || seen[next - first])
				continue;
			seen[next - first] = true;
			if (vec_push(&pending, next))
				return -ENOMEM;
		}
	}
	return 0;
}

/* Returns 1 if it has refused a jump, so that the ways must be found again; else 0 or -ENOMEM. */
static int refuse_dear_jumps(struct slider *slider)
{
	int refused = 0;

	vec_for_each(way, &slider->ways) {
		int status = has_idle_hits(slider, way->at) ? may_cost_more(slider, way->at) : 0;

		if (status < 0 ||
		    (status && intmap_put(&slider->refused, way->at->decoded.address, 0)))
			return -ENOMEM;
		refused |= status;
	}
	return refused;
}

static int find_ways(struct slider *slider)
{
	int status;

	/* An instruction has one exit site. */
	vec_for_each(site, slider->sites)
		if (site->role != SITE_ENTRY && intmap_put(&slider->refused, site->address, 0))
			return -ENOMEM;
	do {
		slider->ways.count = 0;
		status = 0;
		for (size_t i = 0; i < slider->sites->count && !status; i++)
			status = cover_site(slider, i);
		status = status ?: refuse_dear_jumps(slider);
	} while (status > 0);
	return status;
}

static struct site site_of(const struct slider *slider, const struct way *way)
{
	const struct instruction *decoded = &way->at->decoded;
	struct site site = { .role = SITE_EARLY_RETURN,
			     .address = decoded->address,
			     .emulated = true,
			     .condition = way->taken ? decoded->condition
						     : arch_opposite_condition(decoded->condition),
			     .epilogues.condition = decoded->condition };

	object_address_to_offset(slider->code->object, site.address, &site.file_offset);
	for (int taken = 0; taken < 2; taken++)
		if (find_way(slider, way->at, taken))
			site.epilogues.by_direction[taken] =
				find_way(slider, way->at, taken)->epilogue;
	if (find_way(slider, way->at, !way->taken))
		site.condition = BRANCH_ALWAYS;
	return site;
}

/* A jump with two ways gets one site. */
static int replace_sites(struct slider *slider)
{
	site_list *sites = slider->sites;
	int made = 0;

	vec_for_each(way, &slider->ways)
		sites->items[way->replaced].role = SITE_EARLY_RETURN;
	for (size_t i = sites->count; i--;)
		if (sites->items[i].role == SITE_EARLY_RETURN)
			memmove(&sites->items[i], &sites->items[i + 1],
				(--sites->count - i) * sizeof(*sites->items));
	vec_for_each(way, &slider->ways) {
		if (!way->taken && find_way(slider, way->at, true))
			continue;
		if (vec_push(sites, site_of(slider, way)))
			return -ENOMEM;
		made++;
	}
	return made;
}

/* Where instructions overlap, the previous one in the list need not be the one that runs before. */
static bool is_plain(const struct body *body)
{
	for (size_t i = 1; i < body->instructions.count; i++) {
		const struct body_instruction *at = &body->instructions.items[i];

		if (at->decoded.address < instruction_end(&at[-1].decoded) ||
		    at->decoded.implausible)
			return false;
	}
	return body->instructions.count <= MAX_INSTRUCTIONS;
}

int place_early_exits(struct code *code, bool on_goroutine, site_list *sites)
{
	auto_cleanup(slider_free) struct slider slider = { code, on_goroutine, .sites = sites };
	int status = body_decode(code, sites->items[0].body_address, &slider.body);

	if (status || !is_plain(&slider.body))
		return status == -ENOMEM ? status : 0;
	return find_ways(&slider) ?: replace_sites(&slider);
}
