// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/go_table.h"
#include "symbols/language.h"
#include "symbols/mini_debug_info.h"
#include "symbols/names.h"
#include "symbols/store.h"

static enum symbol_binding binding_of(const Elf64_Sym *entry)
{
	switch (ELF64_ST_BIND(entry->st_info)) {
	case STB_LOCAL:
		return BINDING_LOCAL;
	case STB_WEAK:
		return BINDING_WEAK;
	default:
		return BINDING_GLOBAL;
	}
}

/* Linkers give the type of a function to these, which mark stubs and the ends of Go's code. */
static bool is_linker_label(const char *name)
{
	return text_ends_with(name, "$plt") || text_ends_with(name, "$pltgot") ||
	       !strcmp(name, "runtime.text") || !strcmp(name, "runtime.etext");
}

static bool is_function(const struct object *object, const Elf64_Sym *entry, const char *name)
{
	int type = ELF64_ST_TYPE(entry->st_info);
	/* clang gives no type to the parts that it splits from a function. */
	bool is_part = type == STT_NOTYPE && entry->st_size &&
		       strnlen(name, MAX_NAME_BYTES) < MAX_NAME_BYTES && name_parent_length(name);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || is_part) &&
	       entry->st_shndx != SHN_UNDEF && object_code_at(object, entry->st_value) && name[0] &&
	       name[0] != '@' && strnlen(name, MAX_NAME_BYTES) < MAX_NAME_BYTES &&
	       !is_linker_label(name);
}

/* A .symtab spells versions into the name. Go's names may hold a module's @version. */
static int split_version(struct symbols *symbols, struct symbol *symbol)
{
	const char *mark = strchr(symbol->name, '@');

	if (!mark || strchr(symbol->name, '/'))
		return 0;

	char *name = strndup(symbol->name, mark - symbol->name);

	symbol->old_version = mark[1] != '@';
	symbol->version = mark + (symbol->old_version ? 1 : 2);
	symbol->name = name;
	return string_list_take(&symbols->copied_names, name);
}

static int add_function(struct symbols *symbols, struct symbol symbol)
{
	const struct segment *segment = object_segment_at(symbols->object, symbol.address);

	if (symbols->functions.count == MAX_FILE_FUNCTIONS)
		return -E2BIG;
	if (symbol.size > segment->address + segment->size - symbol.address)
		symbol.size = 0;
	return vec_push(&symbols->functions, symbol);
}

static int add_functions(struct symbols *symbols, const struct elf_symbols *table, bool exported)
{
	uint32_t unit = ++symbols->unit_count;

	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *entry = &table->entries[i];

		if (ELF64_ST_TYPE(entry->st_info) == STT_FILE)
			unit = ++symbols->unit_count;
		if (!is_function(symbols->object, entry, elf_symbol_name(table, i)))
			continue;

		struct symbol symbol = {
			.name = elf_symbol_name(table, i),
			.version = elf_symbol_version(table, i),
			.address = entry->st_value,
			.size = entry->st_size,
			.unit = binding_of(entry) == BINDING_LOCAL ? unit : 0,
			.binding = binding_of(entry),
			.old_version = elf_symbol_is_old_version(table, i),
			.exported = exported,
			.ifunc = ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
		};
		int status = split_version(symbols, &symbol) ?: add_function(symbols, symbol);

		if (status)
			return status;
	}
	return 0;
}

static int fail_adding(const struct symbols *symbols, int status, struct error *err)
{
	if (status != -E2BIG)
		return fail_no_memory(err);
	return fail(err, -EBADMSG, "%s is over the limit of %d function symbols; strip it",
		    symbols->object->path, MAX_FILE_FUNCTIONS);
}

static int add_table(struct symbols *symbols, const struct object *holder,
		     enum symbol_source source, struct error *err)
{
	struct elf_symbols table;
	int status = source == SOURCE_DYNSYM ? elf_symbols_load_dynamic(holder, &table, err)
					     : elf_symbols_load_static(holder, &table, err);

	if (!status && vec_push(&symbols->tables, table))
		status = fail_no_memory(err);
	if (status) {
		elf_symbols_free(&table);
		return status;
	}
	if (table.count)
		symbols->sources |= source;
	status = add_functions(symbols, &table, source == SOURCE_DYNSYM);
	return status ? fail_adding(symbols, status, err) : 0;
}

/* Turns the failure of a source that we can do without into a warning. */
static int tolerate(struct symbols *symbols, int status, struct error *err)
{
	if (!status || status == -ENOMEM)
		return status;
	return string_list_take(&symbols->warnings, strdup(err->message)) ? fail_no_memory(err) : 0;
}

static int add_debug_file(struct symbols *symbols, int root, struct error *err)
{
	if (debug_files_find(symbols->object, root, &symbols->debug, &symbols->warnings))
		return fail_no_memory(err);
	if (!symbols->debug.separate)
		return 0;
	return add_table(symbols, symbols->debug.separate, SOURCE_DEBUG_FILE, err);
}

static int add_mini_debug_info(struct symbols *symbols, struct error *err)
{
	int status = mini_debug_info_open(symbols->object, &symbols->mini_debug_info, err);

	if (status || !symbols->mini_debug_info)
		return status;
	return add_table(symbols, symbols->mini_debug_info, SOURCE_MINI_DEBUG_INFO, err);
}

