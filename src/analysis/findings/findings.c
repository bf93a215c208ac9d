/* Runs the rules and puts their findings in order. */
#include "analysis/findings/rule.h"

/* Where two could claim the same work, the earlier one does. */
static const struct {
    const char *id;
    kt_rule *find;
    bool needs_work; /* on a device */
} rules[] = {
    {"present_bound", kt_find_present_bound, true},
    {"compilation", kt_find_compilation, true},
    {"allocation", kt_find_allocation, true},
    {"sync_stall", kt_find_sync_stall, true},
    {"host_bound", kt_find_host_bound, true},
    {"launch_bound", kt_find_launch_bound, true},
    {"pageable_copy", kt_find_pageable_copy, true},
    {"exposed_copy", kt_find_exposed_copy, true},
    {"exposed_communication", kt_find_exposed_communication, true},
    {"small_grid", kt_find_small_grid, true},
    {"low_occupancy", kt_find_low_occupancy, true},
    {"spikes", kt_find_spikes, true},
    {"gpu_bound", kt_find_gpu_bound, true},
    {"memory_bound", kt_find_memory_bound, true},
    {"compute_bound", kt_find_compute_bound, true},
    {"leak", kt_find_leak, false},
    {"memory_pressure", kt_find_memory_pressure, false},
};

/* Time worth showing, then gpu_bound, then lesser time, then what has none. */
static int tier_of(const kt_finding *finding)
{
    if (finding->recoverable_ns == KT_ABSENT)
        return strcmp(finding->id, "gpu_bound") ? 3 : 1;
    return finding->share >= KT_WORTH_SHOWING ? 0 : 2;
}

int kt_by_importance(const void *a, const void *b)
{
    const kt_finding *left = a;
    const kt_finding *right = b;
    int order = tier_of(left) - tier_of(right);
    order = order ? order : KT_DESCENDING(left->recoverable_ns, right->recoverable_ns);
    order = order ? order : KT_DESCENDING(left->severity, right->severity);
    order = order ? order : KT_DESCENDING(right->device, left->device);
    return order ? order : strcmp(left->id, right->id);
}

static void inquire(kt_inquiry inquiry)
{
    for (size_t i = 0; i < KT_COUNT(rules); i++) {
        inquiry.id = rules[i].id;
        if (rules[i].needs_work == (inquiry.device != NULL))
            rules[i].find(&inquiry);
    }
}

void kt_analyse_findings(kt_draft *draft)
{
    const char *framework = kt_framework_of(draft->analysis);
    KT_EACH(device, &draft->devices) {
        const kt_breakdown *steady = &device->summary->steady;
        if (steady->span_ns)
            inquire((kt_inquiry){draft, device, steady, .unclaimed_ns = steady->span_ns,
                                 .first_finding = draft->findings.count, .framework = framework});
    }
    inquire((kt_inquiry){.draft = draft});
    KT_SORT(&draft->findings, kt_by_importance);
    KT_PUBLISH(draft->workspace, &draft->analysis->findings, &draft->findings);
}
