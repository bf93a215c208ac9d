#include "base/os/process.h"
#include "cli/recording/recording.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"

#include <inttypes.h>
#include <strings.h>

#define SMALLEST_RING ((int64_t)16 << 10)

typedef struct choices {
    cli_recording_settings settings;
    const char *sample;
} choices;

static const cli_option options[] = {
    {"output", 'o', CLI_FILE(choices, settings.output),
     "Write the trace here, not to " CLI_DEFAULT_TRACE ". %h stands for the host, %r for the rank and %p for the "
     "process id; folders are made as needed"},
    {"pid", 0, CLI_COUNT(choices, settings.process),
     "Attach to this running process and record its CUDA work, until --duration has passed or Ctrl-C; it goes on"},
    {"api", 0, CLI_TEXT(choices, settings.apis, "LIST"),
     "Load only the recorders of these APIs, with commas between: vulkan, cuda, opencl, opengl. The default is all"},
    {"detail", 0, CLI_CHOICE(choices, settings.detail, cli_detail_names),
     "Time whole submissions; passes, dispatches and copies too (the default); or each draw as well"},
    {"isolate", 0, CLI_FLAG(choices, settings.isolates),
     "Run and time each Vulkan dispatch and copy alone, though the program lets it overlap others; this slows it"},
    {"delay", 0, CLI_DURATION(choices, settings.schedule.delay_ns), "Start recording after this long"},
    {"duration", 0, CLI_DURATION(choices, settings.schedule.duration_ns),
     "Stop recording after this long and save the trace; the program goes on"},
    {"sample", 0, CLI_TEXT(choices, sample, "ON/PERIOD"), "Record for ON in every PERIOD, such as 1s/30s"},
    {"ring", 0, CLI_SIZE(choices, settings.ring_bytes),
     "Keep only the latest SIZE of the trace; it is saved at the end, and when kerntime is sent SIGUSR1"},
    {"trigger", 0, CLI_TEXT(choices, settings.trigger, "slow|signal|api|SCOPE"),
     "Record only for a few steps when the program becomes slower than it was, from one SIGUSR2 to the next, from "
     "cudaProfilerStart to cudaProfilerStop, or inside the host scopes, NVTX ranges or debug labels with this name"},
    {"counters", 0, CLI_FLAG(choices, settings.wants_counters),
     "Sample hardware counters, for bandwidth and compute efficiency (CUDA); count the vertices and fragments of every "
     "pass and time every barrier that drains the GPU, not just a sample of them (Vulkan, OpenGL)"},
    {"shaders", 0, CLI_FLAG(choices, settings.keeps_shaders),
     "Keep the program's SPIR-V and GLSL in the trace, for 'kerntime export --format shaders'"},
    {"operators", 0, CLI_FLAG(choices, settings.wants_operators),
     "Record PyTorch's operators, with the shapes and types of their inputs (CUDA)"},
    {"no-stacks", 0, CLI_FLAG(choices, settings.omits_stacks), "Do not record which line made each call"},
    {"allow-empty", 0, CLI_FLAG(choices, settings.allows_empty),
     "Write a trace and succeed even if there was no GPU work"},
    {"keep-arguments", 0, CLI_FLAG(choices, settings.keeps_arguments),
     "Put each process's whole command line in the trace, with any secrets in it, and not just its program and script"},
    {"wait", 0, CLI_DURATION(choices, settings.wait_ns),
     "Once the program has ended, wait at most this long for children that have yet to use the GPU"},
    {0},
};

static const cli_example examples[] = {
    {"kerntime record -- vkcube --c 200", "Record a whole run"},
    {"kerntime record --delay 30s --duration 5s -- python train.py", "Skip the start-up, and take five seconds"},
    {"kerntime record --pid 4242 --duration 5s", "Take five seconds of a job that was started with no kerntime"},
    {"kerntime record --trigger slow -- python train.py", "Record only when its steps become slower"},
    {"kerntime record --sample 1s/30s --ring 64M -- ./server", "Leave it on in production"},
    {"mpirun -n 4 kerntime record -o job/%h.%r.ktrace -- ./solver", "Record each rank, for 'kerntime report job/'"},
    {0},
};

