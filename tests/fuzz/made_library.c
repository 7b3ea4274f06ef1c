// SPDX-License-Identifier: MIT
#include "tests/fuzz/made_library.h"

#include <elf.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum section {
	TEXT = 1,
	SYMBOLS,
	STRINGS,
	SECTION_COUNT,
};

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr load;
	Elf64_Shdr sections[SECTION_COUNT];
};

typedef VEC(char) byte_vector;

/* Returns where the bytes start, which is aligned for any table. */
static size_t append(byte_vector *to, const void *bytes, size_t size)
{
	size_t start = (to->count + 7) & ~7UL;

	require(!vec_reserve(to, start + size + 1));
	memset(to->items + to->count, 0, start - to->count);
	memcpy(to->items + start, bytes, size);
	to->count = start + size;
	return start;
}

static size_t add_string(byte_vector *strings, const char *text)
{
	return append(strings, text, strlen(text) + 1);
}

static const Elf64_Ehdr file_header = {
	.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
	.e_type = ET_DYN,
	.e_machine = EM_X86_64,
	.e_version = EV_CURRENT,
	.e_phoff = offsetof(struct headers, load),
	.e_shoff = offsetof(struct headers, sections),
	.e_ehsize = sizeof(Elf64_Ehdr),
	.e_phentsize = sizeof(Elf64_Phdr),
	.e_phnum = 1,
	.e_shentsize = sizeof(Elf64_Shdr),
	.e_shnum = SECTION_COUNT,
	.e_shstrndx = STRINGS,
};

const char *made_library(const uint8_t *code, size_t code_bytes,
			 const struct made_function *functions, size_t count)
{
	auto_vec byte_vector file = { 0 }, strings = { 0 }, symbols = { 0 };
	struct headers headers = { .file = file_header };
	Elf64_Shdr *sections = headers.sections;

	add_string(&strings, "");
	append(&symbols, &(Elf64_Sym){ 0 }, sizeof(Elf64_Sym));
	for (size_t i = 0; i < count; i++) {
		const Elf64_Sym symbol = { .st_name = add_string(&strings, functions[i].name),
					   .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
					   .st_shndx = TEXT,
					   .st_value = MADE_CODE_ADDRESS + functions[i].offset,
					   .st_size = functions[i].size };

		append(&symbols, &symbol, sizeof(symbol));
	}
	sections[TEXT] =
		(Elf64_Shdr){ add_string(&strings, ".text"), SHT_PROGBITS,
			      SHF_ALLOC | SHF_EXECINSTR, MADE_CODE_ADDRESS, .sh_size = code_bytes };
	sections[SYMBOLS] = (Elf64_Shdr){ add_string(&strings, ".symtab"),
					  SHT_SYMTAB,
					  .sh_size = symbols.count,
					  .sh_link = STRINGS,
					  .sh_info = 1,
					  .sh_entsize = sizeof(Elf64_Sym) };
	sections[STRINGS] = (Elf64_Shdr){ add_string(&strings, ".strtab"), .sh_type = SHT_STRTAB };
	sections[STRINGS].sh_size = strings.count;

	append(&file, &headers, sizeof(headers));
	sections[TEXT].sh_offset = append(&file, code, code_bytes);
	sections[SYMBOLS].sh_offset = append(&file, symbols.items, symbols.count);
	sections[STRINGS].sh_offset = append(&file, strings.items, strings.count);
	headers.load = (Elf64_Phdr){ PT_LOAD,
				     PF_R | PF_X,
				     sections[TEXT].sh_offset,
				     MADE_CODE_ADDRESS,
				     .p_filesz = code_bytes,
				     .p_memsz = code_bytes };
	memcpy(file.items, &headers, sizeof(headers));
	return scratch_write(MADE_LIBRARY_NAME, file.items, file.count);
}
