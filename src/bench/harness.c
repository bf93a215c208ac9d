#include "analysis/statistics.h"
#include "base/os/format.h"
#include "base/text.h"
#include "bench/keeper.h"
#include "bench/sampler.h"
#include "report/document.h"
#include "report/quantities.h"

#include <math.h>

/* Shares of the median above which a result gets a warning. */
#define NOISY_SPREAD 0.05
#define THROTTLED_SLOWDOWN 0.03
#define NOTABLE_BIAS 0.05

typedef struct owned_result {
    kt_bench_result result;
    kt_keeper keeper;
} owned_result;

const char *kt_measurement_kind_name(kt_measurement_kind kind)
{
    static const char *const names[] = {"not_measured", "gpu_timestamps", "software_device", "host_time", "mixed"};
    return names[(size_t)kind < KT_COUNT(names) ? kind : KT_MEASUREMENT_NONE];
}

KT_PRINTF(2) static void warn(owned_result *owned, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    kt_bench_result *result = &owned->result;
    result->warnings =
        kt_keep_item(&owned->keeper, result->warnings, &result->warning_count, kt_keep_text(&owned->keeper, text));
}

static void check_outputs(owned_result *owned, const kt_bench_desc *desc)
{
    kt_bench_result *result = &owned->result;
    result->is_correct = true;
    for (size_t i = 0; i < desc->output_count; i++) {
        const kt_bench_output *output = &desc->outputs[i];
        kt_bench_check check = kt_check_output(output);
        check.name = kt_keep_text(&owned->keeper, check.name);
        result->checks = kt_keep_item(&owned->keeper, result->checks, &result->check_count,
                                      kt_keep_bytes(&owned->keeper, &check, sizeof check));
        result->is_correct &= check.has_passed;
        if (check.has_passed || !check.name)
            continue;
        if (output->count != output->expected_count || !output->count)
            warn(owned, "The output %s has %zu values and its reference %zu.", check.name, output->count,
                 output->expected_count);
        else if (isnan(check.max_error))
            warn(owned, "The output %s or its reference is missing or holds a NaN.", check.name);
        else
            warn(owned, "The output %s is off by up to %.3g, and the tolerance is %.3g.", check.name, check.max_error,
                 check.tolerance);
    }
}

static kt_status measure_bias(const kt_sampler *like, int64_t *bias_ns)
{
    kt_bench_desc empty = {.dispatches_per_sample = 1};
    kt_sampler sampler = {.runner = like->runner, .desc = &empty, .uses_host_time = like->uses_host_time};
    kt_status status = KT_OK;
    for (int round = 0; round < 3 && status == KT_OK; round++)
        status = kt_sampler_add_round(&sampler);
    bool is_comparable = sampler.samples.count && sampler.uses_host_time == like->uses_host_time;
    *bias_ns = is_comparable ? kt_percentile(sampler.samples.items, sampler.samples.count, 50) : KT_ABSENT;
    kt_sampler_free(&sampler);
    /* A back end that measures its bias around real work knows better than an empty sample does. */
    kt_runner *runner = like->runner;
    double known_ns = kt_stream_device_number(runner->profiler->stream, runner->gpu->device, KT_KEY_TIMER_BIAS_NS);
    if (isfinite(known_ns) && !like->uses_host_time)
        *bias_ns = kt_round(known_ns);
    return status;
}

/* How much slower the last third of the rounds is than the first, if they hardly overlap. Reorders the rounds. */
static double slowdown(kt_durations *rounds)
{
    size_t third = rounds->count / 3;
    if (third < KT_FEWEST_ROUNDS / 2)
        return 0;
    int64_t *last = rounds->items + rounds->count - third;
    if (kt_percentile(last, third, 25) <= kt_percentile(rounds->items, third, 75))
        return 0;
    return kt_ratio(kt_percentile(last, third, 50), kt_percentile(rounds->items, third, 50)) - 1;
}

