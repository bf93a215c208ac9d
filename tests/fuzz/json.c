/* Chrome JSON, rocprofv3's JSON and execution studies, gzipped or not, in any encoding. */
#include "base/memory.h"
#include "fuzz.h"
#include "support/test.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *path;
    path = path ? path : test_path("input.json");
    fuzz_write_file(path, bytes, size);
    fuzz_use_trace(path, size);
    return 0;
}

/* Most changes of bytes only break the syntax, so half of the mutations put an extreme in the place of a number. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    static const char *const extremes[] = {
        "0",
        "-1",
        "0.001",
        "1e-320",
        "1e308",
        "2147483647",
        "4294967296",
        "1e12",
        "4e15",
        "-4e15",
        "4611686018427387",
        "9223372036854775807",
        "-9223372036854775808",
        "null",
    };
    uint64_t state = seed;
    const char *extreme = extremes[test_random(&state, KT_COUNT(extremes))];
    uint8_t *end = bytes + size;
    uint8_t *colon = size && seed % 2 ? bytes + test_random(&state, size) : end;
    while (colon + 1 < end && !(colon[0] == ':' && strchr(" -0123456789", colon[1])))
        colon++;
    size_t length = strlen(extreme);
    if (colon + 1 >= end || size + length > capacity)
        return LLVMFuzzerMutate(bytes, size, capacity);
    uint8_t *rest = colon + 1;
    while (rest < end && strchr(" -+.e0123456789", *rest))
        rest++;
    memmove(colon + 1 + length, rest, (size_t)(end - rest));
    for (size_t i = 0; i < length; i++)
        colon[1 + i] = (uint8_t)extreme[i];
    return (size_t)(colon + 1 + length - bytes + (end - rest));
}
