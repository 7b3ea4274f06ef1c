// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/words.h"
#include "stat/tools.h"

static void end_elf(Elf **elf)
{
	elf_end(*elf);
}

/* Returns NULL, or why there is no size. */
static const char *read_text_size(const char *path, uint64_t *bytes)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	auto_cleanup(end_elf) Elf *elf = NULL;
	size_t names;

	if (fd < 0)
		return "the executable cannot be read";
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || elf_kind(elf) != ELF_K_ELF)
		return "the executable is not ELF; for a script, name its interpreter first";
	if (elf_getshdrstrndx(elf, &names))
		return "the executable's section table is damaged";
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && !strcmp(name, ".text")) {
			*bytes = header.sh_size;
			return NULL;
		}
	}
	return "the executable has no .text section";
}

/* The shell's own size is of no interest. */
static char *program_in_shell_text(const struct benchmark *benchmark)
{
	const char *text = benchmark->text + strspn(benchmark->text, " \t\n");
	auto_free char *first = strndup(text, strcspn(text, " \t\n|&;<>"));
	auto_free char **words = NULL;
	struct error ignored;

	if (!first || words_split(first, &words, &ignored))
		return NULL;
	return find_program(words[0], benchmark->settings);
}

void size_measure(struct runner *runner, size_t benchmark)
{
	const struct benchmark *measured = &runner->result->benchmarks.items[benchmark];
	struct findings *findings = &runner->result->findings[benchmark];
	bool by_shell = runner->request->use_shell &&
			runner->request->templates.items[measured->template].text;

	findings->executable = by_shell ? program_in_shell_text(measured)
					: find_program(measured->words[0], measured->settings);
	if (findings->executable)
		findings->no_text_reason =
			read_text_size(findings->executable, &findings->text_bytes);
	else if (by_shell)
		findings->no_text_reason = "the shell command does not start with a program's name";
	else
		runner_note_unstartable(runner, benchmark, measured->words[0], errno, "size");
}
