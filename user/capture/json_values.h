/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"
#include "capture/distribution.h"

/* Each returns a new reference, or NULL when memory runs out. */

/* Any bytes, as valid UTF-8; null for NULL. */
json_t *json_text(const char *text);

/* A number up to 2^53, and above that a string of digits, which no tool rounds. */
json_t *json_exact(wide_sum value);

/* Sets a key of any bytes and takes `value`. A key already there gets a suffix. Returns 0 or -1. */
int json_set_unique(json_t *object, const char *key, json_t *value);

/* `container`, or NULL after releasing it if a step of filling it failed. */
json_t *json_unless_failed(json_t *container, int failed);

struct json_member {
	const char *key;
	json_t *value;
};

/* An object of an array of members. It takes their values, and is NULL if any of them is. */
#define json_from_members(members) json_object_of(members, ARRAY_SIZE(members))
json_t *json_object_of(const struct json_member *members, size_t count);