static void summarise(kt_bench_result *result, kt_sampler *sampler)
{
    int64_t *samples = sampler->samples.items;
    size_t count = result->sample_count = sampler->samples.count;
    result->invalid_count = sampler->invalid_count;
    result->median_ns = kt_percentile(samples, count, 50);
    result->spread_ns = count > 1 ? kt_percentile(samples, count, 75) - kt_percentile(samples, count, 25) : KT_ABSENT;
    kt_distribution all = kt_distribution_of(samples, count);
    result->min_ns = all.min_ns;
    result->max_ns = all.max_ns;
    bool has_interval = sampler->rounds.count >= KT_FEWEST_ROUNDS;
    result->interval_low_ns = has_interval ? KT_MIN(sampler->low_ns, result->median_ns) : KT_ABSENT;
    result->interval_high_ns = has_interval ? KT_MAX(sampler->high_ns, result->median_ns) : KT_ABSENT;
    result->has_converged = kt_sampler_has_converged(sampler);

    const kt_work *work = &sampler->desc->work;
    double seconds =
        sampler->uses_host_time || !result->median_ns ? NAN : (double)result->median_ns / (double)KT_SECOND;
    double bytes = (double)work->bytes_read + (double)work->bytes_written;
    result->gigabytes_per_second = bytes > 0 ? bytes / seconds / 1e9 : NAN;
    result->operations_per_second = work->operations ? (double)work->operations / seconds : NAN;
}

static void judge(owned_result *owned, kt_sampler *sampler)
{
    kt_bench_result *result = &owned->result;
    double spread = result->spread_ns == KT_ABSENT ? NAN : kt_ratio(result->spread_ns, result->median_ns);
    double slower = slowdown(&sampler->rounds);
    double bias = kt_ratio(result->timer_bias_ns, result->median_ns) / sampler->desc->dispatches_per_sample;
    result->is_noisy = spread > NOISY_SPREAD;
    result->is_throttled = sampler->throttle_reason || slower > THROTTLED_SLOWDOWN;
    if (result->kind == KT_MEASUREMENT_HOST_TIME)
        warn(owned, "The device gives no timestamps here, so these are host times from launch to completion.");
    if (result->kind == KT_MEASUREMENT_SOFTWARE_DEVICE)
        warn(owned, "This ran on a software device, so its times say nothing of a GPU.");
    if (kt_sampler_is_ungated(sampler))
        warn(owned, "The dispatch callback waits for the GPU or is slow, so the queue was not held, and these times "
                    "include launch latency. Move blocking calls to upload and readback.");
    if (sampler->runner->drains_queue)
        warn(owned, "This context has no barrier to keep dispatches apart, so these times include launch latency.");
    if (sampler->throttle_reason)
        warn(owned, "The driver held the clocks down (%s); let the GPU cool, or lock them.", sampler->throttle_reason);
    else if (result->is_throttled)
        warn(owned, "It got %.0f%% slower as it ran, as when a GPU throttles; let it cool, or lock its clocks.",
             100 * slower);
    if (result->is_noisy)
        warn(owned,
             "It is noisy: the middle half of the samples spans %.0f%% of the median. Stop other work on the device.",
             100 * spread);
    if (!result->has_converged)
        warn(owned, "Time was up before the median was known within %.2g%%; raise time_limit_ns.",
             100 * sampler->desc->precision);
    if (bias > NOTABLE_BIAS)
        warn(owned, "The timer's own bias is %.0f%% of the median; raise dispatches_per_sample.", 100 * bias);
    if (result->invalid_count)
        warn(owned, "%zu samples had no valid time and were left out.", result->invalid_count);
}

