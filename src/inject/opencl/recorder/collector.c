/* Holds the events of enqueued commands until they finish, then writes their operations. */
#include "inject/opencl/recorder/recorder.h"

#include "base/os/process.h"
#include "inject/ending.h"

#include <string.h>

#define PENDING_LIMIT ((size_t)1 << 18)

/* A driver's callback may call a hook while it holds a lock that the collector wants, so no wait is for ever. */
#define PATIENCE_NS (200 * KT_MILLISECOND)

/* At the end, commands that the driver has not taken up after this long are not going to run. */
#define LONGEST_START_NS (50 * KT_MILLISECOND)

typedef KT_ARRAY(operation) operations;

static struct {
    kt_mutex lock;
    operations added;
    kt_interner names;
    size_t pending_count;
} inbox;

static struct {
    kt_mutex lock;
    operations pending;
    uint64_t pass;
} collector;

/* Releasing an event can run the program's callbacks, which may come back here. */
static _Thread_local bool is_collecting;

static void wait_for_last_commands(void *unused);

void collector_add(kt_stream *stream, const operation *operation)
{
    /* The main thread's end is the earliest sign of an exit. */
    static _Thread_local bool has_added;
    if (KT_UNLIKELY(!has_added) && kt_thread_id() == kt_process_id())
        kt_at_thread_end(wait_for_last_commands);
    has_added = true;

    kt_lock(&inbox.lock);
    uint32_t name = kt_intern(&inbox.names, operation->name, strlen(operation->name));
    bool has_room = inbox.pending_count < PENDING_LIMIT;
    bool is_added = has_room && name != KT_NONE && kt_array_push(&inbox.added, *operation);
    if (is_added) {
        kt_array_last(&inbox.added)->name = kt_interner_get(&inbox.names, name).bytes;
        inbox.pending_count++;
    }
    kt_unlock(&inbox.lock);
    if (!is_added) {
        next.clReleaseEvent(operation->command.event);
        kt_stream_count(stream, KT_EVENT_DROPPED,
                        has_room ? "memory ran out" : "too many OpenCL commands were unfinished", 1);
    }
}

/* Writing one operation */

typedef struct field_list {
    kt_field items[10];
    size_t count;
} field_list;

static void add_integer(field_list *fields, kt_key key, size_t value)
{
    fields->items[fields->count++] = (kt_field){.key = key, .type = KT_INTEGER, .integer = (int64_t)value};
}

/* When the driver picks the size of the groups it does not tell, so only the number of work-items is known. */
static field_list describe(const operation *operation)
{
    field_list fields = {0};
    for (int axis = 0; axis < 3 && operation->group_size[axis]; axis++) {
        size_t size = operation->group_size[axis];
        add_integer(&fields, KT_KEY_GROUPS_X + axis,
                    operation->global_size[axis] / size + !!(operation->global_size[axis] % size));
        add_integer(&fields, KT_KEY_GROUP_SIZE_X + axis, size);
    }
    if (operation->kind == KT_EVENT_KERNEL && operation->global_size[0]) {
        add_integer(&fields, KT_KEY_CUSTOM,
                    operation->global_size[0] * operation->global_size[1] * operation->global_size[2]);
        kt_array_last(&fields)->custom = "work_items";
    }
    if (operation->bytes)
        add_integer(&fields, KT_KEY_BYTES, operation->bytes);
    if (operation->direction)
        fields.items[fields.count++] = KT_TEXT_FIELD(DIRECTION, operation->direction);
    if (operation->host_memory != HOST_MEMORY_UNKNOWN)
        add_integer(&fields, KT_KEY_PAGEABLE, operation->host_memory == HOST_MEMORY_PAGEABLE);
    return fields;
}

static void read_operation(operation *operation)
{
    device *device = operation->queue->device;
    operation->times = kt_cl_read_times(&next, operation->command.event);
    if (operation->times.timing == KT_TIMING_VALID)
        device->has_new_calibration |= kt_cl_calibrate(&device->clock, &device->calibrator, &next, &operation->command,
                                                       &operation->times, kt_now_ns());
}

static void write_calibration(kt_stream *stream, device *device, int64_t at_ns)
{
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_CALIBRATION,
                                       .track = device->track,
                                       .start_ns = at_ns,
                                       .value = device->clock.error_ns});
    if (device->clock.is_estimated)
        kt_stream_describe_device(stream, device->index, KT_FIELDS(KT_INTEGER_FIELD(CLOCK_ESTIMATED, 1)));
    device->has_new_calibration = false;
}

static void write_operation(kt_stream *stream, const operation *operation)
{
    const kt_cl_times *times = &operation->times;
    device *device = operation->queue->device;
    if (times->timing != KT_TIMING_VALID) {
        kt_stream_count(stream, times->timing == KT_TIMING_INVALID ? KT_EVENT_INVALID : KT_EVENT_DROPPED, times->reason,
                        1);
        return;
    }
    int64_t start_ns = kt_gpu_clock_to_host(&device->clock, times->start, 64, operation->command.before_ns);
    if (device->has_new_calibration)
        write_calibration(stream, device, start_ns);
    field_list fields = describe(operation);
    kt_stream_add(stream, &(kt_record){.kind = operation->kind,
                                       .track = operation->queue->track,
                                       .link = operation->link,
                                       .start_ns = start_ns,
                                       .end_ns = start_ns + (int64_t)(times->end - times->start),
                                       .name = operation->name,
                                       .fields = {fields.items, fields.count}});
}

