/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "output/page.h"

/* Text for the HTML page. Values are new references, or NULL when memory runs out. */

/* With its control codes escaped; empty for NULL. */
json_t *html_text(const char *text);

/* Gathers what a view prints, a paragraph on each line. It must not move while it is open. */
struct html_notes {
	struct page page;
	char *text;
	size_t length;
};

/* False when memory runs out; otherwise it must be closed. */
bool html_notes_open(struct html_notes *notes);
json_t *html_notes_close(struct html_notes *notes);
