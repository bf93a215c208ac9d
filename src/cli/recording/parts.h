/* The files that streams write in a recording's folder. Any may be growing, cut short, or gone a moment later. */
#ifndef KT_CLI_RECORDING_PARTS_H
#define KT_CLI_RECORDING_PARTS_H

#include "trace/decoder.h"
#include "trace/scanner.h"

/* KT_NOT_READY ends the visit early without failing it. */
typedef kt_status cli_chunk_visitor(void *user, const kt_chunk *chunk);

typedef struct cli_cursor {
    int64_t offset;
    bool has_met_damage;
} cli_cursor;

/* Visits the whole chunks of a file from the cursor on, and moves it past them, so that a later call goes on there. */
kt_status cli_visit_part(const char *path, cli_cursor *cursor, cli_chunk_visitor *visit, void *user);

/* Visits every whole chunk in a folder, those of one stream in order. */
kt_status cli_visit_parts(const char *folder, cli_chunk_visitor *visit, void *user);

typedef struct cli_origin {
    int64_t process_id, wall_offset_ns;
} cli_origin;

/* The process that wrote a chunk; zeros if that cannot be told. */
cli_origin cli_origin_of(kt_decoder *decoder, const kt_chunk *chunk);

/* Each stream keeps to a ring's size by itself. This removes the oldest finished files, of whichever streams, that
 * the latest `ring_bytes` of all of them do not reach. */
void cli_prune_parts(const char *folder, int64_t ring_bytes);

typedef struct cli_writers {
    size_t parts;   /* files in the folder, finished or not */
    size_t running; /* those that a living process still writes */
    int64_t first;  /* one such process */
} cli_writers;

/* Also sends each of those processes a signal, unless that is 0. */
cli_writers cli_find_writers(const char *folder, int signal);

/* Whether this process has written a part. */
bool cli_has_part_of(const char *folder, int64_t process_id);

#endif
