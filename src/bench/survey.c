#include "bench/survey.h"

#include "analysis/statistics.h"

#define BYTES_PER_THREAD 16
#define LATENCY_SAMPLES 201

/* The arithmetic kernel is lengthened until its start and its tail no longer count. Its sums stay exact up to the most.
 */
#define ARITHMETIC_NS (4 * KT_MILLISECOND)
#define FEWEST_ROUNDS 16
#define MOST_ROUNDS 16384

typedef struct surveyor {
    kt_testbed *testbed;
    kt_survey *survey;
    int64_t time_limit_ns;
    kt_builtin_job job;
} surveyor;

static bool dispatch(const kt_launch *launch)
{
    const surveyor *surveyor = launch->user;
    return surveyor->testbed->launch(surveyor->testbed, surveyor->job) == KT_OK;
}

/* Launches and waits, with nothing held back or timed on the device. */
static kt_status run_once(kt_testbed *testbed, kt_builtin_job job, int64_t *host_ns)
{
    kt_runner *runner = testbed->runner;
    runner->is_ungated = true;
    kt_status status = runner->calls->start(runner);
    runner->is_ungated = false;
    KT_TRY(status);
    int64_t start_ns = kt_now_ns();
    status = testbed->launch(testbed, job);
    KT_TRY(runner->calls->finish(runner));
    *host_ns = kt_now_ns() - start_ns;
    return status;
}

/* How many times `amount` the job gets through in a second. */
static kt_status measure_rate(surveyor *surveyor, kt_builtin_job job, double amount, double *rate)
{
    static const char *const figures[] = {[KT_BUILTIN_STREAM] = "memory",
                                          [KT_BUILTIN_ARITHMETIC] = "FP32",
                                          [KT_BUILTIN_COPY] = "memory",
                                          [KT_BUILTIN_UPLOAD] = "upload",
                                          [KT_BUILTIN_DOWNLOAD] = "download"};
    int64_t host_ns;
    KT_TRY(run_once(surveyor->testbed, job, &host_ns));
    surveyor->job = job;
    kt_bench_result *result;
    KT_TRY(
        kt_bench_run(surveyor->testbed->runner,
                     &KT_DESC(kt_bench_desc, .user = surveyor, .dispatch = dispatch,
                              .time_limit_ns = surveyor->time_limit_ns, .warm_up_ns = surveyor->time_limit_ns / 4 + 1),
                     &result));
    bool is_timed = result->kind != KT_MEASUREMENT_HOST_TIME && result->median_ns > 0;
    *rate = amount * KT_SECOND / (double)KT_MAX(result->median_ns, 1);
    if (result->is_noisy && (!surveyor->survey->noisy_figure || job.builtin < KT_BUILTIN_KERNEL_COUNT))
        surveyor->survey->noisy_figure = figures[job.builtin];
    surveyor->survey->is_throttled |= result->is_throttled;
    kt_bench_result_destroy(result);
    return is_timed ? KT_OK : kt_fail(KT_ERROR_UNSUPPORTED, "the device has no timestamps");
}

/* Values with no runs or repeats nearby, which memory that compresses could move faster than real data. */
static float pattern(size_t index)
{
    return (float)((uint32_t)index * 2654435761U >> 8);
}

/* The pattern goes up, through the kernel and down again. */
static kt_status survey_memory(surveyor *surveyor)
{
    kt_testbed *testbed = surveyor->testbed;
    kt_survey *survey = surveyor->survey;
    double *peaks = survey->peaks.values;
    double bytes = (double)testbed->bytes;
    size_t count = testbed->bytes / sizeof *testbed->host;
    for (size_t i = 0; i < count; i++)
        testbed->host[i] = pattern(i);
    KT_TRY(measure_rate(surveyor, (kt_builtin_job){.builtin = KT_BUILTIN_UPLOAD}, bytes, &peaks[KT_PEAK_UPLOAD]));
    kt_builtin_job stream = {KT_BUILTIN_STREAM, (uint32_t)(testbed->bytes / BYTES_PER_THREAD / KT_BUILTIN_GROUP_SIZE),
                             0};
    KT_TRY(measure_rate(surveyor, stream, 2 * bytes, &survey->kernel_bytes_per_second));
    memset(testbed->host, 0, testbed->bytes);
    KT_TRY(measure_rate(surveyor, (kt_builtin_job){.builtin = KT_BUILTIN_DOWNLOAD}, bytes, &peaks[KT_PEAK_DOWNLOAD]));
    for (size_t i = 0; i < count; i++)
        if (testbed->host[i] != pattern(i))
            return kt_fail(KT_ERROR_DRIVER, "the memory kernel's output is wrong at byte %zu", i * sizeof(float));
    KT_TRY(measure_rate(surveyor, (kt_builtin_job){.builtin = KT_BUILTIN_COPY}, 2 * bytes,
                        &survey->copy_bytes_per_second));
    peaks[KT_PEAK_BYTES] = KT_MAX(survey->kernel_bytes_per_second, survey->copy_bytes_per_second);
    return KT_OK;
}

static kt_status survey_arithmetic(surveyor *surveyor)
{
    kt_testbed *testbed = surveyor->testbed;
    kt_builtin_job job = {KT_BUILTIN_ARITHMETIC, kt_runner_device(testbed->runner).is_software ? 64 : 8192,
                          FEWEST_ROUNDS};
    int64_t host_ns;
    KT_TRY(run_once(testbed, job, &host_ns)); /* which may compile it */
    for (; job.rounds < MOST_ROUNDS; job.rounds *= 2) {
        KT_TRY(run_once(testbed, job, &host_ns));
        if (host_ns >= ARITHMETIC_NS)
            break;
    }
    size_t threads = (size_t)job.groups * KT_BUILTIN_GROUP_SIZE;
    size_t multiply_adds = (size_t)job.rounds * KT_BUILTIN_CHAINS * KT_BUILTIN_STEPS;
    KT_TRY(measure_rate(surveyor, job, 2 * (double)threads * (double)multiply_adds,
                        &surveyor->survey->peaks.values[KT_PEAK_OPERATIONS]));
    KT_TRY(run_once(testbed, (kt_builtin_job){.builtin = KT_BUILTIN_DOWNLOAD}, &host_ns));
    for (size_t i = 0; i < threads; i++) {
        size_t starts = KT_BUILTIN_CHAINS * (i % 8) + KT_BUILTIN_CHAINS * (KT_BUILTIN_CHAINS - 1) / 2;
        if (testbed->host[i] != (float)(starts + multiply_adds))
            return kt_fail(KT_ERROR_DRIVER, "the arithmetic kernel's output is wrong for thread %zu", i);
    }
    return KT_OK;
}

static kt_status survey_latency(const surveyor *surveyor)
{
    int64_t samples[LATENCY_SAMPLES];
    for (size_t i = 0; i < LATENCY_SAMPLES; i++)
        KT_TRY(run_once(surveyor->testbed, (kt_builtin_job){KT_BUILTIN_EMPTY, 1, 0}, &samples[i]));
    surveyor->survey->peaks.values[KT_PEAK_LATENCY] = (double)kt_percentile(samples, LATENCY_SAMPLES, 50);
    return KT_OK;
}

kt_status kt_survey_device(kt_testbed *testbed, int64_t time_limit_ns, kt_survey *survey)
{
    *survey = (kt_survey){0};
    surveyor surveyor = {.testbed = testbed, .survey = survey, .time_limit_ns = time_limit_ns};
    KT_TRY(survey_memory(&surveyor));
    KT_TRY(survey_arithmetic(&surveyor));
    return survey_latency(&surveyor);
}
