/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/record.h"

/* The functions to time when the user names none. It starts as zeroes. */
struct choice {
	VEC(char *) patterns;
	int pidfd; /* of the process that they were chosen for */
};

/*
 * Samples `options->pid`, then probes the functions with the most time under the options' budget to
 * see which of them return. Fails with the reason if there is none to time, and with -EINTR on a
 * signal. Free the choice either way.
 */
int choice_make(const struct record_options *options, struct choice *choice, struct error *err);
void choice_free(struct choice *choice);
