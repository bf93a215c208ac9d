#include "trace/peaks.h"

#include "base/os/format.h"
#include "base/store.h"

#include <math.h>
#include <string.h>

void kt_put_device_key(kt_buffer *key, kt_device_facts facts)
{
    /* What follows a comma, such as the version of CUPTI, depends on who is asking. */
    const char *driver = facts.driver ? facts.driver : "";
    kt_print(key, "%s|%s|%.*s", facts.device.api, facts.device.name, (int)strcspn(driver, ","), driver);
}

bool kt_peaks_recall(kt_device_facts facts, kt_diagnostics *diagnostics, kt_peaks *peaks)
{
    kt_buffer key = {0};
    kt_buffer value = {0};
    kt_put_device_key(&key, facts);
    bool is_known =
        kt_store_get(&(kt_store){.kind = "peaks", .diagnostics = diagnostics}, kt_buffer_text(&key), &value);
    char *next = (char *)kt_buffer_text(&value);
    for (size_t i = 0; i < KT_PEAK_COUNT; i++) {
        double peak = kt_parse_real(next, &next);
        peaks->values[i] = peak > 0 && isfinite(peak) ? peak : NAN;
    }
    kt_buffer_free(&key);
    kt_buffer_free(&value);
    return is_known;
}

kt_status kt_peaks_remember(kt_device_facts facts, const kt_peaks *peaks)
{
    kt_buffer key = {0};
    kt_put_device_key(&key, facts);
    char value[32 * KT_PEAK_COUNT];
    for (size_t i = 0, length = 0; i < KT_PEAK_COUNT; i++)
        length += kt_format(value + length, sizeof value - length, "%s%.9g", i ? " " : "", peaks->values[i]);
    kt_status status = kt_buffer_finish(&key);
    if (status == KT_OK)
        status = kt_store_put(&(kt_store){.kind = "peaks"}, kt_buffer_text(&key), value);
    kt_buffer_free(&key);
    return status;
}

kt_fields kt_peaks_fields(const kt_peaks *peaks, kt_field fields[KT_PEAK_COUNT])
{
    static const kt_key keys[KT_PEAK_COUNT] = {
        KT_KEY_PEAK_BYTES_PER_SECOND,          KT_KEY_PEAK_OPERATIONS_PER_SECOND, KT_KEY_PEAK_UPLOAD_BYTES_PER_SECOND,
        KT_KEY_PEAK_DOWNLOAD_BYTES_PER_SECOND, KT_KEY_LAUNCH_LATENCY_NS,
    };
    size_t count = 0;
    for (size_t i = 0; i < KT_PEAK_COUNT; i++)
        if (isfinite(peaks->values[i]))
            fields[count++] = (kt_field){.key = keys[i], .type = KT_REAL, .real = peaks->values[i]};
    return (kt_fields){fields, count};
}
