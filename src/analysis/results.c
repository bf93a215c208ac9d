#include "analysis/results.h"

static const struct {
    const char *name, *label;
} causes[KT_CAUSE_COUNT] = {
    [KT_CAUSE_HOST] = {"host", "host code"},
    [KT_CAUSE_LAUNCH] = {"launch", "launch overhead"},
    [KT_CAUSE_SYNC] = {"sync", "sync"},
    [KT_CAUSE_COPY] = {"copy", "copy"},
    [KT_CAUSE_ALLOCATION] = {"allocation", "allocation"},
    [KT_CAUSE_COMPILATION] = {"compilation", "compilation"},
    [KT_CAUSE_PRESENT] = {"present", "present"},
    [KT_CAUSE_DEPENDENCY] = {"dependency", "dependency"},
    [KT_CAUSE_PROFILER] = {"profiler", "profiler overhead"},
    [KT_CAUSE_NO_WORK] = {"no_work", "no work offered"},
    [KT_CAUSE_UNKNOWN] = {"unknown", "unknown"},
};

const char *kt_cause_name(kt_cause cause)
{
    return causes[cause].name;
}

const char *kt_cause_label(kt_cause cause)
{
    return causes[cause].label;
}

const char *kt_path_kind_name(kt_path_kind kind)
{
    static const char *const names[] = {"compute", "copy", "communication", "host", "launch", "waiting"};
    return names[kind];
}

const char *kt_bound_name(kt_bound bound)
{
    return bound == KT_BOUND_MEMORY ? "memory" : bound == KT_BOUND_COMPUTE ? "compute" : NULL;
}

const char *kt_severity_name(kt_severity severity)
{
    static const char *const names[] = {"info", "low", "medium", "high"};
    return names[severity];
}

const char *kt_phase_name(kt_phase phase)
{
    static const char *const names[KT_PHASE_COUNT] = {"forward", "backward", "optimizer", "prefill",
                                                      "decode",  "mixed",    "other"};
    return names[phase];
}
