#include "cli/shell/inputs.h"

#include "cli/recording/destination.h"
#include "cli/shell/terminal.h"

/* A job may have thousands, and each is a search of their folder. */
#define MOST_CHECKED 8

const char *const cli_scope_sides[] = {"auto", "host", "gpu", NULL};

cli_operands cli_traces_of(cli_operands operands)
{
    static char *usual[] = {CLI_DEFAULT_TRACE, NULL};
    if (!operands.count)
        operands = (cli_operands){.items = usual, .count = 1};
    for (size_t i = 0; i < KT_MIN(operands.count, MOST_CHECKED); i++) {
        const char *path = operands.items[i];
        char parts[KT_PATH_SIZE];
        if (cli_find_parts_of(path, parts))
            cli_warn("a recording to %s %s; what it has is in %s, which can be read in its place", path,
                     cli_is_claimed(path) ? "is still going on" : "was never saved", parts);
    }
    return operands;
}

kt_status cli_settle_range(int64_t from_ns, int64_t *to_ns)
{
    if (*to_ns != KT_ABSENT && *to_ns <= from_ns)
        return kt_fail(KT_ERROR_ARGUMENT, "--to: it must be later than %s", from_ns ? "--from" : "0");
    *to_ns = KT_MAX(*to_ns, 0);
    return KT_OK;
}
