/* The registers that unwinding needs, by their numbers in DWARF. */
#pragma once

#if defined(__TARGET_ARCH_x86) || (defined(__x86_64__) && !defined(__bpf__))
enum { DWARF_AX = 0, DWARF_SPARE = 3, DWARF_FP = 6, DWARF_SP = 7, DWARF_GO = 14 };
#else
enum { DWARF_SPARE = 19, DWARF_GO = 28, DWARF_FP = 29, DWARF_LR = 30, DWARF_SP = 31 };
#endif
#define DWARF_REGISTERS 32
