#include "analysis/trust.h"

static void take_mark(kt_trust_tally *tally, const kt_event *mark, uint32_t subject)
{
    uint32_t number = kt_number_of(&tally->mark_numbers, (uint64_t)mark->kind << 32 | subject);
    if (number == tally->marks.count) {
        kt_append(&tally->marks, *mark);
        kt_array_last(&tally->marks)->value = 0;
    }
    int64_t *total = &tally->marks.items[number].value;
    if (mark->kind == KT_EVENT_NOTE)
        *total |= mark->value == 1;
    else if (mark->kind == KT_EVENT_CALIBRATION)
        *total = KT_MAX(*total, mark->value);
    else
        kt_add_count(total, mark->value);
}

void kt_tally_marks(kt_workspace *workspace, kt_trust_tally *tally, const kt_trace *trace)
{
    tally->marks.allocator = tally->mark_numbers.allocator = &workspace->allocator;
    KT_EACH(mark, &trace->marks) {
        if (!kt_is_own(mark))
            continue;
        if (mark->kind == KT_EVENT_CALIBRATION) {
            uint32_t device = kt_event_track(trace, mark)->device;
            tally->is_calibrated = true;
            tally->clock_error_ns = KT_MAX(tally->clock_error_ns, mark->value);
            if ((mark->flags & KT_EVENT_MENDED) && device != KT_NONE)
                take_mark(tally, mark, device);
        } else if (mark->kind == KT_EVENT_NOTE ||
                   (mark->kind >= KT_EVENT_DROPPED && mark->kind <= KT_EVENT_UNSUPPORTED && mark->value)) {
            take_mark(tally, mark, mark->name);
        }
    }
}

static void add_faults(kt_faults *total, const kt_faults *part)
{
    total->missing_count += part->missing_count;
    total->failed_count += part->failed_count;
    total->impossible_count += part->impossible_count;
    total->early_count += part->early_count;
    total->greatest_lead_ns = KT_MAX(total->greatest_lead_ns, part->greatest_lead_ns);
    total->silence_ns = KT_MAX(total->silence_ns, part->silence_ns);
    total->has_only_launches |= part->has_only_launches;
}

static void count_samples(kt_trust_tally *tally, const kt_trace *trace, const kt_timeline *timeline)
{
    tally->has_gpu_events |= trace->gpu.count > 0;
    for (size_t i = 0; i < trace->gpu.count; i++) {
        const kt_event *event = &trace->gpu.items[i];
        tally->gpu_samples += timeline->gpu[i].is_selected && kt_is_timed(event) && kt_is_own(event);
        tally->unlinked += timeline->gpu[i].is_work && kt_is_operation(event->kind) && !event->link &&
                           kt_is_own(event) && !kt_detail_text(&trace->tables, event->detail, KT_KEY_MIGRATION);
    }
    for (size_t i = 0; !tally->has_gpu_events && i < trace->host.count; i++) {
        const kt_event *event = &trace->host.items[i];
        tally->host_samples += timeline->is_host_selected[i] && kt_is_timed(event) && kt_is_own(event) &&
                               (kt_is_host_scope(event->kind) || event->kind == KT_EVENT_EXTERNAL);
    }
}

void kt_tally_trust(kt_workspace *workspace, kt_trust_tally *tally, const kt_summary *summary)
{
    const kt_model *model = summary->model;
    const kt_timeline *timeline = summary->timeline;
    add_faults(&tally->faults, &model->faults);
    count_samples(tally, model->trace, timeline);
    KT_EACH(row, &summary->all_calls)
        tally->seen_calls |= kt_is_call(row->kind) ? KT_CALL_BIT(row->kind) : 0;
    tally->has_links |= timeline->has_links;
    tally->has_cuts |= model->trace->is_continued;
    tally->has_steps_of_one_lane |= timeline->step_series.is_of_one_lane;
    for (size_t track = 0; track < model->trace->tracks.count; track++)
        tally->has_crowded_lane |= kt_is_crowded(timeline, &model->lanes[track]);

    kt_ranges earlier = tally->windows;
    earlier.allocator = &workspace->allocator;
    tally->windows = kt_ranges_union(&earlier, &timeline->windows);
    kt_array_free(&earlier);
}
