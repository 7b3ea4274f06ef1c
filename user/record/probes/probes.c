// SPDX-License-Identifier: MIT
#include "record/probes/probes.h"

#include <string.h>

#include "base/cleanup.h"

_Static_assert(CONDITION_ALWAYS == BRANCH_ALWAYS && REGISTER_NONE == BRANCH_NO_REGISTER &&
		       REGISTER_OWN_ADDRESS == BRANCH_OWN_ADDRESS,
	       "branches pass to the kernel side as they are");

/* One role of an instruction. */
struct role {
	const struct site *site;
	size_t function;
};

typedef VEC(struct role) role_list;

static int compare_roles(const void *left, const void *right)
{
	const struct role *a = left, *b = right;

	if (a->site->address != b->site->address)
		return a->site->address < b->site->address ? -1 : 1;
	return (a->function > b->function) - (a->function < b->function);
}

static enum exit_kind exit_kind_of(const struct site *site)
{
	switch (site->role) {
	case SITE_RETURN:
		return EXIT_RETURN;
	case SITE_EARLY_RETURN:
		return EXIT_EARLY_RETURN;
	case SITE_TAIL_JUMP:
		return site->target_is_planned ? EXIT_TAIL_JUMP_TO_PROBED : EXIT_TAIL_JUMP;
	case SITE_INDIRECT_JUMP:
		return EXIT_INDIRECT_JUMP;
	case SITE_LOOP_BACK:
		return EXIT_LOOP_BACK;
	default:
		return EXIT_NONE;
	}
}

static int publish_indirect_jump(struct session *session, const struct role *role, uint64_t cookie)
{
	const struct site *site = role->site;
	const struct indirect_jump jump = {
		.address = site->address,
		.body = { { site->body[0].start, site->body[0].end },
			  { site->body[1].start, site->body[1].end } },
		.displacement = site->target.displacement,
		.file = plan_function(session->plan, role->function)->file,
		.may_loop = site->may_loop,
		.base = site->target.base,
		.index = site->target.index,
		.scale = site->target.scale,
		.load = site->target.load,
	};

	return tables_add_indirect_jump(session->tracer, cookie, &jump);
}

/* A function whose exit is also another's runs into that one without passing a jump site. */
static int find_code_sharers(const role_list *roles, struct intmap *sharers)
{
	for (size_t i = 1; i < roles->count; i++) {
		const struct role *a = &roles->items[i - 1], *b = &roles->items[i];

		if (a->site->address == b->site->address && a->function != b->function &&
		    (intmap_put(sharers, a->function, true) ||
		     intmap_put(sharers, b->function, true)))
			return -ENOMEM;
	}
	return 0;
}

/* The order of two programs on one instruction is not defined, so its roles share one probe. */
static int add_instruction(struct session *session, const struct role *entry,
			   const struct role *exit, const struct intmap *sharers,
			   struct probe_set *set)
{
	const struct role *owner = entry ? entry : exit;
	const struct planned_function *function = plan_function(session->plan, owner->function);
	union site_cookie cookie = {
		.function = owner->function,
		.on_goroutine = function->on_goroutine,
		.ordinal = (owner->site - function->sites.items) % SITE_FIELD_LIMIT,
	};
	int status = 0;

	if (entry) {
		cookie.is_entry = true;
		cookie.shares_code = intmap_get(sharers, entry->function, NULL);
		cookie.entry_condition = entry->site->condition;
		cookie.stack_words = entry->site->stack_offset / sizeof(uint64_t);
	}
	if (exit) {
		cookie.exit_kind = exit_kind_of(exit->site);
		cookie.exit_condition = exit->site->condition;
	}
	if (exit && exit->site->role == SITE_INDIRECT_JUMP)
		status = publish_indirect_jump(session, exit, cookie.bits);
	if (exit && exit->site->role == SITE_EARLY_RETURN)
		status = tables_add_epilogues(session->tracer, cookie.bits, &exit->site->epilogues);
	return status ? status : probe_set_add(set, owner->site->file_offset, cookie.bits);
}

static int add_instructions(struct session *session, const role_list *roles, bool entries,
			    const struct intmap *sharers, struct probe_set *set)
{
	int status = 0;

	for (size_t i = 0; i < roles->count && !status;) {
		uint64_t address = roles->items[i].site->address;
		const struct role *entry = NULL, *exit = NULL;

		for (; i < roles->count && roles->items[i].site->address == address; i++) {
			const struct role *role = &roles->items[i];
			const struct role **taken = role->site->role == SITE_ENTRY ? &entry : &exit;

			if (!*taken)
				*taken = role;
		}
		if (entries ? entry != NULL : !entry && exit)
			status = add_instruction(session, entry, exit, sharers, set);
	}
	return status;
}

static int build_sites(struct session *session, const size_t *functions, size_t count,
		       struct probe_set *set)
{
	auto_cleanup(intmap_free) struct intmap sharers = { 0 };
	auto_vec role_list roles = { 0 };
	int status;

	for (size_t i = 0; i < count; i++)
		vec_for_each(site, &plan_function(session->plan, functions[i])->sites)
			if (vec_push(&roles, (struct role){ site, functions[i] }))
				return -ENOMEM;
	if (!roles.items)
		return 0;
	qsort(roles.items, roles.count, sizeof(roles.items[0]), compare_roles);
	status = find_code_sharers(&roles, &sharers);
	/*
	 * Exits go live first: an entry whose exit went unseen would look like a call that raised.
	 */
	if (!status)
		status = add_instructions(session, &roles, false, &sharers, set);
	return status ? status : add_instructions(session, &roles, true, &sharers, set);
}

static int build_uretprobes(const struct session *session, const size_t *functions, size_t count,
			    uint32_t link_tag, struct probe_set *set)
{
	for (size_t i = 0; i < count; i++) {
		const union uretprobe_cookie cookie = {
			.function = functions[i],
			.evidence_round = session->functions.items[functions[i]].evidence_round,
			.link_tag = link_tag,
		};

		vec_for_each(site, &plan_function(session->plan, functions[i])->sites)
			if (probe_set_add(set, site->file_offset, cookie.bits))
				return -ENOMEM;
	}
	return 0;
}

int probes_build(struct session *session, const size_t *functions, size_t count, uint32_t link_tag,
		 struct probe_set *set, struct error *err)
{
	const struct planned_function *first = plan_function(session->plan, functions[0]);
	int status;

	set->file = plan_file(session->plan, first->file)->fd;
	set->job = first->method == METHOD_SITES ? JOB_SITE : JOB_URETPROBE;
	if (set->job == JOB_SITE)
		status = build_sites(session, functions, count, set);
	else
		status = build_uretprobes(session, functions, count, link_tag, set);
	if (status == -E2BIG)
		return fail(err, status,
			    "the functions end in more than %d indirect jumps; probe fewer of them",
			    MAX_INDIRECT_JUMPS);
	return status ? fail_no_memory(err) : 0;
}
