#include "cli/recording/recording.h"

#include "base/text.h"
#include "cli/recording/parts.h"
#include "cli/shell/terminal.h"

/* Streams write more often than this, so a save that waits this long has everything from before it was asked for. */
#define SAVE_DELAY_NS (600 * KT_MILLISECOND)

/* How long any child may take to reach the GPU, to start a program or to become a daemon. */
#define CHILD_GRACE_NS (200 * KT_MILLISECOND)

/* Likewise for a launcher's daemons, where a run without GPU work is no failure. */
#define DAEMON_GRACE_NS (3 * KT_SECOND)

/* Likewise for the programs left by one that failed or was recorded itself, which may be servers that never end. */
#define PROGRAM_GRACE_NS (15 * KT_SECOND)

#define STOP_GRACE_NS (2 * KT_SECOND)
#define POLL_PERIOD_NS (25 * KT_MILLISECOND)

static void save_soon(cli_recording *recording, bool should_keep)
{
    recording->save_ns = KT_MIN(recording->save_ns, kt_now_ns() + SAVE_DELAY_NS);
    recording->should_keep_save |= should_keep;
}

static void save_so_far(cli_recording *recording)
{
    const char *path = recording->destination.path;
    cli_joined joined;
    char kept[KT_PATH_SIZE];
    kt_status status = cli_recording_save(recording, false, &joined);
    if (status == KT_NOT_READY)
        cli_say("there is no GPU work to save so far; the program goes on");
    else if (status != KT_OK)
        cli_warn("%s", kt_last_error());
    else if (recording->should_keep_save && cli_destination_keep(&recording->destination, "saved", 1, kept))
        cli_say("saved %s so far in %s, and for good in %s", kt_format_bytes(joined.bytes).text, path, kept);
    else
        cli_say("saved %s so far in %s; the program goes on", kt_format_bytes(joined.bytes).text, path);
    kt_trace_destroy(joined.evidence);
    recording->save_ns = CLI_NEVER;
    recording->should_keep_save = false;
}

/* Returns when the switch is next due to move. */
static int64_t follow_schedule(cli_recording *recording, int64_t now_ns)
{
    cli_phase phase = cli_phase_at(&recording->settings.schedule, now_ns);
    atomic_store(&recording->session.control->is_open, phase.is_open);
    bool is_capturing = !cli_schedule_is_over(&recording->settings.schedule, now_ns);
    if (recording->is_capturing && !is_capturing && recording->destination.is_file && !recording->settings.watches_pace)
        save_soon(recording, false);
    recording->is_capturing = is_capturing;
    return phase.end_ns;
}

static void do_chores(cli_recording *recording, int64_t now_ns)
{
    if (recording->settings.ring_bytes)
        cli_prune_parts(recording->session.folder, recording->settings.ring_bytes);
    recording->chores_ns = now_ns + KT_MIN(POLL_PERIOD_NS + (now_ns - recording->started_ns) / 2, 2 * KT_SECOND);
}

static void toggle_capture(cli_recording *recording)
{
    cli_schedule *schedule = &recording->settings.schedule;
    int64_t now_ns = kt_now_ns();
    bool starts = cli_schedule_is_over(schedule, now_ns);
    schedule->start_ns = starts ? now_ns : CLI_NEVER;
    follow_schedule(recording, now_ns);
    cli_say(starts ? "capture started" : "capture stopped");
}

static void take_signal(cli_recording *recording, cli_signal signal)
{
    const cli_recording_settings *settings = &recording->settings;
    if (signal.number == SIGUSR1 && (settings->ring_bytes || settings->trigger) && !settings->watches_pace &&
        recording->destination.is_file) {
        save_soon(recording, settings->ring_bytes > 0);
    } else if (signal.number == SIGUSR2 && recording->session.control->trigger == KT_TRIGGER_SIGNAL) {
        toggle_capture(recording);
    } else if (signal.number && (!recording->child.id || signal.sender != recording->child.id)) {
        if (recording->child.id && !recording->child.has_ended && !signal.is_from_keyboard)
            cli_send_signal(recording->child.id, signal.number);
        if (signal.number != SIGUSR1 && signal.number != SIGUSR2 && signal.number != SIGALRM)
            recording->stop = signal;
    }
}

