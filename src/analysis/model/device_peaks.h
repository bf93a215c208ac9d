/* The most that a device can do in each number format, and its memory bandwidth. */
#ifndef KT_ANALYSIS_MODEL_DEVICE_PEAKS_H
#define KT_ANALYSIS_MODEL_DEVICE_PEAKS_H

#include "analysis/model/precision.h"
#include "analysis/options.h"
#include "trace/trace.h"

/* A later one takes the place of an earlier one. */
typedef enum kt_peak_source {
    KT_PEAK_SOURCE_NONE,
    KT_PEAK_SOURCE_DERIVED,  /* from the architecture, the multiprocessors and the clock */
    KT_PEAK_SOURCE_MAKER,    /* the data sheet's, without sparsity */
    KT_PEAK_SOURCE_MEASURED, /* by `kerntime peaks`, or given to kt_set_peaks */
    KT_PEAK_SOURCE_STATED,   /* on the command line */
} kt_peak_source;

const char *kt_peak_source_name(kt_peak_source source);  /* a key, such as "maker"; null for none */
const char *kt_peak_source_label(kt_peak_source source); /* for people, such as "the maker's figure" */

typedef struct kt_peak_rate {
    double per_second; /* NaN if it is unknown, or if the device lacks the format */
    kt_peak_source source;
} kt_peak_rate;

typedef struct kt_device_peaks {
    kt_peak_rate bytes;
    /* What a matrix product can reach: with tensor cores wherever the format has them, so FP32 is without. Sums of
     * 16-bit and 8-bit floats are kept in FP32, as frameworks keep them. */
    kt_peak_rate operations[KT_PRECISION_COUNT];
    double cycles_per_second; /* of all its multiprocessors together; NaN if it is unknown */
} kt_device_peaks;

/* Of trace->devices.items[index]. */
kt_device_peaks kt_peaks_of_device(const kt_trace *trace, uint32_t index, const kt_analysis_options *options);

#endif
