// SPDX-License-Identifier: MIT
#include "plan/evidence.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "plan/signals.h"

/* For each trait, the first member that has it, or NULL. */
struct witnesses {
	const struct module *unreadable;
	const struct module *stack_walker;
	const struct module *catcher;
	const struct module *has_cleanups;
	const struct module *throws;
	const struct module *exits_threads;
	const struct module *cancels_threads;
	const struct module *cancels_anywhere;
	const struct module *long_jumps;
	const struct module *switches_stacks;
	const struct module *copies_stacks;
	const struct module *hides_stack_use;
	const struct module *generates_plain_code;
	const struct module *installs_seccomp;
};

/* Empty if there is none. */
struct objection {
	char text[256];
};

PRINTF_LIKE(2, 3) static void object(struct objection *objection, const char *format, ...)
{
	va_list arguments;

	if (objection->text[0])
		return;
	va_start(arguments, format);
	vsnprintf(objection->text, sizeof(objection->text), format, arguments);
	va_end(arguments);
}

static void note(const struct module **witness, const struct module *module, bool has_trait)
{
	if (has_trait && !*witness)
		*witness = module;
}

static void note_traits(struct witnesses *seen, const struct module *module)
{
	const struct traits *traits = &module->traits;

	note(&seen->unreadable, module, module->problem);
	note(&seen->stack_walker, module, traits->stack_walker);
	note(&seen->catcher, module, traits->catcher);
	note(&seen->has_cleanups, module, traits->has_cleanups);
	note(&seen->throws, module, traits->throws);
	note(&seen->exits_threads, module, traits->exits_threads);
	note(&seen->cancels_threads, module, traits->cancels_threads);
	note(&seen->cancels_anywhere, module, traits->cancels_anywhere);
	note(&seen->long_jumps, module, traits->long_jumps);
	note(&seen->switches_stacks, module, traits->switches_stacks);
	note(&seen->copies_stacks, module, traits->copies_stacks);
	note(&seen->hides_stack_use, module, traits->hides_stack_use);
	note(&seen->generates_plain_code, module, traits->generates_plain_code);
	note(&seen->installs_seccomp, module, traits->installs_seccomp);
}

static bool has_unknown_code(const struct scope *scope, const struct witnesses *seen)
{
	return scope->has_generated_code && !seen->generates_plain_code;
}

static enum stack_use stack_use_of(const struct scope *scope, const struct witnesses *seen)
{
	if (seen->copies_stacks)
		return STACKS_COPIED;
	if (seen->unreadable || seen->hides_stack_use || has_unknown_code(scope, seen))
		return STACKS_SWITCHED;
	if (!seen->switches_stacks)
		return STACKS_PLAIN;
	return seen->catcher || seen->throws || seen->long_jumps ? STACKS_SWITCHED : STACKS_COPIED;
}

static void object_to_unproven(const struct scope *scope, const struct witnesses *seen,
			       struct objection *objection)
{
	if (seen->stack_walker)
		object(objection, "%s has %s, which walks its stacks",
		       module_name(seen->stack_walker), seen->stack_walker->traits.stack_walker);
	if (seen->switches_stacks)
		object(objection, "%s switches stacks", module_name(seen->switches_stacks));
	if (seen->catcher)
		object(objection, "%s has %s, which may unwind through it",
		       module_name(seen->catcher), seen->catcher->traits.catcher);
	if (seen->has_cleanups && (seen->exits_threads || seen->throws))
		object(objection, "%s has cleanups, which run when %s",
		       module_name(seen->has_cleanups),
		       seen->throws ? "an exception is thrown" : "a thread exits or is cancelled");
	if (seen->unreadable)
		object(objection, "%s cannot be read", module_name(seen->unreadable));
	if (has_unknown_code(scope, seen))
		object(objection, "the process runs generated code, which may walk its stacks");
}

static void object_for_kernel(const struct scope *scope, const struct witnesses *seen,
			      const struct kernel_traits *kernel, struct objection *objection)
{
	if (kernel->seccomp_blocks_uretprobe && (scope->has_seccomp || seen->installs_seccomp))
		object(objection, "a seccomp filter may deny this kernel's uretprobe system call");
	if (kernel->uretprobe_breaks_shadow_stack && scope->has_shadow_stack)
		object(objection, "this kernel's uretprobe breaks the process's shadow stack");
}

static int object_for_handlers(const struct scope *scope, const struct witnesses *seen,
			       struct module *module, struct objection *objection)
{
	bool signal_stack = module->traits.sets_signal_stack;
	struct handler_findings *found = &module->handlers;

	if (!module->traits.examined ||
	    (!signal_stack && !seen->has_cleanups && !seen->switches_stacks))
		return 0;
	if (!module->handlers_examined &&
	    examine_signal_handlers(module, scope, signal_stack, found))
		return -ENOMEM;
	module->handlers_examined = true;
	if (found->unwinds && seen->has_cleanups)
		object(objection, "a signal handler in %s may unwind through it",
		       module_name(module));
	if (found->switches_stack)
		object(objection, "a signal handler in %s switches stacks", module_name(module));
	if (found->out_of_sight && signal_stack && !module->traits.reports_overflows)
		object(objection, "it may run on the signal stack that %s sets",
		       module_name(module));
	return 0;
}

static int object_to_all(const struct scope *scope, const struct witnesses *seen,
			 const struct kernel_traits *kernel, struct objection *objection)
{
	object_for_kernel(scope, seen, kernel, objection);
	if (seen->has_cleanups && seen->cancels_anywhere && seen->cancels_threads)
		object(objection, "%s may cancel a thread at any instruction, and %s has cleanups",
		       module_name(seen->cancels_threads), module_name(seen->has_cleanups));
	vec_for_each(member, &scope->members)
		if (object_for_handlers(scope, seen, member->module, objection))
			return -ENOMEM;
	return 0;
}

/* A service's own cleanups count for its own functions, which run beneath them. */
static void object_to_service(const struct module *module, const struct witnesses *seen,
			      struct objection *objection)
{
	if (module->traits.kind == FILE_UNWINDER)
		object(objection, "%s throws and catches exceptions", module_name(module));
	if (module->traits.kind == FILE_C_LIBRARY && seen->cancels_threads)
		object(objection, "%s cancels threads, and the C library has cleanups for that",
		       module_name(seen->cancels_threads));
}

static int record(char **kept, const struct objection *objection)
{
	if (*kept || !objection->text[0])
		return 0;
	*kept = strdup(objection->text);
	return *kept ? 0 : -ENOMEM;
}

int evidence_weigh(const struct scope *scope, const struct plan_options *options,
		   enum stack_use *stack_use)
{
	struct objection to_all = { "" }, to_unproven = { "" };
	struct witnesses seen = { 0 };

	vec_for_each(member, &scope->members) {
		struct module *module = member->module;

		if (module->object && traits_examine(&module->code, &module->traits))
			return -ENOMEM;
		note_traits(&seen, module);
	}
	if (stack_use_of(scope, &seen) > *stack_use)
		*stack_use = stack_use_of(scope, &seen);
	if (options->returns == RETURNS_SITES)
		return 0;
	object_to_unproven(scope, &seen, &to_unproven);
	if (object_to_all(scope, &seen, &options->kernel, &to_all))
		return -ENOMEM;
	vec_for_each(member, &scope->members) {
		struct objection to_member = to_unproven;

		object_to_service(member->module, &seen, &to_member);
		if (record(&member->module->against_all, &to_all) ||
		    record(&member->module->against_unproven, &to_member))
			return -ENOMEM;
	}
	return 0;
}
