// SPDX-License-Identifier: MIT
#include "analysis/capture_set.h"

#include <fnmatch.h>
#include <jansson.h>
#include <string.h>

#include "analysis/matching.h"
#include "analysis/merge.h"
#include "base/cleanup.h"
#include "base/intmap.h"
#include "base/log.h"
#include "base/numbering.h"
#include "base/text.h"
#include "capture/format.h"
#include "capture/snapshot.h"

/* A label has a suffix only where it would collide, which another capture's need not. */
static int name_length(const struct captured_function *function)
{
	return (int)strcspn(function->label, "@");
}

/* Each tells apart some functions that the one before takes for the same. */
enum precision {
	BY_LIBRARY, /* of any version, as an upgrade renames it */
	BY_FILE,
	BY_LABEL,
};

static char *identity_of(const struct captured_function *function, enum precision precision)
{
	const char *path = function->facts.file ?: "";
	auto_free char *file =
		precision == BY_LIBRARY ? stable_file_name(path) : strdup(text_base_name(path));

	if (!file)
		return NULL;
	return text_format("%d%s/%.*s", precision, function->kind == KIND_SPAN ? "/" : file,
			   precision == BY_LABEL ? (int)strlen(function->label)
						 : name_length(function),
			   function->label);
}

/* Notes the identities that two functions of one capture share, as static functions can. */
static int find_twins(const struct capture *capture, enum precision precision, json_t *twins)
{
	json_auto_t *seen = json_object();

	for (size_t i = 0; i < capture->functions.count; i++) {
		auto_free char *identity = identity_of(&capture->functions.items[i], precision);

		if (!identity || json_object_set_new(json_object_get(seen, identity) ? twins : seen,
						     identity, json_true()))
			return -ENOMEM;
	}
	return 0;
}

static char *loosest_identity(const struct captured_function *function, const json_t *twins)
{
	for (enum precision precision = BY_LIBRARY;; precision++) {
		char *identity = identity_of(function, precision);

		if (!identity || precision == BY_LABEL || !json_object_get(twins, identity))
			return identity;
		free(identity);
	}
}

typedef VEC(const struct captured_function *) function_list;

/* Sets each function's `set_index`, and lists the first function that has each. */
static int number_functions(struct capture_set *set, function_list *firsts)
{
	json_auto_t *twins = json_object();
	auto_cleanup(numbering_free) struct numbering identities = { 0 };

	for (size_t i = 0; i < set->count; i++)
		if (find_twins(&set->captures[i], BY_LIBRARY, twins) ||
		    find_twins(&set->captures[i], BY_FILE, twins))
			return -ENOMEM;
	for (size_t i = 0; i < set->count; i++) {
		vec_for_each(function, &set->captures[i].functions) {
			auto_free char *identity = loosest_identity(function, twins);
			ssize_t number = numbering_add(&identities, identity);

			if (number < 0 ||
			    ((size_t)number == firsts->count && vec_push(firsts, function)))
				return -ENOMEM;
			function->set_index = number;
		}
	}
	return 0;
}

/* Adds it to `is_shared`, whose keys are the labels in use. NULL when memory runs out. */
static char *label_with_file(const struct captured_function *function, json_t *is_shared)
{
	const char *file = text_base_name(function->facts.file);
	auto_free char *label = text_format("%s@%s", function->label, file);

	for (size_t copy = 2; label && json_object_get(is_shared, label); copy++) {
		free(label);
		label = text_format("%s@%s#%zu", function->label, file, copy);
	}
	return json_object_set_new(is_shared, label, json_false()) ? NULL : take_pointer(label);
}

/* Functions of different files, each alone in its capture, can have the same label. */
static int choose_labels(struct capture_set *set, const function_list *firsts)
{
	json_auto_t *is_shared = json_object();

	if (vec_reserve(&set->labels, firsts->count))
		return -ENOMEM;
	vec_for_each(first, firsts)
		if (json_object_set_new(is_shared, (*first)->label,
					json_boolean(json_object_get(is_shared, (*first)->label))))
			return -ENOMEM;
	vec_for_each(first, firsts) {
		bool needs_file = json_is_true(json_object_get(is_shared, (*first)->label)) &&
				  (*first)->facts.file;
		char *label =
			needs_file ? label_with_file(*first, is_shared) : strdup((*first)->label);

		if (!label)
			return -ENOMEM;
		set->labels.items[set->labels.count++] = label;
	}
	return 0;
}

