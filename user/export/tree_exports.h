/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/call_tree.h"

/*
 * Formats that hold self time by call path, less the probe's cost. `capture` gives the names and
 * the comment. Each returns 0 or a negative errno, and may leave a failed write to ferror(); `err`
 * is set only for a damaged capture. Only pprof takes a tree by thread, and then labels its
 * samples.
 */
int pprof_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		 struct error *err);
int folded_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		  struct error *err);
int callgrind_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		     struct error *err);
