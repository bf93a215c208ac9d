#include "cli/recording/recording.h"

#include "base/os/process.h"
#include "base/text.h"
#include "cli/shell/command.h"
#include "cli/shell/progress.h"
#include "cli/shell/terminal.h"
#include "report/report.h"

#include <kerntime/import.h>

/* A larger trace would take gigabytes of memory to analyse, which nobody has asked for yet. */
#define LARGEST_SUMMARISED ((int64_t)256 << 20)

kt_status cli_recording_save(cli_recording *recording, bool even_if_empty, cli_joined *joined)
{
    *joined = (cli_joined){0};
    kt_output output;
    KT_TRY(cli_destination_begin_save(&recording->destination, &output));
    bool has_stopped = atomic_load(&recording->session.control->has_failed);
    cli_join_desc desc = {
        .folder = recording->session.folder,
        .root = recording->visit.root,
        .home = recording->settings.process ? recording->visit.target.home : NULL,
        .ring_bytes = recording->settings.ring_bytes,
        .capture_ns = recording->slowdowns.capture_ns,
        .note = has_stopped ? "Recording stopped early, as the trace could not be written." : NULL,
        .has_failed = has_stopped || recording->child.status,
    };
    kt_status status = cli_join(&desc, &output.buffer, joined);
    bool has_failure_to_show = recording->child.status && joined->chunks;
    if (status == KT_OK && !even_if_empty && !joined->has_gpu_work && !joined->has_host_scopes && !has_failure_to_show)
        status = KT_NOT_READY;
    return cli_destination_end_save(&recording->destination, &output, status);
}

static void report_ending(const cli_recording *recording)
{
    const cli_child *child = &recording->child;
    if (child->signal)
        cli_say("%s was ended by signal %d (%s)", child->command[0], child->signal, strsignal(child->signal));
    else if (child->status)
        cli_say("%s exited with status %d", child->command[0], child->status);
    if (atomic_load(&recording->session.control->has_failed))
        cli_warn("recording stopped early, as the trace could not be written; is the disk full?");
}

static void leave_process(cli_recording *recording)
{
    const cli_target *target = &recording->visit.target;
    cli_visit_end(&recording->visit, &recording->session);
    if (cli_target_is_running(target))
        cli_say("process %d goes on. CUPTI stays in it until it ends: each launch costs about half a microsecond more",
                (int)target->id);
    else
        cli_say("process %d has ended", (int)target->id);
}

/* The CUDA recorder itself says why it could not sample. */
static void check_counters(const kt_trace *trace)
{
    KT_EACH(device, &trace->devices)
        if (strstr(device->api, "cuda") || strstr(device->api, "vulkan") || strstr(device->api, "opengl"))
            return;
    cli_warn("--counters had no effect: it samples CUDA, Vulkan and OpenGL devices, and the program used none");
}

static void print_summary(const cli_recording *recording, const char *path, const cli_joined *joined)
{
    /* One summary is enough for a job. */
    if (!joined->has_gpu_work || joined->bytes > LARGEST_SUMMARISED || kt_process_rank() > 0)
        return;
    cli_progress bar = {0};
    kt_trace *trace = NULL;
    kt_report *report = NULL;
    kt_status status = kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1,
                                                .progress = cli_progress_stage(&bar, "Reading", "Analysing")),
                                       &trace);
    if (status == KT_OK)
        status = kt_report_create(trace, &KT_DESC(kt_report_desc, .has_colour = cli_terminal_of(stderr).has_colour),
                                  &report);
    cli_progress_end(&bar);
    if (status == KT_OK)
        status = kt_report_print_summary(report, stderr);
    if (status != KT_OK)
        cli_warn("there is no summary: %s", kt_last_error());
    if (trace && recording->settings.wants_counters)
        check_counters(trace);
    kt_report_destroy(report);
    kt_trace_destroy(trace);
}

void cli_report_trace(const cli_recording *recording, const char *path, const cli_joined *joined)
{
    if (recording->settings.ring_bytes && joined->bytes > recording->settings.ring_bytes)
        cli_warn("the ring is too small for even the latest moment of this program, so the trace is larger than it");
    kt_quantity size = kt_format_bytes(cli_examine_file(path).size);
    print_summary(recording, path, joined);
    if (!joined->has_gpu_work || kt_process_rank() > 0)
        cli_say("wrote %s (%s)", path, size.text);
    else
        cli_say("wrote %s (%s); for more, run: kerntime report %s", path, size.text, path);
}

int cli_recording_finish(cli_recording *recording)
{
    atomic_store(&recording->session.control->is_open, 0);
    if (recording->settings.process)
        leave_process(recording);
    cli_stack_service_destroy(recording->stacks);
    report_ending(recording);
    cli_joined joined = {0};
    bool has_watched = recording->session.control->alarm.has_beats;
    kt_status status = has_watched ? cli_end_watching(recording)
                                   : cli_recording_save(recording, recording->settings.allows_empty, &joined);
    if (status == KT_OK && !recording->destination.is_file)
        print_summary(recording, recording->session.folder, &joined);

    int exit_status = CLI_EXIT_DONE;
    if (status == KT_OK || status == KT_NOT_READY)
        kt_remove_folder(recording->session.folder);
    else if (recording->visit.is_moved)
        exit_status = cli_error("%s; what was recorded is in /proc/%d/root%s, which 'kerntime report' can read",
                                kt_last_error(), (int)recording->visit.target.id, recording->visit.inside);
    else
        exit_status = cli_error("%s; what was recorded is in %s, which 'kerntime report' can read", kt_last_error(),
                                recording->session.folder);
    cli_destination_close(&recording->destination);
    cli_release_signals();

    if (exit_status == CLI_EXIT_DONE && !has_watched && !joined.has_gpu_work && !recording->settings.allows_empty) {
        cli_explain_no_work(recording, &joined);
        exit_status = cli_is_rank_of_job() ? CLI_EXIT_DONE : CLI_EXIT_NOTHING; /* a launcher would kill the others */
    }
    if (status == KT_OK && !has_watched && recording->destination.is_file)
        cli_report_trace(recording, recording->destination.path, &joined);
    else if (status == KT_NOT_READY && !recording->destination.is_taken &&
             kt_file_size(recording->destination.path) > 0)
        cli_say("nothing was written, so %s is still the earlier run's trace", recording->destination.path);
    cli_visit_close(&recording->visit);
    cli_orphans_free(&recording->orphans);
    kt_trace_destroy(joined.evidence);
    kt_session_leave(&recording->session);
    return recording->child.status ? recording->child.status : exit_status;
}
