/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"
#include "record/record.h"

/* A short, silent recording that is read at once and not kept. It starts as zeroes. */
struct trial {
	char *folder;
	struct capture capture;
};

/*
 * `pidfd` is that of `options.pid`, and is borrowed. Fails with -EINTR if a signal ended it. Close
 * it after a failure too.
 */
int trial_run(struct trial *trial, struct record_options options, int pidfd, struct error *err);
void trial_close(struct trial *trial);
