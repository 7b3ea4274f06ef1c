// SPDX-License-Identifier: MIT
#include "plan/inventory.h"

#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/needed.h"
#include "symbols/process.h"

#define SCOPES_BETWEEN_SWEEPS 64
#define MAX_NEEDED_LIBRARIES 1024

void inventory_free(struct inventory *inventory)
{
	vec_for_each(module, &inventory->modules)
		module_free(*module);
	vec_for_each(scope, &inventory->scopes)
		vec_free(&scope->members);
	vec_free(&inventory->modules);
	vec_free(&inventory->known);
	vec_free(&inventory->scopes);
}

static struct module *new_module(struct inventory *inventory, const char *path)
{
	struct module *module = calloc(1, sizeof(*module));

	if (!module)
		return NULL;
	module->file = NO_FILE;
	module->path = strdup(path);
	if (module->path && !vec_push(&inventory->modules, module))
		return module;
	module_free(module);
	return NULL;
}

static bool is_named(const struct inventory *inventory, const struct module *module)
{
	vec_for_each(pattern, inventory->patterns)
		if (module_is_named(module, pattern, &pattern->readings.items[0]))
			return true;
	return false;
}

/* Debug files are worth their time only where a pattern may look. */
static bool may_be_searched(const struct inventory *inventory, const struct object *object)
{
	vec_for_each(pattern, inventory->patterns) {
		const char *file = pattern->readings.items[0].file;

		if (!file || pattern_path(pattern) || !object->soname ||
		    is_name_of_file(file, text_base_name(object->path)) ||
		    is_name_of_file(file, object->soname))
			return true;
	}
	return false;
}

/* One that was overwritten is read anew. If it has probes, the capture ends instead. */
static bool is_outdated(const struct module *module)
{
	return module->object && module->file == NO_FILE &&
	       file_has_changed(module->object->fd, module->object->version);
}

/* Takes `fd`. */
static int take_in(struct inventory *inventory, int fd, const char *path, int root, bool searchable,
		   struct module **module, struct error *err)
{
	struct object *object;
	int status = object_open(fd, path, &object, err);

	if (status)
		return status;
	vec_for_each(known, &inventory->modules) {
		if ((*known)->object &&
		    file_identity_equal((*known)->object->identity, object->identity) &&
		    !is_outdated(*known)) {
			object_close(object);
			*module = *known;
			return 0;
		}
	}
	*module = new_module(inventory, path);
	if (!*module) {
		object_close(object);
		return fail_no_memory(err);
	}
	status = module_load(*module, object, root,
			     searchable && may_be_searched(inventory, object), err);
	if (status)
		module_free(inventory->modules.items[--inventory->modules.count]);
	return status;
}

static int take_in_unreadable(struct inventory *inventory, const char *path, int cause,
			      struct module **module, struct error *err)
{
	*module = new_module(inventory, path);
	if (!*module)
		return fail_no_memory(err);
	(*module)->problem = strdup(err->message);
	if (!(*module)->problem)
		return fail_no_memory(err);
	if (is_named(inventory, *module))
		return cause;
	log_warning("%s; its functions are left out, and it counts as unknown code", err->message);
	return 0;
}

static int read_mapping(struct inventory *inventory, const struct mappings *mappings,
			const struct mapping *mapping, struct module **module, struct error *err)
{
	auto_close int root = process_open_root(mappings->pid, err);
	int status = root < 0 ? root : mapping_open(mappings, mapping, err);

	if (status >= 0)
		status = take_in(inventory, status, mapping->path, root, true, module, err);
	if (!status || status == -ESRCH || status == -ENOENT || status == -ENOMEM)
		return status;
	if (mapping->is_program && status != -EBADMSG)
		return status;
	if (status != -ENOEXEC)
		return take_in_unreadable(inventory, mapping->path, status, module, err);
	log_debug("%s", err->message);
	*module = NULL;
	return 0;
}

int inventory_add_mapping(struct inventory *inventory, const struct mappings *mappings,
			  const struct mapping *mapping, struct module **module, struct error *err)
{
	struct known_mapping fresh = { .device = mapping->device, .inode = mapping->inode };
	int status;

	vec_for_each(known, &inventory->known) {
		if (known->device == mapping->device && known->inode == mapping->inode &&
		    !is_outdated(known->module)) {
			*module = known->module;
			return 0;
		}
	}
	status = read_mapping(inventory, mappings, mapping, &fresh.module, err);
	if (status)
		return status;
	*module = fresh.module;
	/* Only an open descriptor keeps an inode's number from being used again. */
	if (fresh.module && vec_push(&inventory->known, fresh))
		return fail_no_memory(err);
	return 0;
}

