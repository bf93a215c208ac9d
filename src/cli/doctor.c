#include "base/os/format.h"
#include "base/os/system.h"
#include "cli/doctor/checkup.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"

#define TEXT_COLUMN 11

typedef enum verdict {
    GOOD,
    BROKEN,
    ABSENT,
    REMARK
} verdict;

typedef struct page {
    kt_buffer out;
    cli_terminal terminal;
    kt_buffer recordable; /* the names of the APIs that can be */
} page;

KT_PRINTF(3) static void put_line(page *page, verdict verdict, const char *format, ...)
{
    static const struct {
        const char *word, *style;
    } marks[] = {
        [GOOD] = {"ok", CLI_GREEN},
        [BROKEN] = {"problem", CLI_RED},
        [ABSENT] = {"absent", CLI_YELLOW},
        [REMARK] = {"", ""},
    };
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    kt_print(&page->out, "  %s%-*s%s", cli_style(&page->terminal, marks[verdict].style), TEXT_COLUMN - 2,
             marks[verdict].word, cli_style(&page->terminal, CLI_PLAIN));
    cli_put_wrapped(&page->out, text, TEXT_COLUMN, page->terminal.columns);
}

static void put_heading(page *page, const char *name)
{
    kt_print(&page->out, "\n%s%s%s\n", cli_style(&page->terminal, CLI_BOLD), name,
             cli_style(&page->terminal, CLI_PLAIN));
}

static void put_devices(page *page, const cli_api *api, const cli_checkup *checkup)
{
    KT_EACH(device, &checkup->devices) {
        put_line(page, device->problem ? BROKEN : GOOD, "%s%s", device->name,
                 device->is_software ? ", a software device that runs on the CPU" : "");
        if (device->driver)
            put_line(page, REMARK, "driver: %s", device->driver);
        if (device->timing)
            put_line(page, REMARK, "timer: %s", device->timing);
        if (device->problem)
            put_line(page, REMARK, "It cannot be timed: %s", device->problem);
    }
    if (!api->probe) {
        put_line(page, ABSENT, "the back end is not in this build");
        put_line(page, REMARK, "Install %s and build again.", api->headers);
    } else if (checkup->driver_problem) {
        put_line(page, checkup->has_driver_failed ? BROKEN : ABSENT, "%s", checkup->driver_problem);
        put_line(page, REMARK, "%s",
                 checkup->has_driver_failed ? "Reinstall it, or remove it if its GPU is gone." : api->driver_advice);
    }
}

static void put_recorder(page *page, const cli_api *api, const cli_checkup *checkup)
{
    if (api->recorder == CLI_RECORDER_COUNT) {
        put_line(page, REMARK, "An unchanged %s program is recorded through the Vulkan recorder.", api->name);
    } else if (!checkup->has_recorder) {
        put_line(page, ABSENT, "recorder: not in this build");
        if (api->probe)
            put_line(page, REMARK, "Install %s and build again.", api->headers);
    } else if (checkup->recorder_problem && checkup->devices.count) {
        put_line(page, BROKEN, "recorder: %s", checkup->recorder_problem);
    } else if (checkup->has_recorded) {
        put_line(page, GOOD, "recorder: it timed a trial's work");
        kt_print(&page->recordable, "%s%s", page->recordable.size ? ", " : "", api->name);
    } else {
        put_line(page, REMARK, "recorder: installed, with no device to try it on");
    }
    if (checkup->recorder_uses)
        put_line(page, REMARK, "It uses %s", checkup->recorder_uses);
}

static void put_counter_access(page *page)
{
    char parameters[8192];
    kt_read_start("/proc/driver/nvidia/params", parameters, sizeof parameters);
    if (strstr(parameters, "RmProfilingAdminOnly: 1"))
        put_line(page, REMARK,
                 "The driver gives --counters to administrators only. To open them to all, load it with the option "
                 "NVreg_RestrictProfilingToAdminUsers=0.");
}

static kt_status put_api(page *page, const cli_api *api)
{
    put_heading(page, api->name);
    KT_TRY(kt_buffer_finish(&page->out));
    cli_checkup checkup;
    kt_status status = cli_check_api(api, &checkup);
    if (status == KT_OK) {
        put_devices(page, api, &checkup);
        put_recorder(page, api, &checkup);
        if (api->recorder == CLI_RECORDER_CUDA && checkup.has_recorded)
            put_counter_access(page);
    }
    cli_checkup_free(&checkup);
    return status;
}

static kt_status put_page(page *page)
{
    kt_print(&page->out, "kerntime %s\n", kt_version());
    put_heading(page, "Host");
    put_line(page, GOOD, "clock: %s",
             kt_system_keeps_time_by_tsc() ? "the CPU's own counter, which makes scopes cheapest"
                                           : "the system's, as the kernel does not use the CPU's own counter");
    for (const cli_api *api = cli_apis; api->key; api++)
        KT_TRY(put_api(page, api));
    if (page->recordable.size)
        kt_print(&page->out, "\n'kerntime record' works here for %s.\n", kt_buffer_text(&page->recordable));
    else
        kt_put(&page->out, "\nNothing can be recorded here yet. Traces from elsewhere can still be read.\n");
    return kt_buffer_finish(&page->out);
}

static int run(const cli_command *command, char **arguments)
{
    if (cli_parse(command, arguments, NULL).count)
        return cli_usage_error(command, "doctor takes no arguments");
    page page = {.out.file = stdout, .terminal = cli_terminal_of(stdout)};
    kt_status status = put_page(&page);
    kt_buffer_free(&page.recordable);
    kt_buffer_free(&page.out);
    return cli_exit_status(status);
}

const cli_command cli_doctor_command = {
    .name = "doctor",
    .summary = "Say which APIs, devices and recorders work here, and how to mend the rest",
    .description =
        "Lists each GPU API's devices, and tries its recorder on a little real work. For whatever is missing "
        "or broken it says what to do. Drivers run in child processes, so one that crashes or hangs is "
        "reported too.",
    .examples = (const cli_example[]){{"kerntime doctor", "Check this machine"}, {0}},
    .run = run,
};
