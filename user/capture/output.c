// SPDX-License-Identifier: MIT
#include "capture/output.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"
#include "base/writing.h"
#include "capture/format.h"

#define FOLDER_MODE 0700
#define FILE_MODE 0600
#define MAX_DEFAULT_NAMES 10000
#define CLAIM_NOTE "uprof is still recording this capture, or was killed before it finished.\n"

struct capture_output {
	char *path;
	char *name; /* within `parent` */
	int parent;
	int folder;
	int claim;
	uid_t owner; /* -1, as is `group`, unless under sudo */
	gid_t group;
	bool made_folder;
	bool changed_folder;
	struct stat folder_before;
	bool published;
	VEC(char *) files;
};

void capture_find_owner(uid_t *owner, gid_t *group)
{
	const char *user_id = getenv("SUDO_UID");
	const char *group_id = getenv("SUDO_GID");
	struct error ignored;
	uint64_t id;

	*owner = (uid_t)-1;
	*group = (gid_t)-1;
	if (geteuid() || !user_id || parse_count(user_id, 0, UINT32_MAX - 1, &id, &ignored))
		return;
	*owner = (uid_t)id;
	if (group_id && !parse_count(group_id, 0, UINT32_MAX - 1, &id, &ignored))
		*group = (gid_t)id;
}

/* Some file systems have no modes or owners, and a capture there is better than none. */
static int set_access(int fd, mode_t mode, uid_t owner, gid_t group)
{
	if (!fchmod(fd, mode) && !fchown(fd, owner, group))
		return 0;
	if (errno == EPERM || errno == EINVAL || errno == EOPNOTSUPP || errno == ENOSYS)
		return 0;
	return -errno;
}

static int create_private(const struct capture_output *output, const char *name)
{
	auto_close int fd =
		openat(output->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	int status;

	if (fd < 0)
		return -errno;
	status = set_access(fd, FILE_MODE, output->owner, output->group);
	if (status)
		unlinkat(output->folder, name, 0);
	return status ? status : take_descriptor(&fd);
}

static bool folder_has(const struct capture_output *output, const char *name)
{
	struct stat file;

	return !fstatat(output->folder, name, &file, AT_SYMLINK_NOFOLLOW);
}

/* Apart from the claim. */
static int check_empty(const struct capture_output *output)
{
	auto_closedir DIR *folder = listing_open(output->folder, ".");
	const struct dirent *entry;

	if (!folder)
		return -errno;
	while ((entry = readdir(folder)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    strcmp(entry->d_name, UNFINISHED_NAME) != 0)
			return -EEXIST;
	return 0;
}

static int open_parent(struct capture_output *output, const struct capture_output *outer)
{
	auto_free char *for_parent = strdup(output->path);
	auto_free char *for_name = strdup(output->path);

	if (!for_parent || !for_name)
		return -ENOMEM;
	output->name = strdup(basename(for_name));
	if (!output->name)
		return -ENOMEM;
	output->parent = outer ? fcntl(outer->folder, F_DUPFD_CLOEXEC, 0)
			       : open(dirname(for_parent), O_PATH | O_DIRECTORY | O_CLOEXEC);
	return output->parent < 0 ? -errno : 0;
}

static int open_folder(struct capture_output *output, bool may_exist)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

	output->made_folder = !mkdirat(output->parent, output->name, FOLDER_MODE);
	if (!output->made_folder && (errno != EEXIST || !may_exist))
		return -errno;
	/* The umask may have taken the owner's own rights away. */
	if (output->made_folder && geteuid() &&
	    fchmodat(output->parent, output->name, FOLDER_MODE, AT_SYMLINK_NOFOLLOW))
		log_debug("cannot set the mode of %s: %s", output->name, strerror(errno));
	output->folder = openat(output->parent, output->name, flags);
	if (output->folder < 0)
		return errno == ENOTDIR || errno == ELOOP ? -EEXIST : -errno;
	return 0;
}

/* A shared folder, or somebody else's, is not ours to close. The files in it are still private. */
static int make_folder_private(struct capture_output *output)
{
	struct stat *before = &output->folder_before;

	if (fstat(output->folder, before))
		return -errno;
	if ((before->st_mode & S_ISVTX) ||
	    (before->st_uid != geteuid() && before->st_uid != output->owner))
		return 0;
	output->changed_folder = true;
	return set_access(output->folder, FOLDER_MODE, output->owner, output->group);
}

static int take_claim(struct capture_output *output)
{
	IGNORE_SIZE_SIGNAL_IN_SCOPE;
	int status = check_empty(output);

	if (!status)
		status = create_private(output, UNFINISHED_NAME);
	if (status == -EEXIST)
		output->made_folder = false;
	if (status < 0)
		return status;
	output->claim = status;
	/* Another uprof may have claimed and published between the first look and our claim. */
	status = check_empty(output);
	if (!status)
		status = make_folder_private(output);
	return status ? status : write_all(output->claim, CLAIM_NOTE, strlen(CLAIM_NOTE));
}

static int explain_refusal(const struct capture_output *output, int status, struct error *err)
{
	const char *obstacle = "is not empty";

	if (status == -ENOENT || status == -ENOTDIR)
		return fail(
			err, status,
			"cannot create %s: its parent folder does not exist; make that first, or choose another with -o",
			output->path);
	if (status != -EEXIST)
		return output_fail(output, status, err);
	if (output->folder < 0)
		obstacle = "is a file or a link, not a folder";
	else if (folder_has(output, MANIFEST_NAME))
		obstacle = "holds a capture";
	else if (output->claim < 0 && folder_has(output, UNFINISHED_NAME))
		obstacle = "is claimed by another uprof, which is running or was killed";
	return fail(err, status, "%s already exists and %s; choose another with -o, or remove it",
		    output->path, obstacle);
}

/* Takes `path`, which is NULL if memory ran out. `outer` may be NULL. */
static int claim_path(char *path, const struct capture_output *outer, bool may_exist,
		      struct capture_output **claimed, struct error *err)
{
	struct capture_output *output = path ? malloc(sizeof(*output)) : NULL;
	int status;

	if (!output) {
		free(path);
		return fail_no_memory(err);
	}
	*output = (struct capture_output){ .path = path, .parent = -1, .folder = -1, .claim = -1 };
	capture_find_owner(&output->owner, &output->group);
	status = open_parent(output, outer);
	if (!status)
		status = open_folder(output, may_exist);
	if (!status)
		status = take_claim(output);
	if (status) {
		explain_refusal(output, status, err);
		capture_output_free(output);
		return status;
	}
	*claimed = output;
	return 0;
}

char *capture_name_stem(const char *program)
{
	char name[65];

	snprintf(name, sizeof(name), "%s", program ? text_base_name(program) : "capture");
	for (char *at = name; *at; at++)
		if (!isascii(*at) || (!isalnum(*at) && !strchr("+-.", *at)))
			*at = '_';
	return text_format("uprof-%s", name);
}

char *capture_default_name(const char *program)
{
	auto_free char *stem = capture_name_stem(program);
	time_t now = time(NULL);
	char stamp[32] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);
	return stem ? text_format("%s-%s", stem, stamp) : NULL;
}

