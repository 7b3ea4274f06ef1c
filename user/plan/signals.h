/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

struct module;
struct scope;

/* A handler interrupts any function, however harmless, so what it does concerns them all. */
struct handler_findings {
	bool unwinds;
	bool switches_stack;
	bool out_of_sight; /* there is a handler, or a callee of one, that could not be found */
};

/*
 * Finds the handlers that the file installs, and follows their calls. With `on_signal_stack`, marks
 * every node on the way. Returns 0 or -ENOMEM.
 */
int examine_signal_handlers(struct module *module, const struct scope *scope, bool on_signal_stack,
			    struct handler_findings *findings);
