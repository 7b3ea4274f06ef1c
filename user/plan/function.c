// SPDX-License-Identifier: MIT
#include "plan/function.h"

#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

void function_free(struct function *function)
{
	vec_for_each(warning, &function->planned.warnings)
		free(*warning);
	vec_free(&function->planned.warnings);
	vec_free(&function->planned.sites);
	vec_free(&function->by_sites.sites);
	vec_free(&function->bodies);
	vec_free(&function->queries);
	sampling_free(&function->planned.sampling);
	free(function->label);
	free(function->reason);
}

int function_warn(struct function *function, const char *format, ...)
{
	auto_free char *text = NULL;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		text = NULL;
		return -ENOMEM;
	}
	vec_for_each(warning, &function->planned.warnings)
		if (!strcmp(*warning, text))
			return 0;
	if (vec_reserve(&function->planned.warnings, function->planned.warnings.count + 1))
		return -ENOMEM;
	return vec_push(&function->planned.warnings, take_pointer(text));
}

/* Takes `reason`. */
static int set_reason(struct function *function, char *reason)
{
	if (!reason)
		return -ENOMEM;
	free(function->reason);
	function->planned.reason = function->skipped.reason = function->reason = reason;
	return 0;
}

static int skip(struct function *function, char *reason)
{
	function->is_skipped = true;
	return set_reason(function, reason);
}

/* The implementations of an IFUNC share code, and so exits. */
static bool has_site(const site_list *sites, size_t count, const struct site *site)
{
	for (size_t i = 0; i < count; i++)
		if (sites->items[i].address == site->address && sites->items[i].role == site->role)
			return true;
	return false;
}

static int merge_sites(struct method_placement *all, const struct method_placement *one)
{
	size_t earlier = all->sites.count;

	all->unavailable = all->unavailable ?: one->unavailable;
	all->fast &= one->fast;
	vec_for_each(site, &one->sites)
		if (!has_site(&all->sites, earlier, site) && vec_push(&all->sites, *site))
			return -ENOMEM;
	return 0;
}

/* Keeps in `bodies` those that can be probed, and gives the reason if any cannot. */
static int place_bodies(struct function *function, const struct function_options *options,
			struct method_placement *by_uretprobe, const char **refusal)
{
	struct placement_options wishes = {
		.preserved = sampling_registers(&function->planned.sampling),
		.preserves_memory = sampling_reads_memory(&function->planned.sampling),
		.times_accesses = options->plan->times_accesses,
		.shadow_stack = options->scope->has_shadow_stack ||
				options->plan->kernel.uretprobe_breaks_shadow_stack,
	};
	size_t kept = 0;

	by_uretprobe->fast = function->by_sites.fast = true;
	vec_for_each(body, &function->bodies) {
		auto_cleanup(placement_free) struct placement placement = { 0 };

		if (place_function(&function->module->code, *body, &wishes, &placement))
			return -ENOMEM;
		if (placement.refusal) {
			*refusal = placement.refusal;
			continue;
		}
		if (merge_sites(by_uretprobe, &placement.by_uretprobe) ||
		    merge_sites(&function->by_sites, &placement.by_sites))
			return -ENOMEM;
		function->sites_warning = function->sites_warning ?: placement.sites_warning;
		function->planned.on_goroutine = placement.on_goroutine;
		function->bodies.items[kept++] = *body;
	}
	function->bodies.count = kept;
	return 0;
}

static int judge_bodies(const struct function *function, const struct function_options *options,
			struct verdict *worst)
{
	vec_for_each(body, &function->bodies) {
		struct verdict verdict;

		if (safety_judge(function->module, *body, options->scope, options->plan, &verdict))
			return -ENOMEM;
		if (body == function->bodies.items || verdict.safety > worst->safety)
			*worst = verdict;
	}
	return 0;
}

static void adopt(struct function *function, enum return_method method,
		  struct method_placement *placement)
{
	vec_free(&function->planned.sites);
	function->planned.method = method;
	function->planned.fast = placement->fast;
	function->planned.sites = placement->sites;
	placement->sites = (site_list){ 0 };
}

