// SPDX-License-Identifier: MIT
#include "export/csv.h"

#include <jansson.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/numbering.h"
#include "base/text.h"
#include "base/writing.h"
#include "capture/format.h"
#include "capture/row_stream.h"
#include "report/edges_spelling.h"

/* A comma, a sign and 20 digits. */
#define CELL_BYTES 22
#define COLUMN_OF(member) (offsetof(struct row, member) / sizeof(int64_t))
#define COLUMN_BIT(member) (1U << COLUMN_OF(member))
#define NO_SAMPLE SIZE_MAX

struct csv {
	FILE *to;
	const struct capture *capture;
	size_t base_count;
	VEC(char *) string_cells; /* one for each of the capture's strings */
	size_t longest_string_cell;
	struct numbering sample_places; /* by name */
	VEC(const char *) sample_names; /* by place */
	struct edge_set edges;
};

char *csv_text_cell(const char *text)
{
	auto_free char *printable = text_printable(text);
	char *cell = printable ? malloc(2 * strlen(printable) + sizeof("\"'\"")) : NULL;
	char *to = cell;
	bool quoted;

	if (!cell)
		return NULL;
	/* Spreadsheets in some locales split at semicolons. */
	quoted = strpbrk(printable, "\",;");
	if (quoted)
		*to++ = '"';
	if (strspn(printable + strspn(printable, " "), "=+-@"))
		*to++ = '\'';
	for (const char *from = printable; *from; from++) {
		if (*from == '"')
			*to++ = '"';
		*to++ = *from;
	}
	if (quoted)
		*to++ = '"';
	*to = '\0';
	return cell;
}

static void csv_free(struct csv *csv)
{
	vec_for_each(cell, &csv->string_cells)
		free(*cell);
	vec_free(&csv->string_cells);
	numbering_free(&csv->sample_places);
	vec_free(&csv->sample_names);
	edge_set_close(&csv->edges);
}

/* An empty string is quoted, which tells it from an unread one. */
static int make_string_cells(struct csv *csv)
{
	if (vec_reserve(&csv->string_cells, csv->capture->strings.count))
		return -ENOMEM;
	vec_for_each(string, &csv->capture->strings) {
		char *cell = *string->text ? csv_text_cell(string->text) : strdup("\"\"");

		if (!cell)
			return -ENOMEM;
		csv->string_cells.items[csv->string_cells.count++] = cell;
		csv->longest_string_cell = MAX(csv->longest_string_cell, strlen(cell));
	}
	return 0;
}

static int place_samples(struct csv *csv)
{
	for (size_t i = 0; i < csv->capture->functions.count; i++) {
		const struct captured_function *function = &csv->capture->functions.items[i];

		for (size_t sample = 0; sample < function->samples.count; sample++) {
			const char *name = function->samples.items[sample].name;
			ssize_t place = numbering_add(&csv->sample_places, name);

			if (place < 0 || ((size_t)place == csv->sample_names.count &&
					  vec_push(&csv->sample_names, name)))
				return -ENOMEM;
		}
	}
	return 0;
}

/* A name that is taken, such as a sample called `pid`, gets an underscore after it. */
static int print_title(FILE *to, json_t *taken, const char *name)
{
	auto_free char *title = strdup(name);
	auto_free char *cell = NULL;

	while (title && json_object_get(taken, title)) {
		char *longer = text_format("%s_", title);

		free(title);
		title = longer;
	}
	cell = title ? csv_text_cell(title) : NULL;
	if (!cell || json_object_set_new(taken, title, json_true()))
		return -ENOMEM;
	fprintf(to, "%s%s", json_object_size(taken) > 1 ? "," : "", cell);
	return 0;
}

static int print_header(const struct csv *csv)
{
	json_auto_t *taken = json_object();
	int status = print_title(csv->to, taken, "function");
	const char *name;

	for (size_t i = 0; i < csv->base_count; i++) {
		name = i < ROW_COLUMNS ? base_column_names[i] : csv->capture->base_columns.items[i];
		status = status ?: print_title(csv->to, taken, name);
	}
	status = status ?: print_title(csv->to, taken, "wallNs");
	status = status ?: print_title(csv->to, taken, "cpuNs");
	vec_for_each(sample, &csv->sample_names)
		status = status ?: print_title(csv->to, taken, *sample);
	if (!status && csv->edges.with_edges)
		status = print_title(csv->to, taken, "edges")
				 ?: print_title(csv->to, taken, "edgeFlags");
	fputc('\n', csv->to);
	return status;
}

/* printf would take most of an export's time. */
static char *put_unsigned(char *to, uint64_t value)
{
	char digits[2 * CELL_BYTES] = { 0 };
	size_t first = CELL_BYTES;

	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		digits[--first] = (char)('0' + pair % 10);
		digits[--first] = (char)('0' + pair / 10);
	}
	digits[--first] = (char)('0' + value % 10);
	if (value >= 10)
		digits[--first] = (char)('0' + value / 10);
	memcpy(to, digits + first, CELL_BYTES);
	return to + (CELL_BYTES - first);
}

