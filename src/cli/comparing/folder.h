/* Which of the files in a folder make up each run. */
#ifndef KT_CLI_COMPARING_FOLDER_H
#define KT_CLI_COMPARING_FOLDER_H

#include "base/status.h"

typedef kt_status cli_run_visitor(void *user, const char *const *paths, size_t count);

/* Each file or subfolder is a run, except that traces which one run of a program wrote at the same time go together. */
kt_status cli_list_runs(const char *folder, cli_run_visitor *visit, void *user);

#endif
