// SPDX-License-Identifier: MIT
#include "output/phrase.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

#define ELLIPSIS "..."

void phrase_add(struct phrase *phrase, const char *format, ...)
{
	size_t used = strlen(phrase->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase->text + used, sizeof(phrase->text) - used, format, arguments);
	va_end(arguments);
}

struct phrase phrase_name(const char *name, int most)
{
	auto_free char *printable = text_printable(name);
	const char *text = printable ?: "(out of memory)";
	int width = text_width(text);
	int tail = most / 3;
	int head = most - tail - (int)strlen(ELLIPSIS);
	struct phrase phrase = { "" };

	if (width <= most)
		phrase_add(&phrase, "%s", text);
	else
		phrase_add(&phrase, "%.*s" ELLIPSIS "%s", (int)(text_skip(text, head) - text), text,
			   text_skip(text, width - tail));
	return phrase;
}

struct phrase phrase_count(uint64_t count, const char *noun)
{
	struct phrase phrase = { "" };

	phrase_add(&phrase, "%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
	return phrase;
}

struct quantity format_figure(double ns)
{
	return isnan(ns) ? (struct quantity){ "-" } : format_duration(ns);
}

struct quantity format_share(double part, double whole)
{
	struct quantity share = { "-" };
	double percent = whole > 0 ? 100 * part / whole : NAN;

	if (percent > 0 && percent < 0.5)
		return (struct quantity){ "<1%" };
	if (!isnan(percent))
		snprintf(share.text, sizeof(share.text), "%.0f%%", percent);
	return share;
}

bool name_list_add(struct name_list *list, const char *name)
{
	if (++list->count > list->most)
		return false;
	phrase_add(&list->shown, "%s%s", list->count > 1 ? ", " : "",
		   phrase_name(name, NAME_WIDTH).text);
	return true;
}

struct phrase name_list_text(const struct name_list *list)
{
	struct phrase text = list->shown;

	if (list->count > list->most)
		phrase_add(&text, " and %s more", format_count(list->count - list->most).text);
	return text;
}

struct quantity format_fine_share(double part, double whole)
{
	struct quantity share = { "-" };

	if (whole > 0 && part >= whole)
		return (struct quantity){ "100%" };
	if (whole > 0 && part > 0 && part < whole / 2000)
		return (struct quantity){ "<0.1%" };
	if (whole > 0)
		snprintf(share.text, sizeof(share.text), "%.1f%%", MIN(100 * part / whole, 99.9));
	return share;
}
