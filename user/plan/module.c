// SPDX-License-Identifier: MIT
#include "plan/module.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "symbols/language.h"

static void unload(struct module *module)
{
	code_release(&module->code);
	if (module->frames)
		eh_frame_free(module->frames);
	if (module->imports)
		imports_free(module->imports);
	if (module->symbols)
		symbols_free(module->symbols);
	if (module->object)
		object_close(module->object);
	module->frames = NULL;
	module->imports = NULL;
	module->symbols = NULL;
	module->object = NULL;
}

int module_load(struct module *module, struct object *object, int root, bool with_debug_files,
		struct error *err)
{
	struct symbol_options options = { .root = root, .skip_debug_files = !with_debug_files };
	int status = symbols_load(object, &options, &module->symbols, err);

	module->object = object;
	if (!status)
		status = imports_load(object, &module->imports, err);
	if (!status)
		status = eh_frame_load(object, &module->frames, err);
	if (status) {
		unload(module);
		return status;
	}
	for (size_t i = 0; i < symbols_warning_count(module->symbols); i++)
		log_warning("%s", symbols_warning(module->symbols, i));
	module->code = (struct code){
		.object = object,
		.symbols = module->symbols,
		.frames = module->frames,
		.imports = module->imports,
		.go_register_abi = object_is_go(object) &&
				   languages_detect(object, module->symbols).go_register_abi,
	};
	traits_identify(&module->code, &module->traits);
	return 0;
}

void module_free(struct module *module)
{
	call_graph_free(&module->graph);
	unload(module);
	intmap_free(&module->claims);
	intmap_free(&module->resolver_claims);
	free(module->against_all);
	free(module->against_unproven);
	free(module->against_cancellable);
	free(module->alias);
	free(module->problem);
	free(module->path);
	free(module);
}

const char *module_name(const struct module *module)
{
	return text_base_name(module->path);
}

bool module_has_name(const struct module *module, const char *name)
{
	const char *soname = module->object ? module->object->soname : NULL;

	return is_name_of_file(name, module_name(module)) ||
	       (soname && is_name_of_file(name, soname)) ||
	       (module->alias && !strcmp(name, module->alias));
}

bool module_is_named(const struct module *module, const struct pattern *pattern,
		     const struct reading *reading)
{
	if (!reading->file)
		return false;
	if (!pattern_path(pattern))
		return module_has_name(module, reading->file);
	return module == pattern->module || (pattern->path && !strcmp(pattern->path, module->path));
}

const struct symbol *module_export(const struct module *module, const char *name)
{
	const struct symbol *symbol = NULL;

	while (module->symbols && (symbol = symbols_named(module->symbols, name, symbol)))
		if (symbol->exported && !symbol->old_version)
			break;
	return symbol;
}
