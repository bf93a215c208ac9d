/* Owns the strings and lists of a value that is handed to the caller. The first failure sticks, and gives nulls. */
#ifndef KT_BENCH_KEEPER_H
#define KT_BENCH_KEEPER_H

#include "base/arena.h"

#include <kerntime/bench.h>

typedef struct kt_keeper {
    kt_arena arena;
    bool has_failed;
} kt_keeper;

void *kt_keep_bytes(kt_keeper *keeper, const void *bytes, size_t size);
const char *kt_keep_text(kt_keeper *keeper, const char *text);

/* Appends to a list of pointers that only this call has made, and returns where the list now is. */
const void *kt_keep_item(kt_keeper *keeper, const void *list, size_t *count, const void *item);

/* A deep copy; null for null. */
kt_bench_result *kt_keep_result(kt_keeper *keeper, const kt_bench_result *result);

#endif
