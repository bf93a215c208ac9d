/* Shares and rates as people read them, beside the times and sizes of base/text.h. NaN gives "n/a". */
#ifndef KT_REPORT_QUANTITIES_H
#define KT_REPORT_QUANTITIES_H

#include "analysis/results.h"
#include "base/text.h"

/* "47%" or "0.4%". Only nothing is "0%", and only everything is "100%". */
kt_quantity kt_format_share(double share);

/* Three significant digits, or all those before the point. */
kt_quantity kt_format_real(double value);

/* "1.25 TB/s" and "48 GFLOP/s". */
kt_quantity kt_format_byte_rate(double bytes_per_second);
kt_quantity kt_format_operation_rate(double operations_per_second);

/* Evidence of any unit but KT_UNIT_TEXT. */
kt_quantity kt_format_evidence(const kt_evidence *evidence);

/* Its key without the unit, in words: "idle_after_ns" gives "idle after", and "peak_bytes_per_second"
 * "peak rate". */
void kt_put_evidence_label(kt_buffer *out, const kt_evidence *evidence);

/* The ending of a noun that follows this count. */
static inline const char *kt_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
