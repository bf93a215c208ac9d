/* What waits for what, from the arguments of the driver's calls: events, waits on streams and on the host, and the
 * order that the legacy default stream keeps with blocking streams. Thread-safe. */
#ifndef KT_INJECT_CUDA_EDGES_H
#define KT_INJECT_CUDA_EDGES_H

#include "inject/cuda/driver.h"
#include "trace/stream.h"

#define EDGE_LIMIT 64 /* for one call; an order between streams that does not fit goes to the next */

/* A KT_EVENT_SIGNAL or _WAIT. On a stream it lies at the start of its call, and on the thread at the end. */
typedef struct edge {
    uint32_t number; /* each signal has its own */
    uint32_t stream; /* CUPTI's id */
    uint16_t device;
    uint8_t kind;
    bool is_on_thread;
} edge;

typedef struct edge_list {
    size_t count;
    edge items[EDGE_LIMIT];
} edge_list;

/* Whether edges_track must see this call even while recording is off. */
bool edges_are_changed_by(CUpti_CallbackId id);

/* After each such call: follows the creation and the capture of streams. */
void edges_track(CUpti_CallbackId id, const CUpti_CallbackData *call, bool has_succeeded);

/* Before and after each call that is recorded. A poll has edges only when it is the first to see that work is done. */
void edges_prepare(CUpti_CallbackId id, const CUpti_CallbackData *call);
void edges_find(CUpti_CallbackId id, const CUpti_CallbackData *call, edge_list *edges);

void edges_forget_stream(CUstream stream);

/* When recording comes on, since events may have been recorded again unseen. */
void edges_forget_events(void);

/* For the draining side: adds the edges of a call. */
void edges_write(const kt_record *call, const edge *edges, size_t count);

#endif
