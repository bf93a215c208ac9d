/* The registry of readers. A new format is a folder that defines a kt_format_reader, and a row in formats.c.
 *
 * A reader hands its events to an intake (intake.h). It need not sort, classify or check: an API call may be a
 * KT_EVENT_OTHER_CALL and a collective a KT_EVENT_KERNEL, with a mangled name, since kt_interpret comes after. */
#ifndef KT_IMPORT_FORMATS_H
#define KT_IMPORT_FORMATS_H

#include "base/os/file.h"
#include "base/os/temporary.h"
#include "import/input.h"
#include "trace/source.h"

#include <kerntime/import.h>

/* One file on its way in. */
typedef struct kt_reading {
    const kt_import_desc *desc;
    kt_source *source;
    const char *path;   /* for messages; it may be a pipe, or gzipped */
    kt_input *input;    /* its content, unpacked, from the start */
    uint64_t number;    /* no other file of the import has it, so it can be the source of kt_trace_link */
    void *state;        /* the reader's own, for all of its files in the import; zeroed at first */
    kt_events *windows; /* gets a KT_EVENT_WINDOW, on a thread, for each process of each recording in the file */

    /* A reader that fails may set these. */
    bool is_stray;     /* the file is no trace at all, so a folder loses nothing by it */
    bool has_named_it; /* the message says which file; otherwise "cannot read PATH: " goes before it */

    kt_temporary_folder scratch; /* made by the first who needs it, and removed when `read` returns */
    char copy[KT_PATH_SIZE];     /* in there: see kt_reading_as_file */
} kt_reading;

typedef struct kt_format_reader {
    /* From the input's window, which holds the first 128 KiB. A path can be wrong, so it only breaks ties. */
    bool (*recognises)(const kt_input *input, const char *path);

    /* The events of a file that fails are taken out again. One that is cut gives what it has, and a note. */
    kt_status (*read)(kt_reading *reading);

    /* With a state, `close` runs after the last file, whatever `status` is. It returns the first failure. */
    size_t state_size;
    kt_status (*close)(void *state, kt_status status);

    /* For a profiler that writes a tree of folders, or two forms of one recording. Either may be null. */
    bool (*finds_run)(const char *folder, char run[KT_PATH_SIZE], size_t *other_count);
    bool (*has_original)(const char *path); /* beside it, in this reader's format */
} kt_format_reader;

#define KT_READER_LIMIT 16

/* The readers of one import. All zeros is a fresh set. */
typedef struct kt_readers {
    void *states[KT_READER_LIMIT];
} kt_readers;

/* Hands the file to the first reader that recognises it. For any other, the message says what to do instead. */
kt_status kt_readers_read(kt_readers *readers, kt_reading *reading);
kt_status kt_readers_close(kt_readers *readers, kt_status status);

/* Each asks the readers in turn. */
bool kt_find_run(const char *folder, char run[KT_PATH_SIZE], size_t *other_count);
bool kt_has_original(const char *path);

/* What to do with a kind of file that is known and not read; null for any other. */
const char *kt_advice_on(const kt_input *input, const char *path);

/* For recognisers. */
bool kt_has_at(const kt_input *input, size_t offset, const char *text);
bool kt_has_suffix(const char *path, const char *suffix);

/* For a reader whose library needs a path, as SQLite does: a regular file that holds the content. That of a pipe or a
 * gzipped file is a private copy, which is removed when `read` returns. Call it before taking from the input. */
kt_status kt_reading_as_file(kt_reading *reading, const char **path);

/* For a reader that needs all of the content at once. The caller frees it. */
kt_status kt_reading_whole(kt_reading *reading, size_t limit, kt_buffer *content);

#endif
