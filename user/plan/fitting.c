// SPDX-License-Identifier: MIT
#include "plan/fitting.h"

#include <string.h>

#include "base/cleanup.h"

void fitting_free(struct fitting *fitting)
{
	signatures_free(&fitting->signatures);
}

static bool uses_types(const struct selection *selection)
{
	vec_for_each(query, &selection->queries)
		if ((*query)->needs_types || (*query)->reads_result)
			return true;
	return false;
}

static void wishes_free(struct signature_wishes *wishes)
{
	vec_free(&wishes->addresses);
	vec_free(&wishes->names);
}

static int wish_for_name(struct signature_wishes *wishes, const char *name)
{
	vec_for_each(earlier, &wishes->names)
		if (!strcmp(*earlier, name))
			return 0;
	return vec_push(&wishes->names, name);
}

static int wish_for(struct signature_wishes *wishes, const struct selection *selection)
{
	vec_for_each(query, &selection->queries)
		vec_for_each(name, &(*query)->names)
			if (wish_for_name(wishes, *name))
				return -ENOMEM;
	return vec_push(&wishes->addresses, selection->bodies.items[0]);
}

/* For all of the module's new functions at once, as opening its DWARF is most of the cost. */
static int read_signatures(struct fitting *fitting, const struct module *module)
{
	auto_cleanup(wishes_free) struct signature_wishes wishes = { 0 };

	if (fitting->module == module)
		return 0;
	vec_for_each(selection, fitting->selections)
		if (selection->match.module == module && selection->bodies.count &&
		    uses_types(selection) && wish_for(&wishes, selection))
			return -ENOMEM;
	signatures_free(&fitting->signatures);
	fitting->module = module;
	fitting->has_signatures = !signatures_load(module->symbols, &wishes, &fitting->signatures,
						   &fitting->why_none);
	return 0;
}

static int describe(struct fitting *fitting, const struct selection *selection,
		    struct callee *callee)
{
	const struct module *module = selection->match.module;
	const struct signature *signature;

	if (selection->bodies.count != 1) {
		callee->no_signature =
			"it is an IFUNC whose implementation is not chosen yet; attach "
			"to a running process";
		return 0;
	}
	if (read_signatures(fitting, module))
		return -ENOMEM;
	if (!fitting->has_signatures) {
		callee->no_signature = fitting->why_none.message;
		return 0;
	}
	signature = signatures_find(&fitting->signatures, selection->bodies.items[0]);
	if (!signature)
		return 0;
	return callee_describe(callee, selection->match.symbol, &fitting->signatures, signature);
}

static int drop_query(struct fitting *fitting, struct selection *selection,
		      const struct query *culprit, const struct error *why)
{
	struct pattern *pattern = &fitting->patterns[culprit->index];
	query_list *queries = &selection->queries;
	char *reason = strdup(why->message);
	size_t kept = 0;

	vec_for_each(query, queries)
		if (*query != culprit)
			queries->items[kept++] = *query;
	queries->count = kept;
	if (!reason || vec_push(&selection->misfits, reason)) {
		free(reason);
		return -ENOMEM;
	}
	if (pattern->first_misfit)
		return 0;
	pattern->first_misfit = malloc(sizeof(*why));
	if (!pattern->first_misfit)
		return -ENOMEM;
	*pattern->first_misfit = *why;
	return 0;
}

int fit_queries(struct fitting *fitting, struct selection *selection)
{
	auto_cleanup(callee_free) struct callee callee =
		callee_of(selection->label, selection->match.symbol);
	struct compiled *compiled = &selection->compiled;
	struct error why;
	int status;

	/* Placement refuses a cold part, and a misfit here would hide that of its function. */
	if (selection->match.symbol && selection->match.symbol->cold)
		return 0;
	status = uses_types(selection) ? describe(fitting, selection, &callee) : 0;
	while (!status) {
		status = sampling_compile(&selection->queries, &callee, compiled, &why);
		if (status != -EINVAL)
			break;
		compiled_free(compiled);
		status = drop_query(fitting, selection, compiled->culprit, &why);
	}
	return status;
}

int fit_any_function(const struct query *query, struct error *err)
{
	auto_cleanup(compiled_free) struct compiled compiled = { 0 };
	struct callee callee = callee_of(query->request->pattern, NULL);
	query_list alone = { .items = &query, .count = 1 };

	return query->needs_types ? 0 : sampling_compile(&alone, &callee, &compiled, err);
}
