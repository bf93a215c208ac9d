/* Measuring one kernel: a benchmark harness, a study over scenarios, a tuner, and a CPU-or-GPU policy.
 *
 * Unlike the rest of kerntime these calls wait for the GPU. Each object is for one thread at a time. What was not
 * measured is KT_ABSENT, NaN or null, by its type. kerntime allocates the structs that it hands out, and later versions
 * add fields at the end; that is why lists are arrays of pointers. */
#ifndef KERNTIME_BENCH_H
#define KERNTIME_BENCH_H

#include <kerntime/kerntime.h>
#include <kerntime/report.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runners */

/* Runs and times work on one queue of the caller's device. vulkan_bench.h and its like create them. */
typedef struct kt_runner kt_runner;

KT_API void kt_runner_destroy(kt_runner *runner);

/* The harness */

/* What a callback is given. */
typedef struct kt_launch {
    void *user;
    /* Where `dispatch` puts its work: a VkCommandBuffer, WGPUCommandEncoder, CUstream or cl_command_queue, or null for
     * OpenGL. Null in the other callbacks. */
    void *commands;
    void *gpu;        /* the runner's kt_vk, kt_wgpu, kt_cuda, kt_cl or kt_gl */
    size_t candidate; /* which one the tuner is trying; otherwise 0 */
} kt_launch;

/* Returns false if it failed, which ends only this benchmark, scenario or candidate. */
typedef bool (*kt_bench_callback)(const kt_launch *launch);

/* One output of a kernel, to hold against its CPU reference. This struct never grows. */
typedef struct kt_bench_output {
    const char *name;
    const float *values, *expected; /* as `readback` and `reference` leave them */
    size_t count, expected_count;
    double tolerance; /* the largest absolute error that passes */
} kt_bench_output;

typedef struct kt_bench_desc {
    size_t size;
    void *user;

    /* Records or launches the kernel once. It is called many times over, and should not wait for the GPU. */
    kt_bench_callback dispatch;
    /* Optional. Each does its own submitting and waiting, and is timed on the host. They run once, in this order and
     * before the timing, with one dispatch after the upload; so a kernel may overwrite its input. */
    kt_bench_callback upload, readback, reference;
    const kt_bench_output *outputs;
    size_t output_count;

    kt_work work;                   /* of one dispatch */
    double precision;               /* stop once the interval is within this share of the median; default 0.005 */
    int64_t time_limit_ns;          /* or after this long; default 1 s */
    int64_t warm_up_ns;             /* default 50 ms */
    uint32_t dispatches_per_sample; /* to spread the timer's bias over several; times stay those of one. Default 1 */
    bool flushes_cache;             /* before each sample, outside its time */
} kt_bench_desc;

typedef enum kt_measurement_kind {
    KT_MEASUREMENT_NONE = 0,
    KT_MEASUREMENT_GPU_TIMESTAMPS = 1,
    KT_MEASUREMENT_SOFTWARE_DEVICE = 2, /* timestamps of a device that runs on the CPU */
    KT_MEASUREMENT_HOST_TIME = 3,       /* from submit to completion, on a device with no timestamps */
    KT_MEASUREMENT_MIXED = 4,           /* only of a whole study */
} kt_measurement_kind;

/* As in the JSON: not_measured, gpu_timestamps, software_device, host_time or mixed. */
KT_API const char *kt_measurement_kind_name(kt_measurement_kind kind);

typedef struct kt_bench_check {
    const char *name;
    double mean_error, max_error; /* absolute; NaN if the lengths differ or a value is NaN */
    double tolerance;
    bool has_passed;
} kt_bench_check;

typedef struct kt_bench_result {
    kt_measurement_kind kind;
    const char *device, *api;

    size_t sample_count, invalid_count;
    int64_t median_ns, min_ns, max_ns;
    int64_t spread_ns;                         /* the interquartile range */
    int64_t interval_low_ns, interval_high_ns; /* 95% confidence, for the median */
    int64_t timer_bias_ns;                     /* what a sample with no work reads; not subtracted */
    int64_t upload_ns, readback_ns, reference_ns;
    double gigabytes_per_second, operations_per_second;

    bool has_converged, is_noisy, is_throttled;
    bool is_correct; /* no check failed */
    size_t check_count, warning_count;
    const kt_bench_check *const *checks;
    const char *const *warnings; /* sentences, each with what to try */
} kt_bench_result;

/* KT_ERROR_CALLBACK if a callback failed. Wrong output is no error: see is_correct. */
KT_API kt_status kt_bench_run(kt_runner *runner, const kt_bench_desc *desc, kt_bench_result **result);
KT_API kt_status kt_bench_result_print(const kt_bench_result *result, FILE *file);
KT_API void kt_bench_result_destroy(kt_bench_result *result);

/* The execution study: one kernel over several scenarios */

typedef struct kt_study_desc {
    size_t size;
    const char *kernel_name, *shader_language;
    const char *const *output_names; /* ended by null; each entry has a delta for each, measured or not */
} kt_study_desc;

typedef struct kt_scenario_desc {
    size_t size;
    const char *label;
    const char *id;         /* default the label */
    uint32_t width, height; /* 0 where the kernel has none */
    uint64_t frame_index;
    const char *resolution_tier; /* default from the size: "thumbnail", "sd", "720p", "1080p", "1440p", "4k" or "8k" */
    const char *note;
} kt_scenario_desc;

