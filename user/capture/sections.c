// SPDX-License-Identifier: MIT
#include "capture/sections.h"

#include "base/cleanup.h"
#include "capture/listed_files.h"

const json_t *section_facts(const struct capture *capture, const char *name)
{
	const json_t *facts =
		json_object_get(json_object_get(capture->manifest, SECTIONS_KEY), name);

	return json_is_null(facts) ? NULL : facts;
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
	static const char *const with_files[] = { EDGES_SECTION, STACKS_SECTION, STATES_SECTION };

	for (size_t i = 0; i < ARRAY_SIZE(with_files); i++) {
		auto_cleanup(section_close) struct section section;
		int status = section_open(capture, with_files[i], &section, err);

		if (status)
			return status;
	}
	return 0;
}
