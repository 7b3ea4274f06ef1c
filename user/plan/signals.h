/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

struct module;
struct scope;

/* A handler interrupts any function, however harmless, so what it does concerns them all. */
struct handler_findings {
	bool unwinds;
	bool switches_stack;
	bool saves_context; /* on a signal stack, that makes a coroutine of it */
	bool out_of_sight;  /* a handler has a callee that cannot be told */
	bool found_none;
	bool examined;
	bool marked;
};

/*
 * Finds the handlers that the file installs, and follows their calls. With `on_signal_stack`, marks
 * every node on the way. Sets module->handlers, at no cost if that was done. Returns 0 or -ENOMEM.
 */
int examine_signal_handlers(struct module *module, const struct scope *scope, bool on_signal_stack);