/* NULL if it cannot be read, which only costs a spelling. */
static char *read_command_name(pid_t pid)
{
	auto_free char *path = text_format("/proc/%d/comm", pid);
	auto_fclose FILE *file = path ? fopen(path, "re") : NULL;
	char name[32];

	return file && fgets(name, sizeof(name), file) ? strndup(name, strcspn(name, "\n")) : NULL;
}

static void put_in_use(struct inventory *inventory, struct module *module, bool as_program)
{
	module->searched &= module->in_use;
	module->in_use = true;
	module->is_program |= as_program;
	module->is_first_program |= as_program && !inventory->has_program;
	inventory->has_program |= as_program;
}

static uint64_t bias_of(const struct module *module, const struct mapping *mapping)
{
	if (!module->object)
		return 0;
	vec_for_each(segment, &module->object->segments)
		if (segment->executable && segment->offset + segment->size > mapping->offset)
			return mapping->start - mapping->offset + segment->offset -
			       segment->address;
	return 0;
}

static int add_mapped(struct inventory *inventory, struct scope *scope,
		      const struct mappings *mappings, struct error *err)
{
	scope->has_generated_code = mappings->has_anonymous_code;
	vec_for_each(mapping, &mappings->files) {
		struct module *module;
		int status = inventory_add_mapping(inventory, mappings, mapping, &module, err);

		if (status == -ENOENT && !mapping->is_program)
			continue;
		if (status)
			return status == -ENOENT ? -ESRCH : status;
		if (!module) {
			scope->has_generated_code = true;
			continue;
		}
		put_in_use(inventory, module, mapping->is_program);
		if (mapping->is_program && !module->alias)
			module->alias = read_command_name(scope->pid);
		if (!scope_member(scope, module) &&
		    vec_push(&scope->members,
			     (struct member){ module, bias_of(module, mapping), true }))
			return fail_no_memory(err);
	}
	return 0;
}

static bool has_library(const struct scope *scope, const char *needed)
{
	vec_for_each(member, &scope->members)
		if (module_has_name(member->module, text_base_name(needed)))
			return true;
	return false;
}

static int add_needed_library(struct inventory *inventory, struct scope *scope, int root,
			      const struct object *user, const char *name, struct error *err)
{
	auto_free char *path = NULL;
	struct module *module = NULL;
	int status = needed_open(user, scope->members.items[0].module->object, root, name, &path);

	if (status >= 0)
		status = take_in(inventory, status, path, root, scope->pid, &module, err);
	if (status == -ENOMEM)
		return fail_no_memory(err);
	if (status) {
		log_debug("cannot find or read %s, which %s needs", name, user->path);
		scope->missing_library = scope->missing_library ?: name;
		return 0;
	}
	if (!scope_member(scope, module) &&
	    vec_push(&scope->members, (struct member){ .module = module }))
		return fail_no_memory(err);
	return 0;
}

/* What the loader has yet to bring is evidence already, and spares a change of method later. */
static int add_needed(struct inventory *inventory, struct scope *scope, int root, struct error *err)
{
	size_t tried = 0;

	for (size_t i = 0; i < scope->members.count; i++) {
		const struct object *user = scope->members.items[i].module->object;

		for (size_t k = 0; user && k < user->needed.count; k++) {
			const char *name = user->needed.items[k];
			int status = 0;

			if (!has_library(scope, name) && tried++ < MAX_NEEDED_LIBRARIES)
				status =
					add_needed_library(inventory, scope, root, user, name, err);
			if (status)
				return status;
		}
	}
	return 0;
}

/* A mapped file is taken before whatever has since replaced it on the disk. */
static struct module *member_at_path(const struct scope *scope, const char *path)
{
	vec_for_each(member, &scope->members)
		if (member->mapped && !strcmp(member->module->path, path))
			return member->module;
	return NULL;
}

