// SPDX-License-Identifier: MIT
/* Which bodies have their branches watched: the planned functions, then callees level by level. */
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "plan/branch_placer.h"
#include "plan/state.h"

#define NOTE_HEAD_BYTES 16 /* with the name "GNU" */

struct pending_body {
	struct module *module;
	uint64_t address;
	size_t function;
	uint64_t level;
};

struct search {
	struct branch_plan *branches;
	struct plan *plan;
	const struct scope *scope; /* or NULL */
	VEC(struct pending_body) queue;
};

/* A C library gives a process a shadow stack only if each file that it starts with allows one. */
static bool allows_shadow_stack(const struct object *object)
{
	struct address_range note;

	if (!object_section_range(object, ".note.gnu.property", &note))
		return !object->section_count;
	for (uint64_t at = note.start + NOTE_HEAD_BYTES; at < note.end;) {
		uint32_t property[3]; /* type, size and value */

		if (!object_read(object, at, property, sizeof(property)))
			return true;
		if (property[0] == GNU_PROPERTY_X86_FEATURE_1_AND)
			return property[2] & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
		at += ARCH_WORD_BYTES + (property[1] + 7ULL) / 8 * 8;
	}
	return false;
}

static bool may_have_shadow_stack(const struct search *search, const struct module *module)
{
	const struct branch_plan_options *options = &search->branches->options;
	bool is_known = search->scope && search->scope->pid;

	if (is_known && search->scope->has_shadow_stack)
		return true;
	return options->offers_shadow_stacks && (!is_known || options->starts_processes) &&
	       allows_shadow_stack(module->object);
}

/* Sets `*is_callee` unless it is a planned function. */
static int enqueue(struct search *search, struct pending_body body, bool *is_callee)
{
	struct branch_plan *branches = search->branches;
	uint64_t key, level;
	bool is_known;

	if (plan_enlist_file(search->plan, body.module))
		return -ENOMEM;
	key = branch_key(body.module->file, body.address);
	is_known = intmap_get(&branches->levels, key, &level);
	*is_callee |= !is_known || level;
	if (is_known && level <= body.level)
		return 0;
	return intmap_put(&branches->levels, key, body.level) ?: vec_push(&search->queue, body);
}

static int check_callee(struct placer *placer, uint64_t address)
{
	int status = refuse_unless_entry(placer, address);

	if (!status && !placer->placement->refusal)
		status = body_decode(placer->code, address, &placer->body);
	if (status == -ENOEXEC)
		placer->placement->refusal = "nothing says where it ends";
	else if (!status && !placer->placement->refusal)
		examine_go_function(placer);
	return status == -ENOMEM ? status : 0;
}

/* A wrong guess at a binding could only miss edges: a probe reports what really runs. */
static struct module *bind(const struct search *search, struct module *module,
			   struct destination *to)
{
	struct binding binding;

	if (to->import && search->scope && search->scope->pid) {
		binding = scope_bind(search->scope, to->import);
		if (binding.module && scope_member(search->scope, binding.module)->mapped) {
			to->address = binding.symbol->address;
			to->ifunc = binding.symbol->ifunc;
			return binding.module;
		}
	}
	return to->address ? module : NULL;
}

static int enqueue_callee(struct search *search, const struct pending_body *caller,
			  struct destination to, bool *is_callee)
{
	struct module *module = bind(search, caller->module, &to);
	auto_vec address_list bodies = { 0 };
	int status;

	if (!module)
		return 0;
	status = to.ifunc ? ifunc_candidates(&module->code, to.address, &bodies)
			  : vec_push(&bodies, to.address);
	vec_for_each(address, &bodies) {
		const struct pending_body callee = { module, *address, caller->function,
						     caller->level + 1 };

		status = status ?: enqueue(search, callee, is_callee);
	}
	return status;
}

static bool is_watched_callee(const struct search *search, const struct pending_body *caller,
			      struct destination to)
{
	const struct module *module = bind(search, caller->module, &to);
	uint64_t level;

	return module && module->file != NO_FILE &&
	       intmap_get(&search->branches->levels, branch_key(module->file, to.address),
			  &level) &&
	       level;
}

static int follow_callees(struct search *search, const struct pending_body *body,
			  struct branch_placer *placer)
{
	struct branch_plan *branches = search->branches;