/* Says what kind of code each symbol is, and adds the functions that no symbol names. */
static int merge_go_functions(struct symbols *symbols, const go_function_list *functions)
{
	bool *named = calloc(functions->count + 1, sizeof(*named));
	int status = 0;

	if (!named)
		return -ENOMEM;
	vec_for_each(symbol, &symbols->functions) {
		const struct go_function *function =
			sorted_floor(functions->items, functions->count, address, symbol->address);

		if (!function || symbol->address - function->address >= function->size)
			continue;

		bool is_entry = symbol->address == function->address;
		bool is_abi0 = text_ends_with(symbol->name, ".abi0");

		symbol->code = is_entry && !is_abi0 ? function->code : CODE_GO_ASSEMBLY;
		named[function - functions->items] |= is_entry;
	}
	vec_for_each(function, functions) {
		struct symbol symbol = {
			.name = function->name,
			.address = function->address,
			.size = function->size,
			.code = function->code,
		};

		if (!status && !named[function - functions->items])
			status = add_function(symbols, symbol);
	}
	free(named);
	return status;
}

static int add_go_table(struct symbols *symbols, struct error *err)
{
	auto_vec go_function_list functions = { 0 };
	int status = go_table_read(symbols->object, &functions, err);

	if (!status) {
		symbols->sources |= SOURCE_GO_PCLNTAB;
		status = merge_go_functions(symbols, &functions);
		return status ? fail_adding(symbols, status, err) : 0;
	}
	/* Go code taken for C would be given a uretprobe, which kills it. */
	vec_for_each(symbol, &symbols->functions)
		symbol->code = CODE_GO_ASSEMBLY;
	return status;
}

/* In Go, "pkg.cold" and "pkg.part" are ordinary names. */
static void read_suffixes(struct symbols *symbols)
{
	vec_for_each(symbol, &symbols->functions) {
		bool native = symbol->code == CODE_NATIVE;

		symbol->base_length =
			native ? name_base_length(symbol->name) : strlen(symbol->name);
		symbol->cold = native && symbol->name[symbol->base_length] &&
			       name_parent_length(symbol->name);
	}
}

static int load(struct symbols *symbols, const struct symbol_options *options, struct error *err)
{
	const struct object *object = symbols->object;
	int status = add_table(symbols, object, SOURCE_DYNSYM, err);

	status = status ?: add_table(symbols, object, SOURCE_SYMTAB, err);
	if (!status && !options->skip_debug_files)
		status = tolerate(symbols, add_debug_file(symbols, options->root, err), err);
	if (!status && !(symbols->sources & (SOURCE_SYMTAB | SOURCE_DEBUG_FILE)))
		status = tolerate(symbols, add_mini_debug_info(symbols, err), err);
	if (!status && object_is_go(object))
		status = tolerate(symbols, add_go_table(symbols, err), err);
	if (status)
		return status;
	read_suffixes(symbols);
	symbols->dwarf = (struct dwarf_source){ symbols->debug.separate ?: object,
						symbols->debug.supplement };
	symbols->inlines = inlines_create(symbols->dwarf);
	return !symbols->inlines || symbols_index(symbols) ? fail_no_memory(err) : 0;
}

int symbols_load(const struct object *object, const struct symbol_options *options,
		 struct symbols **symbols, struct error *err)
{
	struct symbols *loaded = calloc(1, sizeof(*loaded));

	if (!loaded)
		return fail_no_memory(err);
	loaded->object = object;

	int status = load(loaded, options, err);

	if (status)
		symbols_free(loaded);
	else
		*symbols = loaded;
	return status;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	inlines_free(symbols->inlines);
	vec_for_each(table, &symbols->tables)
		elf_symbols_free(table);
	vec_free(&symbols->tables);
	vec_free(&symbols->functions);
	vec_free(&symbols->by_name);
	vec_free(&symbols->cold_links);
	string_list_free(&symbols->copied_names);
	string_list_free(&symbols->warnings);
	debug_files_close(&symbols->debug);
	object_close(symbols->mini_debug_info);
	free(symbols);
}

unsigned int symbols_sources(const struct symbols *symbols)
{
	return symbols->sources;
}

size_t symbols_warning_count(const struct symbols *symbols)
{
	return symbols->warnings.count;
}

const char *symbols_warning(const struct symbols *symbols, size_t index)
{
	return symbols->warnings.items[index];
}

bool symbols_find_data(const struct symbols *symbols, const char *name, uint64_t *address)
{
	vec_for_each(table, &symbols->tables) {
		for (size_t i = 0; i < table->count; i++) {
			const Elf64_Sym *entry = &table->entries[i];

			if (ELF64_ST_TYPE(entry->st_info) == STT_OBJECT &&
			    entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS &&
			    !strcmp(elf_symbol_name(table, i), name)) {
				*address = entry->st_value;
				return true;
			}
		}
	}
	return false;
}

int symbols_count_inlined(const struct symbols *symbols, const char *name, size_t *count,
			  struct error *err)
{
	return inlines_count(symbols->inlines, name, count, err);
}
