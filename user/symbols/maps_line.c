// SPDX-License-Identifier: MIT
#include "symbols/maps_line.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

static bool read_field(char **text, int base, char separator, uint64_t *value)
{
	*value = strtoull(*text, text, base);
	return *(*text)++ == separator;
}

bool maps_line_parse(char *line, struct mapping *mapping, bool *executable)
{
	const size_t permissions = strlen("r-xp ");
	uint64_t major, minor;

	*mapping = (struct mapping){ 0 };
	if (!read_field(&line, 16, '-', &mapping->start) ||
	    !read_field(&line, 16, ' ', &mapping->end) || strlen(line) < permissions)
		return false;
	*executable = line[2] == 'x';
	line += permissions;
	if (!read_field(&line, 16, ' ', &mapping->offset) || !read_field(&line, 16, ':', &major) ||
	    !read_field(&line, 16, ' ', &minor))
		return false;
	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(line, &line, 10);
	mapping->path = line + strspn(line, " ");
	mapping->path[strcspn(mapping->path, "\n")] = '\0';
	return true;
}
