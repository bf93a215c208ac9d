#include "cli/doctor/checkup.h"

#include "base/os/format.h"
#include "base/text.h"
#include "cli/os/child.h"
#include "cli/os/files.h"
#include "trace/sink.h"
#include "trace/trace.h"

#include <errno.h>

#define PATIENCE_NS (30 * KT_SECOND)
#define LARGEST_ANSWER ((size_t)16 << 20)

static const char *take_field(cli_checkup *checkup, const char **next)
{
    if (**next != CLI_FIELD)
        return NULL;
    const char *field = *next + 1;
    size_t length = strcspn(field, (const char[]){CLI_FIELD, '\n', '\0'});
    *next = field + length;
    return length ? kt_arena_copy(&checkup->arena, field, length) : NULL;
}

static kt_status read_answers(cli_checkup *checkup, const char *next)
{
    while ((next = strchr(next, CLI_ANSWER)) && next[1]) {
        char letter = next[1];
        next += 2;
        const char *text = take_field(checkup, &next);
        if (letter == CLI_ANSWER_NO_DEVICE) {
            checkup->driver_problem = text;
        } else if (letter == CLI_ANSWER_RECORDER_USES) {
            checkup->recorder_uses = text;
        } else if (letter == CLI_ANSWER_RECORDER_LACKS) {
            checkup->recorder_problem = text;
        } else if (text && (letter == CLI_ANSWER_HARDWARE || letter == CLI_ANSWER_SOFTWARE)) {
            kt_probed_device device = {.name = text, .is_software = letter == CLI_ANSWER_SOFTWARE};
            device.driver = take_field(checkup, &next);
            device.timing = take_field(checkup, &next);
            device.problem = take_field(checkup, &next);
            if (!kt_array_push(&checkup->devices, device))
                return kt_fail_memory();
        }
    }
    return KT_OK;
}

/* Runs kerntime itself and reads its answers. KT_ERROR_DRIVER says how it came to grief. */
static kt_status ask(char *const *command, const char *folder, cli_checkup *checkup)
{
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "%s/answers", folder);
    kt_remove_file(path);
    FILE *file = fopen(path, "we");
    if (!file)
        return kt_fail(KT_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    cli_child child = {.command = command, .output = file, .errors = file};
    kt_status ending = cli_child_run(&child, PATIENCE_NS);
    (void)fclose(file);
    if (ending == KT_OK && child.status > 128)
        ending = kt_fail(KT_ERROR_DRIVER, "it crashed (%s)", strsignal(child.status - 128));
    else if (ending == KT_OK && child.status)
        ending = kt_fail(KT_ERROR_DRIVER, "it exited with status %d", child.status);

    kt_buffer answers = {0};
    kt_status status = kt_read_file(path, LARGEST_ANSWER, &answers);
    if (status == KT_OK)
        status = read_answers(checkup, kt_buffer_text(&answers));
    kt_buffer_free(&answers);
    return status == KT_OK ? ending : status;
}

static void judge_trial(const kt_trace *trace, cli_checkup *checkup)
{
    KT_EACH(event, &trace->gpu)
        checkup->has_recorded |= kt_is_operation(event->kind) && !(event->flags & KT_EVENT_UNTIMED);
    if (checkup->has_recorded)
        return;
    kt_buffer problem = {0};
    kt_put(&problem, trace->processes.count ? "it was loaded, but timed none of a trial's work."
                                            : "the API's loader did not load it.");
    KT_EACH(mark, &trace->marks) {
        if (mark->kind >= KT_EVENT_DROPPED && mark->kind <= KT_EVENT_NOTE) {
            kt_put_char(&problem, ' ');
            kt_put_printable(&problem, kt_event_name(trace, mark));
        }
    }
    checkup->recorder_problem = kt_arena_format(&checkup->arena, "%s", kt_buffer_text(&problem));
    kt_buffer_free(&problem);
}

static kt_status try_recorder(const cli_api *api, char *self, const char *folder, cli_checkup *checkup)
{
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "%s/%s.%%r.ktrace", folder, api->key);
    char *command[] = {self, "record", "--allow-empty", "-o", path, self, "probe", "--work", (char *)api->key, NULL};
    cli_checkup trial = {0};
    kt_status status = ask(command, folder, &trial);
    if (status == KT_OK && trial.driver_problem)
        status = kt_fail(KT_ERROR_DRIVER, "%s", trial.driver_problem);
    cli_checkup_free(&trial);

    char written[KT_PATH_SIZE];
    kt_trace *trace = NULL;
    if (status == KT_OK)
        status = kt_expand_output_name(path, written);
    if (status == KT_OK)
        status = kt_trace_open(written, &trace);
    if (status == KT_OK)
        judge_trial(trace, checkup);
    else if (status == KT_ERROR_DRIVER)
        checkup->recorder_problem = kt_arena_format(&checkup->arena, "a trial failed: %s", kt_last_error());
    kt_trace_destroy(trace);
    return status == KT_ERROR_DRIVER ? KT_OK : status;
}

static kt_status examine(const cli_api *api, const char *folder, cli_checkup *checkup)
{
    char self[KT_PATH_SIZE];
    KT_TRY(cli_find_self(self));
    kt_status status = ask((char *[]){self, "probe", (char *)api->key, NULL}, folder, checkup);
    if (status == KT_ERROR_DRIVER) {
        checkup->has_driver_failed = true;
        checkup->driver_problem = kt_arena_format(&checkup->arena, "the driver is broken: %s", kt_last_error());
        return KT_OK;
    }
    bool can_time = false;
    KT_EACH(device, &checkup->devices)
        can_time |= !device->problem;
    if (status == KT_OK && can_time && checkup->has_recorder && !checkup->recorder_problem)
        status = try_recorder(api, self, folder, checkup);
    return status;
}

kt_status cli_check_api(const cli_api *api, cli_checkup *checkup)
{
    char path[KT_PATH_SIZE];
    *checkup = (cli_checkup){0};
    checkup->has_recorder = api->recorder != CLI_RECORDER_COUNT && cli_find_recorder(api->recorder, path);
    if (!api->probe)
        return KT_OK;
    kt_temporary_folder folder;
    KT_TRY(kt_make_temporary_folder(&folder));
    kt_status status = examine(api, folder.path, checkup);
    kt_remove_temporary_folder(&folder);
    return status;
}

void cli_checkup_free(cli_checkup *checkup)
{
    kt_array_free(&checkup->devices);
    kt_arena_free(&checkup->arena);
}
