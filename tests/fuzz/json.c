/* Chrome JSON, gzipped or not, in any encoding. */
#include "import/chrome.h"
#include "use.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    kt_chrome_files files = {0};
    FILE *file = size ? fmemopen((void *)bytes, size, "rb") : NULL;
    if (!file)
        return 0;
    kt_input input;
    kt_status status = kt_input_open(&input, file, NULL);
    if (status == KT_OK && kt_trace_create(NULL, &files.trace) == KT_OK)
        use_trace(files.trace, kt_chrome_files_close(&files, kt_chrome_read(&files, &input, "input")));
    kt_input_close(&input);
    return 0;
}
