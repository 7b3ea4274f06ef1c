/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/stack_profile.h"
#include "output/page.h"

#define MAX_STACK_NOTES 40

struct stack_note {
	struct phrase words; /* printable */
	bool is_warning;
};

/* First what a profile covers, then each reason to doubt it. */
struct stack_notes {
	struct stack_note items[MAX_STACK_NOTES];
	size_t count;
};

void stack_notes_of(const struct stack_profile *profile, struct stack_notes *notes);
