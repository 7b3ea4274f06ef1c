// SPDX-License-Identifier: MIT
#include "capture/fields.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

void fields_reject(const struct fields *fields, const char *key, const char *format, ...)
{
	struct error *fault = fields->fault;
	va_list arguments;
	char text[512];

	if (fields_failed(fields))
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!key) {
		key = fields->key;
		fields = fields->parent;
	}
	error_set(fault, "%.200s %s", key, text);
	for (; fields && fields->key; fields = fields->parent)
		error_set(fault, "%.200s.%s", fields->key, fault->message);
}

static json_t *field_value(const struct fields *fields, const char *key, enum presence presence)
{
	json_t *value = json_object_get(fields->object, key);

	if (value && !json_is_null(value))
		return value;
	if (presence == REQUIRED)
		fields_reject(fields, key, "is missing");
	return NULL;
}

static json_t *field_typed(const struct fields *fields, const char *key, enum presence presence,
			   json_type type, const char *type_name)
{
	json_t *value = field_value(fields, key, presence);

	if (!value || json_typeof(value) == type)
		return value;
	fields_reject(fields, key, "is not %s", type_name);
	return NULL;
}

struct fields field_object(const struct fields *fields, const char *key, enum presence presence)
{
	return (struct fields){
		.object = field_typed(fields, key, presence, JSON_OBJECT, "an object"),
		.parent = fields,
		.key = key,
		.fault = fields->fault,
	};
}

json_t *field_array(const struct fields *fields, const char *key, enum presence presence)
{
	return field_typed(fields, key, presence, JSON_ARRAY, "a list");
}

json_t *field_text_array(const struct fields *fields, const char *key, enum presence presence)
{
	json_t *array = field_array(fields, key, presence);

	for (size_t i = 0; i < json_array_size(array); i++) {
		if (!json_string_value(json_array_get(array, i))) {
			fields_reject(fields, key, "is not a list of strings");
			return NULL;
		}
	}
	return array;
}

const char *field_text(const struct fields *fields, const char *key, enum presence presence)
{
	return json_string_value(field_typed(fields, key, presence, JSON_STRING, "a string"));
}

static bool whole_from_real(double real, wide_sum *whole)
{
	if (!(real >= 0 && real < 0x1p127) || real != floor(real))
		return false;
	*whole = (wide_sum)real;
	return true;
}

static bool whole_from_text(const char *text, wide_sum *whole)
{
	char *end;

	if (!strspn(text, DIGITS) || text[strspn(text, DIGITS ".eE+-")])
		return false;
	if (text[strspn(text, DIGITS)])
		return whole_from_real(strtod(text, &end), whole) && !*end;
	for (*whole = 0; *text; text++) {
		if (*whole >= (wide_sum)-1 / 10)
			return false;
		*whole = *whole * 10 + (*text - '0');
	}
	return true;
}

wide_sum whole_of(const struct fields *fields, const char *key, const json_t *value)
{
	wide_sum whole = 0;

	if (!value)
		return 0;
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		return json_integer_value(value);
	if (json_is_real(value) && whole_from_real(json_real_value(value), &whole))
		return whole;
	if (json_is_string(value) && whole_from_text(json_string_value(value), &whole))
		return whole;
	fields_reject(fields, key, "is not a whole number of zero or more");
	return 0;
}

wide_sum field_sum(const struct fields *fields, const char *key, enum presence presence)
{
	return whole_of(fields, key, field_value(fields, key, presence));
}

uint64_t field_count(const struct fields *fields, const char *key, enum presence presence)
{
	wide_sum whole = field_sum(fields, key, presence);

	if (whole <= INT64_MAX)
		return (uint64_t)whole;
	fields_reject(fields, key, "is too large");
	return 0;
}

double field_figure(const struct fields *fields, const char *key, double most)
{
	const json_t *value = json_object_get(fields->object, key);
	json_auto_t *quoted = json_loads(json_string_value(value) ?: "", JSON_DECODE_ANY, NULL);
	double figure = json_number_value(quoted ?: value);

	if (json_is_number(quoted ?: value) && figure >= 0 && figure <= most)
		return figure;
	fields_reject(fields, key, "is not a number from 0 to %g", most);
	return 0;
}

struct fields field_item(const struct fields *parent, const char *key, size_t index)
{
	return (struct fields){
		.object = json_array_get(json_object_get(parent->object, key), index),
		.parent = parent,
		.key = key,
		.fault = parent->fault,
	};
}

static int compare_keys(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

const char **fields_sorted_keys(const struct fields *fields)
{
	const char **keys = calloc(json_object_size(fields->object) + 1, sizeof(*keys));
	size_t count = 0;

	if (!keys)
		return NULL;
	for (void *at = json_object_iter(fields->object); at;
	     at = json_object_iter_next(fields->object, at))
		keys[count++] = json_object_iter_key(at);
	qsort(keys, count, sizeof(*keys), compare_keys);
	return keys;
}
