/* SPDX-License-Identifier: MIT */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/confined.h"
#include "symbols/object.h"

/* libdw trusts its input too far to run anywhere but in the child that this starts. */

struct dwarf_source {
	const struct object *holder;
	const struct object *supplement; /* or NULL */
};

/* As a confined_job. */
typedef int dwarf_job(Dwarf *dwarf, const void *context, int output);

/* As confined_run(), or -ENODATA without DWARF, or -EFBIG for too much. */
int dwarf_job_run(struct dwarf_source source, dwarf_job *job, const void *context,
		  byte_list *answer);

/* Describes a failure of dwarf_job_run(). */
int dwarf_job_fail(struct dwarf_source source, int status, struct error *err);
