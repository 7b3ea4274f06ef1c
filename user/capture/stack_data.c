// SPDX-License-Identifier: MIT
#include "capture/stack_data.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/sections.h"
#include "capture/string_pool.h"

#define MAX_NAME_TABLE_BYTES (64U << 20)
#define MAX_WARNINGS 20

int stack_data_init(struct stack_data *data)
{
	*data = (struct stack_data){ 0 };
	if (vec_push(&data->strings, strdup("")) || !data->strings.items[0] ||
	    vec_push(&data->files, (struct stack_file){ 0 }) ||
	    vec_push(&data->nodes, (struct stack_node){ 0 }) ||
	    vec_push(&data->threads, (struct stack_thread){ 0 }))
		return -ENOMEM;
	return 0;
}

void stack_data_free(struct stack_data *data)
{
	for (size_t i = 0; i < data->strings.count; i++)
		free(data->strings.items[i]);
	vec_free(&data->strings);
	vec_free(&data->losses);
	vec_free(&data->warnings);
	vec_free(&data->files);
	vec_free(&data->functions);
	vec_free(&data->places);
	vec_free(&data->locations);
	vec_free(&data->nodes);
	vec_free(&data->threads);
	vec_free(&data->totals);
	vec_free(&data->timeline);
	vec_free(&data->kept_intervals);
	intmap_free(&data->string_by_hash);
}

uint32_t stack_data_intern(struct stack_data *data, const char *text)
{
	auto_free char *valid = text && *text ? text_valid_utf8(text) : NULL;
	uint64_t key, index;

	if (!valid)
		return STACK_NO_TEXT;
	for (key = string_hash(valid, strlen(valid));
	     intmap_get(&data->string_by_hash, key, &index); key++)
		if (!strcmp(data->strings.items[index], valid))
			return index;
	index = data->strings.count;
	if (data->string_bytes >= MAX_NAME_TABLE_BYTES || vec_reserve(&data->strings, index + 1) ||
	    intmap_put(&data->string_by_hash, key, index))
		return STACK_NO_TEXT;
	data->string_bytes += string_cost(strlen(valid));
	data->strings.items[data->strings.count++] = take_pointer(valid);
	return index;
}

bool capture_has_stacks(const struct capture *capture)
{
	return capture_has_section(capture, STACKS_SECTION);
}

void stack_data_warn(struct stack_data *data, const char *text)
{
	if (data->warnings.count > MAX_WARNINGS)
		return;

	uint32_t index = stack_data_intern(
		data, data->warnings.count < MAX_WARNINGS ? text : "more warnings were left out");

	for (size_t i = 0; i < data->warnings.count; i++)
		if (data->warnings.items[i] == index)
			return;
	if (index)
		(void)vec_push(&data->warnings, index);
}
