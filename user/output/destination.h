/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/*
 * Where an export goes. A plain file appears whole or not at all, replacing any that was there; a
 * pipe or a device is written as it comes. All zeroes is a closed one.
 */
struct destination {
	FILE *stream;
	const char *name;     /* for messages */
	char *final_path;     /* NULL if written as it comes */
	char *temporary_path; /* NULL while the file has no name */
};

/*
 * `path` is NULL or "-" for standard output, and is borrowed. The files of `capture`, if any, are
 * refused. The caller closes `destination`, after failure too.
 */
int destination_open(struct destination *destination, const char *path,
		     const struct capture *capture, struct error *err);
int destination_commit(struct destination *destination, struct error *err);

/* Discards what was not committed. */
void destination_close(struct destination *destination);

/* Words `status` as a failure to write there, with its remedy, and returns it. */
int destination_fail(const struct destination *destination, int status, struct error *err);
