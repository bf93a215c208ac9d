#include "cli/recording/recording.h"

#include "base/os/process.h"
#include "base/text.h"
#include "cli/recording/summary.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"

/* A larger trace would take gigabytes of memory to analyse, which nobody has asked for yet. */
#define LARGEST_SUMMARISED ((int64_t)256 << 20)

kt_status cli_recording_save(cli_recording *recording, bool even_if_empty, cli_joined *joined)
{
    *joined = (cli_joined){0};
    kt_output output;
    KT_TRY(kt_output_open(&output, recording->destination.path));
    bool has_failed = atomic_load(&recording->session.control->has_failed);
    kt_status status = cli_join(recording->session.folder, recording->settings.ring_bytes,
                                has_failed ? "Recording stopped early, as the trace could not be written." : NULL,
                                &output.buffer, joined);
    bool has_failure_to_show = recording->child.status && joined->chunks;
    if (status == KT_OK && !even_if_empty && !joined->has_gpu_work && !joined->has_host_scopes && !has_failure_to_show)
        status = KT_NOT_READY;
    return kt_output_close(&output, status);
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

static void report_trace(const cli_recording *recording, const cli_joined *joined)
{
    const cli_destination *destination = &recording->destination;
    int64_t ring_bytes = recording->settings.ring_bytes;
    if (ring_bytes && joined->bytes > ring_bytes)
        cli_warn("the ring is too small for even the latest moment of this program, so the trace is larger than it");

    /* One summary is enough for a job. */
    bool is_summarised = destination->is_file && joined->bytes <= LARGEST_SUMMARISED && kt_process_rank() <= 0;
    if (is_summarised && joined->has_gpu_work && cli_print_summary(destination->path) != KT_OK)
        cli_warn("there is no summary: %s", kt_last_error());
    cli_say("wrote %s (%s)%s", destination->path, kt_format_bytes(joined->bytes).text,
            destination->is_file && joined->has_gpu_work ? "; 'kerntime report' on it tells more" : "");
}

int cli_recording_finish(cli_recording *recording)
{
    atomic_store(&recording->session.control->is_open, 0);
    report_ending(recording);
    cli_joined joined;
    kt_status status = cli_recording_save(recording, recording->settings.allows_empty, &joined);
    int exit_status = CLI_EXIT_DONE;
    if (status == KT_OK || status == KT_NOT_READY)
        cli_remove_folder(recording->session.folder);
    else
        exit_status = cli_error("%s; what was recorded is in %s, which 'kerntime report' can read", kt_last_error(),
                                recording->session.folder);
    cli_destination_close(&recording->destination);
    cli_release_signals();

    if (exit_status == CLI_EXIT_DONE && !joined.has_gpu_work && !recording->settings.allows_empty) {
        cli_explain_no_work(recording, joined.evidence);
        exit_status = CLI_EXIT_NOTHING;
    }
    if (status == KT_OK)
        report_trace(recording, &joined);
    kt_trace_destroy(joined.evidence);
    kt_session_leave(&recording->session);
    return recording->child.status ? recording->child.status : exit_status;
}
