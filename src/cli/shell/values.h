/* Quantities as people type them. None may be negative, and a failure's message shows the right form. */
#ifndef KT_CLI_SHELL_VALUES_H
#define KT_CLI_SHELL_VALUES_H

#include "base/status.h"

kt_status cli_parse_count(const char *text, int64_t *count);

/* "1.5s", "250ms": ns, us, µs, ms, s, m, min or h. Only 0 needs no unit. Exact to the nanosecond. */
kt_status cli_parse_duration(const char *text, int64_t *ns);

/* "4096", "64M", "1.5GiB": powers of 1024. */
kt_status cli_parse_size(const char *text, int64_t *bytes);

/* "5%" gives 0.05. The sign is required, as "0.05" could mean either. */
kt_status cli_parse_percent(const char *text, double *fraction);

/* Finds the word that a mistyped one most likely stands for. Set `typed`, and offer each candidate. */
typedef struct cli_suggestion {
    const char *typed;
    const char *best; /* null while none is close */
    size_t distance;
} cli_suggestion;

void cli_suggest(cli_suggestion *suggestion, const char *candidate);

#endif
