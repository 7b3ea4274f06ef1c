// SPDX-License-Identifier: MIT
#include "capture/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/format.h"
#include "capture/output.h"
#include "capture/sections.h"

static struct quantity name_of(uint64_t number)
{
	struct quantity name;

	snprintf(name.text, sizeof(name.text), SNAPSHOT_PREFIX "%" PRIu64, number);
	return name;
}

int snapshot_claim(const struct capture_output *whole, uint64_t number,
		   struct capture_output **output, struct error *err)
{
	return output_claim_within(whole, name_of(number).text, output, err);
}

void snapshot_remove(const struct capture_output *whole, uint64_t number)
{
	auto_closedir DIR *folder = listing_open(output_folder(whole), name_of(number).text);
	const struct dirent *entry;

	if (!folder)
		return;
	/* First, so that no reader takes the remains for a capture. */
	unlinkat(dirfd(folder), MANIFEST_NAME, 0);
	while ((entry = readdir(folder)))
		if (text_ends_with(entry->d_name, ".bin") ||
		    !strcmp(entry->d_name, UNFINISHED_NAME))
			unlinkat(dirfd(folder), entry->d_name, 0);
	unlinkat(output_folder(whole), name_of(number).text, AT_REMOVEDIR);
}

const char *snapshot_reason(const struct capture *capture)
{
	return json_string_value(
		json_object_get(section_facts(capture, SNAPSHOT_SECTION), "reason"));
}
