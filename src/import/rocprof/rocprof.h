/* rocprofv3 writes the same records as JSON or as a rocpd database. Both readers hand them over in these forms, one
 * process at a time: first its definitions, then its calls, its kernels, and the rest. */
#ifndef KT_IMPORT_ROCPROF_H
#define KT_IMPORT_ROCPROF_H

#include "import/intake.h"
#include "import/json.h"

/* What every record has. */
typedef struct kt_rocprof_record {
    int64_t start_ns, end_ns, correlation;
} kt_rocprof_record;

typedef struct kt_rocprof_dispatch {
    kt_rocprof_record record;
    int64_t agent, queue, stream, kernel, shared_bytes;
    uint32_t threads[3], group_size[3];
} kt_rocprof_dispatch;

typedef struct kt_rocprof_copy {
    kt_rocprof_record record;
    int64_t source_agent, destination_agent, stream, bytes;
} kt_rocprof_copy;

/* A call of HIP, HSA, RCCL or ROCTx. */
typedef struct kt_rocprof_call {
    kt_rocprof_record record;
    int64_t thread;
    uint64_t stream, event; /* kt_rocprof_handle of those arguments, or 0 */
} kt_rocprof_call;

typedef struct kt_rocprof_allocation {
    int64_t time_ns, agent, bytes;
    uint64_t address;
    bool is_free;
} kt_rocprof_allocation;

typedef struct kt_rocprof_agent {
    bool is_gpu;
    uint32_t device; /* plus 1, once it has work */
    kt_buffer json;
    int64_t default_queue, votes; /* the hardware queue of most kernels on stream 0, by majority vote */
} kt_rocprof_agent;

typedef struct kt_rocprof_symbol {
    uint32_t name; /* in `symbol_names`: most never run, so they stay out of the trace */
    int64_t registers;
} kt_rocprof_symbol;

/* A call that names a stream or an event. */
typedef struct kt_stream_call {
    kt_event call;
    uint64_t stream, event;
} kt_stream_call;

typedef struct kt_rocprof {
    kt_intake *intake;
    uint32_t process;
    KT_ARRAY(kt_rocprof_agent) agents;
    KT_ARRAY(kt_rocprof_symbol) symbols;
    kt_interner symbol_names;
    kt_map agent_places, symbol_places; /* from an id to a place, plus 1 */
    kt_map tracks;                      /* by agent and queue */
    bool has_calls, has_work;
    int64_t unplaced_count;

    KT_ARRAY(kt_stream_call) stream_calls;
    kt_map queue_of; /* from a link to the track of its work */
} kt_rocprof;

/* Set the intake and leave the rest zero. Name the process before its records, and end it whatever fails. */
void kt_rocprof_name_process(kt_rocprof *rocprof, kt_process process, kt_fields fields);
void kt_rocprof_end(kt_rocprof *rocprof);

/* Both formats describe an agent in the same JSON. */
void kt_rocprof_add_agent(kt_rocprof *rocprof, int64_t id, const char *json, size_t size);
void kt_rocprof_add_symbol(kt_rocprof *rocprof, int64_t id, const char *name, int64_t registers);

void kt_rocprof_add_dispatch(kt_rocprof *rocprof, const kt_rocprof_dispatch *dispatch);
void kt_rocprof_add_copy(kt_rocprof *rocprof, const kt_rocprof_copy *copy);
void kt_rocprof_add_allocation(kt_rocprof *rocprof, const kt_rocprof_allocation *allocation);

/* `kind` is such as "HIP_RUNTIME_API". The name of ROCTx's range or mark is its message, and null if it has none. */
void kt_rocprof_add_call(kt_rocprof *rocprof, const kt_rocprof_call *call, const char *kind, const char *name);

/* Of an argument's value, as rocprofv3 prints it. Never 0. */
uint64_t kt_rocprof_handle(const char *text, size_t size);

/* streams.c */
void kt_rocprof_add_edges(kt_rocprof *rocprof);

/* A JSON value from text that has no padding after it. It is valid while `room` is unchanged. */
kt_value kt_padded_value(kt_buffer *room, const char *text, size_t size);

#endif
