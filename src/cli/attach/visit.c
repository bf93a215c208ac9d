#include "cli/attach/visit.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "cli/attach/borrow.h"
#include "cli/attach/pause.h"
#include "cli/os/files.h"
#include "cli/os/signals.h"
#include "cli/recording/recorders.h"
#include "cli/shell/terminal.h"
#include "trace/visit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SLOW_START_NS (3 * KT_SECOND)
#define PAUSE_LIMIT 4
#define LOCK_PATIENCE_NS (50 * KT_MILLISECOND) /* in the first pause; the machine may be busy, so it then grows */
#define IDLE_PAUSE_LIMIT_NS (KT_IDLE_PATIENCE_NS + 2 * KT_SECOND)
#define STARTING_PAUSE_LIMIT_NS (2 * KT_SECOND)
#define START_PATIENCE_NS (60 * KT_SECOND)
#define END_PATIENCE_NS (15 * KT_SECOND)
#define POLL_PERIOD_NS (2 * KT_MILLISECOND)

#define RECORDER_COPY "/.recorder/" KT_RECORDER_NAME /* hidden, or it would be taken for a part */

/* The folder */

static bool shares_our_file(const cli_visit *visit, const char *path)
{
    char theirs[KT_PATH_SIZE];
    kt_format(theirs, sizeof theirs, "/proc/%d/root%s", (int)visit->target.id, path);
    return visit->target.user == geteuid() && kt_is_same_file(path, theirs);
}

static bool shares_our_recorder(const cli_visit *visit)
{
    char path[KT_PATH_SIZE];
    return cli_find_recorder(CLI_RECORDER_CUDA, path) && shares_our_file(visit, path);
}

/* A link would be followed from our root and not from the process's, so none is. */
static int open_inside(int root, const char *first, const char *second)
{
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int outer = openat(root, first, flags);
    if (outer < 0 || !second)
        return outer;
    int inner = openat(outer, second, flags);
    close(outer);
    return inner;
}

/* Our name for it goes through a descriptor, which outlasts the container. */
static kt_status make_folder_inside(cli_visit *visit, char folder[KT_PATH_SIZE])
{
    static const char *const places[][2] = {{"tmp"}, {"var", "tmp"}, {"dev", "shm"}, {"run"}};
    unsigned long unfit = ST_RDONLY | (visit->target.has_recorder || shares_our_recorder(visit) ? 0 : ST_NOEXEC);
    for (size_t i = 0; i < KT_COUNT(places); i++) {
        int parent = open_inside(visit->root_descriptor, places[i][0], places[i][1]);
        struct statvfs facts;
        kt_format(folder, KT_PATH_SIZE, "/proc/%u/fd/%d/kerntime-XXXXXX", kt_process_id(), parent);
        if (parent >= 0 && fstatvfs(parent, &facts) == 0 && !(facts.f_flag & unfit) && mkdtemp(folder)) {
            kt_format(visit->inside, sizeof visit->inside, "/%s%s%s%s", places[i][0], places[i][1] ? "/" : "",
                      places[i][1] ? places[i][1] : "", strrchr(folder, '/'));
            visit->parent_descriptor = parent;
            visit->is_moved = true;
            return KT_OK;
        }
        if (parent >= 0)
            close(parent);
    }
    return kt_fail(KT_ERROR_IO, "none of its /tmp, /var/tmp, /dev/shm and /run can be written and hold a library");
}

