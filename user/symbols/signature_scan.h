/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "symbols/die.h"
#include "symbols/dwarf_job.h"
#include "symbols/signatures.h"

/* The child's side of signatures_load(). */

/* In the order in which they are sent: each as its count, then its items. */
#define FOR_EACH_SIGNATURE_TABLE(action, ...)                                 \
	(action(functions, __VA_ARGS__) && action(parameters, __VA_ARGS__) && \
	 action(types, __VA_ARGS__) && action(fields, __VA_ARGS__) &&         \
	 action(enumerators, __VA_ARGS__) && action(text, __VA_ARGS__))

/* A dwarf_job on a `struct signature_wishes`. */
int signature_scan(Dwarf *dwarf, const void *wishes, int output);

struct signature_scan {
	Dwarf *dwarf;
	const struct signature_wishes *wishes;
	struct signatures found;
	struct intmap type_by_die;
	int nesting;
	int status; /* the first failure */
};

/* type_scan.c. Both return 0 after a failure. */
uint32_t scan_name(struct signature_scan *scan, const char *name);
/* The type that `owner` has. Unless `follow`, a pointer points to void. */
uint32_t scan_type_of(struct signature_scan *scan, Dwarf_Die *owner, bool follow);
bool scan_wants(const struct signature_scan *scan, const char *name);

/* location_scan.c. `function` and `die` are those of the code at `entry`. */
void scan_location(Dwarf_Die *function, Dwarf_Die *die, uint64_t entry, uint64_t size,
		   struct parameter *parameter);

/* class_scan.c */
enum copying scan_copying(Dwarf_Die *class);
/* Replaces a declaration with its definition, if those in the file agree. */
bool scan_definition(Dwarf *dwarf, Dwarf_Die *die);
