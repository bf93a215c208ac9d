#include "base/json_writer.h"
#include "bench/survey.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"
#include "report/document.h"
#include "report/quantities.h"

#define DEFAULT_TIME_NS (400 * KT_MILLISECOND)

enum {
    TEXT,
    JSON
};
enum {
    EVERY_API = -1
};

static const char *const formats[] = {"text", "json", NULL};
static const char *const apis[] = {"vulkan", "cuda", "opencl", NULL};

/* In the order of `apis`; null for one that is not in this build. */
static kt_status (*const visitors[KT_COUNT(apis)])(kt_testbed_visitor visitor) = {
#ifdef KT_HAS_VULKAN
    [0] = kt_vk_visit_testbeds,
#endif
    [1] = kt_cuda_visit_testbeds,
#ifdef KT_HAS_OPENCL
    [2] = kt_cl_visit_testbeds,
#endif
};

typedef struct choices {
    int api, format;
    int64_t time_ns;
} choices;

static const cli_option options[] = {
    {"api", 0, CLI_CHOICE(choices, api, apis), "Measure only this API's devices"},
    {"format", 0, CLI_CHOICE(choices, format, formats), "What to print (default text)"},
    {"time", 0, CLI_DURATION(choices, time_ns), "The longest to sample each figure (default 400ms)"},
    {0},
};

/* Each device is printed as soon as it has been measured. */
typedef struct listing {
    choices chosen;
    const char *api;
    kt_buffer out;
    kt_document document;
    kt_json json;
    size_t measured_count;
    bool has_lost_peaks;
} listing;

static void put_json(kt_json *json, kt_device_facts facts, const kt_survey *survey)
{
    const double *peaks = survey->peaks.values;
    kt_json_open_object(json, NULL);
    kt_json_text(json, "api", facts.device.api);
    kt_json_text(json, "name", facts.device.name);
    kt_json_text(json, "driver", facts.driver);
    kt_json_bool(json, "software", facts.is_software);
    kt_json_real(json, "bytes_per_second", peaks[KT_PEAK_BYTES]);
    kt_json_real(json, "kernel_bytes_per_second", survey->kernel_bytes_per_second);
    kt_json_real(json, "copy_bytes_per_second", survey->copy_bytes_per_second);
    kt_json_real(json, "operations_per_second", peaks[KT_PEAK_OPERATIONS]);
    kt_json_real(json, "upload_bytes_per_second", peaks[KT_PEAK_UPLOAD]);
    kt_json_real(json, "download_bytes_per_second", peaks[KT_PEAK_DOWNLOAD]);
    kt_json_integer(json, "launch_latency_ns", kt_round(peaks[KT_PEAK_LATENCY]));
    kt_json_bool(json, "noisy", survey->noisy_figure != NULL);
    kt_json_bool(json, "throttled", survey->is_throttled);
    kt_json_close_object(json);
}

static void put_text(kt_document *document, kt_device_facts facts, const kt_survey *survey)
{
    const double *peaks = survey->peaks.values;
    kt_heading(document, "%s (%s%s)", facts.device.name, facts.device.api, facts.is_software ? ", software" : "");
    kt_item(document, KT_FAINT, "driver  ", "%s", facts.driver);
    kt_item(document, KT_FAINT, "memory  ", "%s read and written (a kernel: %s; the driver's copy: %s)",
            kt_format_byte_rate(peaks[KT_PEAK_BYTES]).text, kt_format_byte_rate(survey->kernel_bytes_per_second).text,
            kt_format_byte_rate(survey->copy_bytes_per_second).text);
    kt_item(document, KT_FAINT, "FP32    ", "%s; a kernel with under %s operations a byte is bound by memory",
            kt_format_operation_rate(peaks[KT_PEAK_OPERATIONS]).text,
            kt_format_real(peaks[KT_PEAK_OPERATIONS] / peaks[KT_PEAK_BYTES]).text);
    kt_item(document, KT_FAINT, "upload  ", "%s from pinned memory", kt_format_byte_rate(peaks[KT_PEAK_UPLOAD]).text);
    kt_item(document, KT_FAINT, "download", "%s to pinned memory", kt_format_byte_rate(peaks[KT_PEAK_DOWNLOAD]).text);
    kt_item(document, KT_FAINT, "latency ", "%s to launch an empty kernel and see it finish",
            kt_format_time((int64_t)peaks[KT_PEAK_LATENCY]).text);
    if (survey->noisy_figure)
        kt_item(document, KT_WARNING, "warning ", "The %s samples were noisy. Stop other work, and measure again.",
                survey->noisy_figure);
    if (survey->is_throttled)
        kt_item(document, KT_WARNING, "warning ", "It slowed down under load. Let it cool, and measure again.");
}

