/* Copies to and from the device that no compute hides. The fix runs those of each direction, one after another,
 * beside everything else. */
#include "analysis/findings/rule.h"

/* A copy inside the device is work like a kernel's, a read-back is there to be waited for, and one from unpinned
 * memory can overlap nothing until pageable_copy has been fixed. */
static bool can_overlap(const kt_search *search, uint32_t place)
{
    const kt_event *event = &search->trace->gpu.items[place];
    if (event->kind != KT_EVENT_COPY || !isnan(kt_shape_at(search, place)->traffic))
        return false;
    uint32_t call = kt_launch_place(search->model, event);
    return kt_detail_integer(search->model->tables, event->detail, KT_KEY_PAGEABLE) != 1 &&
           (call == KT_NONE || !search->model->host[call].is_read_back);
}

/* The host waits for a download because its next code needs the data, and that stays so. */
static bool is_upload(const kt_search *search, const kt_event *copy)
{
    const char *direction = kt_detail_text(search->model->tables, copy->detail, KT_KEY_DIRECTION);
    return !direction || strcmp(direction, "device_to_host") != 0;
}

static void search(kt_search *search)
{
    double bytes = 0;
    KT_EACH(place, &search->work) {
        if (can_overlap(search, *place)) {
            kt_move_work_aside(search, *place);
            kt_array_last(search->change)->is_download = !is_upload(search, &search->trace->gpu.items[*place]);
            bytes += fmax(kt_shape_at(search, *place)->bytes, 0);
        }
    }
    if (search->operations.count)
        kt_stop_blocking(search, is_upload);
    if (bytes > 0)
        kt_cite_total(search->candidate, "copied_bytes", KT_UNIT_BYTES, kt_round(bytes));
}

static void report(kt_review *review)
{
    const kt_breakdown *steady = &review->device->steady;
    kt_cite_integer(review->candidate, "idle_ns", KT_UNIT_NS, steady->idle_by_cause[KT_CAUSE_COPY]);
    kt_cite_integer(review->candidate, "compute_ns", KT_UNIT_NS, steady->compute_ns);
    int64_t copies = kt_is_mostly_culprit(review) ? review->culprit->count : review->candidate->count;
    const char *what = kt_say(review->workspace, "Nothing is computed during %s%s",
                              kt_counted(review->workspace, copies, "copy", "copies"), kt_tell_where(review));
    kt_propose(review, what, "overlapping copies with compute", kt_advice(review, KT_ADVICE_OVERLAP_COPIES));
}

const kt_rule kt_exposed_copy_rule = {.search = search, .report = report};
