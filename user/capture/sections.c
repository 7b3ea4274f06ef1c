// SPDX-License-Identifier: MIT
#include "capture/sections.h"

#include <string.h>

#include "base/cleanup.h"
#include "capture/entry_parse.h"
#include "capture/listed_files.h"
#include "capture/recording_state.h"

#define SECTIONS_KEY "sections"

int recording_set_section(struct recording *recording, const char *name, json_t *facts,
			  void *content, size_t bytes)
{
	const struct recorded_section section = { name, facts, content, bytes };

	vec_for_each(old, &recording->sections) {
		if (facts && !strcmp(old->name, name)) {
			json_decref(old->facts);
			free(old->content);
			*old = section;
			return 0;
		}
	}
	if (facts && !vec_push(&recording->sections, section))
		return 0;
	json_decref(facts);
	free(content);
	return -ENOMEM;
}

bool capture_has_section(const struct capture *capture, const char *name)
{
	const json_t *facts =
		json_object_get(json_object_get(capture->manifest, SECTIONS_KEY), name);

	return facts && !json_is_null(facts);
}

int section_open(const struct capture *capture, const char *name, struct section *section,
		 struct error *err)
{
	struct fields *root = &section->parents[0], *all = &section->parents[1];

	*section = (struct section){ 0 };
	*root = (struct fields){ .object = capture->manifest, .fault = &section->fault };
	*all = field_object(root, SECTIONS_KEY, OPTIONAL);
	section->facts = field_object(all, name, OPTIONAL);
	if (section->facts.object)
		listed_file_parse(&section->facts, "file", &section->file);
	if (section_check(capture, section, err))
		return -EBADMSG;
	return section->file.path ? listed_file_load(capture, &section->file, err) : 0;
}

void section_close(struct section *section)
{
	free(take_pointer(section->file.content));
}

int section_check(const struct capture *capture, const struct section *section, struct error *err)
{
	if (!section->fault.message[0])
		return 0;
	return fail_damaged_file(capture, capture->manifest_name, err, "is damaged: %s",
				 section->fault.message);
}

int sections_verify(const struct capture *capture, struct error *err)
{
	json_t *all = json_object_get(capture->manifest, SECTIONS_KEY);

	for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
		auto_cleanup(section_close) struct section section;
		int status = section_open(capture, json_object_iter_key(at), &section, err);

		if (status)
			return status;
	}
	return 0;
}
