/* A .nsys-rep has a private format, which only the nsys that wrote it, or a later one, can read. */
#include "base/os/format.h"
#include "import/nsight/nsight.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an errno. What nsys prints goes to `log`. */
static int run(const char *const *command, const char *log, bool *has_succeeded)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    if (!(error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)) &&
        !(error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)) &&
        !(error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600)))
        error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    *has_succeeded = !error && !status;
    return error;
}

static kt_status fail_as_logged(const char *log)
{
    char text[400];
    kt_read_start(log, text, sizeof text);
    for (char *at = text; *at; at++)
        *at = *at == '\n' ? ' ' : *at;
    return kt_fail(KT_ERROR_FORMAT, "`nsys export` failed, so the report is damaged or newer than this nsys: %s", text);
}

/* nsys goes by a report's ending, and would take a name that begins with a dash for an option. */
static kt_status link_report(const char *path, const char *link)
{
    char real[PATH_MAX];
    return realpath(path, real) && symlink(real, link) == 0 ? KT_OK : kt_fail_to("link to", path);
}

kt_status kt_export_report(kt_reading *reading, char database[KT_PATH_SIZE])
{
    const char *path;
    KT_TRY(kt_reading_as_file(reading, &path));
    if (!reading->scratch.path[0])
        KT_TRY(kt_make_temporary_folder(&reading->scratch));
    const char *folder = reading->scratch.path;
    char report[KT_PATH_SIZE];
    char log[KT_PATH_SIZE];
    kt_format(report, sizeof report, "%s/report.nsys-rep", folder);
    kt_format(log, sizeof log, "%s/log", folder);
    kt_format(database, KT_PATH_SIZE, "%s/report.sqlite", folder);
    KT_TRY(link_report(path, report));

    /* Python's stacks are blobs, and an older nsys does not know the option. */
    const char *command[] = {"nsys", "export", "--type=sqlite", "--output", database, "--include-blobs=true",
                             report, NULL};
    bool has_succeeded = false;
    int error = run(command, log, &has_succeeded);
    if (!error && !has_succeeded) {
        command[5] = "--force-overwrite=true";
        error = run(command, log, &has_succeeded);
    }
    reading->is_stray = error == ENOENT;
    if (error)
        return kt_fail(KT_ERROR_UNSUPPORTED,
                       "only nsys reads an Nsight Systems report, and it %s%s; where it is installed, run `nsys export "
                       "--type=sqlite %s` and name the .sqlite file",
                       error == ENOENT ? "is not on the PATH" : "cannot be run: ",
                       error == ENOENT ? "" : strerror(error), reading->path);
    return has_succeeded && kt_file_size(database) > 0 ? KT_OK : fail_as_logged(log);
}
