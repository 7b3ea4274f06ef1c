// SPDX-License-Identifier: MIT
#include "arch/abi.h"

#include <string.h>

#define CALL_OPCODE 0xe8
#define CALL_BYTES 5

/*
 * Wrappers set up the register ABI by clearing xmm15, which other Go code does only on its return
 * from a call to assembly.
 */
bool arch_is_go_abi0_wrapper(const uint8_t *code, size_t size)
{
	static const uint8_t clear_xmm15[] = { 0x45, 0x0f, 0x57, 0xff };
	const uint8_t *found = memmem(code, size, clear_xmm15, sizeof(clear_xmm15));

	return found && (found - code < CALL_BYTES || found[-CALL_BYTES] != CALL_OPCODE);
}
