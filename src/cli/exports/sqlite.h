/* The SQLite export, which is here because libkerntime does not link SQLite. */
#ifndef KT_CLI_EXPORTS_SQLITE_H
#define KT_CLI_EXPORTS_SQLITE_H

#include "base/os/file.h"
#include "trace/source.h"

/* The output is not one that is written in place, since its folder has to hold the database meanwhile. */
kt_status kt_export_sqlite(const kt_source *source, kt_progress progress, kt_output *output);

#endif
