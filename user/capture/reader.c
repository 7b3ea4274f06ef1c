// SPDX-License-Identifier: MIT
#include "capture/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/budget.h"
#include "capture/format.h"
#include "capture/manifest_parse.h"
#include "capture/row_stream.h"
#include "capture/sections.h"
#include "capture/shared_files.h"

static int fail_to_open(const char *path, int status, struct error *err)
{
	return fail(err, status, "cannot open %s: %s; %s", path, strerror(-status),
		    status == -EACCES ? "read it as the user who recorded it"
				      : "give a capture's folder or its JSON file");
}

static int fail_no_manifest(const struct capture *capture, struct error *err)
{
	if (!faccessat(capture->folder, UNFINISHED_NAME, F_OK, 0))
		return fail(
			err, -EBUSY,
			"%s is an unfinished capture, with no " MANIFEST_NAME
			": its uprof is still recording, or was killed; wait for it, or record a new one",
			capture->folder_path);
	return fail(
		err, -ENOENT,
		"%s has no " MANIFEST_NAME
		", so it is not a whole capture; give a capture's folder, %s/* if it holds captures, or the JSON file of a Python observer's capture",
		capture->folder_path, capture->folder_path);
}

static int read_manifest(struct capture *capture, const char *name, struct error *err)
{
	auto_free char *path = text_format("%s/%s", capture->folder_path, name);
	auto_close int fd = -1;
	struct stat file;

	capture->manifest_name = strdup(name);
	if (!path || !capture->manifest_name)
		return fail_no_memory(err);
	if (fstatat(capture->folder, name, &file, 0))
		return errno == ENOENT ? fail_no_manifest(capture, err)
				       : fail_to_open(path, -errno, err);
	if (!S_ISREG(file.st_mode))
		return fail(err, -EINVAL,
			    "%s is not a plain file; give a capture's folder or its JSON file",
			    path);
	if (!strcmp(name, UNFINISHED_NAME))
		return fail_no_manifest(capture, err);
	fd = openat(capture->folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return fail_to_open(path, -errno, err);
	return manifest_parse(fd, path, capture, err);
}

static int open_folder(const char *path, bool is_folder, struct capture *capture, struct error *err)
{
	auto_free char *copy = strdup(path);
	auto_free char *folder_path = NULL;

	if (copy)
		folder_path = strdup(is_folder ? copy : dirname(copy));
	if (!folder_path)
		return fail_no_memory(err);
	for (size_t end = strlen(folder_path); end > 1 && folder_path[end - 1] == '/'; end--)
		folder_path[end - 1] = '\0';
	capture->folder = open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (capture->folder < 0)
		return fail_to_open(folder_path, -errno, err);
	capture->folder_path = take_pointer(folder_path);
	return 0;
}

static int check_files(struct capture *capture, enum capture_check check, struct error *err)
{
	vec_for_each(function, &capture->functions) {
		bool from_rows = !function_covers_all_calls(function);
		int status = 0;

		if (from_rows || check == CHECK_EVERYTHING)
			status = rows_verify(capture, function,
					     from_rows ? &function->statistics : NULL, err);
		if (status)
			return status;
	}
	return 0;
}

int capture_open(const char *path, enum capture_check check, struct capture *capture,
		 struct error *err)
{
	struct stat file;
	bool is_folder;
	int status;

	*capture = (struct capture){ 0 };
	if (stat(path, &file))
		return fail_to_open(path, -errno, err);
	is_folder = S_ISDIR(file.st_mode);
	status = open_folder(path, is_folder, capture, err);
	if (!status)
		status = read_manifest(capture, is_folder ? MANIFEST_NAME : text_base_name(path),
				       err);
	if (!status)
		status = budget_section_load(capture, err);
	if (!status && check == CHECK_EVERYTHING)
		status = shared_files_load(capture, err) ?: sections_verify(capture, err);
	return status ? status : check_files(capture, check, err);
}

const char *capture_thread_name(const struct capture *capture, int64_t tid)
{
	char key[24];

	snprintf(key, sizeof(key), "%" PRId64, tid);
	return json_string_value(
		json_object_get(json_object_get(capture->manifest, "threadNames"), key));
}

void capture_close(struct capture *capture)
{
	vec_for_each(function, &capture->functions) {
		vec_free(&function->samples);
		vec_free(&function->open_calls);
		vec_free(&function->arming.pauses);
		statistics_free(&function->statistics);
	}
	vec_for_each(string, &capture->strings)
		free(string->text);
	vec_free(&capture->strings);
	free(capture->strings_file.content);
	free(capture->slowest_file.content);
	vec_free(&capture->functions);
	vec_free(&capture->base_columns);
	vec_free(&capture->errors);
	vec_free(&capture->blind_intervals);
	json_decref(capture->manifest);
	if (capture->folder_path)
		close(capture->folder);
	free(capture->folder_path);
	free(capture->manifest_name);
	*capture = (struct capture){ 0 };
}
