/* What libFuzzer calls, and what the targets share. A broken promise is an abort. */
#ifndef KT_TESTS_FUZZ_FUZZ_H
#define KT_TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

void fuzz_write_file(const char *path, const void *bytes, size_t size);

/* Reads a file as the commands do. If it is a trace, checks what readers promise, and then reports on it, compares it
 * or exports it, whole or in part, as `choice` picks: doing one of them for each input tries many more inputs. */
void fuzz_use_trace(const char *path, size_t choice);

#endif
