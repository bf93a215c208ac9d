/* Chrome JSON and execution studies, gzipped or not, in any encoding. */
#include "fuzz.h"
#include "support/test.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *path;
    path = path ? path : test_path("input.json");
    fuzz_write_file(path, bytes, size);
    fuzz_use_trace(path, size);
    return 0;
}
