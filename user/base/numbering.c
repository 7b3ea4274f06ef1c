// SPDX-License-Identifier: MIT
#include "base/numbering.h"

#include <errno.h>
#include <jansson.h>

/* A Jansson object is a hash table whose seed the texts' author cannot know. */

ssize_t numbering_find(const struct numbering *numbering, const char *text)
{
	const json_t *number = json_object_get(numbering->numbers, text);

	return number ? (ssize_t)json_integer_value(number) : -ENOENT;
}

ssize_t numbering_add(struct numbering *numbering, const char *text)
{
	ssize_t number = numbering_find(numbering, text);

	if (number >= 0)
		return number;
	numbering->numbers = numbering->numbers ?: json_object();
	if (json_object_set_new_nocheck(numbering->numbers, text,
					json_integer((json_int_t)numbering->count)))
		return -ENOMEM;
	return (ssize_t)numbering->count++;
}

void numbering_free(struct numbering *numbering)
{
	json_decref(numbering->numbers);
	*numbering = (struct numbering){ 0 };
}
