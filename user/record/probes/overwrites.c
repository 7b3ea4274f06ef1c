// SPDX-License-Identifier: MIT
#include "record/probes/overwrites.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/inotify.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/procfs.h"
#include "record/governor/budget_state.h"
#include "record/probes/file_system.h"
#include "symbols/file.h"

struct guarded_file {
	size_t file;
	bool has_lease;
};

struct overwrites {
	VEC(struct guarded_file) files;
	int notifier; /* of writes to the files without a lease, or -1 */
	pthread_t releaser;
	bool has_releaser;
};

int overwrites_check_no_writer(const char *path, struct error *err)
{
	struct error ignored;
	auto_close int fd = file_open(OUR_ROOT, path, &ignored);

	/* SIGIO is not held yet and would end uprof; this signal is ignored. */
	if (fd < 0 || fcntl(fd, F_SETSIG, SIGURG))
		return 0;
	/*
	 * Other refusals are for want of CAP_LEASE, or of support in the file system. A remote one
	 * refuses as if there were a writer whenever the server has granted it no lease.
	 */
	if (!fcntl(fd, F_SETLEASE, F_RDLCK) || errno != EAGAIN || file_system_is_remote(fd))
		return 0;
	return fail(err, -ETXTBSY,
		    "%s is open for writing, so it may not be whole; try again when it is", path);
}

/* If this fails, the reader still looks each time it wakes. */
static void ask_for_notice(struct overwrites *overwrites, int fd)
{
	if (overwrites->notifier < 0) {
		overwrites->notifier = inotify_init1(IN_CLOEXEC);
		if (overwrites->notifier < 0)
			return;
		fcntl(overwrites->notifier, F_SETOWN, getpid());
		fcntl(overwrites->notifier, F_SETFL, O_ASYNC);
	}
	inotify_add_watch(overwrites->notifier, procfs_descriptor_path(fd).text, IN_MODIFY);
}

static const struct guarded_file *find_or_guard(struct session *session, size_t file)
{
	struct overwrites *overwrites = session->overwrites;
	int fd = plan_file(session->plan, file)->fd;
	struct guarded_file *added;

	vec_for_each(guarded, &overwrites->files)
		if (guarded->file == file)
			return guarded;
	if (vec_push(&overwrites->files, (struct guarded_file){ .file = file }))
		return NULL;
	added = &overwrites->files.items[overwrites->files.count - 1];
	added->has_lease = !fcntl(fd, F_SETLEASE, F_RDLCK);
	if (!added->has_lease)
		ask_for_notice(overwrites, fd);
	return added;
}

static void look_at(struct session *session, const struct guarded_file *guarded)
{
	const struct planned_file *file = plan_file(session->plan, guarded->file);

	/* A write from under an overlay, or from another machine, breaks no lease. */
	if (file_has_changed(file->fd, file->version) ||
	    (guarded->has_lease && fcntl(file->fd, F_GETLEASE) != F_RDLCK))
		session->overwritten = session->overwritten ?: file->path;
}

int overwrites_guard(struct session *session, size_t file, struct error *err)
{
	const struct guarded_file *guarded = find_or_guard(session, file);
	const struct planned_file *planned = plan_file(session->plan, file);

	if (!guarded)
		return fail_no_memory(err);
	/* A writer that the lease holds back has changed nothing yet. */
	if (!file_has_changed(planned->fd, planned->version))
		return 0;
	session->overwritten = session->overwritten ?: planned->path;
	return fail(err, -ETXTBSY, "%s was overwritten after uprof had read it; start again",
		    planned->path);
}

static void release(const struct session *session)
{
	vec_for_each(guarded, &session->overwrites->files)
		if (guarded->has_lease)
			fcntl(plan_file(session->plan, guarded->file)->fd, F_SETLEASE, F_UNLCK);
}

static void *release_when_detached(void *argument)
{
	const struct session *session = argument;

	if (session->budget)
		closer_wait(session->budget->governor.closer);
	closer_wait(session->closer);
	release(session);
	return NULL;
}

void overwrites_release_later(struct session *session)
{
	struct overwrites *overwrites = session->overwrites;

	if (!overwrites->files.count)
		return;
	overwrites->has_releaser =
		!pthread_create(&overwrites->releaser, NULL, release_when_detached, session);
	if (!overwrites->has_releaser)
		release_when_detached(session);
}

void overwrites_await_release(struct session *session)
{
	struct overwrites *overwrites = session->overwrites;

	if (!overwrites || !overwrites->has_releaser)
		return;
	pthread_join(overwrites->releaser, NULL);
	overwrites->has_releaser = false;
}

void overwrites_free(struct session *session)
{
	if (!session->overwrites)
		return;
	release(session);
	close_descriptor(&session->overwrites->notifier);
	vec_free(&session->overwrites->files);
	free(take_pointer(session->overwrites));
}

static int open_guard(struct session *session, struct error *err)
{
	session->overwrites = calloc(1, sizeof(*session->overwrites));
	if (!session->overwrites)
		return fail_no_memory(err);
	session->overwrites->notifier = -1;
	return 0;
}

static int run(struct session *session, int64_t now_ns, struct error *err)
{
	(void)now_ns;
	(void)err;
	vec_for_each(guarded, &session->overwrites->files)
		look_at(session, guarded);
	return 0;
}

static int save(struct session *session, struct error *err)
{
	if (!session->overwritten || session->is_snapshot)
		return 0;
	log_warning(
		"%s is being overwritten, so tracing has ended: the probes would corrupt the new code",
		session->overwritten);
	return recording_count_error(
		       session->recording, "fileOverwritten",
		       "a probed file was opened for writing, which ended the capture early; install by renaming",
		       1)
		       ? fail_no_memory(err)
		       : 0;
}

const struct recorder overwrites_recorder = {
	.open = open_guard,
	.run = run,
	.save = save,
};
