/* SPDX-License-Identifier: MIT */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How ELF files, DWARF, Go's compiler and Linux spell x86-64. */

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
/* Debian's folder for its libraries, under /lib and /usr/lib. */
#define ARCH_LIBRARY_FOLDER "x86_64-linux-gnu"

#define ARCH_RELOCATION_NONE R_X86_64_NONE
#define ARCH_RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define ARCH_RELOCATION_GLOB_DAT R_X86_64_GLOB_DAT
#define ARCH_RELOCATION_ABSOLUTE R_X86_64_64
#define ARCH_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define ARCH_RELOCATION_IRELATIVE R_X86_64_IRELATIVE

/* DWARF's numbers for the registers that unwinding follows. */
#define CFA_FP 6
#define CFA_SP 7
#define CFA_PC 16
#define CFA_REGISTERS 17
/* A bit for each that a call keeps: rbx, rbp and r12 to r15. */
#define CFA_CALLEE_SAVED 0xf048U

/* What a call leaves on the stack, just under the canonical frame address. */
#define ARCH_RETURN_ADDRESS_BYTES 8

/* In /proc/PID/status, the line and the word that tell of a shadow stack. */
#define ARCH_STATUS_FEATURES "x86_Thread_features:"
#define ARCH_STATUS_SHADOW_STACK "shstk"

/* Whether a Go function is a wrapper through which assembly calls Go. */
bool arch_is_go_abi0_wrapper(const uint8_t *code, size_t size);
