/* A device's measured ceilings, kept for each device and driver in the XDG cache so that later traces carry them. */
#ifndef KT_TRACE_PEAKS_H
#define KT_TRACE_PEAKS_H

#include "base/buffer.h"
#include "base/diagnostics.h"
#include "trace/trace.h"

/* What tells one device and driver from another. */
typedef struct kt_device_facts {
    kt_device device;
    const char *driver; /* may be null */
    bool is_software;
} kt_device_facts;

typedef enum kt_peak {
    KT_PEAK_BYTES,      /* of device memory, read and written, in a second */
    KT_PEAK_OPERATIONS, /* FP32, in a second */
    KT_PEAK_UPLOAD,     /* bytes in a second */
    KT_PEAK_DOWNLOAD,
    KT_PEAK_LATENCY, /* nanoseconds from a launch to its completion */
    KT_PEAK_COUNT,
} kt_peak;

typedef struct kt_peaks {
    double values[KT_PEAK_COUNT]; /* NaN where one was not measured */
} kt_peaks;

bool kt_peaks_recall(kt_device_facts facts, kt_diagnostics *diagnostics, kt_peaks *peaks);
kt_status kt_peaks_remember(kt_device_facts facts, const kt_peaks *peaks);

/* The measured ones, as attributes of the device. */
kt_fields kt_peaks_fields(const kt_peaks *peaks, kt_field fields[KT_PEAK_COUNT]);

/* Appends the part of a store's key that names the device and its driver. */
void kt_put_device_key(kt_buffer *key, kt_device_facts facts);

#endif
