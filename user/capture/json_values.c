// SPDX-License-Identifier: MIT
#include "capture/json_values.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/format.h"

json_t *json_text(const char *text)
{
	auto_free char *valid = NULL;

	if (!text)
		return json_null();
	valid = text_valid_utf8(text);
	return json_string(valid);
}

json_t *json_exact(wide_sum value)
{
	char digits[40] = { 0 };
	char *first = &digits[sizeof(digits) - 1];

	if (value <= LARGEST_JSON_INTEGER)
		return json_integer((json_int_t)value);
	for (; value; value /= 10)
		*--first = (char)('0' + value % 10);
	return json_string(first);
}

int json_set_unique(json_t *object, const char *key, json_t *value)
{
	auto_free char *valid = text_valid_utf8(key);
	auto_free char *suffixed = NULL;
	const char *unique = valid;

	for (unsigned int i = 2; unique && json_object_get(object, unique); i++) {
		free(suffixed);
		suffixed = text_format("%s #%u", valid, i);
		unique = suffixed;
	}
	return json_object_set_new(object, unique, value);
}

json_t *json_unless_failed(json_t *container, int failed)
{
	if (!failed)
		return container;
	json_decref(container);
	return NULL;
}

json_t *json_object_of(const struct json_member *members, size_t count)
{
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = 0; i < count; i++)
		failed |= json_object_set_new(object, members[i].key, members[i].value);
	return json_unless_failed(object, failed);
}
