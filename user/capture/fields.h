/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"
#include "capture/distribution.h"

/*
 * Checked access to one object of a manifest. The first fault is kept and later ones are ignored,
 * so a caller reads every field and then looks once. After a fault, values are zero or NULL.
 */
struct fields {
	json_t *object;
	const struct fields *parent;
	const char *key;     /* in the parent */
	struct error *fault; /* its message is empty until there is one */
};

/* An optional field may be absent or null. */
enum presence {
	OPTIONAL,
	REQUIRED,
};

static inline bool fields_failed(const struct fields *fields)
{
	return fields->fault->message[0];
}

/* Records "PATH.KEY " and then the text. `key` is NULL for the object itself. */
PRINTF_LIKE(3, 4)
void fields_reject(const struct fields *fields, const char *key, const char *format, ...);

/* The result refers to `fields` and `key`. Its object is NULL if absent. */
struct fields field_object(const struct fields *fields, const char *key, enum presence presence);

/* An object in the list under `key`. */
struct fields field_item(const struct fields *parent, const char *key, size_t index);

/*
 * The object's keys by name, since tools reorder them, and then NULL. The caller frees the list,
 * which is NULL when memory runs out.
 */
const char **fields_sorted_keys(const struct fields *fields);

/* Borrowed from the manifest. */
json_t *field_array(const struct fields *fields, const char *key, enum presence presence);
json_t *field_text_array(const struct fields *fields, const char *key, enum presence presence);
const char *field_text(const struct fields *fields, const char *key, enum presence presence);

/* A whole number, not negative, in any spelling: 1000, 1e3, 1000.0 or "1000". */
wide_sum field_sum(const struct fields *fields, const char *key, enum presence presence);
/* The same, of a value in the list under `key`. */
wide_sum whole_of(const struct fields *fields, const char *key, const json_t *value);
/* As field_sum(), below 2^63. */
uint64_t field_count(const struct fields *fields, const char *key, enum presence presence);
/* Any number from 0 to `most`, quoted or not. It is required. */
double field_figure(const struct fields *fields, const char *key, double most);
