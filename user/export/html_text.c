// SPDX-License-Identifier: MIT
#include "export/html_text.h"

#include <limits.h>

#include "base/text.h"
#include "capture/json_values.h"

json_t *html_text(const char *text)
{
	auto_free char *escaped = text_printable(text ?: "");

	return json_string(escaped);
}

bool html_notes_open(struct html_notes *notes)
{
	*notes = (struct html_notes){ .page.width = INT_MAX };
	notes->page.to = open_memstream(&notes->text, &notes->length);
	return notes->page.to;
}

json_t *html_notes_close(struct html_notes *notes)
{
	json_t *text = fclose(notes->page.to) ? NULL : json_text(notes->text);

	free(notes->text);
	return text;
}
