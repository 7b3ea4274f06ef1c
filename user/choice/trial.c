// SPDX-License-Identifier: MIT
#include "choice/trial.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_OPEN_FOLDERS 4

static int make_folder(struct trial *trial, struct error *err)
{
	const char *parent = secure_getenv("TMPDIR") ?: "/tmp";
	auto_free char *folder = text_format("%s/uprof-trial-XXXXXX", *parent ? parent : "/tmp");

	if (!folder)
		return fail_no_memory(err);
	if (!mkdtemp(folder))
		return fail(err, -errno, "cannot make a folder in %s: %s; set TMPDIR to another",
			    parent, strerror(errno));
	trial->folder = take_pointer(folder);
	return 0;
}

int trial_run(struct trial *trial, struct record_options options, int pidfd, struct error *err)
{
	auto_free char *output = NULL;
	struct session *session = NULL;
	int status = make_folder(trial, err);

	if (status)
		return status;
	options.output = output = text_format("%s/capture", trial->folder);
	if (!output)
		return fail_no_memory(err);
	options.held_pidfd = fcntl(pidfd, F_DUPFD_CLOEXEC, 1);
	if (options.held_pidfd < 0)
		return fail(err, -errno, "cannot copy a descriptor: %s; raise ulimit -n",
			    strerror(errno));
	log_set_quiet(true);
	status = record_start(&options, &session, err) ?: record_until_stopped(session, err);
	if (!status)
		status = record_finish(session, err);
	record_free(session);
	log_set_quiet(false);
	if (!status)
		status = capture_open(output, CHECK_MANIFEST, &trial->capture, err);
	if (!status && trial->capture.stop_signal)
		return fail(err, -EINTR, "stopped before any function was chosen");
	return status;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)file, (void)kind, (void)place;
	remove(path);
	return 0;
}

void trial_close(struct trial *trial)
{
	capture_close(&trial->capture);
	if (trial->folder)
		nftw(trial->folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	free(take_pointer(trial->folder));
}