kt_status cli_visit_open(cli_visit *visit, char folder[KT_PATH_SIZE])
{
    char root[64];
    kt_format(root, sizeof root, "/proc/%d/root", (int)visit->target.id);
    if ((visit->root_descriptor = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return kt_fail_to("open", root);
    kt_format(visit->root, sizeof visit->root, "/proc/self/fd/%d", visit->root_descriptor);
    kt_format(visit->inside, sizeof visit->inside, "%s", folder);
    if (shares_our_file(visit, folder) && strlen(folder) + sizeof RECORDER_COPY <= CLI_LOADER_PATH_SIZE &&
        (visit->target.has_recorder || shares_our_recorder(visit)))
        return KT_OK;
    kt_remove_folder(folder);
    return make_folder_inside(visit, folder);
}

static kt_status copy_file(const char *path, const char *name)
{
    int source = open(path, O_RDONLY | O_CLOEXEC);
    int copy = source < 0 ? -1 : open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    ssize_t moved = copy >= 0 && fchmod(copy, 0555) == 0 ? 1 : -1;
    while (moved > 0)
        moved = sendfile(copy, source, NULL, 1 << 30);
    kt_status status = moved ? kt_fail(KT_ERROR_IO, "cannot copy %s for it: %s", path, strerror(errno)) : KT_OK;
    close(copy);
    close(source);
    return status;
}

/* Gives the name by which the process can load the recorder. */
static kt_status provide_recorder(const cli_visit *visit, const char *folder, char library[CLI_LOADER_PATH_SIZE])
{
    char path[KT_PATH_SIZE];
    char copy[KT_PATH_SIZE];
    if (!cli_find_recorder(CLI_RECORDER_CUDA, path))
        return kt_fail(KT_ERROR_UNSUPPORTED, "this build has no CUDA recorder");
    const char *name = visit->target.has_recorder ? KT_RECORDER_NAME : path;
    if ((visit->target.has_recorder || shares_our_file(visit, path)) &&
        kt_format(library, CLI_LOADER_PATH_SIZE, "%s", name) < CLI_LOADER_PATH_SIZE)
        return KT_OK;
    kt_format(library, CLI_LOADER_PATH_SIZE, "%s" RECORDER_COPY, visit->inside);
    kt_format(copy, sizeof copy, "%s" RECORDER_COPY, folder);
    KT_TRY(kt_make_folders_for(copy, true));
    return copy_file(path, copy);
}

/* The folder itself comes last: until then nobody else can put anything in it. */
static kt_status hand_over(const cli_target *target, const char *folder)
{
    DIR *entries = target->user == geteuid() ? NULL : opendir(folder);
    if (!entries)
        return KT_OK;
    int error = 0;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strspn(entry->d_name, ".") < strlen(entry->d_name) &&
            fchownat(dirfd(entries), entry->d_name, target->user, target->group, AT_SYMLINK_NOFOLLOW) != 0)
            error = errno;
    if (!error && fchown(dirfd(entries), target->user, target->group) != 0)
        error = errno;
    closedir(entries);
    return error ? kt_fail(KT_ERROR_IO, "cannot give its user a folder to write in: %s", strerror(error)) : KT_OK;
}

/* The start and the stop */

static kt_status take_lease(cli_visit *visit, const char *folder)
{
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "%s/" KT_LEASE_NAME, folder);
    visit->lease_descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return visit->lease_descriptor >= 0 && flock(visit->lease_descriptor, LOCK_EX) == 0 ? KT_OK
                                                                                        : kt_fail_to("lock", path);
}

/* Returns whether the recorder has moved on from that state. */
static bool wait_in_pause(const cli_visit *visit, const kt_control *control, kt_pause_state state, int64_t limit_ns)
{
    int64_t deadline_ns = kt_now_ns() + limit_ns;
    while (control->pause == state && kt_now_ns() < deadline_ns && !cli_target_is_ending(&visit->target))
        kt_sleep_ns(POLL_PERIOD_NS / 4);
    return control->pause != state;
}

/* True if the recorder has moved on from that state in time; otherwise it learns that the pause is over. */
static bool see_through(const cli_visit *visit, kt_control *control, kt_pause_state state, int64_t limit_ns)
{
    return wait_in_pause(visit, control, state, limit_ns) ||
           !atomic_compare_exchange_strong(&control->pause, &(uint32_t){state}, KT_PAUSE_NONE);
}

static kt_status fail_for_lock(void)
{
    return kt_fail(KT_ERROR_LIMIT,
                   "one of its threads kept a lock that CUPTI needs, as in a long wait for the GPU; try again");
}

/* The recorder may need a lock that a paused thread holds. Before CUPTI starts, the threads then go on, and it asks
 * again. Once CUPTI is starting there is no way back, and they go on with the GPU known to have drained. */
