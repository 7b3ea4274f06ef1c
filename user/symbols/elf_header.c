// SPDX-License-Identifier: MIT
#include "symbols/elf_header.h"

#include <byteswap.h>
#include <stdbool.h>
#include <string.h>

#include "arch/abi.h"
#include "base/cleanup.h"

static const struct {
	uint16_t machine;
	const char *name;
} machines[] = {
	{ EM_386, "i386" },	 { EM_X86_64, "x86-64" }, { EM_AARCH64, "AArch64" },
	{ EM_ARM, "ARM" },	 { EM_RISCV, "RISC-V" },  { EM_PPC, "PowerPC" },
	{ EM_PPC64, "PowerPC" }, { EM_S390, "s390" },	  { EM_MIPS, "MIPS" },
	{ EM_SPARCV9, "SPARC" }, { EM_BPF, "BPF" },
};

static int fail_architecture(const Elf64_Ehdr *header, const char *path, struct error *err)
{
	bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
	uint16_t machine = big_endian ? bswap_16(header->e_machine) : header->e_machine;
	char name[32];

	snprintf(name, sizeof(name), "machine %u", machine);
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].machine == machine)
			snprintf(name, sizeof(name), "%s", machines[i].name);
	return fail(err, -ENOEXEC,
		    "%s is for another architecture (%s%s%s); uprof traces only 64-bit " ARCH_NAME
		    " code",
		    path, header->e_ident[EI_CLASS] == ELFCLASS32 ? "32-bit " : "",
		    big_endian ? "big-endian " : "", name);
}

static const char *unrunnable_kind(uint16_t type)
{
	switch (type) {
	case ET_EXEC:
	case ET_DYN:
		return NULL;
	case ET_REL:
		return "a relocatable object";
	case ET_CORE:
		return "a core dump";
	default:
		return "an ELF file of unknown type";
	}
}

int elf_header_check(const Elf64_Ehdr *header, bool loadable, const char *path, struct error *err)
{
	const unsigned char *ident = header->e_ident;
	const char *kind = unrunnable_kind(header->e_type);

	if (ident[0] == '#' && ident[1] == '!')
		return fail(err, -ENOEXEC,
			    "%s is a script, not an ELF file; name its interpreter instead", path);
	if (memcmp(ident, ELFMAG, SELFMAG) != 0)
		return fail(err, -ENOEXEC,
			    "%s is not an ELF file; name a program or a shared library", path);
	if (ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB ||
	    header->e_machine != ARCH_ELF_MACHINE)
		return fail_architecture(header, path, err);
	if (loadable && kind)
		return fail(err, -ENOEXEC, "%s is %s; name a program or a shared library", path,
			    kind);
	return 0;
}
