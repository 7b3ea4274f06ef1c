/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "capture/recording.h"

/* A folder claimed for a capture, before tracing starts. */
struct capture_output;

struct capture_facts {
	int64_t pid; /* 0 when every user of a file was traced */
	const char *program;
	char *const *command_line; /* uprof's own; ends with NULL */
	const char *comment;	   /* or NULL */
	const char *link_kind;	   /* how the probes were attached */
	int64_t slower_than_ns;	   /* only slower calls got rows; 0 for all */
	int64_t started_ns;
	int64_t finished_ns;
	int64_t started_realtime_ns;
	int stop_signal; /* or 0 */
};

/* uprof-PROGRAM and uprof-PROGRAM-TIMESTAMP, for the caller to free; NULL if memory runs out. */
char *capture_name_stem(const char *program);
char *capture_default_name(const char *program);

/* Who is given a capture: under sudo the invoking user, and otherwise -1 for no change. */
void capture_find_owner(uid_t *owner, gid_t *group);

/*
 * Claims `path`, or uprof-PROGRAM-TIMESTAMP if it is NULL, and proves that it can be written. Only
 * its owner can read it: under sudo, the invoking user.
 */
int capture_output_claim(const char *path, const char *program, struct capture_output **output,
			 struct error *err);

const char *capture_output_path(const struct capture_output *output);

/* Writes the capture and publishes its manifest last. A failure leaves no part of it behind. */
int capture_write(struct capture_output *output, const struct recording *recording,
		  const struct capture_facts *facts, struct error *err);

/* Also removes the folder, if the claim made it and no capture was published there. */
void capture_output_free(struct capture_output *output);
