// SPDX-License-Identifier: MIT
#include "symbols/language.h"

#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/store.h"

#define GO_BUILD_ID_NOTE 4
#define GO_INFO_MAGIC "\xff Go buildinf:"
#define GO_INFO_ALIGNMENT 16
#define GO_INFO_HAS_INLINE_STRINGS 2
/* Go's linker puts the record at the start of the data. */
#define GO_INFO_SEARCH_BYTES 65536
#define GO_FIRST_REGISTER_ABI 17

static struct cursor search_go_info(struct cursor bytes)
{
	for (cursor_take(&bytes, -bytes.address % GO_INFO_ALIGNMENT); bytes.left;
	     cursor_take(&bytes, GO_INFO_ALIGNMENT))
		if (bytes.left >= GO_INFO_ALIGNMENT &&
		    !memcmp(bytes.bytes, GO_INFO_MAGIC, strlen(GO_INFO_MAGIC)))
			return bytes;
	return cursor_over(NULL, 0, 0);
}

static struct cursor find_go_info(const struct object *object)
{
	struct cursor info = cursor_at_section(object, section_named(object, ".go.buildinfo"));

	if (object->section_count)
		return search_go_info(info);
	vec_for_each(segment, &object->segments)
		if (segment->writable && info.failed)
			info = search_go_info(
				cursor_at_address(object, segment->address, GO_INFO_SEARCH_BYTES));
	return info;
}

bool object_is_go(const struct object *object)
{
	return section_named(object, ".gopclntab") || !find_go_info(object).failed ||
	       !find_note(object, "Go", GO_BUILD_ID_NOTE).failed;
}

/* Such as "go1.19.8" or "devel go1.23-abcdef". */
static struct cursor go_version_text(const struct object *object)
{
	struct cursor info = cursor_from(find_go_info(object), strlen(GO_INFO_MAGIC) + 1);

	if (cursor_unsigned(&info, 1) & GO_INFO_HAS_INLINE_STRINGS) {
		cursor_take(&info, 16);
		return cursor_split(&info, cursor_uleb(&info));
	}

	struct cursor string = cursor_at_address(object, cursor_unsigned(&info, 8), 16);
	uint64_t address = cursor_unsigned(&string, 8);

	return cursor_at_address(object, address, cursor_unsigned(&string, 8));
}

static unsigned int go_minor_version(const struct object *object)
{
	struct cursor version = go_version_text(object);
	char text[32] = "";

	if (version.failed)
		return 0;
	memcpy(text, version.bytes, version.left < sizeof(text) ? version.left : sizeof(text) - 1);

	const char *number = strstr(text, "go1.");

	return number ? strtoul(number + strlen("go1."), NULL, 10) : 0;
}

static void note_name(struct languages *languages, const char *name)
{
	enum mangling mangling = mangling_of(name);
	bool cxx_personality = text_starts_with(name, "__gxx_personality_");
	bool rust_personality = text_starts_with(name, "rust_eh_personality");

	languages->cxx |= mangling == MANGLING_CXX || cxx_personality;
	languages->rust |= mangling == MANGLING_RUST || rust_personality;
	languages->exception_tables |=
		cxx_personality || rust_personality || text_starts_with(name, "__gcc_personality_");
}

static bool names_rustc(const struct object *object)
{
	struct cursor comment = cursor_at_section(object, section_named(object, ".comment"));

	return comment.left && memmem(comment.bytes, comment.left, "rustc ", strlen("rustc "));
}

struct languages languages_detect(const struct object *object, const struct symbols *symbols)
{
	struct languages languages = {
		.rust = names_rustc(object),
		.exception_tables = section_named(object, ".gcc_except_table"),
		.go = object_is_go(object),
	};

	vec_for_each(table, &symbols->tables)
		for (size_t i = 0; i < table->count; i++)
			note_name(&languages, elf_symbol_name(table, i));
	if (languages.go) {
		languages.go_minor = go_minor_version(object);
		languages.go_register_abi = languages.go_minor >= GO_FIRST_REGISTER_ABI ||
					    (symbols->sources & SOURCE_GO_PCLNTAB);
	}
	return languages;
}
