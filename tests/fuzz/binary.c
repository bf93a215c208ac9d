/* Other profilers' binary files. A reader is chosen by content, so the seeds decide which one is fuzzed. */
#include "fuzz.h"
#include "support/test.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *path;
    if (!path) {
        path = test_path("input");
        fuzz_require(setenv("PATH", path, 1) == 0); /* so that no nsys is found */
    }
    fuzz_write_file(path, bytes, size);
    size_t choice = size;
    for (size_t i = 0; i < size; i++)
        choice += bytes[i];
    fuzz_use_trace(path, choice);
    return 0;
}

/* These formats hold their own lengths, so most mutations leave every byte in its place. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    if (!size || seed % 4 == 0)
        return LLVMFuzzerMutate(bytes, size, capacity);
    uint64_t state = seed;
    for (uint64_t count = 1 + test_random(&state, 4); count--;) {
        uint64_t pick = test_random(&state, 2 * sizeof extremes);
        bytes[test_random(&state, size)] = pick < sizeof extremes ? extremes[pick] : (uint8_t)test_random(&state, 256);
    }
    return size;
}
