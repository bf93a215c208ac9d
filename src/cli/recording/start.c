#include "cli/recording/recording.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/text.h"
#include "cli/recording/recorders.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"
#include "trace/sink.h"

#include <inttypes.h>
#include <limits.h>

const char *const cli_detail_names[] = {
    [KT_DETAIL_SUBMIT] = "submit", [KT_DETAIL_PASS] = "pass", [KT_DETAIL_DRAW] = "draw", NULL};

kt_trigger cli_trigger_of(const char *text)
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
    control->trigger = cli_trigger_of(settings->trigger);
    control->watches_pace = settings->watches_pace;
    control->has_windows = settings->trigger || settings->watches_pace || schedule->delay_ns || schedule->duration_ns ||
                           schedule->period_ns;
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

static void start_schedule(cli_recording *recording)
{
    kt_control *control = recording->session.control;
    cli_schedule *schedule = &recording->settings.schedule;
    recording->started_ns = kt_now_ns();
    recording->save_ns = recording->stop_deadline_ns = CLI_NEVER;
    schedule->start_ns = control->trigger == KT_TRIGGER_SIGNAL ? CLI_NEVER : recording->started_ns;
    if (recording->settings.watches_pace)
        cli_begin_watching(recording);
    atomic_store(&control->is_open, cli_phase_at(schedule, recording->started_ns).is_open);
}

static kt_status launch(cli_recording *recording)
{
    KT_TRY(cli_set_environment(KT_SESSION_VARIABLE, recording->session.folder));
    KT_TRY(take_output_from_program(&recording->destination));
    start_schedule(recording);
    cli_orphans_begin(&recording->orphans);
    return cli_child_start(&recording->child);
}

static kt_status fail_to_attach(const cli_target *target, kt_status status)
{
    if (target->birth && cli_target_is_ending(target))
        status = kt_fail(KT_ERROR_IO, "it has ended");
    if (!target->name[0])
        return kt_fail(status, "cannot attach to process %d: %s", (int)target->id, kt_last_error());
    return kt_fail(status, "cannot attach to process %d (%s): %s", (int)target->id, target->name, kt_last_error());
}

/* The stack service starts afterwards, so the two never want the same thread. */
static kt_status attach(cli_recording *recording)
{
    cli_visit *visit = &recording->visit;
    kt_status status = cli_visit_begin(visit, &recording->session);
    if (status != KT_OK)
        return fail_to_attach(&visit->target, status);
    start_schedule(recording);
    if (recording->stacks)
        cli_stack_service_limit(recording->stacks, visit->target.id);
    cli_say("attached to process %d (%s): one thread was paused for %s, and the recorder took %s to start",
            (int)visit->target.id, visit->target.name, kt_format_time(visit->pause_ns).text,
            kt_format_time(visit->start_ns).text);
    if (visit->idle_pause_ns)
        cli_say("all its threads were paused for %s of that, while the GPU finished its work and CUPTI took %s to "
                "start; this happens once",
                kt_format_time(visit->idle_pause_ns).text, kt_format_time(visit->cupti_start_ns).text);
    if (visit->pauses > 1)
        cli_say("that was the longest of %d pauses, since in the others the recorder could not run", visit->pauses);
    return KT_OK;
}

static kt_status begin_session(cli_recording *recording, char folder[KT_PATH_SIZE])
{
    kt_status status = recording->settings.process ? cli_visit_open(&recording->visit, folder) : KT_OK;
    if (status != KT_OK)
        return fail_to_attach(&recording->visit.target, status);
    KT_TRY(kt_session_create(&recording->session, folder));
    KT_TRY(fill_control(recording->session.control, &recording->settings));
    if (!recording->settings.omits_stacks)
        KT_TRY(cli_stack_service_create(folder, &recording->stacks));
    KT_TRY(recording->settings.process ? attach(recording) : launch(recording));
    if (recording->stacks && cli_stack_service_start(recording->stacks) != KT_OK)
        cli_warn("native code is not sampled: %s", kt_last_error());
    cli_destination_begin_job(&recording->destination);
    return KT_OK;
}

static kt_status begin_in_folder(cli_recording *recording)
{
    const cli_destination *destination = &recording->destination;
    if (kt_is_same_file(destination->path, recording->program))
        return kt_fail(KT_ERROR_ARGUMENT, "%s is the program itself; name another file with -o", destination->path);
    for (char *const *argument = recording->child.command + 1; *argument && destination->is_file; argument++)
        if (kt_is_same_file(destination->path, *argument))
            return kt_fail(KT_ERROR_ARGUMENT, "%s is both the program's input and the output; name another with -o",
                           *argument);
    if (recording->settings.watches_pace && !destination->is_file)
        return kt_fail(KT_ERROR_ARGUMENT, "--trigger slow saves each capture in a file, so -o must name one");
    KT_TRY(cli_destination_check(destination));

    char folder[KT_PATH_SIZE];
    KT_TRY(cli_make_parts_folder(destination, folder));
    kt_status status = begin_session(recording, folder);
    if (status != KT_OK) {
        cli_stack_service_destroy(recording->stacks);
        cli_orphans_free(&recording->orphans);
        kt_session_leave(&recording->session);
        kt_remove_folder(folder);
        cli_visit_close(&recording->visit);
    }
    return status;
}

static kt_status find_target(cli_recording *recording)
{
    cli_target *target = &recording->visit.target;
    if (recording->settings.process > INT_MAX)
        return kt_fail(KT_ERROR_ARGUMENT, "--pid: there is no process %" PRId64, recording->settings.process);
    kt_status status = cli_examine_target((pid_t)recording->settings.process, target);
    recording->visited_name[0] = target->name;
    recording->child.command = recording->visited_name;
    kt_format(recording->program, sizeof recording->program, "/proc/%d/exe", (int)target->id);
    return status == KT_OK ? KT_OK : fail_to_attach(target, status);
}

static kt_status start(cli_recording *recording)
{
    if (recording->settings.process) {
        KT_TRY(find_target(recording));
    } else {
        KT_TRY(cli_find_program(recording->child.command[0], recording->program));
        KT_TRY(cli_inject_recorders(recording->settings.apis, recording->settings.watches_pace));
    }
    cli_hold_signals();
    kt_status status = cli_destination_open(&recording->destination, recording->settings.output);
    if (status == KT_OK)
        status = begin_in_folder(recording);
    if (status != KT_OK)
        cli_destination_close(&recording->destination);
    return status;
}

int cli_recording_start(cli_recording *recording)
{
    kt_status status = start(recording);
    int exit_status = cli_exit_status(status);
    return status == KT_NOT_READY && recording->settings.process ? CLI_EXIT_NOTHING : exit_status;
}
