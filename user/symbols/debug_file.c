// SPDX-License-Identifier: MIT
#include "symbols/debug_file.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/procfs.h"
#include "base/text.h"
#include "symbols/debuginfod.h"
#include "symbols/image.h"
#include "symbols/tables.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct search {
	const struct object *object;
	int root;
	const char *build_id; /* that the file must have; if NULL, it must have `checksum` */
	uint32_t checksum;
	string_list *warnings;
	struct object *found;
	int status;
};

static int check_checksum(const struct search *search, const struct object *candidate,
			  struct error *err)
{
	uint8_t block[65536];
	uint32_t checksum = 0;
	struct stat file;

	if (fstat(candidate->fd, &file) || (uint64_t)file.st_size > MAX_CHECKSUM_BYTES)
		return fail(err, -EFBIG,
			    "%s is over the limit of %llu MiB for a checksum; link with --build-id",
			    candidate->path, MAX_CHECKSUM_BYTES / MIB);
	for (uint64_t at = 0, size = file.st_size; at < size; at += sizeof(block)) {
		size_t length = size - at < sizeof(block) ? size - at : sizeof(block);

		if (!image_read(candidate->image, at, block, length))
			return fail_damaged(err, candidate, "contents");
		checksum = crc32(checksum, block, length);
	}
	if (checksum == search->checksum)
		return 0;
	return fail(err, -ESTALE,
		    "%s is from another build (its checksum differs); install the matching one",
		    candidate->path);
}

static int check_build(const struct search *search, const struct object *candidate,
		       struct error *err)
{
	if (!search->build_id)
		return check_checksum(search, candidate, err);
	if (candidate->build_id && !strcmp(candidate->build_id, search->build_id))
		return 0;
	return fail(err, -ESTALE,
		    "%s is from another build (build-id %s, not %s); install the matching one",
		    candidate->path, candidate->build_id ?: "none", search->build_id);
}

static void refuse(struct search *search, const struct error *err)
{
	char *warning =
		text_format("ignoring a debug file for %s: %s", search->object->path, err->message);

	/* The target's root is often ours, and then each file is met twice. */
	vec_for_each(earlier, search->warnings) {
		if (warning && !strcmp(*earlier, warning)) {
			free(warning);
			return;
		}
	}
	search->status = search->status ?: string_list_take(search->warnings, warning);
}

/* Takes `fd`. */
static void consider(struct search *search, int fd, const char *path)
{
	auto_cleanup(object_release) struct object *candidate = NULL;
	struct error err;
	int status = object_open_debug(fd, path, &candidate, &err);

	/* A debug link may have the name of the file that holds it. */
	if (!status && file_identity_equal(candidate->identity, search->object->identity))
		return;
	if (status || check_build(search, candidate, &err))
		refuse(search, &err);
	else
		search->found = take_pointer(candidate);
}

static void try_in_root(struct search *search, int root, const char *path)
{
	struct error err;
	int fd = file_open(root, path, &err);

	if (fd >= 0)
		consider(search, fd, path);
	else if (fd != -ENOENT && fd != -ENOTDIR && fd != -ENAMETOOLONG &&
		 (fd != -ELOOP || root != OUR_ROOT_WITHOUT_LINKS))
		refuse(search, &err);
}

/* The kernel gives us the paths of a process in a chroot with that folder's path in front. */
static const char *path_within(int root, const char *path)
{
	char prefix[PATH_MAX];

	ssize_t length = root == OUR_ROOT ? 0
					  : readlink(procfs_descriptor_path(root).text, prefix,
						     sizeof(prefix));

	if (length > 1 && !strncmp(path, prefix, length) && path[length] == '/')
		return path + length;
	return path;
}

PRINTF_LIKE(2, 3) static void try_path(struct search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(path, sizeof(path), format, arguments);

	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return;
	if (!search->found)
		try_in_root(search, search->root, path_within(search->root, path));
	if (search->found || search->root == OUR_ROOT || strstr(path, "/../"))
		return;

	/*
	 * Elsewhere in our root the target may have made the links: a chroot is a folder of ours.
	 */
	bool links_are_ours = text_starts_with(path, DEBUG_DIRECTORY "/");

	try_in_root(search, links_are_ours ? OUR_ROOT : OUR_ROOT_WITHOUT_LINKS, path);
}

static void try_build_id(struct search *search)
{
	if (search->build_id)
		try_path(search, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", search->build_id,
			 search->build_id + 2);
}

static void try_debuginfod(struct search *search)
{
	auto_free char *path = NULL;
	struct error err;

	if (search->found || !search->build_id)
		return;

	int fd = debuginfod_fetch(search->build_id, &path, &err);

	if (fd >= 0)
		consider(search, fd, path);
	else if (fd != -ENOENT)
		refuse(search, &err);
}

/* The caller frees it. */
static char *directory_of(const char *path, int root)
{
	char *directory = (root == OUR_ROOT ? realpath(path, NULL) : NULL) ?: strdup(path);
	char *slash = directory ? strrchr(directory, '/') : NULL;

	if (slash)
		*slash = '\0';
	else if (directory)
		directory[0] = '\0';
	return directory;
}

static void try_debug_link(struct search *search)
{
	const Elf64_Shdr *section = section_named(search->object, ".gnu_debuglink");
	struct cursor link = cursor_at_section(search->object, section);
	const char *name = cursor_string(&link, NAME_MAX + 1);
	struct error err;

	if (!section || search->found)
		return;
	cursor_take(&link, name ? -(strlen(name) + 1) % 4 : 0);
	search->checksum = cursor_unsigned(&link, 4);
	if (!name || link.failed || !name[0] || strchr(name, '/')) {
		error_set(&err, "its debug link is not a plain file name; rebuild or reinstall it");
		refuse(search, &err);
		return;
	}

	auto_free char *directory = directory_of(search->object->path, search->root);

	if (!directory) {
		search->status = -ENOMEM;
		return;
	}
	try_path(search, "%s/%s", directory, name);
	try_path(search, "%s/.debug/%s", directory, name);
	try_path(search, DEBUG_DIRECTORY "%s/%s", directory, name);
}

static struct object *find_separate(struct search *search)
{
	bool has_symbols = section_of_type(search->object, SHT_SYMTAB);

	if (section_named(search->object, ".debug_info") && has_symbols)
		return NULL;
	search->build_id = search->object->build_id;
	try_build_id(search);
	try_debug_link(search);
	if (!has_symbols)
		try_debuginfod(search);
	return take_pointer(search->found);
}

static struct object *find_supplement(struct search *search, const struct object *holder)
{
	struct cursor link = cursor_at_section(holder, section_named(holder, ".gnu_debugaltlink"));
	const char *path = cursor_string(&link, PATH_MAX);
	char build_id[BUILD_ID_TEXT_BYTES];

	if (!path || !build_id_text(link, build_id))
		return NULL;

	auto_free char *directory = directory_of(holder->path, search->root);

	search->build_id = build_id;
	try_build_id(search);
	if (path[0] == '/')
		try_path(search, "%s", path);
	else if (directory)
		try_path(search, "%s/%s", directory, path);
	try_debuginfod(search);
	search->build_id = NULL;
	return take_pointer(search->found);
}

int debug_files_find(const struct object *object, int root, struct debug_files *files,
		     string_list *warnings)
{
	struct search search = { .object = object, .root = root, .warnings = warnings };

	files->separate = find_separate(&search);
	files->supplement = find_supplement(&search, files->separate ?: object);
	return search.status;
}

void debug_files_close(struct debug_files *files)
{
	object_close(take_pointer(files->separate));
	object_close(take_pointer(files->supplement));
}
