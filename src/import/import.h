#ifndef KT_IMPORT_IMPORT_H
#define KT_IMPORT_IMPORT_H

#include "trace/source.h"

#include <kerntime/import.h>

/* Opens the inputs as kt_trace_import does, but leaves a long .ktrace in its files. The caller destroys the source. */
kt_status kt_import_source(const kt_import_desc *desc, kt_source **source);

/* The same, which also says whether it failed on a named file that is no trace at all, and so no loss. */
kt_status kt_import_telling_strays(const kt_import_desc *desc, kt_source **source, bool *is_stray);

#endif
