// SPDX-License-Identifier: MIT
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "symbols/elf_header.h"
#include "symbols/image.h"
#include "symbols/tables.h"

/* Far above any real address, and low enough that sums of addresses and sizes cannot wrap. */
#define ADDRESS_LIMIT (1ULL << 62)

static int read_header(struct object *object, bool loadable, Elf64_Ehdr *header, struct error *err)
{
	struct stat file;

	*header = (Elf64_Ehdr){ 0 };
	if (fstat(object->fd, &file) || pread(object->fd, header, sizeof(*header), 0) < 0)
		return fail(err, -errno, "cannot read %s: %s", object->path, strerror(errno));
	if (file.st_size < (off_t)sizeof(*header) && !memcmp(header->e_ident, ELFMAG, SELFMAG))
		return fail_damaged(err, object, "header");

	int status = elf_header_check(header, loadable, object->path, err);

	if (status)
		return status;
	if ((uint64_t)file.st_size > MAX_FILE_BYTES)
		return fail(err, -EBADMSG, "%s is over the limit of %llu GiB; strip it",
			    object->path, MAX_FILE_BYTES >> 30);
	object->identity = (struct file_identity){ file.st_dev, file.st_ino };
	object->version = file_version_of(&file);
	object->position_independent = header->e_type == ET_DYN;
	object->entry = header->e_entry;
	object->image = image_create(object->fd, file.st_size);
	return object->image ? 0 : fail_no_memory(err);
}

static int read_sections(struct object *object, const Elf64_Ehdr *header, struct error *err)
{
	if (!header->e_shoff || !header->e_shnum)
		return 0;
	object->sections =
		table_at_offset(object, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), 8);
	if (!object->sections || header->e_shentsize != sizeof(Elf64_Shdr) ||
	    header->e_shstrndx >= header->e_shnum)
		return fail_damaged(err, object, "section header table");
	object->section_count = header->e_shnum;
	if (header->e_shstrndx == SHN_UNDEF)
		return 0;
	object->section_names = &object->sections[header->e_shstrndx];
	if (!section_strings(object, object->section_names).size)
		return fail_damaged(err, object, "table of section names");
	return 0;
}

static int read_segments(struct object *object, const Elf64_Ehdr *header, struct error *err)
{
	object->program_headers =
		table_at_offset(object, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), 8);
	if (!object->program_headers || header->e_phentsize != sizeof(Elf64_Phdr) ||
	    !header->e_phnum || header->e_phnum > MAX_PROGRAM_HEADERS)
		return fail_damaged(err, object, "program header table");
	object->program_header_count = header->e_phnum;

	uint64_t previous_end = 0;

	for (size_t i = 0; i < object->program_header_count; i++) {
		const Elf64_Phdr *load = &object->program_headers[i];
		struct segment segment = { load->p_vaddr, load->p_offset, load->p_filesz,
					   load->p_flags & PF_X, load->p_flags & PF_W };

		if (load->p_type != PT_LOAD || !segment.size)
			continue;
		/* Overlapping segments would give one address two meanings. */
		if (!image_holds(object->image, segment.offset, segment.size) ||
		    segment.address >= ADDRESS_LIMIT || segment.address < previous_end)
			return fail_damaged(err, object, "list of segments");
		previous_end = segment.address + segment.size;
		if (vec_push(&object->segments, segment))
			return fail_no_memory(err);
	}
	return 0;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct address_range *left = a, *right = b;

	return THREE_WAY(left->start, right->start);
}

static int add_code_sections(struct object *object)
{
	for (size_t i = 0; i < object->section_count; i++) {
		const Elf64_Shdr *section = &object->sections[i];
		const struct segment *segment = object_segment_at(object, section->sh_addr);
		struct address_range range = { section->sh_addr,
					       section->sh_addr + section->sh_size };

		if (!(section->sh_flags & SHF_EXECINSTR) || !(section->sh_flags & SHF_ALLOC) ||
		    section->sh_type == SHT_NOBITS || !section->sh_size || !segment ||
		    !segment->executable)
			continue;
		if (section->sh_size > segment->address + segment->size - section->sh_addr)
			return -EBADMSG;
		if (vec_push(&object->code, range))
			return -ENOMEM;
	}
	vec_sort(&object->code, compare_ranges);
	return 0;
}

static int find_code(struct object *object, struct error *err)
{
	int status = add_code_sections(object);
	uint64_t total = 0, previous_end = 0;

	if (status)
		return status == -ENOMEM ? fail_no_memory(err) : fail_damaged(err, object, "code");
	if (!object->code.count) {
		vec_for_each(segment, &object->segments) {
			struct address_range range = { segment->address,
						       segment->address + segment->size };

			if (segment->executable && vec_push(&object->code, range))
				return fail_no_memory(err);
		}
	}
	vec_for_each(range, &object->code) {
		total += range->end - range->start;
		if (range->start < previous_end || total > MAX_KEPT_BYTES)
			return fail_damaged(err, object, "code");
		previous_end = range->end;
	}
	return 0;
}

