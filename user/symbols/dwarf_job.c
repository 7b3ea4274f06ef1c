// SPDX-License-Identifier: MIT
#include "symbols/dwarf_job.h"

#include <byteswap.h>
#include <string.h>

#include "base/text.h"
#include "symbols/image.h"
#include "symbols/tables.h"

struct errand {
	struct dwarf_source source;
	dwarf_job *job;
	const void *context;
};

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

static int open_and_run(const void *context, int output)
{
	const struct errand *errand = context;
	const struct object *shared = errand->source.supplement;
	Dwarf *dwarf = dwarf_begin(errand->source.holder->fd, DWARF_C_READ);
	Dwarf *supplement = shared ? dwarf_begin(shared->fd, DWARF_C_READ) : NULL;
	int status = !dwarf || (shared && !supplement) ? -EBADMSG : 0;

	if (!status && supplement)
		dwarf_setalt(dwarf, supplement);
	status = status ?: errand->job(dwarf, errand->context, output);
	dwarf_end(dwarf);
	dwarf_end(supplement);
	return status;
}

int dwarf_job_run(struct dwarf_source source, dwarf_job *job, const void *context,
		  byte_list *answer)
{
	const struct object *holder = source.holder, *supplement = source.supplement;
	struct errand errand = { source, job, context };

	if (!section_named(holder, ".debug_info") && !section_named(holder, ".zdebug_info"))
		return -ENODATA;
	if (!supplement && section_named(holder, ".gnu_debugaltlink"))
		return -ENODATA;
	if (!dwarf_fits(holder) || (supplement && !dwarf_fits(supplement)))
		return -EFBIG;
	return confined_run(open_and_run, &errand, answer);
}

int dwarf_job_fail(struct dwarf_source source, int status, struct error *err)
{
	const char *path = source.holder->path;

	switch (status) {
	case -ENODATA:
		return fail(
			err, -ENODATA,
			"%s has no DWARF, or only a part; build with -g or install its debug file",
			path);
	case -EFBIG:
		return fail(err, -EBADMSG,
			    "the DWARF of %s unpacks to more than the limit of %llu MiB", path,
			    MAX_DWARF_BYTES / MIB);
	case -E2BIG:
		return fail(
			err, -EBADMSG,
			"the DWARF of %s leads to over %d types, or nests them over %d deep; name fewer functions",
			path, MAX_DWARF_TYPES, MAX_DWARF_TYPE_NESTING);
	case -ETIMEDOUT:
		return fail(err, -ETIMEDOUT,
			    "the DWARF of %s takes longer than the limit of %d s to read", path,
			    MAX_DWARF_CPU_SECONDS);
	case -EBADMSG:
		return fail_damaged(err, source.holder, "DWARF");
	default:
		return fail(err, status, "cannot read the DWARF of %s: %s", path,
			    strerror(-status));
	}
}
