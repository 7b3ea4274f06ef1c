/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* An empty function of uprof's own, probed to measure what a probe costs. */
struct specimen {
	void (*call)(void); /* its first instruction is the entry site */
	const char *exit_site;
};

/* `copy` is 0 or 1, so that two kinds of probe need not share an instruction. */
struct specimen arch_specimen(bool entry_is_emulated, int copy);

/* One whose exit site is emulated too. Those above have theirs on the `ret`. */
struct specimen arch_fast_specimen(void);