static int read_interpreter(struct object *object, struct error *err)
{
	const Elf64_Phdr *header = program_header_of_type(object, PT_INTERP);

	if (!header || !header->p_filesz)
		return 0;

	struct cursor text =
		cursor_over(table_at_offset(object, header->p_offset, header->p_filesz, 1),
			    header->p_filesz, 0);

	object->interpreter = cursor_string(&text, PATH_MAX);
	return object->interpreter ? 0 : fail_damaged(err, object, "interpreter path");
}

static int read_dynamic(struct object *object, struct error *err)
{
	const Elf64_Phdr *header = program_header_of_type(object, PT_DYNAMIC);
	size_t room = header ? header->p_filesz / sizeof(Elf64_Dyn) : 0;

	if (!room)
		return 0;
	object->dynamic = table_at_address(object, header->p_vaddr, header->p_filesz, 8);
	if (!object->dynamic || room > MAX_DYNAMIC_ENTRIES)
		return fail_damaged(err, object, "dynamic section");
	while (object->dynamic_count < room &&
	       object->dynamic[object->dynamic_count].d_tag != DT_NULL)
		object->dynamic_count++;
	for (size_t i = 0; i < object->dynamic_count; i++) {
		const Elf64_Dyn *entry = &object->dynamic[i];

		if (entry->d_tag == DT_TEXTREL ||
		    (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
			object->has_text_relocations = true;
		if (entry->d_tag != DT_NEEDED && entry->d_tag != DT_SONAME)
			continue;

		const char *name = dynamic_path(object, entry->d_un.d_val);

		if (!name)
			return fail_damaged(err, object, "dynamic section");
		if (entry->d_tag == DT_SONAME)
			object->soname = name;
		else if (vec_push(&object->needed, name))
			return fail_no_memory(err);
	}
	return 0;
}

static int read_build_id(struct object *object, struct error *err)
{
	char text[BUILD_ID_TEXT_BYTES];

	if (!build_id_text(find_note(object, "GNU", NT_GNU_BUILD_ID), text))
		return 0;
	object->build_id = strdup(text);
	return object->build_id ? 0 : fail_no_memory(err);
}

static bool has_only_debug_data(const struct object *object)
{
	bool any_code = false;

	for (size_t i = 0; i < object->section_count; i++) {
		if (!(object->sections[i].sh_flags & SHF_EXECINSTR))
			continue;
		if (object->sections[i].sh_type != SHT_NOBITS)
			return false;
		any_code = true;
	}
	return any_code;
}

static int read_loadable_parts(struct object *object, const Elf64_Ehdr *header, struct error *err)
{
	if (has_only_debug_data(object))
		return fail(err, -ENOEXEC,
			    "%s is a debug file and holds no code; name the program itself",
			    object->path);

	int status = read_segments(object, header, err);

	status = status ?: find_code(object, err);
	status = status ?: read_interpreter(object, err);
	return status ?: read_dynamic(object, err);
}

static int open_object(int fd, const char *path, bool loadable, struct object **result,
		       struct error *err)
{
	auto_cleanup(object_release) struct object *object = calloc(1, sizeof(*object));
	Elf64_Ehdr header;

	if (!object) {
		close(fd);
		return fail_no_memory(err);
	}
	object->fd = fd;
	object->path = strdup(path);
	if (!object->path)
		return fail_no_memory(err);

	int status = read_header(object, loadable, &header, err);

	status = status ?: read_sections(object, &header, err);
	if (!status && loadable)
		status = read_loadable_parts(object, &header, err);
	status = status ?: read_build_id(object, err);
	if (!status)
		*result = take_pointer(object);
	return status;
}

int object_open(int fd, const char *path, struct object **object, struct error *err)
{
	return open_object(fd, path, true, object, err);
}

int object_open_debug(int fd, const char *path, struct object **object, struct error *err)
{
	return open_object(fd, path, false, object, err);
}

int object_open_path(const char *path, struct object **object, struct error *err)
{
	int fd = file_open(OUR_ROOT, path, err);

	return fd < 0 ? fd : object_open(fd, path, object, err);
}

void object_close(struct object *object)
{
	if (!object)
		return;
	image_free(object->image);
	close(object->fd);
	vec_free(&object->needed);
	vec_free(&object->segments);
	vec_free(&object->code);
	free(object->build_id);
	free(object->path);
	free(object);
}
