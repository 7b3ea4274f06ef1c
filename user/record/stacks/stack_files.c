// SPDX-License-Identifier: MIT
#include "record/stacks/stack_files.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/lines.h"
#include "symbols/process.h"

#define MAX_ROOTS 64
/* For all files together; each has its own limit too. */
#define MAX_DWARF_NS (10 * NS_PER_SECOND)

struct sampled_root {
	struct file_identity identity;
	int fd;
};

struct sampled_file {
	const struct object *object;
	const struct eh_frame *frames;
	int root;
	uint32_t index; /* among the data's files, once a stack has run through it */
	struct intmap location_by_address;
	VEC(uint32_t) unnamed; /* locations */
	struct intmap function_by_address;
	struct intmap function_by_name;
	struct intmap inlined_by_symbol;
};

struct naming {
	struct stack_data *data;
	struct sampled_file *file;
	const struct symbols *symbols; /* or NULL */
	bool failed;
};

/* Symbols are read at the end, so as not to hold up sampling; the process may be gone by then. */
static int keep_root(struct stack_files *files, pid_t pid)
{
	struct error err;
	auto_close int fd = process_open_root(pid, &err);
	struct stat folder;

	if (fd < 0 || fstat(fd, &folder))
		return OUR_ROOT;

	const struct sampled_root opened = { { folder.st_dev, folder.st_ino }, fd };

	vec_for_each(root, &files->roots)
		if (file_identity_equal(root->identity, opened.identity))
			return root->fd;
	if (files->roots.count == MAX_ROOTS || vec_push(&files->roots, opened))
		return OUR_ROOT;
	return take_descriptor(&fd);
}

bool stack_files_add(struct stack_files *files, const struct object *object,
		     const struct eh_frame *frames, pid_t pid, size_t *number)
{
	const struct sampled_file file = { object, frames, .root = keep_root(files, pid) };

	*number = files->files.count;
	return !vec_push(&files->files, file);
}

void stack_files_free(struct stack_files *files)
{
	vec_for_each(file, &files->files) {
		intmap_free(&file->location_by_address);
		intmap_free(&file->function_by_address);
		intmap_free(&file->function_by_name);
		intmap_free(&file->inlined_by_symbol);
		vec_free(&file->unnamed);
	}
	vec_for_each(root, &files->roots)
		close(root->fd);
	vec_free(&files->files);
	vec_free(&files->roots);
}

static bool list_file(struct sampled_file *file, struct stack_data *data)
{
	const struct stack_file entry = { stack_data_intern(data, file->object->path),
					  stack_data_intern(data, file->object->build_id) };

	if (!vec_push(&data->files, entry))
		file->index = data->files.count - 1;
	return file->index;
}

uint32_t stack_files_locate(struct stack_files *files, struct stack_tally *tally, size_t number,
			    uint64_t address)
{
	struct sampled_file *file = &files->files.items[number];
	uint64_t location;

	if (intmap_get(&file->location_by_address, address, &location))
		return location;
	if ((!file->index && !list_file(file, &tally->data)) ||
	    vec_reserve(&file->unnamed, file->unnamed.count + 1))
		return LOCATION_NOT_KEPT;
	location = stack_tally_add_location(tally, file->index, address);
	if (location == LOCATION_NOT_KEPT)
		return location;
	file->unnamed.items[file->unnamed.count++] = location;
	return intmap_put(&file->location_by_address, address, location) ? LOCATION_NOT_KEPT
									 : location;
}

/* Takes `text`. */
static uint32_t intern_new(struct naming *naming, char *text)
{
	uint32_t index = stack_data_intern(naming->data, text);

	free(text);
	return index;
}

static uint32_t add_function(struct naming *naming, struct intmap *map, uint64_t key,
			     struct stack_function function)
{
	uint32_t index = naming->data->functions.count;

	function.file = naming->file->index;
	if (!function.name)
		return LOCATION_NOT_KEPT;
	naming->failed |=
		vec_push(&naming->data->functions, function) || intmap_put(map, key, index);
	return naming->failed ? LOCATION_NOT_KEPT : index;
}

/* Overloads get their signatures, and the rest their addresses. */
static void set_apart(struct naming *naming, struct stack_function *function, uint32_t shared_name)
{
	const char *symbol = stack_text(naming->data, function->symbol);
	uint32_t name = intern_new(naming, demangle(symbol, DEMANGLE_SIGNATURE));

	if (function->name != shared_name)
		return;
	if (!name || name == shared_name || intmap_get(&naming->file->function_by_name, name, NULL))
		name = intern_new(naming, text_format("%s@0x%" PRIx64,
						      stack_text(naming->data, shared_name),
						      function->address));
	function->name = name ?: shared_name;
	naming->failed |= intmap_put(&naming->file->function_by_name, function->name,
				     function - naming->data->functions.items) != 0;
}

static uint32_t function_of_symbol(struct naming *naming, const struct symbol *symbol)
{
	struct sampled_file *file = naming->file;
	struct stack_function function = { .address = symbol->address };
	uint64_t index, twin;

	if (intmap_get(&file->function_by_address, symbol->address, &index))
		return index;
	function.kind = symbol->cold ? CODE_KIND_OTHER : CODE_KIND_SYMBOL;
	function.name = intern_new(naming, demangle_symbol(symbol));
	function.symbol = stack_data_intern(naming->data, symbol->name);
	index = add_function(naming, &file->function_by_address, symbol->address, function);
	if (index == LOCATION_NOT_KEPT)
		return index;
	if (intmap_get(&file->function_by_name, function.name, &twin)) {
		set_apart(naming, &naming->data->functions.items[twin], function.name);
		set_apart(naming, &naming->data->functions.items[index], function.name);
	} else if (intmap_put(&file->function_by_name, function.name, index)) {
		naming->failed = true;
	}
	return index;
}

