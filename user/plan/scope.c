// SPDX-License-Identifier: MIT
#include "plan/scope.h"

#include <link.h>
#include <string.h>

#include "symbols/process.h"

/* The list is the target's to write, and may be a ring. */
#define MAX_LINK_MAPS 4096

const struct member *scope_member(const struct scope *scope, const struct module *module)
{
	vec_for_each(member, &scope->members)
		if (member->module == module)
			return member;
	return NULL;
}

static uint64_t first_link_map(const struct scope *scope)
{
	vec_for_each(member, &scope->members) {
		const struct module *module = member->module;
		struct r_debug state;
		struct error ignored;
		uint64_t address;

		if (member->mapped && module_export(module, "_dl_debug_state") &&
		    symbols_find_data(module->symbols, "_r_debug", &address) &&
		    !process_read_memory(scope->pid, member->bias + address, &state, sizeof(state),
					 &ignored))
			return (uintptr_t)state.r_map;
	}
	return 0;
}

static void move_member(struct scope *scope, size_t from, size_t to)
{
	struct member *members = scope->members.items;
	struct member moved = members[from];

	memmove(members + to + 1, members + to, (from - to) * sizeof(*members));
	members[to] = moved;
}

/* Libraries are mapped downwards, so this is near the order of loading. */
static int compare_by_layout(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	if (a->module->is_program != b->module->is_program)
		return a->module->is_program ? -1 : 1;
	return (a->bias < b->bias) - (a->bias > b->bias);
}

void scope_sort(struct scope *scope)
{
	uint64_t next;
	size_t placed = 0;

	if (!scope->pid || !scope->members.count)
		return;
	qsort(scope->members.items, scope->members.count, sizeof(struct member), compare_by_layout);
	next = first_link_map(scope);
	for (int i = 0; next && i < MAX_LINK_MAPS; i++) {
		struct link_map map;
		struct error ignored;

		if (process_read_memory(scope->pid, next, &map, sizeof(map), &ignored))
			return;
		for (size_t at = placed; at < scope->members.count; at++) {
			const struct member *member = &scope->members.items[at];

			if (member->mapped && member->bias == map.l_addr) {
				move_member(scope, at, placed++);
				break;
			}
		}
		next = (uintptr_t)map.l_next;
	}
}

struct binding scope_bind(const struct scope *scope, const char *name)
{
	struct binding binding = { 0 };

	vec_for_each(member, &scope->members) {
		const struct symbol *symbol = module_export(member->module, name);

		if (symbol && binding.module) {
			binding.certain = false;
			break;
		}
		if (symbol)
			binding = (struct binding){ member->module, symbol, member->mapped };
	}
	return binding;
}
