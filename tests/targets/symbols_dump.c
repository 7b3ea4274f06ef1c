// SPDX-License-Identifier: MIT
/* Prints what user/symbols makes of a file or a process, as tab-separated rows. */
#include <string.h>

#include "base/cleanup.h"
#include "symbols/demangle.h"
#include "symbols/eh_frame.h"
#include "symbols/imports.h"
#include "symbols/language.h"
#include "symbols/mappings.h"
#include "symbols/process.h"
#include "symbols/symbols.h"

/* A mutated FDE may span all of the code. */
#define MAX_RULES_PER_FDE 4096

static struct error err;

static bool succeeded(int status)
{
	if (status < 0)
		printf("error\t%s\n", err.message);
	return status >= 0;
}

static void dump_symbol(const struct symbols *symbols, const struct symbol *symbol)
{
	const struct symbol *named = NULL;

	while ((named = symbols_named(symbols, symbol->name, named)) != symbol)
		if (!named)
			abort();
	if (symbols_containing(symbols, symbol->address)->address != symbol->address)
		abort();
	printf("function\t%s\t%lu\t%lu\t%s%s\t%.*s\t%s\t%s\n", symbol->name, symbol->address,
	       symbol->size,
	       !symbol->version	     ? ""
	       : symbol->old_version ? "@"
				     : "@@",
	       symbol->version ?: "", (int)symbol->base_length, symbol->name,
	       symbol->ifunc  ? "ifunc"
	       : symbol->cold ? "cold"
			      : "entry",
	       (const char *[]){ "native", "go", "assembly" }[symbol->code]);
	for (const struct symbol *part = NULL;
	     (part = symbols_cold_part(symbols, symbol->address, part));)
		printf("cold\t%lu\t%lu\n", part->address, symbol->address);
	free(demangle(symbol->name, DEMANGLE_SIGNATURE));
}

static void dump_symbols(const struct object *object, char **queries)
{
	struct symbol_options options = { .root = OUR_ROOT };
	struct symbols *symbols;
	uint64_t address;
	size_t count;

	if (!succeeded(symbols_load(object, &options, &symbols, &err)))
		return;

	const struct symbol *all = symbols_all(symbols, &count);
	struct languages languages = languages_detect(object, symbols);

	for (size_t i = 0; i < count; i++)
		dump_symbol(symbols, &all[i]);
	for (size_t i = 0; i < symbols_warning_count(symbols); i++)
		printf("warning\t%s\n", symbols_warning(symbols, i));
	printf("languages\t%d\t%d\t%d\t%u\n", languages.cxx, languages.rust,
	       languages.exception_tables, languages.go_minor);
	for (; *queries; queries++) {
		if (symbols_find_data(symbols, *queries, &address))
			printf("data\t%s\t%lu\n", *queries, address);
		else if (succeeded(symbols_count_inlined(symbols, *queries, &count, &err)))
			printf("inlined\t%s\t%zu\n", *queries, count);
	}
	symbols_free(symbols);
}

static void dump_fde(const struct object *object, const struct eh_frame *frames,
		     const struct fde *fde)
{
	auto_vec call_site_list sites = { 0 };
	char last[64] = "", text[64];
	struct cfa_rule rule;

	printf("fde\t%lu\t%lu\n", fde->start, fde->end);
	for (uint64_t at = fde->start; at < fde->end && at < fde->start + MAX_RULES_PER_FDE; at++) {
		if (!eh_frame_cfa(frames, at, &rule))
			break;
		snprintf(text, sizeof(text), "%d\t%ld\t%d",
			 rule.is_expression ? -1 : (int)rule.base,
			 rule.is_expression ? 0 : rule.offset, rule.return_moved);
		if (strcmp(text, last) != 0)
			printf("cfa\t%lu\t%s\n", at, text);
		memcpy(last, text, sizeof(last));
	}
	if (lsda_call_sites(object, fde, &sites))
		printf("error\tbad LSDA\n");
	vec_for_each(site, &sites)
		printf("site\t%lu\t%lu\t%d\n", fde->start, site->landing_pad, site->catches);
}

