/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "symbols/object.h"
#include "symbols/symbols.h"

/* Signs of what a file was written in. A stripped static program may show none. */
struct languages {
	bool cxx;  /* defines or imports mangled C++ names, or its personality routine */
	bool rust; /* likewise, or names rustc in .comment */
	bool exception_tables; /* has .gcc_except_table, or names any personality routine */
	bool go;
	unsigned int go_minor; /* 19 for go1.19.8; 0 if unknown */
	bool go_register_abi;  /* 1.17 and later: arguments in registers, the goroutine in r14 */
};

struct languages languages_detect(const struct object *object, const struct symbols *symbols);

/* Cheap, and needs no symbols. */
bool object_is_go(const struct object *object);
