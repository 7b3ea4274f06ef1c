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
	const struct module *runs_under_c_cleanups;
	const struct module *throws;
	const struct module *exits_threads;
	const struct module *cancels_threads;
	const struct module *cancels_anywhere;
	const struct module *long_jumps;
	const struct module *switches_stacks;
	const struct module *copies_stacks;
	const struct module *hides_stack_use;
	const struct module *generates_plain_code;
	const struct module *sets_signal_stack;
	const struct module *installs_seccomp;
	const struct module *starts_programs;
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
	note(&seen->runs_under_c_cleanups, module, traits->runs_under_c_cleanups);
	note(&seen->throws, module, traits->throws);
	note(&seen->exits_threads, module, traits->exits_threads);
	note(&seen->cancels_threads, module, traits->cancels_threads);
	note(&seen->cancels_anywhere, module, traits->cancels_anywhere);
	note(&seen->long_jumps, module, traits->long_jumps);
	note(&seen->switches_stacks, module, traits->switches_stacks);
	note(&seen->copies_stacks, module, traits->copies_stacks);
	note(&seen->hides_stack_use, module, traits->hides_stack_use);
	note(&seen->generates_plain_code, module, traits->generates_plain_code);
	note(&seen->sets_signal_stack, module,
	     traits->sets_signal_stack && !traits->reports_overflows);
	note(&seen->installs_seccomp, module, traits->installs_seccomp);
	note(&seen->starts_programs, module, traits->starts_programs);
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
	if (seen->runs_under_c_cleanups && seen->exits_threads)
		object(objection,
		       "the C library calls back into %s, and has cleanups for a thread that exits or is cancelled there",
		       module_name(seen->runs_under_c_cleanups));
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

/* One file may set the signal stack, and another the handlers that use it. */
static bool handlers_use_signal_stack(const struct module *module, const struct witnesses *seen)
{
	return module->traits.sets_signal_stack || seen->sets_signal_stack;
}

static int examine_handlers(const struct scope *scope, struct witnesses *seen)
{
	vec_for_each(member, &scope->members) {
		struct module *module = member->module;
		bool signal_stack = handlers_use_signal_stack(module, seen);

		if (!module->traits.examined ||
		    (!signal_stack && !seen->has_cleanups && !seen->switches_stacks))
			continue;
		if (examine_signal_handlers(module, scope, signal_stack))
			return -ENOMEM;
		note(&seen->switches_stacks, module,
		     signal_stack && module->handlers.saves_context);
	}
	return 0;
}

static void object_for_handlers(const struct module *module, const struct witnesses *seen,
				struct objection *objection)
{
	const struct handler_findings *found = &module->handlers;
	const char *name = module_name(module);
	bool is_unknown =
		found->out_of_sight || (found->found_none && module->traits.sets_signal_stack);

	if (found->unwinds && seen->has_cleanups)
		object(objection, "a signal handler in %s may unwind through it", name);
	if (found->switches_stack)
		object(objection, "a signal handler in %s switches stacks", name);
	if (is_unknown && handlers_use_signal_stack(module, seen) &&
	    !module->traits.reports_overflows)
		object(objection, "a handler in %s may run it on a signal stack", name);
}

static void object_to_all(const struct scope *scope, const struct witnesses *seen,
			  const struct kernel_traits *kernel, struct objection *objection)
{
	object_for_kernel(scope, seen, kernel, objection);
	/* A process is judged again once the library is loaded, but a file is not. */
	if (!scope->pid && scope->missing_library)
		object(objection,
		       "%s is needed and cannot be read; name its folder in LD_LIBRARY_PATH",
		       scope->missing_library);
	if (seen->has_cleanups && seen->cancels_anywhere && seen->cancels_threads)
		object(objection, "%s may cancel a thread at any instruction, and %s has cleanups",
		       module_name(seen->cancels_threads), module_name(seen->has_cleanups));
	vec_for_each(member, &scope->members)
		object_for_handlers(member->module, seen, objection);
}

static int record(char **kept, const struct objection *objection)
{
	if (*kept || !objection->text[0])
		return 0;
	*kept = strdup(objection->text);
	return *kept ? 0 : -ENOMEM;
}

static int record_objections(const struct scope *scope, const struct witnesses *seen,
			     const struct kernel_traits *kernel)
{
	struct objection to_all = { "" }, to_unproven = { "" };

	object_to_all(scope, seen, kernel, &to_all);
	object_to_unproven(scope, seen, &to_unproven);
	vec_for_each(member, &scope->members) {
		struct module *module = member->module;
		struct objection all_here = to_all, unproven_here = to_unproven,
				 cancellable = { "" };

		module->is_beside_exec |= seen->starts_programs != NULL;
		/* It may find its own return address through a pointer that generated code left. */
		if (module->traits.hides_stack_use)
			object(&all_here, "%s has %s, which walks its stacks", module_name(module),
			       module->traits.stack_walker);
		/* A service's own cleanups count for its own functions, which run beneath them. */
		if (module->traits.kind == FILE_UNWINDER)
			object(&unproven_here, "%s throws and catches exceptions",
			       module_name(module));
		if (module->traits.kind == FILE_C_LIBRARY && seen->cancels_threads)
			object(&cancellable,
			       "%s cancels threads, and the C library has cleanups for that",
			       module_name(seen->cancels_threads));
		if (record(&module->against_all, &all_here) ||
		    record(&module->against_unproven, &unproven_here) ||
		    record(&module->against_cancellable, &cancellable))
			return -ENOMEM;
	}
	return 0;
}

int evidence_weigh(const struct scope *scope, const struct kernel_traits *kernel,
		   enum stack_use *stack_use)
{
	struct witnesses seen = { 0 };

	vec_for_each(member, &scope->members) {
		struct module *module = member->module;

		if (module->object && traits_examine(&module->code, &module->traits))
			return -ENOMEM;
		note_traits(&seen, module);
	}
	if (examine_handlers(scope, &seen))
		return -ENOMEM;
	if (stack_use_of(scope, &seen) > *stack_use)
		*stack_use = stack_use_of(scope, &seen);
	return record_objections(scope, &seen, kernel);
}
