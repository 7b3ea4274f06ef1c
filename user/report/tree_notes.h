/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/call_tree.h"
#include "output/page.h"

#define MAX_TREE_NOTES 11

/* Printable sentences: first what a tree covers, then each reason to doubt it. */
struct tree_notes {
	struct phrase items[MAX_TREE_NOTES];
	size_t count;
};

void tree_notes_of(const struct call_tree *tree, struct tree_notes *notes);
