#include "cli/recording/recording.h"

#include "base/text.h"
#include "cli/os/binary.h"
#include "cli/recording/recorders.h"
#include "cli/shell/terminal.h"

#define MOST_NOTES 8

/* Each of these prints its reason if it has one, and returns whether it did. */

static bool explain_by_notes(const kt_trace *evidence)
{
    uint32_t said[MOST_NOTES];
    size_t count = 0;
    KT_EACH(mark, &evidence->marks) {
        size_t i = 0;
        while (i < count && said[i] != mark->name)
            i++;
        if (i < count || count == MOST_NOTES)
            continue;
        said[count++] = mark->name;
        if (mark->kind == KT_EVENT_NOTE)
            cli_say("%s", kt_event_name(evidence, mark));
        else
            cli_say("samples were %s: %s", kt_event_kind_name(mark->kind), kt_event_name(evidence, mark));
    }
    return count > 0;
}

static bool explain_by_windows(const cli_recording *recording)
{
    const kt_control *control = recording->session.control;
    int64_t run_ns = recording->ended_ns - recording->started_ns;
    kt_quantity run = kt_format_time(run_ns);
    if (control->trigger == KT_TRIGGER_SIGNAL)
        cli_say("--trigger signal records only after kerntime itself is sent SIGUSR2, and until the next one");
    else if (control->watches_pace)
        cli_say("--trigger slow needs frames, scopes, NVTX ranges, or launches of CUDA or OpenCL, to see a pace in");
    else if (control->trigger == KT_TRIGGER_API)
        cli_say("--trigger api records only from the program's call to cudaProfilerStart, or kerntime's own trigger");
    else if (control->trigger == KT_TRIGGER_SCOPE)
        cli_say("--trigger records only inside a scope, label or NVTX range named '%s'", control->trigger_scope);
    else if (recording->settings.schedule.delay_ns >= run_ns)
        cli_say("the program ended after %s, before --delay had passed", run.text);
    else if (recording->settings.process)
        cli_say("the process gave the GPU no work that ended in the %s for which it was recorded", run.text);
    else if (control->has_windows)
        cli_say("the program ran for %s, with none in the time that --delay, --duration and --sample chose", run.text);
    return control->has_windows;
}

static bool explain_by_devices(const cli_joined *joined)
{
    const kt_trace *evidence = joined->evidence;
    const char *outcome = joined->cut_count > 0 ? "a process ended by _exit, exec or a signal before any work was saved"
                                                : "no work on it finished";
    KT_EACH(device, &evidence->devices)
        cli_say("the program opened %s through %s, but %s", device->name, device->api, outcome);
    if (!evidence->devices.count && evidence->processes.count)
        cli_say("the program started a profiler or a GPU API, but opened no device");
    return evidence->processes.count > 0;
}

static bool explain_by_program(const char *path)
{
    cli_binary_kind kind = cli_binary_kind_of(path);
    if (cli_examine_file(path).raises_privileges)
        cli_say("%s is setuid or setgid, or has capabilities, so the system loads no recorder into it; record a copy "
                "without them",
                path);
    else if (kind == CLI_BINARY_32_BIT)
        cli_say("%s is a 32-bit program, and the recorders are 64-bit", path);
    else if (kind == CLI_BINARY_STATIC)
        cli_say("%s is statically linked, so no recorder can be loaded into it; link it dynamically", path);
    else
        return false;
    return true;
}

static bool explain_by_choice(const char *apis)
{
    if (apis)
        cli_say("--api left out all but %s", apis);
    return apis;
}

static bool explain_by_rival(char *const *command)
{
    static const char *const rivals[] = {"nsys", "ncu", "nvprof", "compute-sanitizer", "cuda-gdb"};
    for (; *command; command++) {
        const char *slash = strrchr(*command, '/');
        for (size_t i = 0; i < KT_COUNT(rivals); i++) {
            if (strcmp(slash ? slash + 1 : *command, rivals[i]) == 0) {
                cli_say("%s takes CUDA's one place for a tool; record the program without it", rivals[i]);
                return true;
            }
        }
    }
    return false;
}

static void explain_by_installation(void)
{
    cli_say("the program did not use Vulkan, CUDA, OpenCL or OpenGL, or did so in a container, on another machine or "
            "with a cleared environment");
    char path[KT_PATH_SIZE];
    for (cli_recorder recorder = 0; recorder < CLI_RECORDER_COUNT; recorder++)
        if (!cli_find_recorder(recorder, path))
            cli_say("this build has no %s recorder", cli_recorder_name(recorder));
}

void cli_explain_no_work(const cli_recording *recording, const cli_joined *joined)
{
    const kt_trace *evidence = joined->evidence;
    cli_error("no GPU work was seen");
    bool is_explained = explain_by_notes(evidence);
    if (!evidence->devices.count)
        is_explained |= explain_by_rival(recording->child.command) || explain_by_choice(recording->settings.apis);
    if (evidence->processes.count)
        is_explained = explain_by_windows(recording) || is_explained || explain_by_devices(joined);
    else
        is_explained = is_explained || explain_by_program(recording->program);

    /* A program that failed has most likely said why itself. */
    if (recording->child.status)
        return;
    if (!is_explained)
        explain_by_installation();
    cli_say("'kerntime doctor' shows what can be recorded here, and --allow-empty accepts a run without GPU work");
}