static char *put_signed(char *to, int64_t value)
{
	if (value < 0)
		*to++ = '-';
	return put_unsigned(to, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* One bit for each column of struct row. */
static unsigned int unknown_columns(const struct capture *capture, const struct row *row)
{
	unsigned int unknown = capture->from_observer ? ~0U << OBSERVER_COLUMNS : 0;

	if (!row_knows_cpu(row))
		unknown |= COLUMN_BIT(start_cpu_ns) | COLUMN_BIT(end_cpu_ns) |
			   COLUMN_BIT(runqueue_ns) | COLUMN_BIT(blocked_ns);
	if (!row_knows_return_value(row))
		unknown |= COLUMN_BIT(return_value);
	return unknown;
}

static char *put_base_cells(char *to, const struct csv *csv, const struct stored_row *row)
{
	unsigned int unknown = unknown_columns(csv->capture, &row->base);

	for (size_t column = 0; column < csv->base_count; column++, unknown >>= 1) {
		*to++ = ',';
		if (!(unknown & 1))
			to = put_signed(to, row->columns[column]);
	}
	*to++ = ',';
	if (row_knows_wall(&row->base))
		to = put_signed(to, row_wall_ns(&row->base));
	*to++ = ',';
	if (row_knows_cpu(&row->base))
		to = put_signed(to, row_cpu_ns(&row->base));
	return to;
}

static char *put_sample_cell(char *to, const struct csv *csv, const struct row_stream *stream,
			     const struct stored_row *row, size_t sample)
{
	struct sample value;

	*to++ = ',';
	if (sample == NO_SAMPLE)
		return to;
	value = row_sample(csv->capture, stream->function, row, sample);
	if (!value.known)
		return to;
	if (value.string)
		return stpcpy(to, csv->string_cells.items[value.number]);
	if (stream->function->samples.items[sample].type == SAMPLE_KIND_UNSIGNED)
		return put_unsigned(to, value.number);
	return put_signed(to, value.number);
}

/* For each sample column of the export, which of this function's samples it is. */
static size_t *map_samples(const struct csv *csv, const struct captured_function *function)
{
	size_t places = csv->sample_names.count;
	size_t *samples = calloc(places + 1, sizeof(*samples));

	if (!samples)
		return NULL;
	for (size_t place = 0; place < places; place++)
		samples[place] = NO_SAMPLE;
	for (size_t i = 0; i < function->samples.count; i++) {
		const char *name = function->samples.items[i].name;

		samples[numbering_find(&csv->sample_places, name)] = i;
	}
	return samples;
}

/* These cells have no bound, so they go straight to the stream, and end the line. */
static int print_edge_cells(const struct csv *csv, const struct row *row)
{
	auto_cleanup(call_edges_free) struct call_edges taken = { 0 };

	if (edge_set_of_call(&csv->edges, csv->capture, row, &taken) < 0)
		return -ENOMEM;
	put_call_edge_ids(csv->to, &taken, " ");
	fputc(',', csv->to);
	put_call_edge_flags(csv->to, &taken, " ", "");
	fputc('\n', csv->to);
	return 0;
}

static int print_rows(const struct csv *csv, const struct captured_function *function,
		      struct error *err)
{
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	size_t places = csv->sample_names.count;
	auto_free size_t *samples = map_samples(csv, function);
	auto_free char *name = csv_text_cell(function->label);
	/* Room for wallNs, cpuNs, and what put_unsigned() writes past its digits. */
	size_t cell_bytes = (csv->base_count + places + 3) * CELL_BYTES +
			    function->samples.count * csv->longest_string_cell;
	auto_free char *line = name ? malloc(strlen(name) + cell_bytes) : NULL;
	struct stored_row row;
	char *cells;
	int status;

	if (!samples || !line)
		return fail_no_memory(err);
	status = row_stream_open(&stream, csv->capture, function, err);
	if (status)
		return status;
	cells = stpcpy(line, name);
	while ((status = row_stream_next(&stream, &row, err)) > 0) {
		char *end = put_base_cells(cells, csv, &row);

		for (size_t place = 0; place < places; place++)
			end = put_sample_cell(end, csv, &stream, &row, samples[place]);
		*end++ = csv->edges.with_edges ? ',' : '\n';
		if (fwrite_unlocked(line, end - line, 1, csv->to) != 1)
			return stream_status(csv->to);
		if (csv->edges.with_edges && print_edge_cells(csv, &row.base))
			return fail_no_memory(err);
	}
	return status;
}

int csv_export(FILE *to, const struct capture *capture, struct error *err)
{
	auto_cleanup(csv_free) struct csv csv = {
		.to = to,
		.capture = capture,
		.base_count = capture->from_observer ? ROW_COLUMNS : capture->base_columns.count,
	};
	int status = edge_set_open(&csv.edges, capture, 1, err);

	if (status)
		return status;
	if (make_string_cells(&csv) || place_samples(&csv) || print_header(&csv))
		return fail_no_memory(err);
	for (size_t i = 0; i < capture->functions.count && !status; i++)
		status = print_rows(&csv, &capture->functions.items[i], err);
	return status;
}
