/* What `doctor` runs in a process of its own for each API. It is not for users, so the help leaves it out. */
#include "base/os/library.h"
#include "base/text.h"
#include "cli/doctor/apis.h"
#include "cli/shell/command.h"

typedef struct choices {
    bool runs_work;
} choices;

static const cli_option options[] = {
    {"work", 0, CLI_FLAG(choices, runs_work), "Run a little work on one device"},
    {0},
};

/* Flushed at once, since the driver may crash next. */
static void answer(char letter, const char *const *fields, size_t count)
{
    kt_buffer out = {.file = stdout};
    kt_print(&out, "%c%c", CLI_ANSWER, letter);
    for (size_t i = 0; i < count; i++) {
        kt_put_char(&out, CLI_FIELD);
        kt_put_printable(&out, fields[i] ? fields[i] : "");
    }
    kt_put_char(&out, '\n');
    (void)kt_buffer_finish(&out);
    kt_buffer_free(&out);
}

static void answer_with(char letter, const char *text)
{
    answer(letter, &text, 1);
}

static void answer_device(void *user, const kt_probed_device *device)
{
    (void)user;
    const char *fields[] = {device->name, device->driver, device->timing, device->problem};
    answer(device->is_software ? CLI_ANSWER_SOFTWARE : CLI_ANSWER_HARDWARE, fields, KT_COUNT(fields));
}

static void look_for_cupti(void)
{
    typedef bool recorder_probe(char *text, size_t size);
    char text[KT_PATH_SIZE];
    if (!cli_find_recorder(CLI_RECORDER_CUDA, text))
        return;
    void *recorder = kt_library_load(text);
    if (!recorder) {
        answer_with(CLI_ANSWER_RECORDER_LACKS, kt_last_error());
        return;
    }
    recorder_probe *probe = (recorder_probe *)kt_library_function(recorder, "kt_cuda_recorder_probe");
    if (probe)
        answer_with(probe(text, sizeof text) ? CLI_ANSWER_RECORDER_USES : CLI_ANSWER_RECORDER_LACKS, text);
}

static int run(const cli_command *command, char **arguments)
{
    choices chosen = {0};
    cli_operands operands = cli_parse(command, arguments, &chosen);
    const cli_api *api = cli_apis;
    while (api->key && (operands.count != 1 || strcmp(api->key, operands.items[0]) != 0))
        api++;
    if (!api->probe)
        return cli_usage_error(command, "name an API that is in this build");

    kt_status status = api->probe(&(kt_probe){.found = answer_device, .runs_work = chosen.runs_work});
    if (status != KT_OK)
        answer_with(CLI_ANSWER_NO_DEVICE, kt_last_error());
    if (!chosen.runs_work && api->recorder == CLI_RECORDER_CUDA)
        look_for_cupti();
    return CLI_EXIT_DONE;
}

const cli_command cli_probe_command = {
    .name = "probe",
    .operands = "API",
    .description = "Lists an API's devices for 'kerntime doctor', in a form that may change.",
    .options = options,
    .run = run,
};