/* Takes `name`. */
static uint32_t function_named(struct naming *naming, char *name, enum code_kind kind,
			       uint64_t address)
{
	struct stack_function function = { address, intern_new(naming, name), .kind = kind };
	uint64_t index;

	if (intmap_get(&naming->file->function_by_name, function.name, &index))
		return index;
	return add_function(naming, &naming->file->function_by_name, function.name, function);
}

static bool is_in_plt(const struct object *object, uint64_t address)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct address_range range;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (object_section_range(object, sections[i], &range) && address >= range.start &&
		    address < range.end)
			return true;
	return false;
}

static const struct symbol *symbol_for(const struct symbols *symbols, const struct fde *entry,
				       uint64_t address)
{
	const struct symbol *symbol = symbols_containing(symbols, address);

	/* Assembly may give no size. The entry of a signal's trampoline starts a byte early. */
	if (!symbol && entry)
		symbol = symbols_at(symbols, entry->start + entry->signal_frame, NULL);
	return symbol && symbol->parent ? symbol->parent : symbol;
}

static uint32_t function_at(struct naming *naming, uint64_t address)
{
	const struct sampled_file *file = naming->file;
	const char *name = text_base_name(file->object->path);
	const struct fde *entry = file->frames ? eh_frame_find(file->frames, address) : NULL;
	const struct symbol *symbol =
		naming->symbols ? symbol_for(naming->symbols, entry, address) : NULL;

	if (symbol)
		return function_of_symbol(naming, symbol);
	if (is_in_plt(file->object, address))
		return function_named(naming, text_format("[PLT of %s]", name), CODE_KIND_OTHER, 0);
	if (!entry)
		return function_named(naming, text_format("[unknown in %s]", name), CODE_KIND_OTHER,
				      0);
	return function_named(naming, text_format("%s+0x%" PRIx64, name, entry->start),
			      CODE_KIND_UNNAMED, entry->start);
}

static uint32_t inlined_function(struct naming *naming, const char *symbol)
{
	struct stack_function function = { .symbol = stack_data_intern(naming->data, symbol),
					   .kind = CODE_KIND_INLINED };
	uint64_t index;

	if (!symbol)
		return LOCATION_UNKNOWN;
	if (intmap_get(&naming->file->inlined_by_symbol, function.symbol, &index))
		return index;
	function.name = intern_new(naming, demangle(symbol, DEMANGLE_NAME)) ?: function.symbol;
	return add_function(naming, &naming->file->inlined_by_symbol, function.symbol, function);
}

static void name_location(struct naming *naming, struct stack_location *location,
			  const struct source_place *sources, size_t count)
{
	static const struct source_place no_source;
	struct stack_data *data = naming->data;

	if (!count || count > STACK_MAX_PLACES) {
		sources = &no_source;
		count = 1;
	}
	location->first_place = data->places.count;
	location->place_count = count;
	for (size_t i = 0; i < count; i++) {
		const struct stack_place place = {
			.function = i + 1 < count ? inlined_function(naming, sources[i].function)
						  : function_at(naming, location->address),
			.source = stack_data_intern(data, sources[i].file),
			.line = sources[i].line,
			.function_line = sources[i].function_line,
		};

		naming->failed |= vec_push(&data->places, place) != 0;
	}
}

static void find_lines(struct naming *naming, int64_t deadline_ns, struct source_lines *lines)
{
	const struct sampled_file *file = naming->file;
	auto_free uint64_t *addresses = calloc(file->unnamed.count, sizeof(*addresses));
	struct error err;

	if (!addresses || monotonic_ns() > deadline_ns) {
		stack_data_warn(
			naming->data,
			"some files lack source lines and inlined frames, as the DWARF of the others took too long to read");
		return;
	}
	for (size_t i = 0; i < file->unnamed.count; i++)
		addresses[i] = naming->data->locations.items[file->unnamed.items[i]].address;

	int status =
		source_lines_find(naming->symbols, addresses, file->unnamed.count, lines, &err);

	if (status && status != -ENODATA) {
		error_set(&err, "source lines and inlined frames are missing: %s", err.message);
		stack_data_warn(naming->data, err.message);
	}
}

static int name_file(struct sampled_file *file, struct stack_data *data, int64_t deadline_ns)
{
	struct naming naming = { .data = data, .file = file };
	struct source_lines lines = { 0 };
	struct symbols *symbols = NULL;
	struct error err;

	if (symbols_load(file->object, &(struct symbol_options){ .root = file->root }, &symbols,
			 &err)) {
		error_set(&err, "names are missing: %s", err.message);
		stack_data_warn(data, err.message);
	} else {
		naming.symbols = symbols;
		for (size_t i = 0; i < symbols_warning_count(symbols); i++)
			stack_data_warn(data, symbols_warning(symbols, i));
		find_lines(&naming, deadline_ns, &lines);
	}
	for (size_t i = 0; i < file->unnamed.count; i++) {
		size_t count;
		const struct source_place *sources = source_lines_at(&lines, i, &count);

		name_location(&naming, &data->locations.items[file->unnamed.items[i]], sources,
			      count);
	}
	source_lines_free(&lines);
	symbols_free(symbols);
	if (naming.failed)
		return -ENOMEM;
	file->unnamed.count = 0;
	return 0;
}

int stack_files_name(struct stack_files *files, struct stack_data *data)
{
	int64_t deadline_ns = monotonic_ns() + MAX_DWARF_NS;

	vec_for_each(file, &files->files)
		if (file->unnamed.count && name_file(file, data, deadline_ns))
			return -ENOMEM;
	return 0;
}