static void visit(void *user, const char *device, kt_testbed *testbed)
{
    listing *listing = user;
    kt_survey survey;
    if (!testbed || kt_survey_device(testbed, listing->chosen.time_ns, &survey) != KT_OK) {
        cli_warn("%s (%s) was not measured: %s", device, listing->api, kt_last_error());
        return;
    }
    listing->measured_count++;
    kt_device_facts facts = kt_runner_device(testbed->runner);
    if (listing->chosen.format == JSON)
        put_json(&listing->json, facts, &survey);
    else
        put_text(&listing->document, facts, &survey);
    (void)kt_buffer_finish(&listing->out); /* a failure stays in the buffer */
    if (kt_peaks_remember(facts, &survey.peaks) != KT_OK) {
        cli_warn("the peaks of %s were not kept: %s", device, kt_last_error());
        listing->has_lost_peaks = true;
    }
}

/* Most machines lack some API, so the reasons are gathered in `absences` and shown only if nothing is left. */
static void visit_apis(listing *listing, kt_buffer *absences)
{
    for (int i = 0; apis[i]; i++) {
        if (listing->chosen.api != EVERY_API && listing->chosen.api != i)
            continue;
        listing->api = apis[i];
        kt_status status = visitors[i] ? visitors[i]((kt_testbed_visitor){visit, listing})
                                       : kt_fail(KT_ERROR_UNSUPPORTED, "%s is not in this build", apis[i]);
        if (status != KT_OK)
            kt_print(absences, "%s; ", kt_last_error());
    }
}

static kt_status put_listing(listing *listing, kt_buffer *absences)
{
    bool is_json = listing->chosen.format == JSON;
    if (is_json) {
        kt_json_open_object(&listing->json, NULL);
        kt_json_integer(&listing->json, "schema", 1);
        kt_json_open_array(&listing->json, "devices");
    }
    visit_apis(listing, absences);
    if (is_json) {
        kt_json_close_array(&listing->json);
        kt_json_close_object(&listing->json);
        kt_put_char(&listing->out, '\n');
    } else if (listing->measured_count && !listing->has_lost_peaks) {
        kt_break(&listing->document);
        kt_paragraph(&listing->document, KT_PLAIN, "Traces that are recorded here from now on carry these peaks.");
    }
    kt_document_close(&listing->document);
    return kt_buffer_finish(&listing->out);
}

static int run(const cli_command *command, char **arguments)
{
    listing listing = {.chosen = {.api = EVERY_API, .time_ns = DEFAULT_TIME_NS}, .out.file = stdout};
    if (cli_parse(command, arguments, &listing.chosen).count)
        return cli_usage_error(command, "peaks takes only options");
    if (listing.chosen.time_ns <= 0)
        return cli_usage_error(command, "--time must be more than zero");
    cli_terminal terminal = cli_terminal_of(stdout);
    listing.document = (kt_document){.out = &listing.out, .has_colour = terminal.has_colour, .width = terminal.columns};
    listing.json = (kt_json){.out = &listing.out, .indent_depth = 3};

    kt_buffer absences = {0};
    int exit_status = cli_exit_status(put_listing(&listing, &absences));
    if (exit_status == CLI_EXIT_DONE && !listing.measured_count) {
        cli_error("no device was measured: %ssee 'kerntime doctor'", kt_buffer_text(&absences));
        exit_status = CLI_EXIT_NOTHING;
    }
    kt_buffer_free(&absences);
    kt_buffer_free(&listing.out);
    return exit_status == CLI_EXIT_DONE && listing.has_lost_peaks ? CLI_EXIT_USAGE : exit_status;
}

const cli_command cli_peaks_command = {
    .name = "peaks",
    .summary = "Measure each device's bandwidth, FP32 rate, transfer rates and latency",
    .description =
        "Runs built-in kernels on each Vulkan, CUDA and OpenCL device, for a few seconds each, and checks "
        "their output. The results are kept for each device and driver in kerntime/peaks under the XDG cache "
        "folder. Later traces carry them, so that reports can say how near each kernel is to its ceiling.",
    .options = options,
    .examples = (const cli_example[]){{"kerntime peaks", "Measure every device"},
                                      {"kerntime peaks --api cuda --format json", "Measure CUDA's, for a script"},
                                      {0}},
    .run = run,
};