/* A child that may yet use the GPU, or 0. A daemon never ends, so it counts only while it is the last hope. */
static pid_t find_late_starter(cli_recording *recording, int64_t now_ns, cli_writers writers)
{
    const cli_recording_settings *settings = &recording->settings;
    cli_orphans *orphans = &recording->orphans;
    int64_t waited_ns = now_ns - recording->ended_ns;
    if (settings->wait_ns != KT_ABSENT)
        return waited_ns < settings->wait_ns ? cli_find_orphan(orphans, CLI_AND_DAEMONS) : 0;
    if (waited_ns < CHILD_GRACE_NS)
        return cli_find_orphan(orphans, CLI_AND_DAEMONS);
    if (recording->is_launcher) {
        bool is_last_hope = !writers.parts && (!settings->allows_empty || waited_ns < DAEMON_GRACE_NS);
        return cli_find_orphan(orphans, is_last_hope ? CLI_AND_DAEMONS : CLI_AND_FORKS);
    }
    if (now_ns - recording->recorded_ns >= PROGRAM_GRACE_NS)
        return 0;
    pid_t program = cli_find_orphan(orphans, CLI_PROGRAMS);
    if (program)
        recording->program_seen_ns = now_ns;
    /* A subshell is a bare fork for a moment between two commands. */
    bool may_be_between = now_ns - KT_MAX(recording->program_seen_ns, recording->recorded_ns) < CHILD_GRACE_NS;
    return program || !may_be_between ? program : cli_find_orphan(orphans, CLI_AND_FORKS);
}

static void tell_of_orphan(const cli_recording *recording, pid_t orphan, const char *news)
{
    char name[32];
    cli_name_orphan(orphan, name, sizeof name);
    cli_say("%s has ended, but its child %d (%s) %s", recording->child.command[0], (int)orphan, name, news);
}

/* The program has ended and left children. */
static bool awaits_children(cli_recording *recording, int64_t now_ns)
{
    if (recording->stop.number && recording->stop_deadline_ns == CLI_NEVER) {
        recording->stop_deadline_ns = now_ns + STOP_GRACE_NS;
        if (!recording->stop.is_from_keyboard)
            cli_find_writers(recording->session.folder, recording->stop.number);
    }
    cli_writers writers = cli_find_writers(recording->session.folder, 0);
    if (recording->stop.number)
        return writers.running && now_ns < recording->stop_deadline_ns;

    if (writers.running)
        recording->recorded_ns = now_ns;
    pid_t awaited = writers.running ? (pid_t)writers.first : find_late_starter(recording, now_ns, writers);
    if (awaited && !recording->has_announced_wait && now_ns - recording->ended_ns > KT_SECOND) {
        tell_of_orphan(recording, awaited,
                       writers.running ? "is still being recorded; Ctrl-C stops waiting"
                                       : "may yet use the GPU; Ctrl-C stops waiting, and --wait sets a limit");
        recording->has_announced_wait = true;
    }
    pid_t left = awaited ? 0 : cli_find_orphan(&recording->orphans, CLI_AND_DAEMONS);
    if (left)
        tell_of_orphan(recording, left, "goes on unrecorded; --wait says how long to wait for it");
    return awaited;
}

/* A process that was attached to is sent no signal, and is left as soon as there is nothing more to record. */
static bool is_visiting(cli_recording *recording, int64_t now_ns)
{
    recording->ended_ns = now_ns;
    bool may_come_on = recording->session.control->trigger == KT_TRIGGER_SIGNAL || recording->settings.watches_pace ||
                       !cli_schedule_is_over(&recording->settings.schedule, now_ns);
    return may_come_on && !recording->stop.number && cli_target_is_running(&recording->visit.target);
}

static bool is_running(cli_recording *recording, int64_t now_ns)
{
    if (recording->settings.process)
        return is_visiting(recording, now_ns);
    bool has_descendants = cli_child_update(&recording->child);
    if (!recording->child.has_ended)
        return true;
    if (!recording->ended_ns) {
        recording->ended_ns = recording->recorded_ns = now_ns;
        recording->is_launcher = has_descendants && !recording->child.status &&
                                 !cli_has_part_of(recording->session.folder, recording->child.id);
        /* A signal that the program took in its stride, such as one to reload, was no request to end. */
        if (recording->child.status != 128 + recording->stop.number && !recording->stop.is_from_keyboard)
            recording->stop = (cli_signal){0};
    }
    return has_descendants && awaits_children(recording, now_ns);
}

bool cli_recording_wait(cli_recording *recording, int64_t until_ns)
{
    for (int64_t now_ns; now_ns = kt_now_ns(), is_running(recording, now_ns);) {
        if (now_ns >= until_ns)
            return true;
        int64_t wake_ns = recording->settings.watches_pace ? cli_mind_slowdowns(recording, now_ns) : CLI_NEVER;
        int64_t switch_ns = follow_schedule(recording, now_ns);
        wake_ns = KT_MIN(wake_ns, switch_ns);
        if (now_ns >= recording->chores_ns)
            do_chores(recording, now_ns);
        if (now_ns >= recording->save_ns)
            save_so_far(recording);
        wake_ns = KT_MIN(KT_MIN(wake_ns, until_ns), KT_MIN(recording->chores_ns, recording->save_ns));
        if (recording->child.has_ended || recording->settings.process)
            wake_ns = KT_MIN(wake_ns, now_ns + POLL_PERIOD_NS);
        take_signal(recording, cli_next_signal(wake_ns - kt_now_ns()));
    }
    return false;
}
