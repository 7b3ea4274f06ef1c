/* SPDX-License-Identifier: MIT */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "symbols/file.h"

/*
 * An x86-64 program or shared library. Addresses everywhere in symbols/ are the file's own, as nm
 * prints them. Opening reads only the headers; symbols.h, eh_frame.h and imports.h load the rest
 * for those who need it, and what they load must be freed before the object is closed.
 *
 * Bytes are copied in on first use and stay until object_close(), so a file that shrinks makes
 * reads fail rather than raise SIGBUS. One thread at a time may use an object.
 */

struct segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	bool executable;
	bool writable;
};

struct address_range {
	uint64_t start;
	uint64_t end;
};

/* Read-only to its users. A string is NULL if the file has none. */
struct object {
	int fd;
	char *path;
	struct file_identity identity;
	struct file_version version; /* when it was opened */
	bool position_independent;
	bool has_text_relocations; /* the loader edits its code, which then differs from the file */
	uint64_t entry;
	char *build_id; /* hexadecimal */
	const char *soname;
	const char *interpreter;
	VEC(const char *) needed;
	VEC(struct segment) segments; /* the loadable ones */
	/* Executable sections by address; without section headers, executable segments. */
	VEC(struct address_range) code;

	/* For symbols/ alone. */
	struct image *image;
	const Elf64_Phdr *program_headers;
	size_t program_header_count;
	const Elf64_Shdr *sections;
	size_t section_count;
	const Elf64_Shdr *section_names;
	const Elf64_Dyn *dynamic;
	size_t dynamic_count;
};

/*
 * Takes `fd`, even on failure. `path` is the file's name for the target: it goes into messages, and
 * debug files are sought beside it. Fails with -ENOEXEC for what is not an x86-64 ELF program or
 * library, and with -EBADMSG, like every loader in symbols/, for one that is damaged or over a
 * limit.
 */
int object_open(int fd, const char *path, struct object **object, struct error *err);
int object_open_path(const char *path, struct object **object, struct error *err);
void object_close(struct object *object);

const struct segment *object_segment_at(const struct object *object, uint64_t address);
bool object_address_to_offset(const struct object *object, uint64_t address, uint64_t *offset);
bool object_offset_to_address(const struct object *object, uint64_t offset, uint64_t *address);

/* The member of `code` that holds the address, or NULL. */
const struct address_range *object_code_at(const struct object *object, uint64_t address);

/* NULL unless all `size` bytes are in one segment and can be read. */
const uint8_t *object_bytes(const struct object *object, uint64_t address, uint64_t size);

/* The same into the caller's buffer, keeping nothing: for one pass over much code. */
bool object_read(const struct object *object, uint64_t address, void *buffer, size_t size);

/* False if no section has that name, which is always so without section headers. */
bool object_section_range(const struct object *object, const char *name,
			  struct address_range *range);