int capture_output_claim(const char *path, const char *program, struct capture_output **output,
			 struct error *err)
{
	auto_free char *name = NULL;
	int status;

	if (path)
		return claim_path(strdup(path), NULL, true, output, err);
	name = capture_default_name(program);
	if (!name)
		return fail_no_memory(err);
	status = claim_path(strdup(name), NULL, false, output, err);
	for (int i = 2; status == -EEXIST && i <= MAX_DEFAULT_NAMES; i++)
		status = claim_path(text_format("%s-%d", name, i), NULL, false, output, err);
	return status;
}

int output_claim_within(const struct capture_output *outer, const char *name,
			struct capture_output **output, struct error *err)
{
	const char *slash = text_ends_with(outer->path, "/") ? "" : "/";

	return claim_path(text_format("%s%s%s", outer->path, slash, name), outer, false, output,
			  err);
}

int output_folder(const struct capture_output *output)
{
	return output->folder;
}

const char *capture_output_path(const struct capture_output *output)
{
	return output->path;
}

int output_create_file(struct capture_output *output, const char *name)
{
	auto_free char *copy = strdup(name);
	int fd;

	if (!copy || vec_reserve(&output->files, output->files.count + 1))
		return -ENOMEM;
	fd = create_private(output, name);
	if (fd >= 0)
		output->files.items[output->files.count++] = take_pointer(copy);
	return fd;
}

int output_begin_manifest(struct capture_output *output)
{
	int fd;

	if (output->published)
		return -EEXIST;
	if (ftruncate(output->claim, 0) || lseek(output->claim, 0, SEEK_SET))
		return -errno;
	fd = fcntl(output->claim, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

int output_publish(struct capture_output *output)
{
	int folder = output->folder;
	int failed;

	if (fsync(output->claim) && errno != EINVAL)
		return -errno;
	failed = renameat2(folder, UNFINISHED_NAME, folder, MANIFEST_NAME, RENAME_NOREPLACE);
	/* NFS lacks the flag; the claim has kept other uprofs out. */
	if (failed && errno == EINVAL && !folder_has(output, MANIFEST_NAME))
		failed = renameat(folder, UNFINISHED_NAME, folder, MANIFEST_NAME);
	if (failed)
		return -errno;
	output->published = true;
	fsync(folder);
	return 0;
}

void output_discard(struct capture_output *output)
{
	vec_for_each(name, &output->files) {
		if (!output->published)
			unlinkat(output->folder, *name, 0);
		free(*name);
	}
	vec_free(&output->files);
	if (output->claim >= 0 && !output->published)
		unlinkat(output->folder, UNFINISHED_NAME, 0);
	close_descriptor(&output->claim);
}

int output_fail(const struct capture_output *output, int status, struct error *err)
{
	if (status == -ENOMEM)
		return fail_no_memory(err);
	return fail(err, status, "cannot write the capture %s: %s; %s", output->path,
		    strerror(-status), write_remedy(-status));
}

void capture_output_free(struct capture_output *output)
{
	const struct stat *before;

	if (!output)
		return;
	before = &output->folder_before;
	output_discard(output);
	if (!output->published && output->made_folder)
		unlinkat(output->parent, output->name, AT_REMOVEDIR);
	else if (!output->published && output->changed_folder)
		set_access(output->folder, before->st_mode & ALLPERMS, before->st_uid,
			   before->st_gid);
	close_descriptor(&output->folder);
	close_descriptor(&output->parent);
	free(output->name);
	free(output->path);
	free(output);
}
