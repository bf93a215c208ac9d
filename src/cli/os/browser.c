#include "cli/os/browser.h"

#include "base/os/process.h"
#include "base/os/thread.h"
#include "cli/os/child.h"
#include "cli/os/files.h"

#include <stdlib.h>

#define PATIENCE_NS KT_SECOND

kt_status cli_open_in_browser(const char *path)
{
    const char *chosen = getenv("BROWSER");
    char program[KT_PATH_SIZE], real[KT_PATH_SIZE];
    KT_TRY(cli_find_program(chosen && *chosen ? chosen : "xdg-open", program));
    if (!realpath(path, real))
        return kt_fail_to("open", path);

    /* With our stdout, the browser would keep a pipe from closing. */
    cli_child child = {.command = (char *const[]){program, real, NULL}};
    KT_TRY(cli_open_scratch_file(&child.output));
    child.errors = child.output;
    kt_status status = cli_child_start(&child);
    (void)fclose(child.output);
    for (int64_t end_ns = kt_now_ns() + PATIENCE_NS; status == KT_OK && !child.has_ended && kt_now_ns() < end_ns;) {
        kt_sleep_ns(5 * KT_MILLISECOND);
        cli_child_update(&child);
    }
    return child.status ? kt_fail(KT_ERROR_IO, "%s ended with status %d", program, child.status) : status;
}
