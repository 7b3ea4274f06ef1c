// SPDX-License-Identifier: MIT
#include "symbols/needed.h"

#include <string.h>

#include "arch/abi.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/tables.h"

#define USUAL_FOLDERS                                                               \
	"/usr/local/lib:/lib/" ARCH_LIBRARY_FOLDER ":/usr/lib/" ARCH_LIBRARY_FOLDER \
	":/lib64:/usr/lib64:/lib:/usr/lib:$ORIGIN"

static const char *folders_under(const struct object *object, int64_t tag)
{
	uint64_t offset = dynamic_value(object, tag);

	return offset ? dynamic_path(object, offset) : NULL;
}

static char *path_in(const struct object *user, const char *folder, int length, const char *name)
{
	static const char *const origins[] = { "$ORIGIN", "${ORIGIN}" };
	int own_length = (int)(text_base_name(user->path) - user->path);

	for (size_t i = 0; i < ARRAY_SIZE(origins); i++) {
		int skip = (int)strlen(origins[i]);

		if (text_starts_with(folder, origins[i]))
			return text_format("%.*s%.*s/%s", own_length ? own_length - 1 : 1,
					   own_length ? user->path : ".", length - skip,
					   folder + skip, name);
	}
	return text_format("%.*s/%s", length, folder, name);
}

/* Takes `candidate`. */
static int try_path(int root, char *candidate, char **path)
{
	struct error ignored;
	int fd = candidate ? file_open(root, candidate, &ignored) : -ENOMEM;

	if (fd >= 0) {
		*path = candidate;
		return fd;
	}
	free(candidate);
	return fd == -ENOMEM ? fd : -ENOENT;
}

int needed_open(const struct object *user, const struct object *program, int root, const char *name,
		char **path)
{
	const struct {
		const struct object *origin;
		const char *folders;
	} lists[] = {
		{ user, folders_under(user, DT_RUNPATH) ?: folders_under(user, DT_RPATH) },
		{ user, getenv("LD_LIBRARY_PATH") },
		{ program ?: user, program ? folders_under(program, DT_RPATH) : NULL },
		{ user, USUAL_FOLDERS },
	};

	if (strchr(name, '/'))
		return try_path(root, strdup(name), path);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const char *folder = lists[i].folders; folder && *folder;) {
			int length = (int)strcspn(folder, ":");
			int fd = try_path(root, path_in(lists[i].origin, folder, length, name),
					  path);

			if (fd != -ENOENT)
				return fd;
			folder += length + (folder[length] == ':');
		}
	}
	return -ENOENT;
}