/* Links are followed as we see them, unless the target has a file of its own by that name. */
static char *absolute_form(const struct scope *scope, const char *given, bool in_target)
{
	char *resolved = member_at_path(scope, given) ? NULL : realpath(given, NULL);

	if (resolved && (!in_target || member_at_path(scope, resolved)))
		return resolved;
	free(resolved);
	return strdup(given);
}

static int find_named_file(struct inventory *inventory, const struct scope *scope, int root,
			   struct pattern *pattern, struct error *err)
{
	const char *given = pattern_path(pattern);
	auto_close int fd = given[0] == '/' ? file_open(root, given, err) : -ENOENT;

	free(pattern->path);
	pattern->path = absolute_form(scope, given, fd >= 0 && root != OUR_ROOT);
	if (!pattern->path)
		return fail_no_memory(err);
	pattern->module = member_at_path(scope, pattern->path);
	if (pattern->module && pattern->module->problem)
		return fail(err, -EBADMSG, "%s", pattern->module->problem);
	if (pattern->module)
		return 0;
	if (fd == -ENOENT) {
		root = OUR_ROOT;
		fd = file_open(root, given, err);
	}
	if (fd < 0)
		return fd;
	return take_in(inventory, take_descriptor(&fd), pattern->path, root, true, &pattern->module,
		       err);
}

static int complete_scope(struct inventory *inventory, struct scope *scope, int root,
			  struct error *err)
{
	vec_for_each(pattern, inventory->patterns) {
		int status = 0;

		if (pattern_path(pattern) && !pattern->module)
			status = find_named_file(inventory, scope, root, pattern, err);
		if (status) {
			pattern->module = NULL;
			return status;
		}
		if (pattern->module && !scope_member(scope, pattern->module) &&
		    vec_push(&scope->members, (struct member){ .module = pattern->module }))
			return fail_no_memory(err);
	}
	return add_needed(inventory, scope, root, err);
}

static void forget_ended_processes(struct inventory *inventory)
{
	size_t kept = 0;

	vec_for_each(scope, &inventory->scopes) {
		if (scope->pid && kill(scope->pid, 0) && errno == ESRCH)
			vec_free(&scope->members);
		else
			inventory->scopes.items[kept++] = *scope;
	}
	inventory->scopes.count = kept;
}

static struct scope *empty_scope(struct inventory *inventory, pid_t pid)
{
	vec_for_each(scope, &inventory->scopes) {
		if (scope->pid == pid) {
			scope->members.count = 0;
			scope->missing_library = NULL;
			return scope;
		}
	}
	if (inventory->scopes.count % SCOPES_BETWEEN_SWEEPS == 0)
		forget_ended_processes(inventory);
	if (vec_push(&inventory->scopes, (struct scope){ .pid = pid }))
		return NULL;
	return &inventory->scopes.items[inventory->scopes.count - 1];
}

int inventory_add_process(struct inventory *inventory, pid_t pid, struct scope **scope,
			  struct error *err)
{
	auto_cleanup(mappings_free) struct mappings mappings = { 0 };
	auto_close int root = -1;
	int status = mappings_read(pid, &mappings, err);

	if (status)
		return status;
	root = process_open_root(pid, err);
	if (root < 0)
		return root;
	*scope = empty_scope(inventory, pid);
	if (!*scope)
		return fail_no_memory(err);
	status = add_mapped(inventory, *scope, &mappings, err);
	return status ? status : complete_scope(inventory, *scope, root, err);
}

int inventory_add_file(struct inventory *inventory, const char *path, struct scope **scope,
		       struct error *err)
{
	auto_free char *absolute = realpath(path, NULL);
	struct module *module = NULL;
	int status = file_open(OUR_ROOT, path, err);

	if (status >= 0)
		status = take_in(inventory, status, absolute ? absolute : path, OUR_ROOT, true,
				 &module, err);
	if (status)
		return status;
	put_in_use(inventory, module, true);
	module->alias = module->alias ?: strdup(text_base_name(path));
	*scope = empty_scope(inventory, 0);
	if (!*scope || vec_push(&(*scope)->members, (struct member){ .module = module }))
		return fail_no_memory(err);
	return complete_scope(inventory, *scope, OUR_ROOT, err);
}

const struct scope *inventory_scope(const struct inventory *inventory, pid_t pid)
{
	vec_for_each(scope, &inventory->scopes)
		if (scope->pid == pid)
			return scope;
	return NULL;
}