/* In the captures themselves, so that the views that read rows cannot name a function otherwise. */
static int unify_labels(struct capture_set *set)
{
	auto_vec function_list firsts = { 0 };

	if (number_functions(set, &firsts) || choose_labels(set, &firsts))
		return -ENOMEM;
	for (size_t i = 0; i < set->count; i++)
		vec_for_each(function, &set->captures[i].functions)
			function->label = set->labels.items[function->set_index];
	return 0;
}

/* `places` maps each `set_index` to its index in `merged`. */
static int place_function(struct capture_set *set, struct captured_function *function,
			  struct intmap *places)
{
	uint64_t place = set->merged.functions.count;
	bool is_known = intmap_get(places, function->set_index, &place);

	function->merged_index = place;
	if (is_known)
		return 0;
	return intmap_put(places, function->set_index, place)
		       ?: vec_push(&set->merged.functions,
				   merge_empty_like(&set->merged, function));
}

static int merge_all(struct capture_set *set, const bool *is_selected)
{
	auto_cleanup(intmap_free) struct intmap places = { 0 };

	if (merge_headers(&set->merged, set->captures, set->count))
		return -ENOMEM;
	for (size_t i = 0; i < set->count; i++) {
		vec_for_each(function, &set->captures[i].functions) {
			function->merged_index = NOT_SELECTED;
			if ((!is_selected || is_selected[function->set_index]) &&
			    (place_function(set, function, &places) ||
			     merge_function(&set->merged, &set->captures[i], function)))
				return -ENOMEM;
		}
	}
	return 0;
}

/* A glob over a watcher's folder takes in the window that is being recorded. */
static bool is_window_without_capture(const char *path)
{
	auto_free char *manifest = text_format("%s/" MANIFEST_NAME, path);

	if (fnmatch("*" WINDOW_STAMP_GLOB, path, 0) && fnmatch("*" WINDOW_STAMP_GLOB "/", path, 0))
		return false;
	return manifest && access(manifest, F_OK) && errno == ENOENT && !access(path, F_OK);
}

static bool share_a_start(const struct capture *a, const struct capture *b)
{
	return a->started_ns == b->started_ns && a->pid == b->pid &&
	       text_same(a->started_at, b->started_at);
}

/* A copy's manifest may have been edited, but no other trace starts at its very moment. */
static bool are_copies(const struct capture *a, const struct capture *b)
{
	return (a->started_at && share_a_start(a, b)) || json_equal(a->manifest, b->manifest);
}

static int check_not_repeated(const struct capture_set *set, const char *const *paths,
			      struct error *err)
{
	size_t last = set->count - 1;

	for (size_t earlier = 0; earlier < last; earlier++)
		if ((snapshot_reason(&set->captures[earlier]) ||
		     snapshot_reason(&set->captures[last])) &&
		    share_a_start(&set->captures[earlier], &set->captures[last]))
			return fail(
				err, -EINVAL,
				"%s and %s are of one trace, and a snapshot holds all calls before it, so they would count twice; give only one",
				paths[earlier], paths[last]);
	for (size_t earlier = 0; earlier < last; earlier++)
		if (are_copies(&set->captures[earlier], &set->captures[last]))
			return fail(
				err, -EINVAL,
				"%s and %s are the same capture, whose calls would count twice; give it once",
				paths[earlier], paths[last]);
	return 0;
}

int capture_set_open(struct capture_set *set, char *const *paths, size_t count, struct error *err)
{
	auto_free const char **opened = calloc(count, sizeof(*opened));
	int status = 0;

	*set = (struct capture_set){ .captures = calloc(count, sizeof(struct capture)) };
	if (!set->captures || !opened)
		return fail_no_memory(err);
	for (size_t i = 0; i < count && !status; i++) {
		if ((set->count || i + 1 < count) && is_window_without_capture(paths[i])) {
			log_warning("left out %s, a window that is unfinished or pruned", paths[i]);
			continue;
		}
		opened[set->count] = paths[i];
		status = capture_open(paths[i], CHECK_EVERYTHING, &set->captures[set->count++], err)
				 ?: check_not_repeated(set, opened, err);
	}
	return !status && unify_labels(set) ? fail_no_memory(err) : status;
}

int capture_set_merge(struct capture_set *set, const bool *is_selected, struct error *err)
{
	return merge_all(set, is_selected) ? fail_no_memory(err) : 0;
}

void capture_set_close(struct capture_set *set)
{
	capture_close(&set->merged);
	for (size_t i = 0; i < set->count; i++)
		capture_close(&set->captures[i]);
	free(set->captures);
	for (size_t i = 0; i < set->labels.count; i++)
		free(set->labels.items[i]);
	vec_free(&set->labels);
	*set = (struct capture_set){ 0 };
}
