/* SPDX-License-Identifier: MIT */
/* These targets print lines of FUNCTION, EXPRESSION and the value that it must have, in JSON. */
#pragma once

#include "serve.h"

#define NUMBER_IN(function, text, value) printf("%s\t%s\t%ld\n", function, text, (long)(value))
#define NUMBER(text, value) NUMBER_IN(__func__, text, value)
#define UNSIGNED(text, value) printf("%s\t%s\t%lu\n", __func__, text, (unsigned long)(value))
#define STRING(text, value) printf("%s\t%s\t\"%s\"\n", __func__, text, value)
#define UNREAD(text) printf("%s\t%s\tnull\n", __func__, text)

/* The compiler gives the same text its meaning. */
#define SAME(expression) NUMBER(#expression, expression)
