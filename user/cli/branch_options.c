// SPDX-License-Identifier: MIT
#include "cli/branch_options.h"

#include <string.h>

#include "base/units.h"
#include "cli/capture_options.h"

#define MAX_BRANCH_DEPTH 16
#define MIN_AUX_BYTES (64U << 10)
#define MAX_AUX_BYTES (1U << 30)

static int set_source(void *field, const char *value, struct error *err)
{
	enum branch_choice *source = field;

	if (!value || !strcmp(value, "auto"))
		*source = BRANCHES_AUTO;
	else if (!strcmp(value, "bts"))
		*source = BRANCHES_BTS;
	else if (!strcmp(value, "probes"))
		*source = BRANCHES_PROBES;
	else
		return fail(err, -EINVAL,
			    "'%s' is not a source of branches; give auto, bts or probes", value);
	return 0;
}

static int set_depth(void *field, const char *value, struct error *err)
{
	return parse_count(value, 0, MAX_BRANCH_DEPTH, field, err);
}

static int set_aux_size(void *field, const char *value, struct error *err)
{
	const uint64_t *bytes = field;
	int status = parse_size(value, field, err);

	if (!status && (*bytes < MIN_AUX_BYTES || *bytes > MAX_AUX_BYTES || *bytes & (*bytes - 1)))
		return fail(err, -EINVAL,
			    "'%s' is not a power of two from 64K to 1G; give a size such as 32M",
			    value);
	return status;
}

static int add_name(void *field, const char *value, struct error *err)
{
	struct ignored_names *names = field;

	if (!*value)
		return fail(err, -EINVAL, "the name is empty");
	if (names->count == MAX_IGNORED)
		return fail(err, -EINVAL, "it can be given at most %d times", MAX_IGNORED);
	names->items[names->count++] = value;
	return 0;
}

const struct option_spec branch_options[] = {
	{ "branches", 0, "[=auto|bts|probes]", "record the branches that calls take", set_source,
	  IN_RECORD(branches.source) },
	{ "branch-depth", 0, "N", "probes: take in N levels of direct callees (default 0)",
	  set_depth, IN_RECORD(branches.depth) },
	{ "aux-size", 0, "SIZE", "bts: each thread's buffer, a power of two (default 32M)",
	  set_aux_size, IN_RECORD(branches.aux_bytes) },
	{ "ignore-edges-in", 0, "FILE", "leave out the edges from or to this file; repeatable",
	  add_name, IN_RECORD(branches.ignored_files) },
	{ "ignore-edges", 0, "CAPTURE", "leave out the edges that this capture has; repeatable",
	  add_name, IN_RECORD(branches.ignored_captures) },
	{ "new-edges", 0, NULL, "print each edge at first sight", option_bool,
	  IN_RECORD(branches.prints_new_edges) },
	{ 0 },
};

static const char *first_dependent_option(const struct branch_options *options)
{
	if (options->depth)
		return "--branch-depth";
	if (options->aux_bytes)
		return "--aux-size";
	if (options->ignored_files.count)
		return "--ignore-edges-in";
	if (options->ignored_captures.count)
		return "--ignore-edges";
	return options->prints_new_edges ? "--new-edges" : NULL;
}

int branch_options_check(const struct branch_options *options, struct error *err)
{
	const char *dependent = first_dependent_option(options);

	if (options->source == BRANCHES_OFF && dependent)
		return fail(err, -EINVAL, "%s needs --branches; add that", dependent);
	return 0;
}
