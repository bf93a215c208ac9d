#include "cli/recording/recording.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "cli/recording/recorders.h"
#include "cli/shell/terminal.h"
#include "trace/sink.h"

const char *const cli_detail_names[] = {
    [KT_DETAIL_SUBMIT] = "submit", [KT_DETAIL_PASS] = "pass", [KT_DETAIL_DRAW] = "draw", NULL};

static kt_trigger trigger_of(const char *text)
{
    if (!text)
        return KT_TRIGGER_NONE;
    if (strcmp(text, "signal") == 0)
        return KT_TRIGGER_SIGNAL;
    return strcmp(text, "api") == 0 ? KT_TRIGGER_API : KT_TRIGGER_SCOPE;
}

static kt_status fill_control(kt_control *control, const cli_recording_settings *settings)
{
    const cli_schedule *schedule = &settings->schedule;
    control->detail = (uint32_t)settings->detail;
    control->trigger = trigger_of(settings->trigger);
    control->has_windows = settings->trigger || schedule->delay_ns || schedule->duration_ns || schedule->period_ns;
    control->ring_bytes = (uint64_t)settings->ring_bytes;
    control->isolates = settings->isolates;
    control->wants_counters = settings->wants_counters;
    control->keeps_shaders = settings->keeps_shaders;
    control->keeps_arguments = settings->keeps_arguments;
    control->omits_stacks = settings->omits_stacks;
    control->wants_operators = settings->wants_operators;
    const char *home = kt_environment("HOME");
    kt_format(control->home, sizeof control->home, "%s", home ? home : "");
    size_t room = sizeof control->trigger_scope;
    if (control->trigger == KT_TRIGGER_SCOPE &&
        kt_format(control->trigger_scope, room, "%s", settings->trigger) >= room)
        return kt_fail(KT_ERROR_LIMIT, "--trigger: the scope's name is longer than the limit of %zu bytes", room - 1);
    return KT_OK;
}

/* The program's scopes reach this file through the session, and a second writer would push the earlier trace out. */
static kt_status take_output_from_program(const cli_destination *destination)
{
    const char *pattern = kt_environment(KT_OUTPUT_VARIABLE);
    char path[KT_PATH_SIZE];
    bool is_ours = pattern && kt_expand_output_name(pattern, path) == KT_OK && destination->is_file &&
                   (strcmp(path, destination->path) == 0 || kt_is_same_file(path, destination->path));
    return is_ours ? cli_set_environment(KT_OUTPUT_VARIABLE, NULL) : KT_OK;
}

static kt_status launch(cli_recording *recording, const char *folder)
{
    KT_TRY(kt_session_create(&recording->session, folder));
    kt_control *control = recording->session.control;
    KT_TRY(fill_control(control, &recording->settings));
    KT_TRY(cli_set_environment(KT_SESSION_VARIABLE, folder));
    KT_TRY(take_output_from_program(&recording->destination));
    if (!recording->settings.omits_stacks)
        KT_TRY(cli_stack_service_create(folder, &recording->stacks));

    cli_schedule *schedule = &recording->settings.schedule;
    recording->started_ns = kt_now_ns();
    recording->save_ns = recording->stop_deadline_ns = CLI_NEVER;
    schedule->start_ns = control->trigger == KT_TRIGGER_SIGNAL ? CLI_NEVER : recording->started_ns;
    atomic_store(&control->is_open, cli_phase_at(schedule, recording->started_ns).is_open);
    cli_orphans_begin(&recording->orphans);
    KT_TRY(cli_child_start(&recording->child));
    if (recording->stacks && cli_stack_service_start(recording->stacks) != KT_OK)
        cli_warn("native code is not sampled: %s", kt_last_error());
    cli_destination_begin_job(&recording->destination);
    return KT_OK;
}

static kt_status launch_in_folder(cli_recording *recording)
{
    const cli_destination *destination = &recording->destination;
    if (kt_is_same_file(destination->path, recording->program))
        return kt_fail(KT_ERROR_ARGUMENT, "%s is the program itself; name another file with -o", destination->path);
    for (char *const *argument = recording->child.command + 1; *argument && destination->is_file; argument++)
        if (kt_is_same_file(destination->path, *argument))
            return kt_fail(KT_ERROR_ARGUMENT, "%s is both the program's input and the output; name another with -o",
                           *argument);
    KT_TRY(cli_destination_check(destination));

    char folder[KT_PATH_SIZE];
    KT_TRY(cli_make_parts_folder(destination, folder));
    kt_status status = launch(recording, folder);
    if (status != KT_OK) {
        cli_stack_service_destroy(recording->stacks);
        cli_orphans_free(&recording->orphans);
        kt_session_leave(&recording->session);
        cli_remove_folder(folder);
    }
    return status;
}

kt_status cli_recording_start(cli_recording *recording)
{
    KT_TRY(cli_find_program(recording->child.command[0], recording->program));
    KT_TRY(cli_inject_recorders(recording->settings.apis));
    cli_hold_signals();
    kt_status status = cli_destination_open(&recording->destination, recording->settings.output);
    if (status == KT_OK)
        status = launch_in_folder(recording);
    if (status != KT_OK)
        cli_destination_close(&recording->destination);
    return status;
}
