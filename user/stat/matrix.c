// SPDX-License-Identifier: MIT
#include "stat/matrix.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "base/words.h"

#define MAX_FILLED_BYTES (16 << 20)

static bool starts_with_param(const char *text, const char *name)
{
	return text[0] == '{' && text_starts_with(text + 1, name) && text[1 + strlen(name)] == '}';
}

static bool mentions(const char *text, const char *name)
{
	for (; text && *text; text++)
		if (starts_with_param(text, name))
			return true;
	return false;
}

static bool any_mentions(const text_list *texts, const char *name)
{
	vec_for_each(text, texts)
		if (mentions(*text, name))
			return true;
	return false;
}

static bool command_mentions(const struct command_template *template, const char *name)
{
	for (char *const *word = template->words; word && *word; word++)
		if (mentions(*word, name))
			return true;
	return mentions(template->text, name);
}

static bool uses(const struct stat_request *request, const struct command_template *template,
		 const char *name)
{
	return command_mentions(template, name) || any_mentions(&request->prepares, name) ||
	       any_mentions(&request->settings, name);
}

/* Braces around anything else stay, as awk and find need them. NULL when memory runs out. */
static char *fill_in(const struct stat_request *request, const struct benchmark *benchmark,
		     const char *text)
{
	char *filled = NULL;
	size_t size;
	FILE *out = open_memstream(&filled, &size);

	while (out && *text) {
		size_t i = 0;

		while (i < request->params.count &&
		       !(benchmark->params[i] &&
			 starts_with_param(text, request->params.items[i].name)))
			i++;
		if (i == request->params.count) {
			fputc(*text++, out);
			continue;
		}
		fputs(benchmark->params[i], out);
		text += strlen(request->params.items[i].name) + strlen("{}");
	}
	if (out && fclose(out))
		free(take_pointer(filled));
	return filled;
}

static void free_texts(char ***texts)
{
	for (char **text = *texts; text && *text; text++)
		free(*text);
	free(*texts);
}

/* A value stays within its word. */
static char *fill_in_words(const struct stat_request *request, const struct benchmark *benchmark,
			   char *const *words)
{
	auto_cleanup(free_texts) char **filled = NULL;
	size_t count = words_count(words);

	filled = calloc(count + 1, sizeof(*filled));
	for (size_t i = 0; filled && i < count; i++) {
		filled[i] = fill_in(request, benchmark, words[i]);
		if (!filled[i])
			return NULL;
	}
	return filled ? words_join(filled) : NULL;
}

static int to_words(const char *text, bool use_shell, char ***words, struct error *err)
{
	if (!text)
		return fail_no_memory(err);
	return use_shell ? words_for_shell(text, words, err) : words_split(text, words, err);
}

static int add_prepares(const struct stat_request *request, struct benchmark *benchmark,
			struct error *err)
{
	if (vec_reserve(&benchmark->prepares, request->prepares.count))
		return fail_no_memory(err);
	vec_for_each(prepare, &request->prepares) {
		auto_free char *text = fill_in(request, benchmark, *prepare);
		int status = to_words(text, request->use_shell,
				      &benchmark->prepares.items[benchmark->prepares.count], err);

		if (status)
			return status;
		benchmark->prepares.count++;
	}
	return 0;
}

static int add_settings(const struct stat_request *request, struct benchmark *benchmark,
			struct error *err)
{
	benchmark->settings = calloc(request->settings.count + 1, sizeof(char *));
	for (size_t i = 0; benchmark->settings && i < request->settings.count; i++) {
		benchmark->settings[i] = fill_in(request, benchmark, request->settings.items[i]);
		if (!benchmark->settings[i])
			return fail_no_memory(err);
	}
	return benchmark->settings ? 0 : fail_no_memory(err);
}

static bool name_is_taken(const benchmark_list *list, const char *name)
{
	vec_for_each(other, list)
		if (other->name && !strcmp(other->name, name))
			return true;
	return false;
}

/* Where numbering goes on, so that thousands of namesakes need not each try every number. */
static size_t count_copies(const benchmark_list *list, const char *name)
{
	size_t count = 0;

	vec_for_each(other, list)
		count += name && other->name && text_starts_with(other->name, name) &&
			 text_starts_with(other->name + strlen(name), " #");
	return count;
}

/* `diff` matches by name, so a name shows every parameter, and no two are the same. */
static char *choose_name(const struct stat_request *request, const benchmark_list *list,
			 const struct benchmark *benchmark)
{
	const struct command_template *template = &request->templates.items[benchmark->template];
	auto_free char *name = template->name ? fill_in(request, benchmark, template->name)
					      : strdup(benchmark->text);
	char *unique;

	for (size_t i = 0; name && i < request->params.count; i++) {
		const char *param = request->params.items[i].name;

		if (benchmark->params[i] && !(template->name ? mentions(template->name, param)
							     : command_mentions(template, param))) {
			auto_free char *shorter = name;

			name = text_format("%s %s=%s", shorter, param, benchmark->params[i]);
		}
	}
	unique = name ? strdup(name) : NULL;
	for (size_t copy = 2 + count_copies(list, name); unique && name_is_taken(list, unique);
	     copy++) {
		free(unique);
		unique = text_format("%s #%zu", name, copy);
	}
	return unique;
}