	vec_for_each(at, &placer->placer.body.instructions) {
		struct destination to = at->destination;
		bool is_callee = false;
		struct branch *branch;
		uint64_t number;

		if (!destination_is_known(&to) || at->departure == DEPARTURE_FALL ||
		    !intmap_get(&branches->branch_numbers,
				branch_key(placer->file, at->decoded.address), &number))
			continue;
		if (body->level >= branches->options.depth)
			is_callee = is_watched_callee(search, body, to);
		else if (enqueue_callee(search, body, to, &is_callee))
			return -ENOMEM;
		if (branches->options.depth && at->decoded.target &&
		    at->decoded.target != to.address && place_stub_jump(placer, number))
			return -ENOMEM;
		branch = &branches->branches.items[number];
		if (is_callee && branch->effect == EFFECT_LEAVES)
			branch->effect = EFFECT_LEAVES_TO_CALLEE;
	}
	return 0;
}

/* The latest under either method. */
static uint64_t entry_site_of(const struct function *function, uint64_t body)
{
	const site_list *lists[] = { &function->planned.sites, &function->by_sites.sites };
	uint64_t latest = body;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_for_each(site, lists[i])
			if (site->role == SITE_ENTRY && site->body_address == body &&
			    site->address > latest)
				latest = site->address;
	return latest;
}

static int place_body(struct search *search, struct pending_body body)
{
	struct branch_plan *branches = search->branches;
	struct code *code = &body.module->code;
	const struct placement_options options = {
		.shadow_stack = may_have_shadow_stack(search, body.module),
	};
	struct placement placement = { 0 };
	struct branch_placer placer = {
		.plan = branches,
		.placer = { .code = code,
			    .options = &options,
			    .symbol = symbols_at(code->symbols, body.address, NULL),
			    .placement = &placement },
		.file = body.module->file,
		.function = body.function,
		.is_callee = body.level > 0,
	};
	int status;

	if (placer.is_callee) {
		status = check_callee(&placer.placer, body.address);
	} else {
		placer.entry_site =
			entry_site_of(search->plan->functions.items[body.function], body.address);
		status = body_decode(code, body.address, &placer.placer.body);
	}
	if (placement.refusal) {
		branches->callees_refused++;
		log_debug("no branches of the callee at %#lx in %s: %s",
			  (unsigned long)body.address, module_name(body.module), placement.refusal);
	} else if (!status && placer.is_callee) {
		status = vec_push(&branches->callees,
				  (struct callee_entry){ placer.file, body.address });
	}
	if (!status && !placement.refusal)
		status = place_branches(&placer) ?: follow_callees(search, &body, &placer);
	body_free(&placer.placer.body);
	return status;
}

static int enqueue_new_functions(struct search *search)
{
	struct branch_plan *branches = search->branches;

	for (size_t i = branches->functions.count; i < search->plan->functions.count; i++) {
		const struct function *function = search->plan->functions.items[i];
		const struct branched_function fresh = { .implies_return =
								 function->bodies.count == 1 };
		bool ignored = false;

		if (vec_push(&branches->functions, fresh))
			return -ENOMEM;
		vec_for_each(address, &function->bodies)
			if (enqueue(search,
				    (struct pending_body){ function->module, *address, i, 0 },
				    &ignored))
				return -ENOMEM;
	}
	return 0;
}

int branch_plan_update(struct branch_plan *branches, struct plan *plan, pid_t pid)
{
	struct search search = { branches, plan, inventory_scope(&plan->inventory, pid), { 0 } };
	int status = enqueue_new_functions(&search);

	for (size_t i = 0; i < search.queue.count && !status; i++)
		status = place_body(&search, search.queue.items[i]);
	vec_free(&search.queue);
	return status;
}

void branch_plan_free(struct branch_plan *branches)
{
	vec_for_each(function, &branches->functions) {
		vec_free(&function->probes);
		vec_free(&function->branches);
	}
	vec_free(&branches->functions);
	vec_free(&branches->branches);
	vec_free(&branches->probes);
	vec_free(&branches->callees);
	intmap_free(&branches->branch_numbers);
	intmap_free(&branches->levels);
}

uint32_t branch_plan_next(const struct branch_plan *branches, size_t function, uint64_t address)
{
	const struct branched_function *own = &branches->functions.items[function];
	size_t low = 0, high = own->branches.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (branches->branches.items[own->branches.items[middle]].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == own->branches.count ||
	    address < branches->branches.items[own->branches.items[low]].run_start)
		return NO_BRANCH;
	return own->branches.items[low];
}

bool branch_plan_read_constant(const struct plan *plan, size_t file, uint64_t address, size_t bytes,
			       uint64_t *value)
{
	vec_for_each(module, &plan->inventory.modules) {
		const struct object *object = (*module)->object;
		const struct segment *segment =
			(*module)->file == file ? object_segment_at(object, address) : NULL;

		if (!segment)
			continue;
		*value = 0;
		return !segment->writable && object_read(object, address, value, bytes);
	}
	return false;
}
