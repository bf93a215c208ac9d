/* What a document says about itself, beside its events. */
#include "base/os/format.h"
#include "import/chrome/chrome.h"

#include <inttypes.h>

static void keep_json(kt_chrome *chrome, kt_buffer *into, kt_value value)
{
    kt_buffer_clear(into);
    kt_put_bytes(into, value.text, value.size);
    kt_put_bytes(into, (char[KT_INPUT_PADDING]){0}, KT_INPUT_PADDING);
    kt_chrome_check(chrome, kt_buffer_finish(into));
}

static void take_base_time(kt_chrome *chrome, kt_value value)
{
    int64_t base_ns = kt_value_integer(value);
    if (base_ns > 0 && base_ns <= KT_TIME_LIMIT_NS)
        chrome->base_ns = base_ns;
}

static void take_job(kt_chrome *chrome, kt_value value)
{
    chrome->rank = kt_value_integer(kt_member(value, "rank"));
    chrome->world_size = kt_value_integer(kt_member(value, "world_size"));
}

static void take_host(kt_chrome *chrome, kt_value value)
{
    chrome->host = kt_chrome_text(chrome, value);
}

static void take_device_properties(kt_chrome *chrome, kt_value value)
{
    if (value.form == KT_FORM_ARRAY)
        keep_json(chrome, &chrome->device_properties, value);
}

static void take_cuda_version(kt_chrome *chrome, kt_value value)
{
    chrome->api = "cuda";
    int64_t version = kt_value_integer(value);
    char text[64];
    kt_format(text, sizeof text, "CUDA %" PRId64 ".%" PRId64, version / 1000, version % 1000 / 10);
    kt_tables *tables = &chrome->trace->tables;
    if (version > 0)
        chrome->driver = kt_string(tables, kt_chrome_checked(chrome, kt_add_string(tables, text)));
}

static void take_hip_version(kt_chrome *chrome, kt_value value)
{
    chrome->api = "rocm";
    chrome->driver = kt_chrome_text(chrome, value);
}

static void take_definitions(kt_chrome *chrome, kt_value value)
{
    if (value.form == KT_FORM_OBJECT)
        keep_json(chrome, &chrome->definitions, value);
}

static void take_log(kt_chrome *chrome, kt_value value)
{
    static const char warning[] = "Exceeded max GPU buffer count";
    chrome->has_full_buffer |= memmem(value.text, value.size, warning, sizeof warning - 1) != NULL;
}

kt_header_reader *kt_header_reader_of(kt_value key)
{
    static const struct {
        const char *key;
        kt_header_reader *take;
    } readers[] = {
        {"baseTimeNanoseconds", take_base_time},
        {"distributedInfo", take_job},
        {"host_name", take_host},
        {"deviceProperties", take_device_properties},
        {"cuda_driver_version", take_cuda_version},
        {"hip_driver_version", take_hip_version},
        {"WARNING", take_log},
        {"kerntime", take_definitions},
    };
    for (size_t i = 0; i < KT_COUNT(readers); i++)
        if (kt_value_is(key, readers[i].key))
            return readers[i].take;
    return NULL;
}