typedef struct kt_study_entry {
    const char *label, *scenario_id, *resolution_tier;
    uint32_t width, height;
    uint64_t frame_index;
    uint32_t workgroup_size[3];
    bool gpu_path_available, actual_gpu_timing_measured;
    const char *adapter_name, *backend;
    double total_ms; /* the upload, one dispatch and the read-back */
    double dispatch_ms, readback_ms;
    const kt_bench_result *result; /* null if the scenario did not run */
    size_t note_count;
    const char *const *notes;
} kt_study_entry;

typedef struct kt_study {
    kt_measurement_kind measurement_kind;
    bool actual_gpu_timing_measured; /* every entry has timestamps from hardware */
    const char *shader_language, *kernel_name;
    size_t entry_count, note_count;
    const kt_study_entry *const *entries;
    const char *const *notes;
} kt_study;

KT_API kt_status kt_study_create(const kt_study_desc *desc, kt_study **study);
KT_API kt_status kt_study_copy(const kt_study *study, kt_study **copy);
KT_API void kt_study_destroy(kt_study *study);

/* Benchmarks one scenario. If the runner is null or the benchmark fails, the entry has nulls and a note, and the
 * status is still KT_OK. */
KT_API kt_status kt_study_run(kt_study *study, kt_runner *runner, const kt_scenario_desc *scenario,
                              const kt_bench_desc *bench);

/* Adds an entry for a scenario that cannot be run at all, and why. */
KT_API kt_status kt_study_skip(kt_study *study, const kt_scenario_desc *scenario, const char *reason);
KT_API kt_status kt_study_add_note(kt_study *study, const char *note);

/* As kt_report_write, kt_report_save and kt_report_to_string, in text, JSON or Markdown. */
KT_API kt_status kt_study_write(const kt_study *study, kt_report_format format, FILE *file);
KT_API kt_status kt_study_save(const kt_study *study, kt_report_format format, const char *path);
KT_API kt_status kt_study_to_string(const kt_study *study, kt_report_format format, char **text);

/* The tuner */

/* A workgroup size, and a name for whatever else sets it apart. This struct never grows. */
typedef struct kt_candidate {
    uint32_t group_size[3];
    const char *name; /* may be null */
} kt_candidate;

typedef struct kt_tune_desc {
    size_t size;
    /* What the answer is remembered under, with the device, its driver and the candidates. Put in it whatever else the
     * answer depends on, such as the problem's size and the kernel's version. */
    const char *key;
    const kt_candidate *candidates;
    size_t candidate_count;
    /* Its callbacks see the candidate in kt_launch. `upload` comes before each one's check, and must clear the
     * outputs; `reference` runs once. The time limit is for each candidate. */
    const kt_bench_desc *bench;
    const char *path;    /* the tuning file; by default kerntime/tuning under the XDG cache folder */
    bool ignores_memory; /* measure even if there is an answer */
    kt_log log;          /* for trouble with the file; default stderr */
} kt_tune_desc;

typedef enum kt_trial_outcome {
    KT_TRIAL_BEST = 0,
    KT_TRIAL_CLOSE = 1,  /* could not be told from the best */
    KT_TRIAL_SLOWER = 2, /* dropped as soon as that was clear */
    KT_TRIAL_FAILED = 3,
    KT_TRIAL_WRONG = 4, /* its output failed a check */
} kt_trial_outcome;

typedef struct kt_trial {
    kt_trial_outcome outcome;
    int64_t median_ns;
    size_t sample_count;
} kt_trial;

typedef struct kt_tuning {
    size_t best; /* an index into the candidates */
    int64_t median_ns;
    bool is_remembered; /* nothing was run, and there are no trials */
    size_t trial_count;
    const kt_trial *const *trials; /* in the order of the candidates */
} kt_tuning;

/* KT_ERROR_CALLBACK if every candidate fails or is wrong; KT_ERROR_ARGUMENT if `upload` leaves right outputs. */
KT_API kt_status kt_tune(kt_runner *runner, const kt_tune_desc *desc, kt_tuning **tuning);
KT_API void kt_tuning_destroy(kt_tuning *tuning);

/* The CPU-or-GPU policy: a fixed cost and a cost for each item on either side, fitted to measurements. The older a
 * measurement of a size, the less it counts. A size is any amount that time grows in step with. */

typedef struct kt_crossover kt_crossover;

typedef enum kt_processor {
    KT_PROCESSOR_CPU = 0,
    KT_PROCESSOR_GPU = 1,
} kt_processor;

KT_API kt_status kt_crossover_create(kt_crossover **crossover);
KT_API void kt_crossover_destroy(kt_crossover *crossover);

/* Takes in a time, on the host's clock, of the whole job: for the GPU, with its transfers and its wait. */
KT_API kt_status kt_crossover_add(kt_crossover *crossover, kt_processor processor, uint64_t size, int64_t ns);

/* Times `run` on both processors at each size, after a warm-up, and adds the medians. */
KT_API kt_status kt_crossover_measure(kt_crossover *crossover, const uint64_t *sizes, size_t count,
                                      bool (*run)(void *user, kt_processor processor, uint64_t size), void *user);

/* The size from which the GPU stays faster: 0 if it always is, infinity if there is none, and NaN until both sides have
 * been measured at two sizes of which one is at least twice the other. */
KT_API double kt_crossover_size(const kt_crossover *crossover);

/* The one that the fit says is faster; the CPU while there is no fit. */
KT_API kt_processor kt_crossover_choose(const kt_crossover *crossover, uint64_t size);

#ifdef __cplusplus
}
#endif

#endif
