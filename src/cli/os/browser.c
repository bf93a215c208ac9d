#include "cli/os/browser.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "cli/os/child.h"
#include "cli/os/files.h"

#include <stdlib.h>
#include <string.h>

#define PATIENCE_NS KT_SECOND
#define WORD_LIMIT 32

/* `line` is a program, or one with arguments between spaces. The page takes the place of a %s, or else comes last. */
static kt_status split_command(char *line, char *page, char program[KT_PATH_SIZE], char *command[WORD_LIMIT + 2])
{
    size_t count = 1;
    command[0] = program;
    if (cli_find_program(line, program) != KT_OK) {
        char *rest;
        const char *name = strtok_r(line, " ", &rest);
        KT_TRY(cli_find_program(name ? name : line, program));
        for (char *word; count < WORD_LIMIT && (word = strtok_r(NULL, " ", &rest)); count++) {
            bool is_place = strcmp(word, "%s") == 0;
            command[count] = is_place ? page : word;
            page = is_place ? NULL : page;
        }
    }
    command[count] = page;
    command[count + 1] = NULL;
    return KT_OK;
}

static kt_status open_with(char *line, char *page)
{
    char program[KT_PATH_SIZE];
    char *command[WORD_LIMIT + 2];
    KT_TRY(split_command(line, page, program, command));

    /* With our stdout, the browser would keep a pipe from closing. */
    cli_child child = {.command = command};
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

kt_status cli_open_in_browser(const char *path)
{
    const char *chosen = kt_environment("BROWSER");
    char choices[KT_PATH_SIZE], page[KT_PATH_SIZE], *rest;
    if (!realpath(path, page))
        return kt_fail_to("open", path);
    kt_format(choices, sizeof choices, "%s", chosen && chosen[strspn(chosen, ":")] ? chosen : "xdg-open");
    kt_status status = KT_NOT_READY;
    for (char *line = strtok_r(choices, ":", &rest); line && status != KT_OK; line = strtok_r(NULL, ":", &rest))
        status = open_with(line, page);
    return status;
}
