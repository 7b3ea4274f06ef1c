// SPDX-License-Identifier: MIT
#include "plan/label.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/spelling.h"

/* Selections that want one label. */
struct group {
	struct selection **members;
	size_t count;
	bool label_is_taken;
	const struct scope *scope;
};

static bool is_taken(const struct intmap *taken, const char *label)
{
	return intmap_get(taken, spelling_hash(label), NULL);
}

static int relabel(struct selection *selection, char *label)
{
	if (!label)
		return -ENOMEM;
	free(selection->label);
	selection->label = label;
	return 0;
}

static char *first_label(const struct match *match)
{
	if (match->symbol)
		return match->in_full || match->symbol->cold ? spell_full(match->symbol)
							     : spell_short(match->symbol);
	if (match->module->is_program)
		return text_format("%#" PRIx64, match->address);
	return text_format("%#" PRIx64 "@%s", match->address, module_name(match->module));
}

static int spell_out(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct symbol *symbol = group->members[i]->match.symbol;

		if (symbol && relabel(group->members[i], spell_full(symbol)))
			return -ENOMEM;
	}
	return 0;
}

/* How strongly a plain use of the name means this function; 0 for not at all. */
static size_t standing(const struct match *match, const struct scope *scope)
{
	const struct member *member = scope_member(scope, match->module);
	const struct symbol *symbol = match->symbol;
	bool is_global = symbol && (symbol->binding != BINDING_LOCAL || symbol->code == CODE_GO);

	if (!symbol || symbol->old_version || symbol->code == CODE_GO_ASSEMBLY)
		return 0;
	if (match->module->is_program)
		return 2 + scope->members.count + is_global;
	if (symbol->exported && member)
		return 1 + scope->members.count - (size_t)(member - scope->members.items);
	return is_global;
}

static const struct selection *rightful_owner(const struct group *group)
{
	const struct selection *owner = NULL;
	size_t best = 0;

	for (size_t i = 0; i < group->count && !group->label_is_taken; i++) {
		size_t own = standing(&group->members[i]->match, group->scope);

		if (own >= best)
			owner = own > best ? group->members[i] : NULL;
		best = own > best ? own : best;
	}
	return owner;
}

static char *qualified_label(const struct group *group, const struct selection *selection)
{
	const struct match *match = &selection->match;
	const char *version = match->symbol ? match->symbol->version : NULL;
	bool other_here = false, other_elsewhere = group->label_is_taken;

	for (size_t i = 0; i < group->count; i++) {
		const struct match *other = &group->members[i]->match;

		if (other == match)
			continue;
		other_here |= other->module == match->module;
		other_elsewhere |= other->module != match->module;
		if (version && other->symbol && other->symbol->version &&
		    !strcmp(version, other->symbol->version))
			version = NULL;
	}
	if (!other_here)
		return text_format("%s@%s", selection->label, module_name(match->module));
	if (version)
		return text_format("%s@%s", selection->label, version);
	if (!other_elsewhere)
		return text_format("%s@%#" PRIx64, selection->label, match->address);
	return text_format("%s@%s+%#" PRIx64, selection->label, module_name(match->module),
			   match->address);
}

static int qualify(const struct group *group)
{
	const struct selection *owner = rightful_owner(group);

	for (size_t i = 0; i < group->count; i++) {
		struct selection *selection = group->members[i];

		if (selection != owner && relabel(selection, qualified_label(group, selection)))
			return -ENOMEM;
	}
	return 0;
}

static int compare_labels(const void *left, const void *right)
{
	const struct selection *const *a = left, *const *b = right;

	return strcmp((*a)->label, (*b)->label);
}

static int settle_collisions(struct group all, const struct intmap *taken,
			     int (*settle)(const struct group *))
{
	struct group group = all;

	qsort(all.members, all.count, sizeof(struct selection *), compare_labels);
	for (size_t start = 0; start < all.count; start += group.count) {
		group.members = all.members + start;
		group.label_is_taken = is_taken(taken, group.members[0]->label);
		group.count = 1;
		while (start + group.count < all.count &&
		       !compare_labels(group.members, group.members + group.count))
			group.count++;
		if ((group.count > 1 || group.label_is_taken) && settle(&group))
			return -ENOMEM;
	}
	return 0;
}

/* Two files may have one name, as a library does before and after an upgrade. */
static int take_label(struct selection *selection, struct intmap *taken)
{
	auto_free char *wanted = strdup(selection->label);

	if (!wanted)
		return -ENOMEM;
	for (unsigned int copy = 2; is_taken(taken, selection->label); copy++)
		if (relabel(selection, text_format("%s#%u", wanted, copy)))
			return -ENOMEM;
	return intmap_put(taken, spelling_hash(selection->label), 0);
}

int assign_labels(selection_list *selections, const struct scope *scope, struct intmap *taken)
{
	auto_free struct selection **sorted = calloc(selections->count + 1, sizeof(void *));
	struct group all = { .members = sorted, .scope = scope };

	if (!sorted)
		return -ENOMEM;
	vec_for_each(selection, selections) {
		sorted[all.count++] = selection;
		if (relabel(selection, first_label(&selection->match)))
			return -ENOMEM;
	}
	if (settle_collisions(all, taken, spell_out) || settle_collisions(all, taken, qualify))
		return -ENOMEM;
	vec_for_each(selection, selections)
		if (take_label(selection, taken))
			return -ENOMEM;
	return 0;
}
