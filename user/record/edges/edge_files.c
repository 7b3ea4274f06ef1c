// SPDX-License-Identifier: MIT
#include "record/edges/edge_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "plan/module.h"
#include "symbols/demangle.h"
#include "symbols/language.h"
#include "symbols/process.h"

#define GENERATED_NAME "[generated]"

static void free_file(struct edge_file *file)
{
	code_release(&file->code);
	if (file->frames)
		eh_frame_free(file->frames);
	if (file->imports)
		imports_free(file->imports);
	if (file->symbols)
		symbols_free(file->symbols);
	if (file->object)
		object_close(file->object);
	close_descriptor(&file->root);
	free(file->path);
	free(file->build_id);
	free(file);
}

static uint32_t add_file(struct edge_files *files, const char *path, const char *build_id)
{
	struct edge_file *file = files->all.count < MAX_EDGE_FILES ? malloc(sizeof(*file)) : NULL;

	if (!file)
		return NO_EDGE_FILE;
	*file = (struct edge_file){ .path = strdup(path),
				    .build_id = build_id ? strdup(build_id) : NULL,
				    .root = OUR_ROOT };
	if (file->path && (file->build_id || !build_id) && !vec_push(&files->all, file))
		return files->all.count - 1;
	free_file(file);
	return NO_EDGE_FILE;
}

int edge_files_init(struct edge_files *files, const struct ignored_names *ignored)
{
	*files = (struct edge_files){ .ignored = ignored };
	return edge_files_meet(files, GENERATED_NAME, -1, 0) == GENERATED_FILE ? 0 : -ENOMEM;
}

void edge_files_free(struct edge_files *files)
{
	vec_for_each(file, &files->all)
		free_file(*file);
	vec_free(&files->all);
}

static bool is_same_code(const struct edge_file *file, const char *path, const char *build_id)
{
	if (build_id && file->build_id)
		return !strcmp(build_id, file->build_id);
	return !build_id && !file->build_id && !strcmp(path, file->path);
}

uint32_t edge_files_expect(struct edge_files *files, const char *path, const char *build_id)
{
	for (size_t i = 0; i < files->all.count; i++)
		if (is_same_code(files->all.items[i], path, build_id))
			return i;
	return add_file(files, path, build_id);
}

static bool has_name(const struct edge_file *file, const char *name)
{
	const struct module as_module = { .path = file->path, .object = file->object };
	struct stat named;

	if (!strcmp(name, file->path) || module_has_name(&as_module, name))
		return true;
	return file->object && !stat(name, &named) &&
	       file_identity_equal(file->object->identity,
				   (struct file_identity){ named.st_dev, named.st_ino });
}

static void warn_of_other_build(const struct edge_files *files, const char *path)
{
	vec_for_each(file, &files->all) {
		if (!(*file)->is_met &&
		    !strcmp(text_base_name((*file)->path), text_base_name(path))) {
			log_warning(
				"%s is not the build that --ignore-edges saw, so its edges are kept; repeat the warm-up run",
				path);
			return;
		}
	}
}

static uint32_t find_file(const struct edge_files *files, const char *path,
			  const struct object *object)
{
	const char *build_id = object ? object->build_id : NULL;

	for (size_t i = 0; i < files->all.count; i++) {
		const struct edge_file *file = files->all.items[i];

		if (object && file->object &&
		    file_identity_equal(object->identity, file->object->identity))
			return i;
		/* Without a build-id, two files that can be told apart may differ. */
		if (is_same_code(file, path, build_id) && (build_id || !file->object))
			return i;
	}
	return NO_EDGE_FILE;
}

uint32_t edge_files_meet(struct edge_files *files, const char *path, int fd, pid_t pid)
{
	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct object *object = NULL;
	struct error err;

	if (copy >= 0 && object_open(copy, path, &object, &err))
		log_debug("%s", err.message);

	uint32_t number = find_file(files, path, object);

	if (number == NO_EDGE_FILE) {
		warn_of_other_build(files, path);
		number = add_file(files, path, object ? object->build_id : NULL);
	}
	if (number == NO_EDGE_FILE || files->all.items[number]->is_met) {
		if (object)
			object_close(object);
		return number;
	}

	struct edge_file *file = files->all.items[number];
	char *present_path = strdup(path);
	int root = object && pid ? process_open_root(pid, &err) : OUR_ROOT;

	if (present_path) {
		free(file->path);
		file->path = present_path;
	}
	file->object = object;
	file->root = root < 0 ? OUR_ROOT : root;
	file->is_met = true;
	for (size_t i = 0; i < files->ignored->count; i++)
		if (has_name(file, files->ignored->items[i]))
			file->is_ignored = files->was_matched[i] = true;
	return number;
}

const struct code *edge_file_code(struct edge_file *file)
{
	const struct symbol_options options = { .root = file->root };
	const struct object *object = file->object;
	struct error err;

	if (file->tried_tables || !object)
		return file->code.object ? &file->code : NULL;
	file->tried_tables = true;
	if (symbols_load(object, &options, &file->symbols, &err) ||
	    imports_load(object, &file->imports, &err) ||
	    eh_frame_load(object, &file->frames, &err)) {
		log_warning("edges in %s will have no names: %s", file->path, err.message);
		return NULL;
	}
	file->code = (struct code){
		.object = object,
		.symbols = file->symbols,
		.frames = file->frames,
		.imports = file->imports,
		.go_register_abi = object_is_go(object) &&
				   languages_detect(object, file->symbols).go_register_abi,
	};
	return &file->code;
}

static char *name_stub(const struct code *code, uint64_t address, uint64_t *offset)
{
	/* A stub's jump is at its start, or after an endbr64. */
	const struct instruction call = { .flow = FLOW_CALL, .target = address & ~7ULL };
	const char *import = code_destination(code, &call).import;

	*offset = address - call.target;
	return import ? text_format("%s@plt", import) : NULL;
}

char *edge_file_symbol(struct edge_file *file, uint64_t address, uint64_t *offset)
{
	const struct code *code = edge_file_code(file);
	const struct symbol *symbol = code ? symbols_containing(code->symbols, address) : NULL;

	*offset = 0;
	if (!symbol)
		return code ? name_stub(code, address, offset) : NULL;
	*offset = address - symbol->address;
	return demangle_symbol(symbol);
}
