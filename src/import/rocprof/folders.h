#ifndef KT_IMPORT_ROCPROF_FOLDERS_H
#define KT_IMPORT_ROCPROF_FOLDERS_H

#include "import/formats.h"

/* By its name. There is one for each process. */
bool kt_is_rocprof_results(const char *path);

/* As kt_format_reader's `finds_run`, for both of rocprofv3's forms. */
bool kt_rocprof_finds_run(const char *folder, char run[KT_PATH_SIZE], size_t *other_count);

#endif
