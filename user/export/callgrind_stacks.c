// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "export/edge_parts.h"
#include "export/stack_exports.h"
#include "export/stack_notes.h"

#define UNKNOWN_FILE "???"

struct output {
	FILE *to;
	const struct stack_profile *profile;
	bool *is_named; /* by name number */
	int status;
};

static void print_line(struct output *out, const char *before, const char *text, const char *after)
{
	auto_free char *printable = text_printable(text);

	if (printable)
		fprintf(out->to, "%s%s%s\n", before, printable, after);
	else
		out->status = -ENOMEM;
}

/* As in Valgrind, recursive calls are NAME'2, so that NAME's inclusive cost counts them once. */
static void print_function(struct output *out, const char *prefix, const struct sampled_path *path)
{
	const struct sampled_function *function = &out->profile->functions.items[path->function];
	size_t number = 1 + 2 * (size_t)path->function + path->is_recursive;

	fputs(prefix, out->to);
	/* A leading bracket would be read as the number of a name. */
	print_line(out, *function->file == '(' ? "ob=./" : "ob=",
		   *function->file ? function->file : UNKNOWN_FILE, "");
	fprintf(out->to, "%sfn=(%zu)", prefix, number);
	if (out->is_named[number])
		fputc('\n', out->to);
	else
		print_line(out, " ", function->name, path->is_recursive ? "'2" : "");
	out->is_named[number] = true;
}

static void print_path(struct output *out, const struct sampled_path *path)
{
	const struct sampled_path *paths = out->profile->paths.items;

	fputc('\n', out->to);
	print_function(out, "", path);
	fprintf(out->to, "0 %" PRIu64 "\n", path->self.samples);
	for (uint32_t at = path->first_child; at; at = paths[at].next_sibling) {
		print_function(out, "c", &paths[at]);
		/* The format needs a count of calls, which samples cannot give. */
		fprintf(out->to, "calls=%" PRIu64 " 0\n0 %" PRIu64 "\n", paths[at].total.samples,
			paths[at].total.samples);
	}
}

static void print_header(struct output *out, const struct capture *capture)
{
	struct stack_notes notes;

	fputs("# callgrind format\nversion: 1\ncreator: uprof " UPROF_VERSION "\n", out->to);
	fprintf(out->to, "pid: %" PRId64 "\n", capture->pid);
	if (capture->program)
		print_line(out, "cmd: ", capture->program, "");
	if (capture->comment && *capture->comment)
		print_line(out, "desc: Comment: ", capture->comment, "");
	if (capture->has_branches)
		print_line(out, "desc: Warning: ", DISTURBED_NOTE, "");
	stack_notes_of(out->profile, &notes);
	for (size_t i = 0; i < notes.count; i++)
		print_line(out, "desc: Coverage: ", notes.items[i].words.text, "");
	fprintf(out->to,
		"desc: Calls: The counts of calls are counts of samples.\n"
		"positions: line\nevents: Samples\nsummary: %" PRIu64 "\n\nfl=" UNKNOWN_FILE "\n",
		stack_profile_time(out->profile).samples);
}

int callgrind_export_stacks(FILE *to, const struct capture *capture,
			    const struct stack_profile *profile)
{
	auto_free bool *is_named = calloc(1 + 2 * profile->functions.count, sizeof(*is_named));
	struct output out = { .to = to, .profile = profile, .is_named = is_named };

	if (!is_named)
		return -ENOMEM;
	print_header(&out, capture);
	for (size_t i = 1; i < profile->paths.count && !ferror(to); i++)
		print_path(&out, &profile->paths.items[i]);
	fprintf(to, "\ntotals: %" PRIu64 "\n", stack_profile_time(profile).samples);
	return ferror(to) ? -errno : out.status;
}
