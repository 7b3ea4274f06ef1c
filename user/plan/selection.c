// SPDX-License-Identifier: MIT
#include "plan/selection.h"

#include <string.h>

#include "symbols/process.h"

void selections_free(selection_list *selections)
{
	vec_for_each(selection, selections) {
		vec_free(&selection->bodies);
		free(selection->label);
		vec_free(&selection->queries);
		compiled_free(&selection->compiled);
		vec_for_each(misfit, &selection->misfits)
			free(*misfit);
		vec_free(&selection->misfits);
	}
	vec_free(selections);
}

bool find_claim(const struct module *module, uint64_t address, bool is_ifunc, size_t *claim)
{
	uint64_t value;

	if (!intmap_get(is_ifunc ? &module->resolver_claims : &module->claims, address, &value))
		return false;
	*claim = value;
	return true;
}

static bool is_slot_of(const struct relocation *relocation, const struct module *user,
		       const struct match *ifunc)
{
	if (relocation->kind == RELOCATION_IRELATIVE)
		return user == ifunc->module && relocation->addend == ifunc->address;
	return relocation->symbol && !strcmp(relocation->symbol, ifunc->symbol->name);
}

/* A slot that is not bound yet, or is bound to another file or version, holds no candidate. */
static uint64_t choice_in(const struct member *user, const struct scope *scope,
			  const struct match *ifunc, const address_list *candidates)
{
	const struct member *owner = scope_member(scope, ifunc->module);
	const struct relocation *relocations;
	size_t count;

	if (!user->mapped || !user->module->imports ||
	    (user != owner && !imports_find(user->module->imports, ifunc->symbol->name)))
		return 0;
	relocations = imports_relocations(user->module->imports, &count);
	for (size_t i = 0; i < count; i++) {
		struct error ignored;
		uint64_t value;

		if (!is_slot_of(&relocations[i], user->module, ifunc) ||
		    process_read_memory(scope->pid, user->bias + relocations[i].slot, &value,
					sizeof(value), &ignored))
			continue;
		vec_for_each(candidate, candidates)
			if (*candidate + owner->bias == value)
				return *candidate;
	}
	return 0;
}

static int find_implementations(const struct match *ifunc, const struct scope *scope,
				address_list *bodies)
{
	const struct member *owner = scope_member(scope, ifunc->module);

	if (ifunc_candidates(&ifunc->module->code, ifunc->address, bodies))
		return -ENOMEM;
	if (!owner || !owner->mapped)
		return 0;
	vec_for_each(member, &scope->members) {
		uint64_t chosen = choice_in(member, scope, ifunc, bodies);

		if (chosen) {
			bodies->items[0] = chosen;
			bodies->count = 1;
			break;
		}
	}
	return 0;
}

/* Leaves in `bodies` those that were free. Returns the claim that now stands for the match. */
static int claim_bodies(struct module *module, address_list *bodies, size_t *claim)
{
	size_t kept = 0, earlier = *claim;

	vec_for_each(body, bodies) {
		if (find_claim(module, *body, false, &earlier))
			continue;
		if (intmap_put(&module->claims, *body, *claim))
			return -ENOMEM;
		bodies->items[kept++] = *body;
	}
	bodies->count = kept;
	if (!kept)
		*claim = earlier;
	return 0;
}

static int select_match(const struct match *match, const struct scope *scope, size_t first_claim,
			selection_list *selections)
{
	size_t fresh = first_claim + selections->count, claim = fresh;
	struct selection selection = { .match = *match };
	bool is_ifunc = match_is_ifunc(match);
	int status;

	if (find_claim(match->module, match->address, is_ifunc, &claim))
		return 0;
	status = is_ifunc ? find_implementations(match, scope, &selection.bodies)
			  : vec_push(&selection.bodies, match->address);
	if (!status)
		status = claim_bodies(match->module, &selection.bodies, &claim);
	if (!status && is_ifunc)
		status = intmap_put(&match->module->resolver_claims, match->address, claim);
	if (!status && claim == fresh)
		status = vec_push(selections, selection);
	if (status || claim != fresh)
		vec_free(&selection.bodies);
	return status;
}

int select_bodies(const match_list *matches, const struct scope *scope, size_t first_claim,
		  selection_list *selections)
{
	/* IFUNCs go first, so that an implementation gets the name by which it is called. */
	vec_for_each(match, matches)
		if (match_is_ifunc(match) && select_match(match, scope, first_claim, selections))
			return -ENOMEM;
	vec_for_each(match, matches)
		if (!match_is_ifunc(match) && select_match(match, scope, first_claim, selections))
			return -ENOMEM;
	return 0;
}
