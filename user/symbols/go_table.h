/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/object.h"
#include "symbols/symbols.h"

struct go_function {
	uint64_t address;
	uint64_t size;
	const char *name; /* lives as long as the object */
	uint64_t depths;  /* the address of its table of stack depths */
	enum symbol_code code;
	bool is_outermost;
	bool switches_stacks;
};

typedef VEC(struct go_function) go_function_list;

/* Appends, by address, the functions in the table that Go's runtime keeps even when stripped. */
int go_table_read(const struct object *object, go_function_list *functions, struct error *err);
