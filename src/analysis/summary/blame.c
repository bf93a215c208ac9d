/* What made a frame slow. Much grows in a slow frame only because something else did: the host waits longer for work
 * that grew, and runs code of its own to prepare a shader or an upload. */
#include "analysis/summary/accounts.h"

#include "base/text.h"

/* Compiling, copying and allocating are prepared by host code, which is the cause only if it takes this many times as
 * long. An upload's source is also written first, which into fresh pages may take this long for each byte. */
#define HOST_FACTOR 4
#define STAGING_NS_PER_BYTE 10

/* Of a cause, a smaller part is not worth naming. */
#define LEAST_SHARE 0.1
#define MOST_NAMES 3

static const struct {
    const char *name, *label;
} activities[KT_ACTIVITY_COUNT] = {
    [KT_ACTIVITY_COMPILATION] = {"compilation", "compilation"},
    [KT_ACTIVITY_UPLOAD] = {"upload", "upload"},
    [KT_ACTIVITY_COPY] = {"copy", "copy"},
    [KT_ACTIVITY_ALLOCATION] = {"allocation", "allocation"},
    [KT_ACTIVITY_WORK] = {"gpu_work", "GPU work"},
    [KT_ACTIVITY_WAIT] = {"wait", "wait"},
    [KT_ACTIVITY_PRESENT] = {"present", "presenting"},
    [KT_ACTIVITY_CALL] = {"call", "API call"},
    [KT_ACTIVITY_PROFILER] = {"profiler", "profiler"},
    [KT_ACTIVITY_HOST] = {"host", "host code"},
};

const char *kt_activity_name(kt_activity activity)
{
    return activities[activity].name;
}

const char *kt_activity_label(kt_activity activity)
{
    return activities[activity].label;
}

static int64_t growth_of(const kt_frame_part *part)
{
    return KT_MAX(part->time_ns - part->usual_ns, 0);
}

/* A launch blocks once the queue is full, and reading results may too. */
static bool may_wait_for_work(const kt_frame_part *part)
{
    return part->activity >= KT_ACTIVITY_WAIT && part->activity <= KT_ACTIVITY_PROFILER;
}

/* Takes up to this much blame from the parts that may have waited, the first first. Returns how much it took. */
static int64_t excuse(kt_frame_parts *parts, bool (*may_wait)(const kt_frame_part *), int64_t time_ns)
{
    int64_t left_ns = time_ns;
    KT_EACH(part, parts) {
        int64_t taken_ns = may_wait(part) ? KT_MIN(part->blame_ns, left_ns) : 0;
        part->blame_ns -= taken_ns;
        left_ns -= taken_ns;
    }
    return time_ns - left_ns;
}

static bool may_wait_for_thread(const kt_frame_part *part)
{
    return part->activity == KT_ACTIVITY_HOST;
}

static int by_blame(const void *a, const void *b)
{
    const kt_frame_part *left = a;
    const kt_frame_part *right = b;
    int order = KT_DESCENDING(left->blame_ns, right->blame_ns);
    order = order ? order : KT_DESCENDING(left->time_ns, right->time_ns);
    return order ? order : strcmp(left->name, right->name);
}

/* An earlier frame's work is to blame for as much as this frame waited while it ran. */
static void blame_earlier_work(kt_frame_parts *parts, const kt_frame_record *frame, const kt_frame_parts *earlier,
                               uint32_t frames_ago)
{
    KT_EACH(work, earlier) {
        if (!kt_is_on_gpu(work->kind) || growth_of(work) <= work->usual_ns / 2 ||
            frame[-(ptrdiff_t)frames_ago].gpu_range.end_ns <= frame->range.start_ns)
            continue;
        kt_frame_part blamed = *work;
        blamed.frames_ago = frames_ago;
        blamed.blame_ns = excuse(parts, may_wait_for_work, growth_of(work));
        if (blamed.blame_ns)
            kt_append(parts, blamed);
    }
}

/* How much host code an activity can account for. */
static double allowance_ns(const kt_frame_account *account, kt_activity activity, int64_t blame_ns)
{
    double bytes = 0;
    KT_EACH(part, &account->parts)
        if (activity == KT_ACTIVITY_UPLOAD && part->activity == activity && kt_is_on_gpu(part->kind) &&
            part->blame_ns > part->usual_ns)
            bytes += (double)part->bytes * kt_ratio(part->blame_ns, part->time_ns);
    return activity < KT_ACTIVITY_WORK ? HOST_FACTOR * (double)blame_ns + STAGING_NS_PER_BYTE * bytes : 0;
}

static void choose_cause(kt_frame_account *account)
{
    int64_t blame_ns[KT_ACTIVITY_COUNT] = {0};
    KT_EACH(part, &account->parts)
        kt_accumulate(&blame_ns[part->activity], part->blame_ns);
    kt_activity best = KT_ACTIVITY_HOST;
    account->cause_ns = blame_ns[best];
    for (kt_activity next = 0; next < KT_ACTIVITY_HOST; next++) {
        int64_t preparing_ns = blame_ns[KT_ACTIVITY_HOST];
        kt_accumulate(&preparing_ns, next == KT_ACTIVITY_UPLOAD ? blame_ns[KT_ACTIVITY_ALLOCATION] : 0);
        if ((double)preparing_ns > allowance_ns(account, next, blame_ns[next]))
            preparing_ns = 0;
        int64_t total_ns = preparing_ns;
        kt_accumulate(&total_ns, blame_ns[next]);
        if (total_ns > account->cause_ns) {
            best = next;
            account->cause_ns = total_ns;
            account->preparing_ns = preparing_ns;
        }
    }
    KT_EACH(part, &account->parts)
        if (!account->cause && part->activity == best && part->blame_ns)
            account->cause = part;
}

