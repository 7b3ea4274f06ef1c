/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/vec.h"
#include "cli/completion/line.h"

struct offer {
	char *name;
	char *description;
};

/* What may follow at the cursor. Completion is a courtesy, so what fails is left out in silence. */
struct offers {
	const char *typed; /* the end of the current word that the names must begin with */
	const char *kind;  /* NULL, or what the shell is to complete or explain; see complete.h */
	VEC(struct offer) list;
};

/* Copies both, if the name fits what is typed. `description` may be NULL. */
void offers_add(struct offers *offers, const char *name, const char *description);

void offers_print(struct offers *offers, const struct typed_line *line);
void offers_free(struct offers *offers);
