/* The latest few seconds of a trace that is growing, in bounded memory however long that gets. */
#ifndef KT_CLI_LIVE_WINDOW_H
#define KT_CLI_LIVE_WINDOW_H

#include "base/map.h"
#include "trace/decoder.h"

typedef struct cli_held_chunk {
    char *bytes;
    size_t size, event_count;
    int64_t end_ns; /* on the wall clock, since the streams may be of several machines */
} cli_held_chunk;

/* Set the first fields and leave the rest zero. */
typedef struct cli_window {
    const char *path; /* a .ktrace, or a folder of them */
    int64_t length_ns;

    /* As of the last cli_window_follow. */
    bool has_changed;
    bool has_writer, has_met_damage;
    size_t unfinished_streams;

    KT_ARRAY(cli_held_chunk) chunks;
    size_t event_count, bytes;
    int64_t newest_ns;
    kt_map offsets, earlier_offsets; /* by file, one more than how far it has been read */
    kt_map streams;                  /* see window.c */
    kt_decoder decoder;
} cli_window;

/* Reads what has been added, and forgets what is too old. Files may come, go and be replaced. */
kt_status cli_window_follow(cli_window *window);

/* A finished trace of the chunks held, which may begin a little before the window. Destroy it even after a failure. */
kt_status cli_window_trace(const cli_window *window, kt_trace **trace);

void cli_window_free(cli_window *window);

/* Whether a file begins as a .ktrace does, or is still empty. */
bool cli_can_follow(const char *path);

#endif