static kt_status grant_pause(cli_visit *visit, kt_control *control)
{
    if (++visit->pauses > PAUSE_LIMIT)
        return fail_for_lock();
    cli_pause *pause;
    KT_TRY(cli_pause_begin(visit->target.id, control->finisher, &pause));
    control->pause = KT_PAUSE_BEGUN;
    bool has_locks = see_through(visit, control, KT_PAUSE_BEGUN, LOCK_PATIENCE_NS << (visit->pauses - 1));
    if (has_locks && see_through(visit, control, KT_PAUSE_DRAINING, IDLE_PAUSE_LIMIT_NS)) {
        int64_t drained_ns = kt_now_ns();
        wait_in_pause(visit, control, KT_PAUSE_STARTING, STARTING_PAUSE_LIMIT_NS);
        visit->cupti_start_ns = kt_now_ns() - drained_ns;
    }
    int64_t length_ns = cli_pause_end(pause);
    visit->idle_pause_ns = KT_MAX(visit->idle_pause_ns, length_ns);
    bool stays_blocked = !has_locks && !wait_in_pause(visit, control, KT_PAUSE_NONE, KT_IDLE_PATIENCE_NS);
    return stays_blocked ? fail_for_lock() : KT_OK;
}

static kt_status wait_for_start(cli_visit *visit, const kt_session *session)
{
    char path[KT_PATH_SIZE];
    char reason[1024] = "";
    kt_format(path, sizeof path, "%s/" KT_REFUSAL_NAME, session->folder);
    int64_t warning_ns = kt_now_ns() + SLOW_START_NS;
    for (int64_t deadline_ns = kt_now_ns() + START_PATIENCE_NS; session->control->visit == KT_VISIT_ASKED;) {
        if (readlink(path, reason, sizeof reason - 1) > 0)
            return strcmp(reason, KT_NO_CUDA_REFUSAL) == 0 ? cli_fail_for_no_cuda(&visit->target, reason)
                                                           : kt_fail(KT_ERROR_UNSUPPORTED, "%s", reason);
        if (!cli_target_is_running(&visit->target))
            return kt_fail(KT_ERROR_IO, "it has ended");
        if (session->control->pause == KT_PAUSE_WANTED) {
            KT_TRY(grant_pause(visit, session->control));
            warning_ns = kt_now_ns() + SLOW_START_NS;
        }
        if (kt_now_ns() > deadline_ns)
            return kt_fail(KT_ERROR_LIMIT, "the recorder did not start within a minute");
        if (kt_now_ns() > warning_ns) {
            cli_say("CUPTI is still starting; it waits for the kernels that are running, and launches wait for it");
            warning_ns = deadline_ns;
        }
        if (cli_next_signal(POLL_PERIOD_NS).number)
            return kt_fail(KT_ERROR_LIMIT, "kerntime was interrupted");
    }
    return KT_OK;
}

kt_status cli_visit_begin(cli_visit *visit, kt_session *session)
{
    kt_control *control = session->control;
    const char *cupti = kt_environment("KERNTIME_CUPTI");
    kt_format(control->cupti, sizeof control->cupti, "%s", cupti ? cupti : "");
    kt_format(control->home, sizeof control->home, "%s", visit->target.home);
    control->skips_idle_check = kt_environment(KT_IDLE_CHECK_VARIABLE) != NULL;
    control->has_windows = true;
    control->visit = KT_VISIT_ASKED;

    cli_loader_request request = {.function = KT_SERVE_FUNCTION};
    kt_format(request.folder, sizeof request.folder, "%s", visit->inside);
    kt_format(request.refusal, sizeof request.refusal, "%s/" KT_REFUSAL_NAME, visit->inside);
    KT_TRY(provide_recorder(visit, session->folder, request.library));
    KT_TRY(take_lease(visit, session->folder));
    KT_TRY(hand_over(&visit->target, session->folder));
    KT_TRY(cli_borrow_thread(visit->target.id, &request, &visit->pause_ns));
    int64_t borrowed_ns = kt_now_ns();
    KT_TRY(wait_for_start(visit, session));
    visit->start_ns = kt_now_ns() - borrowed_ns;
    return KT_OK;
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor > 0)
        close(*descriptor);
    *descriptor = 0;
}

void cli_visit_end(cli_visit *visit, const kt_session *session)
{
    close_descriptor(&visit->lease_descriptor);
    int64_t deadline_ns = kt_now_ns() + END_PATIENCE_NS;
    while (session->control->visit == KT_VISIT_STARTED && cli_target_is_running(&visit->target)) {
        if (kt_now_ns() > deadline_ns || cli_next_signal(POLL_PERIOD_NS).number) {
            cli_warn("the recorder has yet to stop, so the latest work may be missing");
            return;
        }
    }
}

void cli_visit_close(cli_visit *visit)
{
    close_descriptor(&visit->lease_descriptor);
    close_descriptor(&visit->parent_descriptor);
    close_descriptor(&visit->root_descriptor);
}
