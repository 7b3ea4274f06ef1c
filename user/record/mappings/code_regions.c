// SPDX-License-Identifier: MIT
#include "record/mappings/code_regions.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define MAX_REGIONS 8192

static enum place_kind kind_of(const struct mapping *mapping)
{
	const char *name = mapping->path;

	/* A 32-bit process has another. */
	if (!strcmp(name, "[vdso]"))
		return mapping->start > UINT32_MAX ? PLACE_VDSO : PLACE_UNKNOWN;
	if (text_starts_with(name, "[uprobes"))
		return PLACE_UPROBES;
	if (!strcmp(name, "[stack]") || !strcmp(name, "[vsyscall]"))
		return PLACE_UNKNOWN;
	if (name[0] != '/' || !mapping->inode || !strcmp(name, "/dev/zero") ||
	    !strcmp(name, "/anon_hugepage") || text_starts_with(name, "/SYSV"))
		return PLACE_GENERATED;
	return PLACE_FILE;
}

/* A JIT announces the same memory again each time that it changes the protection. */
static bool says_nothing_new(const code_region_list *regions, const struct code_region *region)
{
	for (size_t i = regions->count; i-- > 0;) {
		const struct code_region *old = &regions->items[i];

		if (old->end <= region->start || old->start >= region->end)
			continue;
		if (old->kind != region->kind || old->file != region->file ||
		    (old->file && old->start - old->offset != region->start - region->offset))
			return false;
		if (old->start <= region->start && old->end >= region->end)
			return true;
	}
	return false;
}

void code_regions_add(code_region_list *regions, code_file_list *files, struct mapping mapping,
		      int64_t since_ns, pid_t pid, pid_t relative)
{
	struct code_region region = { mapping.start, mapping.end, mapping.offset,
				      .since_ns = since_ns };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", mapping.path);
	if (text_ends_with(path, DELETED_MARK))
		path[strlen(path) - strlen(DELETED_MARK)] = '\0';
	mapping.path = path;
	region.kind = kind_of(&mapping);
	if (region.kind == PLACE_VDSO)
		region.file = code_files_get_vdso(files, mapping.end - mapping.start);
	if (region.kind == PLACE_FILE)
		region.file = code_files_get(files, &mapping, pid, relative);
	if (region.file && !region.file->object && text_starts_with(path, "/memfd:")) {
		region.kind = PLACE_GENERATED;
		region.file = NULL;
	} else if (!region.file && (region.kind == PLACE_FILE || region.kind == PLACE_VDSO)) {
		region.kind = PLACE_UNKNOWN;
	}
	if (says_nothing_new(regions, &region))
		return;
	/* The oldest are the program and its libraries, and the newest are likely in use. */
	if (regions->count == MAX_REGIONS) {
		struct code_region *gap = regions->items + MAX_REGIONS / 2;

		regions->count -= MAX_REGIONS / 4;
		memcpy(gap, gap + MAX_REGIONS / 4, MAX_REGIONS / 4 * sizeof(*gap));
	}
	vec_push(regions, region);
}

struct code_place code_regions_find(const code_region_list *regions, int64_t time_ns,
				    uint64_t address)
{
	for (size_t i = regions->count; i-- > 0;) {
		const struct code_region *region = &regions->items[i];

		if (address < region->start || address >= region->end || region->since_ns > time_ns)
			continue;

		struct code_place place = { region->kind,  region->file, address,
					    region->start, region->end,	 region->offset };

		if (place.file)
			place.address = address - region->start + region->offset;
		if (place.file && place.file->object &&
		    !object_offset_to_address(place.file->object, place.address, &place.address))
			break;
		return place;
	}
	return (struct code_place){ .kind = PLACE_UNKNOWN, .address = address };
}

int64_t code_regions_mapped_ns(const code_region_list *regions, int64_t time_ns)
{
	for (size_t i = regions->count; i-- > 0;)
		if (regions->items[i].since_ns <= time_ns)
			return regions->items[i].since_ns;
	return 0;
}

bool code_regions_have(const code_region_list *regions, const struct object *object)
{
	for (size_t i = 0; i < regions->count; i++) {
		const struct code_file *file = regions->items[i].file;
		const struct object *mapped = file ? file->object : NULL;

		if (mapped && (file_identity_equal(mapped->identity, object->identity) ||
			       (mapped->build_id && object->build_id &&
				!strcmp(mapped->build_id, object->build_id))))
			return true;
	}
	return false;
}
