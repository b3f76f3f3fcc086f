#pragma once

#include <stddef.h>

/* The bytes as a workload's program: its ELF file, the memory that maps it, and its stack. */
void fuzz_workload(const char *text, size_t length);
