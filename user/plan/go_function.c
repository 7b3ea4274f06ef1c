// SPDX-License-Identifier: MIT
/* What is special about placing probes in Go. */
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/placer.h"

#define LONGEST_STACK_CHECK 8 /* instructions */

static bool is_runtime_function(const char *name, const char *const *names, size_t count)
{
	if (!text_starts_with(name, "runtime."))
		return false;
	name += strlen("runtime.");
	for (size_t i = 0; i < count; i++) {
		size_t length = strlen(names[i]);

		if (!strncmp(name, names[i], length) &&
		    (!name[length] || !strcmp(name + length, ".abi0")))
			return true;
	}
	return false;
}

/* r14 may be no goroutine in these, or a different one, or one with other bounds, at the end. */
static bool lacks_steady_goroutine(const char *name)
{
	static const char *const names[] = {
		"adjustSignalStack",
		"asyncPreempt",
		"badmorestackg0",
		"badmorestackgsignal",
		"badsignal",
		"callbackUpdateSystemStack",
		"cgocallback",
		"dropm",
		"gogo",
		"goexit",
		"libpreinit",
		"mcall",
		"morestack",
		"morestack_noctxt",
		"mstart",
		"mstart0",
		"needAndBindM",
		"needm",
		"newosproc0",
		"restoreGsignalStack",
		"setGsignalStack",
		"setg",
		"sigFetchG",
		"sigfwdgo",
		"sigprofNonGo",
		"sigprofNonGoPC",
		"sigtramp",
		"sigtrampgo",
		"systemstack",
		"systemstack_switch",
	};

	return is_runtime_function(name, names, ARRAY_SIZE(names));
}

static bool is_entered_midway(const char *name)
{
	static const char *const names[] = { "duffcopy", "duffzero" };

	return is_runtime_function(name, names, ARRAY_SIZE(names));
}

static bool calls_morestack(const struct placer *placer, const struct body_instruction *at)
{
	const struct symbol *callee;

	if (at->decoded.flow != FLOW_CALL)
		return false;
	callee = symbols_at(placer->code->symbols, at->decoded.target, NULL);
	return callee && text_starts_with(callee->name, "runtime.morestack");
}

/* If the code there saves the arguments, grows the stack and starts again, the jump that does. */
static const struct body_instruction *find_rerun(const struct placer *placer, uint64_t address)
{
	const struct body_instruction *at;
	bool grew = false;

	while ((at = body_at(&placer->body, address))) {
		if (calls_morestack(placer, at))
			grew = true;
		else if (at->decoded.flow != FLOW_NEXT)
			return grew && at->loops_to_entry ? at : NULL;
		address = instruction_end(&at->decoded);
	}
	return NULL;
}

/* The check for a huge frame has two jumps. */
static void find_stack_check(struct placer *placer)
{
	const struct body_instruction *at = body_at(&placer->body, placer->body.entry), *rerun;

	for (int i = 0; at && !at->is_target && i < LONGEST_STACK_CHECK; i++) {
		if (at->decoded.flow == FLOW_JUMP && at->decoded.condition < BRANCH_ALWAYS) {
			rerun = find_rerun(placer, at->decoded.target);
			if (!rerun)
				return;
			placer->stack_check = at;
			placer->stack_check_rerun = rerun;
		} else if (at->decoded.flow != FLOW_NEXT ||
			   at->decoded.stack_effect != STACK_KEPT) {
			return;
		}
		at = body_at(&placer->body, instruction_end(&at->decoded));
	}
}

/* The runtime never preempts assembly, so a leaf stays on its thread and its stack stays put. */
static bool is_plain_leaf(const struct body *body)
{
	vec_for_each(at, &body->instructions)
		if (at->decoded.pushes_return || at->depth == DEPTH_SWITCHED)
			return false;
	return true;
}

static const char *why_not_on_goroutine(struct placer *placer)
{
	if (!placer->code->go_register_abi)
		return "it was built by a Go older than 1.17, which keeps the goroutine in no register";
	find_stack_check(placer);
	vec_for_each(at, &placer->body.instructions)
		if (!placer->stack_check && calls_morestack(placer, at))
			return "its check for stack growth has a form that is not known";
	return NULL;
}

void examine_go_function(struct placer *placer)
{
	const struct symbol *symbol = placer->symbol;
	struct placement *placement = placer->placement;

	if (!symbol || symbol->code == CODE_NATIVE)
		return;
	if (lacks_steady_goroutine(symbol->name)) {
		placement->refusal =
			"Go's runtime switches goroutine or stack in it, or runs it with no goroutine";
	} else if (is_entered_midway(symbol->name)) {
		placement->refusal = "its callers enter it in the middle";
	} else if (symbol->code == CODE_GO) {
		placement->refusal = why_not_on_goroutine(placer);
		placement->on_goroutine = true;
	} else if (!is_plain_leaf(&placer->body)) {
		placement->refusal =
			"it is Go assembly or a wrapper for it, where no register need hold the goroutine; trace its callers or callees";
	}
}
