/* A SPIR-V module, as the Vulkan layer is handed it. */
#include "inject/vulkan/spirv.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    size_t count = size / sizeof(uint32_t);
    uint32_t *words = count ? malloc(count * sizeof *words) : NULL;
    if (!words)
        return 0;
    memcpy(words, bytes, count * sizeof *words);
    kt_spirv_entries entries = {0};
    kt_spirv_read(words, count, &entries);
    fuzz_require(entries.count <= KT_SPIRV_ENTRY_LIMIT);
    kt_array_free(&entries);
    char hint[KT_SPIRV_HINT_SIZE];
    kt_spirv_hint(words, count, hint);
    fuzz_require(strlen(hint) < sizeof hint);
    free(words);
    return 0;
}