/* Work may have run on several queues at once, and the host code that prepared it beside it or in time that a usual
 * frame spends waiting. So that code counts only as far as it made the frame longer. */
static void leave_out_overlap(kt_frame_account *account)
{
    int64_t length_ns = kt_frame_length_ns(&account->frame);
    int64_t own_ns = KT_MIN(account->cause_ns - account->preparing_ns, length_ns);
    account->preparing_ns = KT_MIN(account->preparing_ns, KT_MAX(length_ns - account->usual_ns - own_ns, 0));
    account->cause_ns = own_ns + account->preparing_ns;
}

kt_frame_account kt_assign_blame(kt_workspace *workspace, const kt_timeline *timeline, const kt_frame_record *frame,
                                 const kt_frame_parts *own, const kt_frame_parts *const earlier[KT_FRAMES_IN_FLIGHT])
{
    kt_frame_parts parts = {.allocator = &workspace->allocator};
    int64_t work_ns = 0;
    KT_EACH(part, own) {
        kt_append(&parts, *part);
        kt_array_last(&parts)->blame_ns = part->is_elsewhere ? 0 : growth_of(part);
        kt_accumulate(&work_ns, kt_is_on_gpu(part->kind) ? growth_of(part) : 0);
    }
    KT_SORT(&parts, by_blame);
    if (frame->gpu_range.start_ns < frame->range.end_ns)
        excuse(&parts, may_wait_for_work, work_ns);
    for (uint32_t ago = 1; ago <= KT_FRAMES_IN_FLIGHT && earlier[ago - 1]; ago++)
        blame_earlier_work(&parts, frame, earlier[ago - 1], ago);
    KT_EACH(part, &parts)
        if (part->is_elsewhere)
            part->blame_ns = excuse(&parts, may_wait_for_thread, growth_of(part));
    KT_SORT(&parts, by_blame);

    kt_frame_account account = {*frame, timeline->usual_frame_ns, .parts = {parts.items, parts.count}};
    if (frame->is_slow || frame->is_warm_up)
        choose_cause(&account);
    leave_out_overlap(&account);
    return account;
}

/* "pass shadows of frame 41", "glTexImage2D (64.0 MiB)" */
static void put_part(kt_buffer *text, const kt_frame_account *account, const kt_frame_part *part, const char *noun)
{
    bool is_work = kt_is_on_gpu(part->kind);
    if (is_work && part->activity == KT_ACTIVITY_COMPILATION)
        kt_put(text, "first run of ");
    if (is_work && kt_is_compute(part->kind) && part->kind != KT_EVENT_GPU_SCOPE)
        kt_print(text, "%s ", kt_event_kind_name(part->kind));
    kt_print(text, "%.*s", (int)kt_utf8_prefix(part->name, KT_SHORT_NAME_LIMIT), part->name);
    if (part->frames_ago)
        kt_print(text, " of %s %zu", noun, account->frame.index - part->frames_ago);
    if (part->is_elsewhere)
        kt_put(text, " on another thread");
    if (part->bytes)
        kt_print(text, " (%s)", kt_format_bytes(part->bytes).text);
}

/* Host code that outgrew a compilation or an upload may still have prepared it, as when it generates the shader. */
static void put_companion(kt_buffer *text, const kt_frame_account *account, const char *noun)
{
    KT_EACH(part, &account->parts) {
        if (part->activity >= KT_ACTIVITY_WORK || (double)part->blame_ns < LEAST_SHARE * (double)account->cause_ns)
            continue;
        kt_print(text, ", with %s in ", kt_format_time(part->blame_ns).text);
        put_part(text, account, part, noun);
        return;
    }
}

const char *kt_tell_cause(kt_workspace *workspace, const kt_frame_account *account, const char *noun)
{
    kt_buffer text = {.allocator = &workspace->allocator};
    size_t count = 0;
    KT_EACH(part, &account->parts) {
        bool is_named = part->activity == account->cause->activity && count < MOST_NAMES &&
                        (part == account->cause || (double)part->blame_ns >= LEAST_SHARE * (double)account->cause_ns);
        if (!is_named)
            continue;
        kt_put(&text, count++ ? ", " : "");
        put_part(&text, account, part, noun);
    }
    if ((double)account->preparing_ns >= LEAST_SHARE * (double)account->cause_ns)
        kt_print(&text, ", with %s on the host", kt_format_time(account->preparing_ns).text);
    if (account->cause->activity == KT_ACTIVITY_HOST)
        put_companion(&text, account, noun);
    const char *told = kt_say(workspace, "%s", kt_buffer_text(&text));
    kt_buffer_free(&text);
    return told;
}
