/* Writes the shaders that `record --shaders` kept, as files named after the report's rows. */
#ifndef KT_CLI_EXPORTS_SHADERS_H
#define KT_CLI_EXPORTS_SHADERS_H

#include "trace/shards.h"

/* Makes the folder if need be. Writes nothing if one of its files is there already with other content. */
kt_status kt_export_shaders(const kt_source *source, kt_progress progress, const char *folder, size_t *file_count);

#endif
