/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/fields.h"
#include "capture/format.h"
#include "capture/reader.h"

/*
 * A section is what a capture holds beside its rows: the object `sections.NAME` of the manifest,
 * and perhaps the file NAME.bin, which that object lists. Readers ignore names they do not know.
 */

struct section {
	struct fields facts;	 /* its object is NULL if the capture has no such section */
	struct listed_file file; /* checked against its SHA-256; `content` is NULL without a file */
	struct fields parents[2];
	struct error fault;
};

/* Unchecked, and borrowed from the manifest. NULL if the capture has no such section. */
const json_t *section_facts(const struct capture *capture, const char *name);

static inline bool capture_has_section(const struct capture *capture, const char *name)
{
	return section_facts(capture, name);
}

/* The caller closes `section`, after failure too, and does not move it. */
int section_open(const struct capture *capture, const char *name, struct section *section,
		 struct error *err);
void section_close(struct section *section);

/* Fails, as for a damaged capture, if reading its facts has met a fault. */
int section_check(const struct capture *capture, const struct section *section, struct error *err);

/* Checks the known sections' files, so that damage is refused whichever view is asked for. */
int sections_verify(const struct capture *capture, struct error *err);