static int use_sites(struct function *function, const char *reason)
{
	adopt(function, METHOD_SITES, &function->by_sites);
	if (function->sites_warning && function_warn(function, "%s", function->sites_warning))
		return -ENOMEM;
	return set_reason(function, strdup(reason));
}

static int force_sites(struct function *function)
{
	if (function->by_sites.unavailable)
		return skip(function, text_format("sites cannot be used: %s",
						  function->by_sites.unavailable));
	return use_sites(function, "as --returns asks");
}

static int force_uretprobe(struct function *function, struct method_placement *by_uretprobe,
			   const struct verdict *verdict)
{
	int status = 0;

	if (by_uretprobe->unavailable)
		return function_warn(function,
				     "a uretprobe would be unsafe or wrong, so sites are used: %s",
				     by_uretprobe->unavailable)
			       ?: use_sites(function, by_uretprobe->unavailable);
	adopt(function, METHOD_URETPROBE, by_uretprobe);
	if (verdict->safety == UNSAFE)
		status = function_warn(function,
				       "a uretprobe looks unsafe and may crash the target: %s; "
				       "use --returns auto or sites",
				       verdict->reason);
	else if (verdict->safety == SAFE_BUT_LOSSY)
		status = function_warn(function,
				       "calls may be lost: %s; use --returns auto or sites",
				       verdict->reason);
	return status ? status : set_reason(function, strdup("as --returns asks"));
}

static bool has_sites_elsewhere(const struct function *function, const struct other_tracers *others)
{
	return others->has_sites && others->has_sites(others->context, function->module->object->fd,
						      function->planned.address);
}

static int choose_method(struct function *function, struct method_placement *by_uretprobe,
			 const struct verdict *verdict, const struct function_options *options)
{
	const struct kernel_traits *kernel = &options->plan->kernel;
	const char *no_sites = function->by_sites.unavailable;
	const char *against =
		verdict->safety == UNSAFE ? verdict->reason : by_uretprobe->unavailable;
	bool on_evidence = verdict->safety >= SAFE_AS_BOUND || kernel->seccomp_blocks_uretprobe ||
			   kernel->uretprobe_breaks_shadow_stack;

	if (!against && on_evidence && has_sites_elsewhere(function, &options->plan->others))
		against =
			"another uprof has exit sites on it, and a uretprobe would reach its target";
	if (against && no_sites)
		return skip(function,
			    text_format("a uretprobe is ruled out (%s), and so are sites (%s)",
					against, no_sites));
	if (against || (verdict->safety == SAFE_BUT_LOSSY && !no_sites))
		return use_sites(function, against ?: verdict->reason);
	adopt(function, METHOD_URETPROBE, by_uretprobe);
	function->planned.on_evidence = on_evidence;
	function->ground = verdict->safety;
	if (verdict->safety != SAFE_BUT_LOSSY)
		return set_reason(function, strdup(verdict->reason));
	if (function_warn(function, "calls may be lost: %s", verdict->reason))
		return -ENOMEM;
	return set_reason(function, text_format("sites cannot be used: %s", no_sites));
}

static int warn_of_missed_calls(struct function *function)
{
	const struct symbol *symbol = function->symbol;
	auto_free char *base = symbol ? strndup(symbol->name, symbol->base_length) : NULL;
	struct error ignored;
	size_t inlined;

	if (!base)
		return symbol ? -ENOMEM : 0;
	if (strstr(symbol->name + symbol->base_length, ".part."))
		return function_warn(function, "the compiler split this part from its function; "
					       "calls that leave before it are not counted here");
	if (symbol->ifunc && (!strcmp(base, "time") || strstr(base, "gettimeofday")))
		return function_warn(function,
				     "calls usually go to the vDSO, which cannot be probed");
	if (symbols_count_inlined(function->module->symbols, base, &inlined, &ignored) || !inlined)
		return 0;
	return function_warn(function, "inlined at %zu call site%s, whose calls are not counted",
			     inlined, inlined == 1 ? "" : "s");
}

/* Older versions always copy them, and newer ones when they cannot map their own file again. */
static bool is_v8_builtin(const struct function *function)
{
	return function->symbol && text_starts_with(function->symbol->name, "Builtins_") &&
	       symbols_named(function->module->symbols, "Builtins_JSEntry", NULL);
}

