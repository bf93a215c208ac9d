/* GPU time by phase of a step. */
#include "analysis/summary/passes.h"

void kt_gather_phases(kt_summary *summary)
{
    summary->signs = kt_find_phase_signs(summary->model);
    for (uint32_t place = 0; place < summary->trace->gpu.count; place++)
        if (kt_is_listed_work(summary, place))
            kt_accumulate(&summary->by_sign_ns[summary->signs[place]], kt_self_ns(summary->timeline, place));
}

void kt_merge_phases(kt_summary *whole, const kt_summary *part)
{
    for (kt_phase_sign sign = 0; sign < KT_SIGN_COUNT; sign++)
        kt_accumulate(&whole->by_sign_ns[sign], part->by_sign_ns[sign]);
}

void kt_publish_phases(kt_summary *summary)
{
    const int64_t *by_sign_ns = summary->by_sign_ns;
    bool trains = by_sign_ns[KT_SIGN_BACKWARD] > 0;
    bool serves = by_sign_ns[KT_SIGN_PREFILL] || by_sign_ns[KT_SIGN_DECODE] || by_sign_ns[KT_SIGN_MIXED];
    bool shows_optimizer = by_sign_ns[KT_SIGN_OPTIMIZER] || by_sign_ns[KT_SIGN_OPTIMIZER_KERNEL];
    kt_phase forward = trains || !serves ? KT_PHASE_FORWARD : KT_PHASE_OTHER;
    const kt_phase meanings[KT_SIGN_COUNT] = {
        [KT_SIGN_NONE] = trains ? KT_PHASE_FORWARD : KT_PHASE_OTHER,
        [KT_SIGN_UNKNOWN] = KT_PHASE_OTHER,
        [KT_SIGN_FORWARD] = forward,
        [KT_SIGN_BACKWARD] = KT_PHASE_BACKWARD,
        [KT_SIGN_OPTIMIZER] = KT_PHASE_OPTIMIZER,
        [KT_SIGN_OPTIMIZER_KERNEL] = trains ? KT_PHASE_OPTIMIZER : KT_PHASE_OTHER,
        [KT_SIGN_AFTER_BACKWARD] = shows_optimizer ? KT_PHASE_OTHER : KT_PHASE_OPTIMIZER,
        [KT_SIGN_MAYBE_DECODE] = serves   ? KT_PHASE_DECODE
                                 : trains ? KT_PHASE_FORWARD
                                          : KT_PHASE_OTHER,
        [KT_SIGN_PREFILL] = KT_PHASE_PREFILL,
        [KT_SIGN_DECODE] = KT_PHASE_DECODE,
        [KT_SIGN_MIXED] = KT_PHASE_MIXED,
    };
    kt_phases *phases = &summary->phases;
    for (kt_phase_sign sign = 0; sign < KT_SIGN_COUNT; sign++) {
        kt_accumulate(&phases->gpu_ns[meanings[sign]], by_sign_ns[sign]);
        kt_accumulate(&phases->total_ns, by_sign_ns[sign]);
    }
    phases->are_known = phases->gpu_ns[KT_PHASE_OTHER] < phases->total_ns;
}
