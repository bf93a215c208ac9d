/* The SQLite export, which is here because only the second library links SQLite. */
#ifndef KT_IMPORT_SQLITE_H
#define KT_IMPORT_SQLITE_H

#include "trace/source.h"

/* Fills the empty file at `path`. It keeps no journal, so give it a file that is thrown away on failure. */
kt_status kt_export_sqlite(const kt_source *source, kt_progress progress, const char *path);

#endif