static void dump_frames(const struct object *object)
{
	struct eh_frame *frames;
	size_t count;

	if (!succeeded(eh_frame_load(object, &frames, &err)))
		return;

	const struct fde *all = eh_frame_all(frames, &count);

	for (size_t i = 0; i < count; i++)
		dump_fde(object, frames, &all[i]);
	eh_frame_free(frames);
}

static void dump_imports(const struct object *object)
{
	size_t import_count, relocation_count;
	struct imports *imports;

	if (!succeeded(imports_load(object, &imports, &err)))
		return;

	const struct import *all = imports_all(imports, &import_count);
	const struct relocation *relocations = imports_relocations(imports, &relocation_count);

	for (size_t i = 0; i < import_count; i++)
		printf("import\t%s%s%s\n", imports_find(imports, all[i].name)->name,
		       all[i].version ? "@" : "", all[i].version ?: "");
	for (size_t i = 0; i < relocation_count; i++)
		printf("relocation\t%lu\t%s\t%lu\n",
		       imports_relocation_at(imports, relocations[i].slot)->slot,
		       relocations[i].symbol ?: "", relocations[i].addend);
	imports_free(imports);
}

/* With `shrink`, the file is emptied once it is open, as its owner might do. */
static void dump_file(const char *path, bool shrink, char **queries)
{
	struct object *object;

	printf("file\t%s\n", path);
	if (!succeeded(object_open_path(path, &object, &err)))
		return;
	if (shrink && truncate(path, 0))
		abort();
	printf("build-id\t%s\n", object->build_id ?: "");
	vec_for_each(name, &object->needed)
		printf("needed\t%s\n", *name);
	dump_symbols(object, queries);
	dump_frames(object);
	dump_imports(object);
	object_close(object);
}

static void dump_process(pid_t pid)
{
	struct mappings mappings;

	if (succeeded(mappings_read(pid, &mappings, &err)))
		printf("anonymous\t%d\n", mappings.has_anonymous_code);
	vec_for_each(mapping, &mappings.files) {
		int fd = mapping_open(&mappings, mapping, &err);
		uint8_t in_memory[16], in_file[16];
		struct object *object;

		if (!succeeded(fd) || !succeeded(object_open(fd, mapping->path, &object, &err)))
			continue;
		if (!succeeded(process_read_memory(pid, mapping->start, in_memory, 16, &err)) ||
		    pread(fd, in_file, 16, (off_t)mapping->offset) != 16 ||
		    memcmp(in_memory, in_file, 16) != 0)
			printf("error\tmemory differs from the file\n");
		printf("%s\t%s\t%d\t",
		       mapping->is_program	 ? "program"
		       : mapping->is_interpreter ? "interpreter"
						 : "library",
		       object->build_id ?: "", mapping->deleted);
		for (const char *byte = mapping->path; *byte; byte++)
			printf("%02x", (unsigned char)*byte);
		printf("\n");
		object_close(object);
	}
	mappings_free(&mappings);
}

static void dump_name(const char *name)
{
	auto_free char *plain = demangle(name, DEMANGLE_NAME);
	auto_free char *signature = demangle(name, DEMANGLE_SIGNATURE);

	printf("name\t%s\t%s\n", plain ?: name, signature ?: name);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (!strcmp(argv[1], "process"))
		dump_process((pid_t)strtol(argv[2], NULL, 10));
	else if (!strcmp(argv[1], "names"))
		for (int i = 2; i < argc; i++)
			dump_name(argv[i]);
	else if (!strcmp(argv[1], "files"))
		for (int i = 2; i < argc; i++)
			dump_file(argv[i], false, (char *[]){ "twice", NULL });
	else
		dump_file(argv[2], !strcmp(argv[1], "shrink"), argv + 3);
	return 0;
}
