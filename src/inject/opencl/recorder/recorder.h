/* The OpenCL recorder. Its hooks give each command an event and hand that to the collector, which runs on the stream's
 * writer thread and turns finished events into operations. It enqueues nothing of its own. */
#ifndef KT_INJECT_OPENCL_RECORDER_RECORDER_H
#define KT_INJECT_OPENCL_RECORDER_RECORDER_H

#include "backend/opencl/command.h"
#include "base/os/thread.h"
#include "inject/polling.h"
#include "trace/stream.h"

/* The next layer's functions, or the loader's. */
extern kt_cl_driver next;

/* recorder.c */

/* Opened by the first call, so a program that only lists devices leaves no trace. Null if that failed, and in a forked
 * child, where OpenCL itself no longer works. */
kt_stream *recorder_stream(void);
bool recorder_is_open(void);

/* An API call that is being timed. Its stream is null while nothing is recorded. */
typedef struct call {
    kt_stream *stream;
    int64_t start_ns;
} call;

call call_begin(void);

uint32_t thread_track(kt_stream *open);

/* The calling thread's, which the end of any call resets. */
extern _Thread_local kt_polling polling;

/* Returns when it ended. */
int64_t call_end(call call, kt_event_kind kind, const char *name, uint32_t link);

/* Gives a value as the clGet...Info calls do. */
cl_int answer(const void *value, size_t size, size_t room, void *value_out, size_t *size_out);

/* queues.c. Nothing here is freed; a queue whose handle the driver has reused takes the old one's place. */

#define PROPERTY_LIMIT 16

typedef struct device {
    kt_cl_description description;
    uint32_t index, track; /* in the stream */
    _Atomic uint32_t queue_count;

    /* The collector's. */
    kt_gpu_clock clock;
    kt_cl_calibrator calibrator;
    bool has_new_calibration;
} device;

typedef struct queue {
    device *device;
    uint32_t track;
    atomic_bool is_profiled, is_in_order;
    uint64_t stalled_pass; /* the collector's: the last pass that found one of its commands unfinished */

    /* profiling.c's */
    atomic_bool hides_profiling;                   /* the recorder turned it on, and the program must not see that */
    cl_queue_properties given[PROPERTY_LIMIT + 1]; /* the program's list */
    size_t given_count;                            /* with its final zero; 0 if it gave none */
} queue;

/* Both are null when memory runs out, or the handle is not valid. */
device *find_device(cl_device_id handle);
queue *find_queue(cl_command_queue handle);

/* Likewise, for a queue that has just been made. */
queue *adopt_queue(cl_command_queue handle);

/* Null unless the recorder knows it already. */
queue *known_queue(cl_command_queue handle);

/* waits.c */

/* For a command that the call has enqueued. `event` is the program's, or null: nothing can wait for the recorder's. */
void note_order(call call, const queue *queue, cl_uint wait_count, const cl_event *waits, const cl_event *event);

/* CL_EVENT_COMMAND_EXECUTION_STATUS */
cl_int poll_event(cl_event event, size_t room, cl_int *status, size_t *size);

/* collector.c */

typedef enum host_memory {
    HOST_MEMORY_UNKNOWN,
    HOST_MEMORY_PINNED,
    HOST_MEMORY_PAGEABLE,
} host_memory;

typedef struct operation {
    kt_cl_command command;
    queue *queue;
    kt_event_kind kind;
    uint32_t link;
    const char *name;

    size_t global_size[3], group_size[3]; /* zero where the program gave none */
    size_t bytes;
    const char *direction;
    host_memory host_memory;
    bool uses_host; /* it reads or writes the program's own memory, or runs its code */

    /* The collector's. */
    bool has_finished;
    kt_cl_times times;
} operation;

/* Takes over a reference to its event. The name is copied. */
void collector_add(kt_stream *stream, const operation *operation);

/* Writes and releases the operations that have finished. */
void collect(void);

/* CL_EVENT_REFERENCE_COUNT, less the recorder's own reference. */
cl_int get_reference_count(cl_event event, size_t room, cl_uint *count, size_t *size);

/* Waits a while for what is still running, collects, and counts the rest as dropped. */
void collector_finish(void);

/* memory.c */

/* Notes where a buffer was mapped, which is pinned memory if the driver allocated it for the host. */
void memory_note_map(cl_mem buffer, const void *address, size_t size);
host_memory memory_kind_at(const void *address);

/* Whether any buffer or image has been made in the program's own memory. */
bool memory_is_lent(void);

#endif
