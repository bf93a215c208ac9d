/* The right to write a file, which ends with the process at the latest. */
#ifndef KT_CLI_OS_CLAIM_H
#define KT_CLI_OS_CLAIM_H

#include "base/os/file.h"

/* All zeros is no claim. */
typedef struct cli_claim {
    int descriptor;
    char path[KT_PATH_SIZE];
} cli_claim;

/* KT_NOT_READY if another process has it. */
kt_status cli_claim_file(cli_claim *claim, const char *path);
void cli_release_claim(cli_claim *claim);
bool cli_is_claimed(const char *path);

#endif
