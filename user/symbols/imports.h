/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "symbols/object.h"

/* What a file leaves for the loader to fill in. Results live until imports_free(). */
struct imports;

/* An undefined dynamic symbol. */
struct import {
	const char *name;
	const char *version; /* or NULL */
	bool weak;
};

enum relocation_kind {
	RELOCATION_JUMP_SLOT, /* the slot gets `symbol` */
	RELOCATION_GLOB_DAT,  /* likewise */
	RELOCATION_ABSOLUTE,  /* `symbol` + `addend` */
	RELOCATION_RELATIVE,  /* the address `addend` of this file; RELR entries too */
	RELOCATION_IRELATIVE, /* what the resolver at the address `addend` returns */
	RELOCATION_OTHER,     /* thread-local storage and copies */
};

struct relocation {
	uint64_t slot;
	uint64_t addend;
	const char *symbol; /* or NULL */
	/* Where this file itself defines `symbol`, though another may interpose; else 0. */
	uint64_t definition;
	enum relocation_kind kind;
};

/* Also finds the IRELATIVE relocations of a static program, if it has section headers. */
int imports_load(const struct object *object, struct imports **imports, struct error *err);
void imports_free(struct imports *imports);

/* By name. */
const struct import *imports_all(const struct imports *imports, size_t *count);
const struct import *imports_find(const struct imports *imports, const char *name);

/* By slot. */
const struct relocation *imports_relocations(const struct imports *imports, size_t *count);
const struct relocation *imports_relocation_at(const struct imports *imports, uint64_t slot);
