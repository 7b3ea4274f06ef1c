// SPDX-License-Identifier: MIT
#include "export/html_parts.h"

#include "base/text.h"
#include "capture/json_values.h"
#include "export/html_text.h"
#include "report/stacks_notes.h"

#define MAX_FRAMES 20000
#define LISTED_FUNCTIONS 100
#define NO_FRAME (-1)

static uint64_t fewest_drawn(const struct stack_profile *profile)
{
	for (uint64_t fewest = 1;; fewest *= 2) {
		size_t count = 0;

		vec_for_each(path, &profile->paths)
			count += path->total.samples >= fewest;
		if (count <= MAX_FRAMES)
			return fewest;
	}
}

/* Adds to `names` those that the frames use. */
static json_t *frames_json(const struct stack_profile *profile, uint64_t fewest, json_t *names)
{
	auto_free int *frame_of = calloc(profile->paths.count, sizeof(int));
	auto_free int *name_after = calloc(profile->functions.count + 1, sizeof(int));
	json_t *frames = frame_of && name_after ? json_array() : NULL;
	int failed = 0;

	if (!frames)
		return NULL;
	frame_of[STACK_ROOT] = NO_FRAME;
	for (size_t i = 1; i < profile->paths.count; i++) {
		const struct sampled_path *path = &profile->paths.items[i];

		if (path->total.samples < fewest)
			continue;
		if (!name_after[path->function]) {
			failed |= json_array_append_new(
				names, html_text(profile->functions.items[path->function].name));
			name_after[path->function] = (int)json_array_size(names);
		}
		frame_of[i] = (int)json_array_size(frames);
		failed |= json_array_append_new(frames, json_pack("[iiffI]", frame_of[path->parent],
								  name_after[path->function] - 1,
								  path->total.ns, path->self.ns,
								  (json_int_t)path->total.samples));
	}
	return json_unless_failed(frames, failed);
}

static json_t *notes_json(const struct stack_profile *profile, uint64_t fewest)
{
	struct stack_notes notes;
	json_t *items = json_array();
	int failed = 0;

	stack_notes_of(profile, &notes);
	for (size_t i = 0; i < notes.count; i++)
		failed |= json_array_append_new(
			items, json_pack("[ob]", json_text(notes.items[i].words.text),
					 notes.items[i].is_warning));
	if (fewest > 1)
		failed |= json_array_append_new(
			items, json_pack("[ob]",
					 json_sprintf("Paths with under %s samples are not drawn.",
						      format_count(fewest).text),
					 false));
	return json_unless_failed(items, failed);
}

static json_t *functions_json(const struct stack_profile *profile)
{
	auto_free const struct sampled_function **ranked = stack_profile_rank(profile, BY_SELF);
	json_t *rows = ranked ? json_array() : NULL;
	double all_ns = stack_profile_time(profile).ns;
	int failed = 0;

	for (size_t i = 0; rows && i < LISTED_FUNCTIONS && ranked[i] && ranked[i]->self.samples;
	     i++)
		failed |= json_array_append_new(
			rows, json_pack("[oossI]", html_text(ranked[i]->name),
					html_text(text_base_name(ranked[i]->file)),
					format_fine_share(ranked[i]->self.ns, all_ns).text,
					format_fine_share(ranked[i]->total.ns, all_ns).text,
					(json_int_t)ranked[i]->self.samples));
	return json_unless_failed(rows, failed);
}

json_t *html_stacks_json(const struct stack_profile *profile)
{
	struct sampled_time time = stack_profile_time(profile);
	uint64_t fewest = fewest_drawn(profile);
	json_t *names = json_array();
	const struct json_member members[] = {
		{ "frames", frames_json(profile, fewest, names) },
		{ "names", names },
		{ "notes", notes_json(profile, fewest) },
		{ "functions", functions_json(profile) },
		{ "totalNs", json_real(time.ns) },
		{ "samples", json_exact(time.samples) },
		{ "lost", json_exact(profile->samples_lost) },
		{ "whole", json_string(format_fine_share((double)profile->samples_whole,
							 (double)time.samples)
					       .text) },
	};

	return json_from_members(members);
}
