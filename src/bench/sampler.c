#include "bench/sampler.h"

#include "analysis/statistics.h"

#include <math.h>

#define DEFAULT_PRECISION 0.005
#define DEFAULT_TIME_LIMIT_NS KT_SECOND
#define DEFAULT_WARM_UP_NS (50 * KT_MILLISECOND)
#define DISPATCHES_LIMIT 1024
#define SAMPLE_LIMIT ((size_t)1 << 20)

/* Long enough that the GPU is kept busy, short enough that there are many. */
#define ROUND_NS (2 * KT_MILLISECOND)
/* A held queue takes only so many launches before the next one blocks. */
#define ROUND_DISPATCH_LIMIT 256
/* One may be the scheduler's doing. */
#define LATE_ROUND_LIMIT 2
#define POLLING_PATIENCE_NS (5 * KT_SECOND)

kt_status kt_read_bench_desc(kt_bench_desc *into, const kt_bench_desc *desc)
{
    KT_TRY(kt_read_desc(into, sizeof *into, desc));
    if (!into->dispatch)
        return kt_fail(KT_ERROR_ARGUMENT, "a benchmark needs a dispatch callback");
    if (into->output_count && !into->outputs)
        return kt_fail(KT_ERROR_ARGUMENT, "a benchmark has a count of outputs but no outputs");
    if (!(into->precision >= 0) || into->time_limit_ns < 0 || into->warm_up_ns < 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a benchmark's precision and times cannot be negative");
    if (into->dispatches_per_sample > DISPATCHES_LIMIT)
        return kt_fail(KT_ERROR_LIMIT, "a sample may have at most %d dispatches", DISPATCHES_LIMIT);
    into->precision = into->precision > 0 ? into->precision : DEFAULT_PRECISION;
    into->time_limit_ns = into->time_limit_ns ? into->time_limit_ns : DEFAULT_TIME_LIMIT_NS;
    into->warm_up_ns = into->warm_up_ns ? into->warm_up_ns : DEFAULT_WARM_UP_NS;
    into->dispatches_per_sample = KT_MAX(into->dispatches_per_sample, 1);
    return KT_OK;
}

static kt_launch launch_of(const kt_sampler *sampler, void *commands)
{
    return (kt_launch){sampler->desc->user, commands, sampler->runner->backend, sampler->candidate};
}

static kt_status record_sample(const kt_sampler *sampler, uint32_t dispatches)
{
    kt_runner *runner = sampler->runner;
    if (sampler->desc->flushes_cache && !sampler->uses_host_time)
        KT_TRY(runner->calls->flush_cache(runner));
    kt_scope scope = runner->calls->begin(runner);
    kt_launch launch = launch_of(sampler, runner->commands);
    bool is_good = true;
    for (uint32_t i = 0; i < dispatches && is_good && sampler->desc->dispatch; i++) {
        if (i && runner->calls->barrier)
            runner->calls->barrier(runner);
        is_good = sampler->desc->dispatch(&launch);
    }
    runner->calls->end(runner, scope);
    return is_good ? KT_OK : kt_fail(KT_ERROR_CALLBACK, "the dispatch callback failed");
}

static kt_status wait_for_frame(kt_profiler *profiler, const kt_frame **frame)
{
    KT_TRY(kt_end_frame(profiler));
    kt_status status;
    for (int64_t start_ns = kt_now_ns(); (status = kt_poll_frame(profiler, frame)) == KT_NOT_READY;) {
        if (kt_now_ns() - start_ns > POLLING_PATIENCE_NS)
            return kt_fail(KT_ERROR_DRIVER, "the work finished, but its timestamps never arrived");
        kt_sleep_ns(50 * KT_MICROSECOND);
    }
    return status;
}

/* The frame is polled even after a failure, so that the next round does not take it for its own. */
static kt_status run_round(kt_sampler *sampler, size_t samples, uint32_t dispatches, bool is_gated,
                           const kt_frame **frame)
{
    kt_runner *runner = sampler->runner;
    int64_t start_ns = kt_now_ns();
    runner->is_ungated = !is_gated;
    kt_status status = runner->calls->start(runner);
    runner->is_ungated = false;
    KT_TRY(status);
    for (size_t i = 0; i < samples && status == KT_OK; i++)
        status = record_sample(sampler, dispatches);
    if (is_gated && runner->has_gate)
        sampler->late_rounds = kt_now_ns() - start_ns >= KT_GATE_PATIENCE_NS ? sampler->late_rounds + 1 : 0;
    kt_status finished = runner->calls->finish(runner);
    kt_status polled = wait_for_frame(runner->profiler, frame);
    return status != KT_OK ? status : finished != KT_OK ? finished : polled;
}

static kt_status flush_apart(const kt_sampler *sampler)
{
    kt_runner *runner = sampler->runner;
    KT_TRY(runner->calls->start(runner));
    kt_status status = runner->calls->flush_cache(runner);
    KT_TRY(runner->calls->finish(runner));
    return status;
}

/* Where the sample itself cannot be timed, as with WebGPU's standard timestamps, the scopes inside it may be. */
static int64_t duration_of(const kt_scope_result *sample)
{
    if (sample->timing == KT_TIMING_VALID)
        return sample->end_ns - sample->start_ns;
    if (sample->timing != KT_TIMING_UNSUPPORTED || !sample->first_child)
        return KT_ABSENT;
    int64_t start_ns = INT64_MAX;
    int64_t end_ns = INT64_MIN;
    for (const kt_scope_result *inner = sample->first_child; inner; inner = inner->next_sibling) {
        if (inner->timing != KT_TIMING_VALID)
            return KT_ABSENT;
        start_ns = KT_MIN(start_ns, inner->start_ns);
        end_ns = KT_MAX(end_ns, inner->end_ns);
    }
    return end_ns - start_ns;
}

/* Fills in the times of one round, each of one dispatch. */
static kt_status time_round(kt_sampler *sampler, int64_t times[KT_ROUND_SAMPLE_LIMIT], size_t *count)
{
    uint32_t dispatches = sampler->desc->dispatches_per_sample;
    size_t size = sampler->uses_host_time ? 1 : KT_MAX(sampler->round_size, 1);
    const kt_clock *clock = &sampler->runner->profiler->clock;
    const kt_frame *frame;
    int64_t start_ns;
    bool is_gated;
    do { /* a late round's times hold the wait at the gate */
        if (sampler->uses_host_time && sampler->desc->flushes_cache)
            KT_TRY(flush_apart(sampler));
        is_gated = !kt_sampler_is_ungated(sampler);
        start_ns = kt_clock_now_ns(clock);
        KT_TRY(run_round(sampler, size, dispatches, is_gated, &frame));
    } while (is_gated && sampler->late_rounds);
    int64_t elapsed_ns = KT_MAX(kt_clock_now_ns(clock) - start_ns, 1);
    sampler->spent_ns += elapsed_ns;
    size_t most = KT_MIN(KT_ROUND_SAMPLE_LIMIT, ROUND_DISPATCH_LIMIT / dispatches);
    sampler->round_size = KT_MIN((size_t)(ROUND_NS * (int64_t)size / elapsed_ns), most);

    *count = 0;
    if (sampler->uses_host_time) {
        times[(*count)++] = elapsed_ns / dispatches;
        return KT_OK;
    }
    for (const kt_scope_result *scope = frame->first_scope; scope && *count < size; scope = scope->next_sibling) {
        int64_t duration_ns = duration_of(scope);
        if (duration_ns != KT_ABSENT)
            times[(*count)++] = (duration_ns + dispatches / 2) / dispatches;
        else if (scope->timing == KT_TIMING_OFF && sampler->runner->no_work_reason)
            sampler->invalid_reason = sampler->runner->no_work_reason;
        else
            sampler->invalid_reason = scope->reason;
        sampler->uses_host_time |= scope->timing == KT_TIMING_UNSUPPORTED && !sampler->samples.count && !*count;
    }
    sampler->invalid_count += sampler->uses_host_time ? 0 : size - *count;
    return KT_OK;
}

kt_status kt_sampler_warm_up(kt_sampler *sampler, int64_t ns)
{
    int64_t times[KT_ROUND_SAMPLE_LIMIT];
    size_t count;
    do
        KT_TRY(time_round(sampler, times, &count));
    while (sampler->spent_ns < ns);
    sampler->spent_ns = 0;
    sampler->invalid_count = 0;
    return KT_OK;
}

/* The ranks around the middle that hold the true median 95 times in 100, whatever the distribution. */
static kt_status estimate(kt_sampler *sampler)
{
    size_t count = sampler->estimated_rounds = sampler->rounds.count;
    int64_t *rounds = kt_allocate(NULL, count, sizeof *rounds);
    if (!rounds)
        return kt_fail_memory();
    memcpy(rounds, sampler->rounds.items, count * sizeof *rounds);
    double rank = KT_MAX(floor(((double)count - 1.96 * sqrt((double)count)) / 2), 1);
    double percent = 100 * (rank - 0.5) / (double)count;
    sampler->median_ns = kt_percentile(rounds, count, 50);
    sampler->low_ns = kt_percentile(rounds, count, percent);
    sampler->high_ns = kt_percentile(rounds, count, 100 - percent);
    kt_free(NULL, rounds);
    return KT_OK;
}

kt_status kt_sampler_add_round(kt_sampler *sampler)
{
    int64_t times[KT_ROUND_SAMPLE_LIMIT];
    size_t count;
    KT_TRY(time_round(sampler, times, &count));
    if (!count)
        return KT_OK;
    for (size_t i = 0; i < count; i++)
        if (!kt_array_push(&sampler->samples, times[i]))
            return kt_fail_memory();
    if (!kt_array_push(&sampler->rounds, kt_percentile(times, count, 50)))
        return kt_fail_memory();
    kt_runner *runner = sampler->runner;
    if (runner->calls->throttle_reason && !sampler->throttle_reason && sampler->rounds.count % KT_FEWEST_ROUNDS == 0)
        sampler->throttle_reason = runner->calls->throttle_reason(runner);
    bool is_stale = sampler->rounds.count > sampler->estimated_rounds + sampler->estimated_rounds / 32;
    return is_stale ? estimate(sampler) : KT_OK;
}

bool kt_sampler_has_converged(const kt_sampler *sampler)
{
    int64_t reach_ns = KT_MAX(sampler->high_ns - sampler->median_ns, sampler->median_ns - sampler->low_ns);
    return sampler->rounds.count >= 2 * (size_t)KT_FEWEST_ROUNDS &&
           (double)reach_ns <= sampler->desc->precision * (double)sampler->median_ns;
}

bool kt_sampler_is_ungated(const kt_sampler *sampler)
{
    return sampler->late_rounds >= LATE_ROUND_LIMIT;
}

bool kt_sampler_is_done(const kt_sampler *sampler)
{
    return kt_sampler_has_converged(sampler) || sampler->spent_ns >= sampler->desc->time_limit_ns ||
           sampler->samples.count >= SAMPLE_LIMIT;
}

void kt_sampler_free(kt_sampler *sampler)
{
    kt_array_free(&sampler->samples);
    kt_array_free(&sampler->rounds);
}

kt_status kt_sampler_call(const kt_sampler *sampler, kt_bench_callback callback, const char *name, int64_t *ns)
{
    *ns = KT_ABSENT;
    if (!callback)
        return KT_OK;
    const kt_clock *clock = &sampler->runner->profiler->clock;
    kt_launch launch = launch_of(sampler, NULL);
    int64_t start_ns = kt_clock_now_ns(clock);
    if (!callback(&launch))
        return kt_fail(KT_ERROR_CALLBACK, "the %s callback failed", name);
    *ns = kt_clock_now_ns(clock) - start_ns;
    return KT_OK;
}

kt_status kt_sampler_run_once(kt_sampler *sampler, int64_t *upload_ns, int64_t *readback_ns)
{
    const kt_frame *frame;
    KT_TRY(kt_sampler_call(sampler, sampler->desc->upload, "upload", upload_ns));
    KT_TRY(run_round(sampler, 1, 1, false, &frame));
    return kt_sampler_call(sampler, sampler->desc->readback, "readback", readback_ns);
}

kt_bench_check kt_check_output(const kt_bench_output *output)
{
    kt_bench_check check = {output->name ? output->name : "output", NAN, NAN, output->tolerance, false};
    if (output->count != output->expected_count || !output->count || !output->values || !output->expected)
        return check;
    double sum = 0;
    double largest = 0;
    for (size_t i = 0; i < output->count; i++) {
        double value = output->values[i];
        double error = value == output->expected[i] ? 0 : fabs(value - output->expected[i]);
        sum += error;
        largest = KT_MAX(largest, error);
    }
    if (!isnan(sum)) {
        check.mean_error = sum / (double)output->count;
        check.max_error = largest;
        check.has_passed = largest <= output->tolerance;
    }
    return check;
}
