/* SPDX-License-Identifier: MIT */
#pragma once

/* What a file may make us read, keep or do. docs/symbols.md lists these for users. */

#define MIB (1ULL << 20)

#define MAX_FILE_BYTES (65536 * MIB)
#define MAX_KEPT_BYTES (1024 * MIB)
#define MAX_TABLE_BYTES (256 * MIB)
#define MAX_PROGRAM_HEADERS 256
#define MAX_DYNAMIC_ENTRIES 4096
#define MAX_NOTE_BYTES 65536
#define MAX_BUILD_ID_BYTES 64
#define MAX_NAME_BYTES 65536
#define MAX_FUNCTIONS 4000000
#define MAX_RELOCATIONS 8000000
#define MAX_UNWIND_ENTRY_BYTES MIB
#define MAX_DEMANGLED_BYTES 16384
#define MAX_MINI_DEBUG_INFO_BYTES (64 * MIB)
#define MAX_CHECKSUM_BYTES (1024 * MIB)
#define MAX_DWARF_BYTES (1024 * MIB)
#define MAX_DWARF_TYPES 1000000
#define MAX_DWARF_TYPE_NESTING 1024
#define MAX_DWARF_CPU_SECONDS 2
#define MAX_DWARF_WALL_SECONDS 20
