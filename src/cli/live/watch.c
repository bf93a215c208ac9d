#include "cli/live/watch.h"

#include "cli/live/view.h"
#include "cli/live/window.h"
#include "cli/os/screen.h"
#include "cli/shell/command.h"

#include <kerntime/import.h>

/* How soon a key or a new size of the terminal is noticed. */
#define GLANCE_NS (50 * KT_MILLISECOND)

/* A trace that has no end, and no writer that we can see, has stopped once it has been quiet this long. */
#define PATIENCE_NS (3 * KT_SECOND)

typedef struct watch {
    const cli_watch_settings *settings;
    cli_recording *recording; /* null when it follows a trace */
    FILE *output;             /* the program's, while the screen is ours */
    cli_terminal terminal;
    cli_window window;
    bool is_whole; /* the trace cannot grow, and has been read at once */
    kt_trace *trace;
    kt_analysis *analysis;
    cli_view view;
    int64_t started_ns, changed_ns;
} watch;

static void forget_analysis(watch *watch)
{
    kt_analysis_destroy(watch->analysis);
    kt_trace_destroy(watch->trace);
    watch->analysis = NULL;
    watch->trace = NULL;
}

static kt_status analyse_latest(watch *watch)
{
    const kt_trace *trace = watch->trace;
    if (!trace->gpu.count)
        return KT_OK;
    kt_analysis_options options = {.from_ns = KT_MAX(trace->end_ns - trace->start_ns - watch->settings->window_ns, 0)};
    kt_status status = kt_analyse(trace, &options, &watch->analysis);
    return status == KT_ERROR_ARGUMENT ? KT_OK : status; /* the window holds none of the work */
}

static kt_status refresh(watch *watch)
{
    int64_t now_ns = kt_now_ns();
    if (!watch->is_whole)
        KT_TRY(cli_window_follow(&watch->window));
    if (watch->window.has_changed) {
        watch->changed_ns = now_ns;
        forget_analysis(watch);
        KT_TRY(cli_window_trace(&watch->window, &watch->trace));
        KT_TRY(analyse_latest(watch));
    }
    bool is_live = watch->recording || watch->window.has_writer;
    bool is_stale = is_live && now_ns - watch->changed_ns > KT_MAX(watch->settings->window_ns, KT_SECOND);
    watch->view.analysis = watch->analysis && watch->analysis->devices.count && !is_stale ? watch->analysis : NULL;
    if (watch->view.analysis)
        watch->view.absence = "no GPU work lately";
    watch->view.is_damaged = watch->window.has_met_damage;
    watch->view.elapsed_ns = now_ns - watch->started_ns;
    return KT_OK;
}

static kt_status show(watch *watch)
{
    kt_buffer out = {.file = stdout};
    if (watch->terminal.is_interactive) {
        char output[4096];
        cli_view view = watch->view;
        if (watch->output && cli_read_end(watch->output, output, sizeof output))
            view.output = output;
        cli_draw_screen(&out, &view, &watch->terminal);
    } else {
        cli_draw_line(&out, &watch->view);
    }
    kt_status status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}

/* False when it is time to leave. */
static bool pause_until(watch *watch, int64_t until_ns)
{
    if (watch->recording)
        return cli_recording_wait(watch->recording, until_ns);
    if (cli_next_signal(until_ns - kt_now_ns()).number)
        return false;
    char key = cli_screen_read_key();
    return key != 'q' && key != 'Q';
}

/* Returns early when the terminal changes its size. */
static bool wait_for_next(watch *watch)
{
    for (int64_t until_ns = kt_now_ns() + watch->settings->interval_ns; kt_now_ns() < until_ns;) {
        if (!pause_until(watch, watch->terminal.is_interactive ? KT_MIN(until_ns, kt_now_ns() + GLANCE_NS) : until_ns))
            return false;
        cli_terminal before = watch->terminal;
        cli_terminal now = cli_terminal_of(stdout);
        if (now.columns != before.columns || now.rows != before.rows) {
            watch->terminal.columns = now.columns;
            watch->terminal.rows = now.rows;
            break;
        }
    }
    return true;
}