static int place_and_choose(struct function *function, const struct function_options *options,
			    struct method_placement *by_uretprobe)
{
	const char *refusal = NULL;
	struct verdict verdict = { .safety = UNSAFE };

	if (is_v8_builtin(function))
		return skip(
			function,
			strdup("V8 may copy its builtins for a new worker, and a probe in the copy would kill the process"));
	if (place_bodies(function, options, by_uretprobe, &refusal))
		return -ENOMEM;
	if (function->bodies.count && by_uretprobe->unavailable && function->by_sites.unavailable)
		return skip(function, strdup(function->by_sites.unavailable));
	if (!function->bodies.count)
		return skip(
			function,
			strdup(refusal ?: "it is an IFUNC whose implementations cannot be found"));
	function->planned.address = function->bodies.items[0];
	if (refusal &&
	    function_warn(function, "an implementation of this IFUNC is left out: %s", refusal))
		return -ENOMEM;
	if (warn_of_missed_calls(function))
		return -ENOMEM;
	if (options->plan->returns == RETURNS_SITES)
		return force_sites(function);
	if (judge_bodies(function, options, &verdict))
		return -ENOMEM;
	if (options->plan->returns == RETURNS_URETPROBE)
		return force_uretprobe(function, by_uretprobe, &verdict);
	return choose_method(function, by_uretprobe, &verdict, options);
}

static int warn_of_expressions(struct function *function, const struct selection *selection)
{
	vec_for_each(misfit, &selection->misfits)
		if (function_warn(function, "one of the options that match it is left out: %s",
				  *misfit))
			return -ENOMEM;
	vec_for_each(warning, &selection->compiled.warnings)
		if (function_warn(function, "%s", *warning))
			return -ENOMEM;
	return 0;
}

int function_plan(struct function *function, struct selection *selection,
		  const struct function_options *options)
{
	const struct match *match = &selection->match;
	struct method_placement by_uretprobe = { 0 };
	char *label = take_pointer(selection->label);
	int status;

	*function = (struct function){
		.planned = { .label = label,
			     .symbol = match->symbol ? match->symbol->name : label,
			     .file = match->module->file,
			     .sampling = selection->compiled.sampling },
		.skipped = { .label = label,
			     .file = match->module->file,
			     .address = match->address },
		.module = match->module,
		.symbol = match->symbol,
		.bodies = selection->bodies,
		.label = label,
		.ground = UNSAFE,
		.queries = selection->queries,
	};
	selection->bodies = (address_list){ 0 };
	selection->queries = (query_list){ 0 };
	selection->compiled.sampling = (struct sampling){ 0 };
	if (!function->queries.count && selection->misfits.count)
		return skip(function, strdup(selection->misfits.items[0]));
	status = warn_of_expressions(function, selection)
			 ?: place_and_choose(function, options, &by_uretprobe);
	vec_free(&by_uretprobe.sites);
	if (function->ground == UNSAFE)
		vec_free(&function->by_sites.sites);
	return status;
}

const char *function_objection(const struct function *function, const struct plan_options *options)
{
	const char *objection = NULL;

	if (function->ground == UNSAFE)
		return NULL;
	for (size_t i = 0; i < function->bodies.count && !objection; i++)
		objection = safety_new_objection(function->module, function->bodies.items[i],
						 function->ground, options);
	return objection;
}

int function_review_imports(const struct function *function, struct verdict *verdict)
{
	if (function->ground != SAFE_WITH_C_LIBRARY && function->ground != SAFE_AS_BOUND)
		return 0;
	vec_for_each(body, &function->bodies)
		if (safety_review_proof(function->module, *body, verdict))
			return -ENOMEM;
	return 0;
}

int function_revoke_uretprobe(struct function *function, const char *reason)
{
	const char *no_sites = function->by_sites.unavailable;

	function->planned.on_evidence = false;
	function->ground = UNSAFE;
	if (no_sites)
		vec_free(&function->by_sites.sites);
	if (use_sites(function, reason))
		return -ENOMEM;
	if (!no_sites)
		return 0;
	return function_warn(
		function,
		"no longer traced: a uretprobe became unsafe (%s), and sites cannot be "
		"used (%s)",
		reason, no_sites);
}
