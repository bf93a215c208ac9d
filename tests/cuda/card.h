/* Device 0 of whichever libcuda.so.1 the test has, real or fake, with its context current on the main thread. */
#ifndef KT_TESTS_CUDA_CARD_H
#define KT_TESTS_CUDA_CARD_H

#include "backend/cuda/spin.h"
#include "graphs.h"

#include <kerntime/cuda.h>

typedef struct test_card {
    kt_cuda_driver driver;
    kt_cu_context context;
    kt_cu_stream streams[2]; /* the first does not wait for the legacy stream, and the second does */
    kt_cuda_spinner spinner;
    struct {
#define MEMBER(member, symbol, parameters) kt_cu_result(*member) parameters;
        CU_GRAPH_FUNCTIONS(MEMBER)
#undef MEMBER
    } graphs;
} test_card;

extern test_card card;

/* False, with the reason printed, if there is none. */
bool open_card(void);

/* From any thread. Aborts if it fails. */
void spin(kt_cu_stream stream, int64_t ns);

/* A scope around one spin. */
void time_spin(kt_cuda *gpu, kt_cu_stream stream, const char *label, int64_t ns);

/* Likewise on stream 0, from a file where that is the per-thread one. */
void time_on_per_thread_stream(kt_cuda *gpu, int64_t ns);

void wait_for(kt_cu_stream stream);

#endif
