/* What the parts of the reader of Nsight Systems' SQLite exports share. `nsys export --lazy=false` shows the schema.
 * Any table may be absent, and columns have been added over the years. */
#ifndef KT_IMPORT_NSIGHT_H
#define KT_IMPORT_NSIGHT_H

#include "import/database.h"

/* A Python stack that was taken for the call that its thread was in. */
typedef struct kt_backtrace {
    int64_t time_ns;
    uint32_t track, stack;
} kt_backtrace;

/* What a call did about the order of work. A stream is a track, and either may be 0. */
typedef struct kt_ordering {
    uint32_t stream, event;
    bool is_record;
} kt_ordering;

typedef struct kt_nsight {
    kt_intake intake;
    kt_database database;

    /* definitions.c */
    char host[256];
    int64_t rank, world_size, end_ns;
    uint32_t driver; /* a string */
    kt_rows string_rows;
    kt_map strings, processes, ranks, gpus, devices, tracks; /* by the file's ids */

    /* synchronisation.c */
    KT_ARRAY(kt_ordering) orderings;
    kt_map ordering_of;    /* by link: a place in that, plus 1 */
    kt_map stream_flags;   /* by process and stream */
    unsigned used_streams; /* a bit for each flag */

    /* stacks.c */
    kt_rows callchain_rows;
    kt_map callchains;
    KT_ARRAY(kt_backtrace) backtraces;
} kt_nsight;

/* A serialised id has 24 bits for the thread, 24 for the process, and the machine above them. */
static inline uint64_t kt_global_process(int64_t global_id)
{
    return (uint64_t)global_id >> 24;
}

static inline uint64_t kt_pair_key(uint64_t first, int64_t second)
{
    return kt_hash_mix(kt_hash_mix(0, first), (uint64_t)second);
}

/* definitions.c. Each is added to the trace when it is first asked for: StringIds also holds the program's output. */
void kt_nsight_read_session(kt_nsight *nsight);
void kt_nsight_name_threads(kt_nsight *nsight);
const char *kt_nsight_text(kt_nsight *nsight, int64_t id); /* valid until the next; adds nothing */
uint32_t kt_nsight_string(kt_nsight *nsight, int64_t id);
uint32_t kt_nsight_process(kt_nsight *nsight, int64_t global_id);
uint32_t kt_nsight_thread(kt_nsight *nsight, int64_t global_id);
uint32_t kt_nsight_device_track(kt_nsight *nsight, int64_t global_id, int64_t device);
uint32_t kt_nsight_stream(kt_nsight *nsight, int64_t global_id, int64_t device, int64_t stream);
uint32_t kt_nsight_link(kt_nsight *nsight, uint32_t track, int64_t correlation);

void kt_nsight_read_work(kt_nsight *nsight);
void kt_nsight_read_ranges(kt_nsight *nsight);
void kt_nsight_read_calls(kt_nsight *nsight);

/* synchronisation.c. The records are read after the work, and become edges as their calls are read. */
void kt_nsight_read_streams(kt_nsight *nsight);
void kt_nsight_read_orderings(kt_nsight *nsight);
void kt_nsight_add_edges(kt_nsight *nsight, const kt_event *call, uint32_t thread);

/* stacks.c */
#define KT_PYTHON_SAMPLING_DOMAIN "Python Periodic Sampling"
#define KT_PYTHON_BACKTRACE_DOMAIN "Python Backtrace on CUDA"
void kt_nsight_read_python(kt_nsight *nsight);
uint32_t kt_nsight_stack_of_call(kt_nsight *nsight, const kt_event *call, uint32_t thread, int64_t callchain);

/* export.c: has the user's nsys turn a report into a database in the reading's scratch folder. */
kt_status kt_export_report(kt_reading *reading, char database[KT_PATH_SIZE]);

#endif
