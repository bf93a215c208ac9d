/* What a file is, going by its content, so that an output replaces only an earlier one of its own kind. */
#ifndef KT_REPORT_KINDS_H
#define KT_REPORT_KINDS_H

#include "base/os/file.h"

/* All but the first two are what kerntime itself writes, gzipped or not. */
typedef enum kt_file_kind {
    KT_FILE_FOREIGN,
    KT_FILE_NONE, /* absent or empty, or no regular file */
    KT_FILE_KTRACE,
    KT_FILE_CHROME,
    KT_FILE_PERFETTO,
    KT_FILE_CSV,
    KT_FILE_SQLITE,
    KT_FILE_FOLDED,
    KT_FILE_OPENMETRICS,
    KT_FILE_REPORT,
    KT_FILE_COMPARISON,
    KT_FILE_STUDY,
} kt_file_kind;

/* The text may hold zeros, and one follows it. */
kt_file_kind kt_kind_of_content(const char *text, size_t size);

/* Tells the kind of a regular file that is not empty. */
typedef kt_file_kind kt_kind_reader(const char *path);

/* One that does not unpack, since libkerntime has no zlib. */
kt_file_kind kt_kind_of_plain_file(const char *path);

/* As kt_output_open, but fails if a file of another kind has the name. A trace or a study is to be kept as NAME.old. */
kt_status kt_output_open_as(kt_output *output, const char *path, kt_file_kind kind, kt_kind_reader *kind_of);

#endif
