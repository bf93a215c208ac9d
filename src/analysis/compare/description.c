#include "analysis/compare/description.h"

#include "analysis/ranges.h"
#include "analysis/statistics.h"
#include "base/buffer.h"

static void add_shares(double shares[KT_PART_COUNT], const kt_breakdown *breakdown, size_t device_count)
{
    int64_t parts[KT_PART_COUNT] = {breakdown->compute_ns, breakdown->exposed_copy_ns,
                                    breakdown->exposed_communication_ns};
    memcpy(parts + 3, breakdown->idle_by_cause, sizeof breakdown->idle_by_cause);
    for (size_t part = 0; part < KT_PART_COUNT && breakdown->span_ns > 0; part++)
        shares[part] += (double)parts[part] / (double)breakdown->span_ns / (double)device_count;
}

/* The frames' times hold pauses that the steady state leaves out: all but the rests for which a frame is passed over.
 */
static kt_breakdown breakdown_of_frames(const kt_analysis *analysis, const kt_device_summary *device)
{
    kt_breakdown frames = device->steady;
    int64_t *idle_ns = frames.idle_by_cause;
    int64_t rests_ns = device->rests_ns;
    KT_EACH(stall, &analysis->stalls) {
        if (stall->device != device->device)
            continue;
        if (stall->cause == KT_CAUSE_NO_WORK) {
            rests_ns -= kt_length(stall->range);
        } else {
            int64_t inside_ns = kt_length(kt_clip(stall->range, device->steady.range));
            kt_accumulate(&idle_ns[stall->cause], inside_ns);
            kt_accumulate(&frames.span_ns, inside_ns);
        }
    }
    kt_accumulate(&idle_ns[KT_CAUSE_NO_WORK], KT_MAX(rests_ns, 0));
    kt_accumulate(&frames.span_ns, KT_MAX(rests_ns, 0));
    return frames;
}

/* The least name of a device that is greater than this one, or null. */
static const char *next_device_name(const kt_analysis *analysis, const char *name)
{
    const char *next = NULL;
    KT_EACH(device, &analysis->devices)
        if ((!name || strcmp(device->name, name) > 0) && (!next || strcmp(device->name, next) < 0))
            next = device->name;
    return next;
}

static kt_status describe_devices(const kt_analysis *analysis, kt_run *run)
{
    KT_EACH(device, &analysis->devices) {
        kt_breakdown frames = breakdown_of_frames(analysis, device);
        add_shares(run->shares[KT_FOR_EACH_FRAME], &frames, analysis->devices.count);
        run->steady_ns = KT_MAX(run->steady_ns, device->steady.span_ns);
        run->working.has_rests |= device->rests_ns > 0;
        add_shares(run->working.shares, &device->steady, analysis->devices.count);
        add_shares(run->shares[KT_FOR_THE_RUN], &device->whole, analysis->devices.count);
        run->operation_count += (size_t)device->operations;
    }
    kt_buffer names = {0};
    for (const char *name = NULL; (name = next_device_name(analysis, name));)
        kt_print(&names, "%s%s", names.size ? ", " : "", *name ? name : "unnamed GPU");
    run->devices = kt_arena_copy(&run->arena, names.bytes, names.size);
    kt_status status = run->devices ? kt_buffer_finish(&names) : kt_fail_memory();
    kt_buffer_free(&names);
    return status;
}

static kt_status count_ranks(const kt_trace *trace, kt_rank_census *ranks)
{
    kt_map seen = {0};
    bool has_memory = true;
    KT_EACH(process, &trace->processes) {
        if (process->rank < 0)
            continue;
        int64_t stated = kt_detail_integer(&trace->tables, process->detail, KT_KEY_WORLD_SIZE);
        ranks->world_size = KT_MAX(ranks->world_size, KT_MAX(stated, (int64_t)process->rank + 1));
        ranks->lowest = seen.count ? KT_MIN(ranks->lowest, process->rank) : process->rank;
        has_memory &= kt_map_put(&seen, (uint64_t)process->rank, 1);
    }
    ranks->count = (int64_t)seen.count;
    kt_map_free(&seen);
    return has_memory ? KT_OK : kt_fail_memory();
}

static kt_status describe_steps(const kt_frame_summary *frames, kt_step_shape *steps)
{
    kt_durations counts = {0};
    if (!kt_array_reserve(&counts, frames->records.count + 1))
        return kt_fail_memory();
    KT_EACH(frame, &frames->records)
        if (!frame->is_partial)
            counts.items[counts.count++] = frame->operations;
    *steps = (kt_step_shape){frames->is_guess, frames->count, .operations = kt_median(&counts)};
    kt_array_free(&counts);
    return KT_OK;
}

static bool misses_work(const kt_analysis *analysis)
{
    int64_t steady_ns = 0, framed_ns = 0;
    KT_EACH(device, &analysis->devices)
        kt_accumulate(&steady_ns, device->steady.busy_ns);
    KT_EACH(frame, &analysis->frames.totals)
        kt_accumulate(&framed_ns, KT_MAX(frame->gpu_busy_ns, 0));
    return steady_ns - framed_ns > steady_ns / 10;
}

kt_status kt_describe_run(const kt_analysis *analysis, kt_run *run)
{
    KT_TRY(describe_devices(analysis, run));
    KT_TRY(count_ranks(analysis->trace, &run->ranks));
    KT_TRY(describe_steps(&analysis->frames, &run->steps));
    run->steps.miss_work = misses_work(analysis);
    return KT_OK;
}