static kt_status run(owned_result *owned, kt_sampler *sampler)
{
    kt_bench_result *result = &owned->result;
    const kt_bench_desc *desc = sampler->desc;
    KT_TRY(kt_sampler_run_once(sampler, &result->upload_ns, &result->readback_ns));
    KT_TRY(kt_sampler_call(sampler, desc->reference, "reference", &result->reference_ns));
    check_outputs(owned, desc);

    KT_TRY(kt_sampler_warm_up(sampler, desc->warm_up_ns));
    while (!kt_sampler_is_done(sampler))
        KT_TRY(kt_sampler_add_round(sampler));
    if (!sampler->samples.count)
        return kt_fail(KT_ERROR_DRIVER, "none of %zu samples had a valid time: %s", sampler->invalid_count,
                       sampler->invalid_reason ? sampler->invalid_reason : "they were lost");
    KT_TRY(measure_bias(sampler, &result->timer_bias_ns));

    kt_device_facts facts = kt_runner_device(sampler->runner);
    result->device = kt_keep_text(&owned->keeper, facts.device.name);
    result->api = kt_keep_text(&owned->keeper, facts.device.api);
    result->kind = sampler->uses_host_time ? KT_MEASUREMENT_HOST_TIME
                   : facts.is_software     ? KT_MEASUREMENT_SOFTWARE_DEVICE
                                           : KT_MEASUREMENT_GPU_TIMESTAMPS;
    summarise(result, sampler);
    judge(owned, sampler);
    return owned->keeper.has_failed ? kt_fail_memory() : KT_OK;
}

kt_status kt_bench_run(kt_runner *runner, const kt_bench_desc *desc, kt_bench_result **result)
{
    if (result)
        *result = NULL;
    if (!runner || !result)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_bench_run needs a runner and a place for the result");
    kt_bench_desc settings;
    KT_TRY(kt_read_bench_desc(&settings, desc));
    owned_result *owned = KT_NEW(NULL, owned_result);
    if (!owned)
        return kt_fail_memory();
    kt_sampler sampler = {.runner = runner, .desc = &settings};
    kt_status status = run(owned, &sampler);
    kt_sampler_free(&sampler);
    if (status == KT_OK)
        *result = &owned->result;
    else
        kt_bench_result_destroy(&owned->result);
    return status;
}

void kt_bench_result_destroy(kt_bench_result *result)
{
    owned_result *owned = (owned_result *)result;
    if (owned)
        kt_arena_free(&owned->keeper.arena);
    kt_free(NULL, owned);
}

kt_status kt_bench_result_print(const kt_bench_result *result, FILE *file)
{
    if (!result || !file)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_bench_result_print needs a result and a file");
    kt_buffer out = {.file = file};
    kt_document document = {.out = &out};
    kt_item(&document, KT_PLAIN, "median ", "%s (95%% interval %s to %s), spread %s, %zu samples",
            kt_format_time(result->median_ns).text, kt_format_time(result->interval_low_ns).text,
            kt_format_time(result->interval_high_ns).text, kt_format_time(result->spread_ns).text,
            result->sample_count);
    kt_item(&document, KT_PLAIN, "timer  ", "%s on %s (%s), bias %s", kt_measurement_kind_name(result->kind),
            result->device, result->api, kt_format_time(result->timer_bias_ns).text);
    if (isfinite(result->gigabytes_per_second))
        kt_item(&document, KT_PLAIN, "memory ", "%s", kt_format_byte_rate(result->gigabytes_per_second * 1e9).text);
    if (isfinite(result->operations_per_second))
        kt_item(&document, KT_PLAIN, "compute", "%s", kt_format_operation_rate(result->operations_per_second).text);
    for (size_t i = 0; i < result->check_count; i++)
        if (result->checks[i]->has_passed)
            kt_item(&document, KT_PLAIN, "check  ", "%s is within %.3g of its reference", result->checks[i]->name,
                    result->checks[i]->max_error);
    for (size_t i = 0; i < result->warning_count; i++)
        kt_item(&document, KT_PLAIN, "warning", "%s", result->warnings[i]);
    kt_document_close(&document);
    kt_status status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}
