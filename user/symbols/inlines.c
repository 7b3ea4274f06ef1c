// SPDX-License-Identifier: MIT
#include "symbols/inlines.h"

#include <byteswap.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/intmap.h"
#include "base/text.h"
#include "symbols/confined.h"
#include "symbols/demangle.h"
#include "symbols/image.h"
#include "symbols/inline_scan.h"
#include "symbols/tables.h"

struct inlines {
	const struct object *holder;
	const struct object *supplement;
	bool scanned;
	int status;
	struct intmap counts;
};

struct inlines *inlines_create(const struct object *holder, const struct object *supplement)
{
	struct inlines *inlines = calloc(1, sizeof(*inlines));

	if (inlines) {
		inlines->holder = holder;
		inlines->supplement = supplement;
	}
	return inlines;
}

void inlines_free(struct inlines *inlines)
{
	if (inlines)
		intmap_free(&inlines->counts);
	free(inlines);
}

static uint64_t unpacked_size(const struct object *object, const Elf64_Shdr *section,
			      const char *name)
{
	Elf64_Chdr header;
	uint64_t big_endian;

	if ((section->sh_flags & SHF_COMPRESSED) &&
	    image_read(object->image, section->sh_offset, &header, sizeof(header)))
		return header.ch_size;
	if (text_starts_with(name, ".zdebug") &&
	    image_read(object->image, section->sh_offset + strlen("ZLIB"), &big_endian, 8))
		return bswap_64(big_endian);
	return section->sh_size;
}

static bool dwarf_fits(const struct object *object)
{
	struct string_table names = section_strings(object, object->section_names);
	uint64_t room = MAX_DWARF_BYTES;

	for (size_t i = 0; i < object->section_count; i++) {
		const char *name = string_at(names, object->sections[i].sh_name);

		if (!name ||
		    (!text_starts_with(name, ".debug") && !text_starts_with(name, ".zdebug")))
			continue;

		uint64_t size = unpacked_size(object, &object->sections[i], name);

		if (size > room)
			return false;
		room -= size;
	}
	return true;
}

static int add_records(struct inlines *inlines, const byte_list *answer)
{
	struct inline_record record;

	for (size_t at = 0; at + sizeof(record) <= answer->count; at += sizeof(record)) {
		uint64_t earlier = 0;

		memcpy(&record, answer->items + at, sizeof(record));
		intmap_get(&inlines->counts, record.key, &earlier);
		if (intmap_put(&inlines->counts, record.key, earlier + record.count))
			return -ENOMEM;
	}
	return 0;
}

static int scan(struct inlines *inlines)
{
	const struct object *holder = inlines->holder, *supplement = inlines->supplement;
	struct dwarf_files files = { holder->fd, supplement ? supplement->fd : -1 };
	auto_vec byte_list answer = { 0 };

	if (!section_named(holder, ".debug_info") && !section_named(holder, ".zdebug_info"))
		return -ENODATA;
	if (!supplement && section_named(holder, ".gnu_debugaltlink"))
		return -ENODATA;
	if (!dwarf_fits(holder) || (supplement && !dwarf_fits(supplement)))
		return -EFBIG;
	return confined_run(inline_scan, &files, &answer) ?: add_records(inlines, &answer);
}

static int fail_scan(const struct inlines *inlines, struct error *err)
{
	const char *path = inlines->holder->path;

	switch (inlines->status) {
	case -ENODATA:
		return fail(
			err, -ENODATA,
			"%s has no DWARF, or only a part; build with -g or install its debug file",
			path);
	case -EFBIG:
		return fail(err, -EBADMSG,
			    "the DWARF of %s unpacks to more than the limit of %llu MiB", path,
			    MAX_DWARF_BYTES / MIB);
	case -ETIMEDOUT:
		return fail(err, -ETIMEDOUT,
			    "the DWARF of %s takes longer than the limit of %d s to read", path,
			    MAX_DWARF_CPU_SECONDS);
	case -EBADMSG:
		return fail_damaged(err, inlines->holder, "DWARF");
	default:
		return fail(err, inlines->status, "cannot read the DWARF of %s: %s", path,
			    strerror(-inlines->status));
	}
}

static uint64_t count_of(const struct inlines *inlines, const char *name, bool has_linkage_name)
{
	uint64_t count = 0;

	intmap_get(&inlines->counts, inline_key(name, has_linkage_name), &count);
	return count;
}

int inlines_count(struct inlines *inlines, const char *name, size_t *count, struct error *err)
{
	if (!inlines->scanned)
		inlines->status = scan(inlines);
	inlines->scanned = true;
	if (inlines->status)
		return fail_scan(inlines, err);

	/* gcc records no linkage name for a static C++ function. */
	auto_free char *readable = demangle(name, DEMANGLE_NAME);

	*count = count_of(inlines, name, true) + count_of(inlines, readable ?: name, false);
	return 0;
}