static kt_status check_attaching(const cli_recording_settings *settings)
{
    if (settings->apis && strcasecmp(settings->apis, "cuda") != 0)
        return kt_fail(KT_ERROR_ARGUMENT, "--api: --pid records only CUDA");
    if (settings->wants_counters)
        return kt_fail(KT_ERROR_ARGUMENT, "--counters: they must be set up as CUDA starts, so --pid cannot have them");
    if (cli_trigger_of(settings->trigger) == KT_TRIGGER_SCOPE)
        return kt_fail(KT_ERROR_ARGUMENT, "--trigger: NVTX takes no tool once it has started, so --pid sees no ranges");
    return KT_OK;
}

static kt_status choose_watching(choices *chosen)
{
    cli_recording_settings *settings = &chosen->settings;
    if (chosen->sample || settings->keeps_shaders)
        return kt_fail(KT_ERROR_ARGUMENT, "--trigger slow chooses what to record, so leave out %s",
                       chosen->sample ? "--sample" : "--shaders");
    settings->trigger = NULL;
    settings->watches_pace = true;
    if (settings->ring_bytes == KT_ABSENT)
        settings->ring_bytes = CLI_CAPTURE_BYTES;
    return KT_OK;
}

static kt_status check(choices *chosen)
{
    cli_recording_settings *settings = &chosen->settings;
    if (settings->trigger && strcmp(settings->trigger, CLI_SLOW_TRIGGER) == 0)
        KT_TRY(choose_watching(chosen));
    if (chosen->sample && cli_parse_sample(chosen->sample, &settings->schedule) != KT_OK)
        return kt_fail(KT_ERROR_ARGUMENT, "--sample: %s", kt_last_error());
    if (settings->schedule.duration_ns == 0)
        return kt_fail(KT_ERROR_ARGUMENT, "--duration: it must be more than 0");
    if (settings->ring_bytes != KT_ABSENT && settings->ring_bytes < SMALLEST_RING)
        return kt_fail(KT_ERROR_ARGUMENT, "--ring: it must be at least 16K; 64M holds millions of events");
    if (settings->ring_bytes != KT_ABSENT && settings->keeps_shaders)
        return kt_fail(KT_ERROR_ARGUMENT, "--shaders: a ring forgets the start of a run, where shaders are made; "
                                          "leave out --ring");
    settings->schedule.duration_ns = KT_MAX(settings->schedule.duration_ns, 0);
    settings->ring_bytes = KT_MAX(settings->ring_bytes, 0);
    return settings->process ? check_attaching(settings) : KT_OK;
}

static int run(const cli_command *command, char **arguments)
{
    choices chosen = {.settings = {.output = CLI_DEFAULT_TRACE,
                                   .detail = KT_DETAIL_PASS,
                                   .schedule.duration_ns = KT_ABSENT,
                                   .ring_bytes = KT_ABSENT,
                                   .wait_ns = KT_ABSENT}};
    cli_operands program = cli_parse(command, arguments, &chosen);
    if (program.count && chosen.settings.process)
        return cli_usage_error(command, "name a program to start or a process with --pid, not both");
    if (!program.count && !chosen.settings.process)
        return cli_usage_error(command, "name the program to record, as in: kerntime record -- ./program");
    if (check(&chosen) != KT_OK)
        return cli_error("%s", kt_last_error());
    cli_recording recording = {.settings = chosen.settings, .child.command = program.items};
    int exit_status = cli_recording_start(&recording);
    if (exit_status != CLI_EXIT_DONE)
        return exit_status;

    cli_say("recording %s to %s", recording.child.command[0], recording.destination.path);
    if (recording.session.control->trigger == KT_TRIGGER_SIGNAL)
        cli_say("start and stop a capture with: kill -USR2 %" PRIu32, kt_process_id());
    if (chosen.settings.watches_pace)
        cli_say("nothing is traced until the program becomes slower than it was");
    else if (chosen.settings.ring_bytes)
        cli_say("save the ring at any time with: kill -USR1 %" PRIu32, kt_process_id());
    cli_recording_wait(&recording, CLI_NEVER);
    return cli_recording_finish(&recording);
}

const cli_command cli_record_command = {
    .name = "record",
    .summary = "Run a program and record its GPU work",
    .operands = "-- COMMAND... | --pid N",
    .description = "Runs a program, unchanged, and records the Vulkan, CUDA, OpenCL and OpenGL work of it and of its "
                   "children, along with any kerntime scopes in them. It ends with a summary on stderr.\n"
                   "The trace is kept after Ctrl-C or a crash, and the one that it replaces as NAME.old. The exit "
                   "status is the program's if that failed, and 3 "
                   "if there was no GPU work.",
    .options = options,
    .examples = examples,
    .runs_program = true,
    .run = run,
};