/* Collecting */

/* False if this thread must go without. */
static bool lock_collector(void)
{
    if (is_collecting || !recorder_is_open())
        return false;
    for (int64_t waited_ns = 0; !kt_try_lock(&collector.lock); waited_ns += 50 * KT_MICROSECOND) {
        if (waited_ns >= PATIENCE_NS)
            return false;
        kt_sleep_ns(50 * KT_MICROSECOND);
    }
    is_collecting = true;
    return true;
}

static void unlock_collector(void)
{
    is_collecting = false;
    kt_unlock(&collector.lock);
}

static void empty_inbox(void)
{
    operations *pending = &collector.pending;
    kt_lock(&inbox.lock);
    if (inbox.added.count && kt_array_reserve(pending, pending->count + inbox.added.count)) {
        memcpy(&pending->items[pending->count], inbox.added.items, inbox.added.count * sizeof(operation));
        pending->count += inbox.added.count;
        inbox.added.count = 0;
    }
    kt_unlock(&inbox.lock);
}

/* On an in-order queue, no command behind an unfinished one need be asked. */
static bool has_finished(const operation *operation)
{
    queue *queue = operation->queue;
    if (queue->stalled_pass == collector.pass)
        return false;
    if (kt_cl_has_finished(&next, operation->command.event))
        return true;
    if (queue->is_in_order)
        queue->stalled_pass = collector.pass;
    return false;
}

/* All are read before any is written, so that each gets the best calibration among them. */
static void collect_locked(void)
{
    empty_inbox();
    collector.pass++;
    KT_EACH(operation, &collector.pending)
        if ((operation->has_finished = has_finished(operation)))
            read_operation(operation);
    size_t kept = 0;
    KT_EACH(operation, &collector.pending) {
        if (operation->has_finished) {
            write_operation(recorder_stream(), operation);
            next.clReleaseEvent(operation->command.event);
        } else {
            collector.pending.items[kept++] = *operation;
        }
    }
    kt_lock(&inbox.lock);
    inbox.pending_count -= collector.pending.count - kept;
    kt_unlock(&inbox.lock);
    collector.pending.count = kept;
}

void collect(void)
{
    if (lock_collector()) {
        collect_locked();
        unlock_collector();
    }
}

cl_int get_reference_count(cl_event event, size_t room, cl_uint *count, size_t *size)
{
    bool is_locked = lock_collector();
    if (is_locked)
        empty_inbox();
    cl_int error = next.clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, room, count, size);
    if (is_locked) {
        KT_EACH(operation, &collector.pending)
            if (error == CL_SUCCESS && operation->command.event == event)
                --*count;
        unlock_collector();
    }
    return error;
}

/* The end */

typedef enum outlook {
    OUTLOOK_OVER, /* nothing is left, or nothing may be waited for */
    OUTLOOK_QUEUED,
    OUTLOOK_RUNNING,
} outlook;

/* The program's memory may be gone by now, main's stack for one, so a command that uses it is given no time to run. */
static outlook collect_and_look_ahead(void)
{
    if (!lock_collector())
        return OUTLOOK_OVER;
    collect_locked();
    bool is_over = !collector.pending.count || memory_is_lent();
    bool is_running = false;
    KT_EACH(operation, &collector.pending) {
        cl_int status = CL_QUEUED;
        if (!is_running)
            next.clGetEventInfo(operation->command.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                NULL);
        is_running |= status != CL_QUEUED;
        is_over |= operation->uses_host;
    }
    unlock_collector();
    if (is_over)
        return OUTLOOK_OVER;
    return is_running ? OUTLOOK_RUNNING : OUTLOOK_QUEUED;
}

static void wait_for_last_commands(void *unused)
{
    (void)unused;
    static _Atomic int64_t waited_ns;
    int64_t running_ns = kt_now_ns();
    while (waited_ns < KT_LAST_WAIT_NS && !kt_held_locks) {
        int64_t now_ns = kt_now_ns();
        outlook outlook = collect_and_look_ahead();
        if (outlook == OUTLOOK_RUNNING)
            running_ns = now_ns;
        if (outlook == OUTLOOK_OVER || now_ns - running_ns > LONGEST_START_NS)
            return;
        kt_sleep_ns(KT_LAST_WAIT_STEP_NS);
        waited_ns += kt_now_ns() - now_ns;
    }
}

void collector_finish(void)
{
    wait_for_last_commands(NULL);
    collect();
    kt_lock(&inbox.lock);
    size_t unfinished = inbox.pending_count;
    kt_unlock(&inbox.lock);
    if (recorder_is_open())
        kt_stream_count(recorder_stream(), KT_EVENT_DROPPED, "the program ended before the command did",
                        (int64_t)unfinished);
}
