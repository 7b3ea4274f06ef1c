// SPDX-License-Identifier: MIT
#include "export/formats.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "export/callgrind.h"
#include "export/csv.h"
#include "export/folded.h"
#include "export/html.h"
#include "export/pprof.h"
#include "export/trace.h"

static const struct format formats[] = {
	{ "csv", .write = csv_export, .lists_rows = true },
	{ "html", .write_stacks = html_export, .holds_everything = true },
	{ "trace", .write = trace_export, .lists_rows = true, .lists_open_calls = true,
	  .lists_stays = true },
	{ "states-csv", .write = csv_export_states, .lists_stays = true },
	{ "pprof", .write_tree = pprof_export, pprof_export_stacks, .by_thread = true,
	  .is_binary = true },
	{ "folded", .write_tree = folded_export, folded_export_stacks, .lacks_comment = true },
	{ "callgrind", .write_tree = callgrind_export, callgrind_export_stacks },
};

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

void material_free(struct material *material)
{
	call_tree_free(&material->tree);
	stack_profile_free(&material->stacks);
}

/*
 * Where calls move between threads, as goroutines do, keeping threads apart turns callers on the
 * same path into rivals, and their callees' time would count twice.
 */
static int build_tree(struct call_tree *tree, const struct capture *capture, bool by_thread,
		      struct error *err)
{
	int status;

	*tree = (struct call_tree){ .by_thread = by_thread };
	status = call_tree_add(tree, capture, err);
	if (status || !by_thread || !tree->coverage.calls_ambiguous)
		return status;
	call_tree_free(tree);
	*tree = (struct call_tree){ 0 };
	log_status("Some calls overlap or change threads, so the profile has no thread labels.");
	return call_tree_add(tree, capture, err);
}

int format_write(FILE *to, const struct format *format, struct material *material,
		 struct error *err)
{
	const struct stack_profile *stacks = material->has_stacks ? &material->stacks : NULL;
	const struct capture *capture = material->capture;
	struct call_tree *tree = &material->tree;

	if (format->write)
		return format->write(to, capture, err);
	if (stacks || !format->write_tree)
		return format->write_stacks(to, capture, stacks, err);
	return build_tree(tree, capture, format->by_thread, err)
		       ?: format->write_tree(to, capture, tree, err);
}
