// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "export/callgrind.h"
#include "export/callgrind_writer.h"
#include "report/stacks_notes.h"

struct output {
	struct callgrind_writer writer;
	const struct stack_profile *profile;
};

static void print_function(struct output *out, const char *prefix, const struct sampled_path *path)
{
	const struct sampled_function *sampled = &out->profile->functions.items[path->function];
	const struct callgrind_function function = {
		.number = 1 + 2 * (size_t)path->function + path->is_recursive,
		.name = sampled->name,
		.file = *sampled->file ? sampled->file : NULL,
		.is_recursive = path->is_recursive,
	};

	callgrind_name_function(&out->writer, prefix, &function);
}

static void print_path(struct output *out, const struct sampled_path *path)
{
	const struct sampled_path *paths = out->profile->paths.items;

	fputc('\n', out->writer.to);
	print_function(out, "", path);
	fprintf(out->writer.to, "0 %" PRIu64 "\n", path->self.samples);
	for (uint32_t at = path->first_child; at; at = paths[at].next_sibling) {
		print_function(out, "c", &paths[at]);
		/* The format needs a count of calls, which samples cannot give. */
		fprintf(out->writer.to, "calls=%" PRIu64 " 0\n0 %" PRIu64 "\n",
			paths[at].total.samples, paths[at].total.samples);
	}
}

static void print_header(struct output *out, const struct capture *capture)
{
	struct stack_notes notes;

	callgrind_begin(&out->writer, capture);
	stack_notes_of(out->profile, &notes);
	for (size_t i = 0; i < notes.count; i++)
		callgrind_line(&out->writer, "desc: Coverage: ", notes.items[i].words.text, "");
	fprintf(out->writer.to,
		"desc: Calls: The counts of calls are counts of samples.\n"
		"positions: line\nevents: Samples\nsummary: %" PRIu64 "\n\nfl=" CALLGRIND_UNKNOWN
		"\n",
		stack_profile_time(out->profile).samples);
}

int callgrind_export_stacks(FILE *to, const struct capture *capture,
			    const struct stack_profile *profile, struct error *err)
{
	struct output out = { .profile = profile };
	int status = callgrind_open(&out.writer, to, 1 + 2 * profile->functions.count, err);

	if (status)
		return status;
	print_header(&out, capture);
	for (size_t i = 1; i < profile->paths.count && !ferror(to); i++)
		print_path(&out, &profile->paths.items[i]);
	fprintf(to, "\ntotals: %" PRIu64 "\n", stack_profile_time(profile).samples);
	return callgrind_finish(&out.writer, err);
}
