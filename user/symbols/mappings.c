// SPDX-License-Identifier: MIT
#include "symbols/mappings.h"

#include <elf.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/procfs.h"
#include "base/text.h"
#include "symbols/maps_line.h"
#include "symbols/process.h"

#define READ_ATTEMPTS 4
#define STAT_START_CODE_FIELD 26

static bool is_kernel_page(const char *name)
{
	return !strcmp(name, "[vdso]") || !strcmp(name, "[vsyscall]") || !strcmp(name, "[stack]") ||
	       text_starts_with(name, "[uprobes");
}

/* Shared and huge anonymous memory is listed under the names of files that do not exist. */
static bool is_anonymous(const char *name)
{
	return name[0] != '/' || !strcmp(name, "/dev/zero") ||
	       !strcmp(name, "/dev/zero" DELETED_MARK) ||
	       !strcmp(name, "/anon_hugepage" DELETED_MARK) ||
	       (text_starts_with(name, "/SYSV") && text_ends_with(name, DELETED_MARK));
}

/* maps writes a newline as \012 but leaves a backslash alone, so only the link can tell which. */
static char *unescaped_path(pid_t tid, const struct mapping *mapping)
{
	char link[96], target[PATH_MAX];

	if (!strstr(mapping->path, "\\012"))
		return strdup(mapping->path);
	snprintf(link, sizeof(link), "/proc/%d/map_files/%lx-%lx", tid, mapping->start,
		 mapping->end);

	ssize_t length = readlink(link, target, sizeof(target));

	if (length > 0)
		return strndup(target, length);

	char *path = strdup(mapping->path);

	for (char *escape = path; escape && (escape = strstr(escape, "\\012"));) {
		*escape = '\n';
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	}
	return path;
}

static int add_file(struct mappings *mappings, struct mapping mapping)
{
	char *path = unescaped_path(mappings->tid, &mapping);

	if (!path)
		return -ENOMEM;
	mapping.path = path;
	mapping.deleted = text_ends_with(path, DELETED_MARK);
	if (mapping.deleted)
		path[strlen(path) - strlen(DELETED_MARK)] = '\0';
	if (!vec_push(&mappings->files, mapping))
		return 0;
	free(path);
	return -ENOMEM;
}

/* In the kernel's listing, the mapping that holds `address`, executable or not. */
struct landmark {
	uint64_t address;
	dev_t device;
	uint64_t inode;
};

static void note_landmark(struct landmark *landmark, const struct mapping *mapping)
{
	if (landmark->address >= mapping->start && landmark->address < mapping->end) {
		landmark->device = mapping->device;
		landmark->inode = mapping->inode;
	}
}

static bool has_landmark(const struct mapping *mapping, const struct landmark *landmark)
{
	return mapping->device == landmark->device && mapping->inode == landmark->inode;
}

/* False if unreadable, as another user's is without CAP_DAC_READ_SEARCH. */
static bool interpreter_address(pid_t tid, uint64_t *address)
{
	auto_fclose FILE *vector = procfs_open(tid, "auxv");
	Elf64_auxv_t entry;

	while (vector && fread(&entry, sizeof(entry), 1, vector) == 1)
		if (entry.a_type == AT_BASE)
			*address = entry.a_un.a_val;
	return vector;
}

static bool is_named_like_interpreter(const struct mapping *mapping)
{
	return !mapping->is_program && text_starts_with(text_base_name(mapping->path), "ld-");
}

static int read_through_thread(struct mappings *mappings)
{
	struct landmark program = { .address = procfs_stat_field(mappings->tid,
								 STAT_START_CODE_FIELD) };
	struct landmark interpreter = { 0 };
	bool knows_interpreter = interpreter_address(mappings->tid, &interpreter.address);
	auto_fclose FILE *maps = procfs_open(mappings->tid, "maps");
	auto_free char *line = NULL;
	size_t capacity = 0;

	if (!maps)
		return -errno;
	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping;
		bool executable;

		if (!maps_line_parse(line, &mapping, &executable))
			return -EBADMSG;
		note_landmark(&program, &mapping);
		note_landmark(&interpreter, &mapping);
		if (!executable || is_kernel_page(mapping.path))
			continue;
		if (is_anonymous(mapping.path))
			mappings->has_anonymous_code = true;
		else if (add_file(mappings, mapping))
			return -ENOMEM;
	}
	if (ferror(maps))
		return -errno;
	vec_for_each(mapping, &mappings->files) {
		mapping->is_program = has_landmark(mapping, &program);
		mapping->is_interpreter = knows_interpreter ? has_landmark(mapping, &interpreter)
							    : is_named_like_interpreter(mapping);
	}
	/* A thread that is exiting lists nothing at all. */
	return mappings->files.count || mappings->has_anonymous_code ? 0 : -ESRCH;
}

int mappings_read(pid_t pid, struct mappings *mappings, struct error *err)
{
	int status = -ESRCH;

	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		*mappings = (struct mappings){ .pid = pid, .tid = process_live_thread(pid, err) };
		if (mappings->tid < 0)
			return mappings->tid;
		status = read_through_thread(mappings);
		if (!status)
			return 0;
		mappings_free(mappings);
		if (status != -ESRCH && status != -ENOENT)
			break;
	}
	return process_fail(err, status, pid, "maps");
}

void mappings_free(struct mappings *mappings)
{
	vec_for_each(mapping, &mappings->files)
		free(mapping->path);
	vec_free(&mappings->files);
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	vec_for_each(mapping, &mappings->files)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}
