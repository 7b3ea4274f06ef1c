/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/vec.h"

typedef VEC(char *) string_list;

/* Takes `text`, which may be the NULL of a failed allocation. Returns 0 or -ENOMEM. */
static inline int string_list_take(string_list *list, char *text)
{
	if (text && !vec_push(list, text))
		return 0;
	free(text);
	return -ENOMEM;
}

static inline void string_list_free(string_list *list)
{
	vec_for_each(text, list)
		free(*text);
	vec_free(list);
}
