#include "report/quantities.h"

#include "base/os/format.h"

#include <math.h>

kt_quantity kt_format_share(double share)
{
    kt_quantity quantity = {"n/a"};
    double percent = share * 100;
    if (!isfinite(percent))
        return quantity;
    if (percent > 0 && percent < 0.05)
        return (kt_quantity){"<0.1%"};
    if (percent >= 99.95 && percent < 100)
        return (kt_quantity){">99.9%"};
    bool is_near_an_end = (percent > 0 && percent < 0.95) || (percent >= 99.5 && percent < 100);
    kt_format(quantity.text, sizeof quantity.text, "%.*f%%", is_near_an_end, percent);
    return quantity;
}

kt_quantity kt_format_real(double value)
{
    kt_quantity quantity = {"n/a"};
    if (fabs(value) >= 999.5 && fabs(value) < 1e15)
        return kt_format_count(llround(value));
    if (isfinite(value))
        kt_format(quantity.text, sizeof quantity.text, "%.3g", value);
    return quantity;
}

static kt_quantity format_rate(double rate, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    kt_quantity quantity = {"n/a"};
    if (!isfinite(rate))
        return quantity;
    size_t prefix = 0;
    for (; prefix + 1 < KT_COUNT(prefixes) && rate >= 999.5; prefix++)
        rate /= 1000;
    kt_format(quantity.text, sizeof quantity.text, "%.3g %s%s/s", rate, prefixes[prefix], unit);
    return quantity;
}

kt_quantity kt_format_byte_rate(double bytes_per_second)
{
    return format_rate(bytes_per_second, "B");
}

kt_quantity kt_format_operation_rate(double operations_per_second)
{
    return format_rate(operations_per_second, "FLOP");
}

kt_quantity kt_format_evidence(const kt_evidence *evidence)
{
    switch (evidence->unit) {
    case KT_UNIT_COUNT:
        return kt_format_count(evidence->integer);
    case KT_UNIT_NS:
        return kt_format_time(evidence->integer);
    case KT_UNIT_BYTES:
        return kt_format_bytes(evidence->integer);
    case KT_UNIT_SHARE:
        return kt_format_share(evidence->real);
    case KT_UNIT_BYTE_RATE:
        return kt_format_byte_rate(evidence->real);
    case KT_UNIT_FLOAT_RATE:
        return kt_format_operation_rate(evidence->real);
    default:
        return kt_format_real(evidence->real);
    }
}

void kt_put_evidence_label(kt_buffer *out, const kt_evidence *evidence)
{
    static const char *const endings[KT_UNIT_LIMIT] = {[KT_UNIT_NS] = "_ns",
                                                       [KT_UNIT_BYTES] = "_bytes",
                                                       [KT_UNIT_BYTE_RATE] = "bytes_per_second",
                                                       [KT_UNIT_FLOAT_RATE] = "operations_per_second"};
    const char *ending = endings[evidence->unit] ? strstr(evidence->key, endings[evidence->unit]) : NULL;
    for (const char *next = evidence->key; *next && next != ending; next++)
        kt_put_char(out, (char)(*next == '_' ? ' ' : *next));
    if (evidence->unit == KT_UNIT_BYTE_RATE || evidence->unit == KT_UNIT_FLOAT_RATE)
        kt_put(out, "rate");
}