static bool has_stopped_growing(const watch *watch)
{
    if (watch->recording || watch->window.has_writer)
        return false;
    bool has_ended = watch->window.streams.count && !watch->window.unfinished_streams;
    bool is_gone = !cli_examine_file(watch->window.path).exists;
    return watch->is_whole || has_ended || is_gone || kt_now_ns() - watch->changed_ns > PATIENCE_NS;
}

static kt_status loop(watch *watch)
{
    do {
        KT_TRY(refresh(watch));
        KT_TRY(show(watch));
    } while ((watch->terminal.is_interactive || !has_stopped_growing(watch)) && wait_for_next(watch));
    return KT_OK;
}

static kt_status run(watch *watch)
{
    watch->window.length_ns = watch->settings->window_ns;
    watch->view.absence = "no GPU work so far";
    watch->started_ns = watch->changed_ns = kt_now_ns();
    if (watch->terminal.is_interactive)
        cli_screen_take(!watch->recording);
    kt_status status = loop(watch);
    if (watch->terminal.is_interactive)
        cli_screen_restore();
    forget_analysis(watch);
    cli_window_free(&watch->window);
    return status;
}

static kt_status find_followable(void *found, const char *path)
{
    *(bool *)found |= cli_can_follow(path);
    return KT_OK;
}

static bool can_grow(const char *path)
{
    bool is_found = cli_can_follow(path);
    if (kt_is_folder(path))
        (void)kt_list_folder(path, find_followable, &is_found);
    return is_found;
}

kt_status cli_watch_trace(const cli_watch_settings *settings, const char *path)
{
    watch watch = {
        .settings = settings, .terminal = cli_terminal_of(stdout), .view = {.title = path, .hint = "q quits"}};
    char parts[KT_PATH_SIZE];
    watch.window.path = cli_is_claimed(path) && cli_find_parts_of(path, parts) ? parts : path;
    watch.is_whole = watch.window.path == path && !can_grow(path);
    if (watch.is_whole) {
        KT_TRY(kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1), &watch.trace));
        kt_status status = analyse_latest(&watch);
        if (status != KT_OK) {
            forget_analysis(&watch);
            return status;
        }
    }
    if (watch.terminal.is_interactive)
        cli_hold_signals();
    return run(&watch);
}

static void replay(FILE *file)
{
    char block[8192];
    rewind(file);
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0 && fwrite(block, 1, size, stdout) == size;)
        continue;
    (void)fflush(stdout);
}

int cli_watch_program(const cli_watch_settings *settings, cli_recording *recording)
{
    watch watch = {
        .settings = settings,
        .recording = recording,
        .terminal = cli_terminal_of(stdout),
        .window.path = recording->session.folder,
        .view.hint = recording->settings.process ? "Ctrl-C leaves it running" : "Ctrl-C ends it",
    };
    /* A file rather than a pipe, so that the program never waits for us. */
    if (watch.terminal.is_interactive && cli_open_scratch_file(&watch.output) != KT_OK)
        return cli_error("%s", kt_last_error());
    recording->child.output = watch.output;
    recording->child.errors = cli_terminal_of(stderr).is_interactive ? watch.output : NULL;
    int exit_status = cli_recording_start(recording);
    if (exit_status != CLI_EXIT_DONE)
        return exit_status;
    watch.view.title = recording->child.command[0];

    if (run(&watch) != KT_OK) {
        if (!ferror(stdout))
            cli_warn("the view has stopped, but the recording goes on: %s", kt_last_error());
        cli_recording_wait(recording, CLI_NEVER);
    }
    if (watch.output) {
        replay(watch.output);
        (void)fclose(watch.output);
    }
    return cli_recording_finish(recording);
}
