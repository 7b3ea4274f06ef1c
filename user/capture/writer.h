/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "capture/output.h"
#include "capture/recording.h"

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

/* Writes the capture and publishes its manifest last. A failure leaves no part of it behind. */
int capture_write(struct capture_output *output, const struct recording *recording,
		  const struct capture_facts *facts, struct error *err);