/* Several commands are compared with each other, and one across its first parameter. */
static bool are_compared(const struct stat_request *request, const struct benchmark *a,
			 const struct benchmark *b)
{
	for (size_t i = request->templates.count == 1; i < request->params.count; i++)
		if (a->params[i] && b->params[i] && a->params[i] != b->params[i])
			return false;
	return true;
}

static int complete(const struct stat_request *request, const benchmark_list *list,
		    struct benchmark *benchmark, struct error *err)
{
	const struct command_template *template = &request->templates.items[benchmark->template];
	int status;

	benchmark->text = template->text ? fill_in(request, benchmark, template->text)
					 : fill_in_words(request, benchmark, template->words);
	status = to_words(benchmark->text, request->use_shell && template->text, &benchmark->words,
			  err);
	if (status)
		return status;
	benchmark->name = choose_name(request, list, benchmark);
	if (!benchmark->name)
		return fail_no_memory(err);
	while (!are_compared(request, &list->items[benchmark->group], benchmark))
		benchmark->group++;
	return add_prepares(request, benchmark, err) ?: add_settings(request, benchmark, err);
}

/* The first parameter changes fastest. One that a command does not use makes no copies of it. */
static int add_benchmark(const struct stat_request *request, size_t template, size_t combination,
			 benchmark_list *list, struct error *err)
{
	struct benchmark benchmark = { .template = template };

	for (size_t i = 0; i < request->params.count; i++) {
		const struct param *param = &request->params.items[i];
		size_t choice = combination % param->values.count;

		combination /= param->values.count;
		if (uses(request, &request->templates.items[template], param->name))
			benchmark.params[i] = param->values.items[choice];
		else if (choice)
			return 0;
	}
	if (list->count == MAX_COMMANDS)
		return fail(err, -EINVAL,
			    "there are over %d commands once parameters are filled in; give fewer",
			    MAX_COMMANDS);
	if (vec_push(list, benchmark))
		return fail_no_memory(err);
	return complete(request, list, &list->items[list->count - 1], err);
}

/* No filling in makes `text`, which may be NULL, longer than this. */
static double most_bytes(const char *text, size_t longest_value)
{
	double bytes = 0;

	for (; text && *text; text++)
		bytes += *text == '{' ? (double)longest_value + 1 : 1;
	return bytes;
}

/* The most text that one combination of values can make. */
static double bytes_per_combination(const struct stat_request *request)
{
	double shared = 0, bytes = 0;
	size_t longest = 0;

	vec_for_each(param, &request->params)
		vec_for_each(value, &param->values)
			longest = MAX(longest, strlen(*value));
	vec_for_each(prepare, &request->prepares)
		shared += most_bytes(*prepare, longest);
	vec_for_each(setting, &request->settings)
		shared += most_bytes(*setting, longest);
	vec_for_each(template, &request->templates) {
		bytes += shared + most_bytes(template->text, longest) +
			 most_bytes(template->name, longest);
		for (char *const *word = template->words; word && *word; word++)
			bytes += most_bytes(*word, longest);
	}
	return bytes;
}

int matrix_expand(const struct stat_request *request, benchmark_list *list, struct error *err)
{
	size_t combinations = 1;
	int status = 0;

	vec_for_each(param, &request->params) {
		bool is_used = false;

		vec_for_each(template, &request->templates)
			is_used |= uses(request, template, param->name);
		if (!is_used)
			return fail(err, -EINVAL, "--param %s is never used; put {%s} in a command",
				    param->name, param->name);
		combinations *= param->values.count;
		if (combinations > MAX_COMMANDS)
			return fail(err, -EINVAL,
				    "the parameters have over %d combinations; give fewer values",
				    MAX_COMMANDS);
	}
	if (bytes_per_combination(request) * (double)combinations > MAX_FILLED_BYTES)
		return fail(
			err, -EINVAL,
			"the commands could take over %s once parameters are filled in; shorten them",
			format_size(MAX_FILLED_BYTES).text);
	for (size_t combination = 0; combination < combinations; combination++)
		for (size_t i = 0; !status && i < request->templates.count; i++)
			status = add_benchmark(request, i, combination, list, err);
	return status;
}

void matrix_free(benchmark_list *list)
{
	vec_for_each(benchmark, list) {
		free(benchmark->name);
		free(benchmark->text);
		free(benchmark->words);
		free_texts(&benchmark->settings);
		vec_for_each(prepare, &benchmark->prepares)
			free(*prepare);
		vec_free(&benchmark->prepares);
	}
	vec_free(list);
}
