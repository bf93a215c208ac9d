/* Takes one file's events from a reader that knows their tracks as it goes, and packs them into the source's index a
 * few thousand at a time, so that memory does not grow with their number.
 *
 * The first failure sticks in `status`. After it the calls do nothing and give 0, so a reader checks only in its loops.
 */
#ifndef KT_IMPORT_INTAKE_H
#define KT_IMPORT_INTAKE_H

#include "import/formats.h"
#include "trace/encoder.h"
#include "trace/reader.h"

/* An allocation or a free, until all are known and can be paired. */
typedef struct kt_memory_change {
    kt_event mark; /* of a free, `value` is 0 if the file does not give the size */
    uint64_t address;
    int64_t total_bytes; /* what its device's allocator holds after it, or 0 if the file does not say */
    bool is_free;
    uint32_t order;
} kt_memory_change;

typedef struct kt_intake {
    kt_reading *reading;
    kt_trace *trace;
    kt_status status;
    int64_t base_ns; /* added to every time */
    char user[64];   /* whose name the file's paths may hold, if it says */

    kt_events batch, extents; /* an extent for each process */
    kt_encoder *encoder;
    kt_reader indexer;
    kt_buffer packed;
    kt_map link_pages;
    KT_ARRAY(kt_memory_change) changes;
    int64_t untimely_count;
} kt_intake;

/* Close it whether or not anything fails. Closing returns the first failure. */
void kt_intake_open(kt_intake *intake, kt_reading *reading);
kt_status kt_intake_close(kt_intake *intake);

void kt_intake_check(kt_intake *intake, kt_status status);

/* For the result of a call that fails only for lack of memory, such as kt_array_push. */
bool kt_intake_keep(kt_intake *intake, bool has_succeeded);

/* For a number from the trace or its tables, which may be KT_NONE. */
uint32_t kt_intake_number(kt_intake *intake, uint32_t number);

uint32_t kt_intake_string(kt_intake *intake, const char *text);

/* Leaves out the fields whose values are absent. */
uint32_t kt_intake_detail(kt_intake *intake, kt_fields fields);
uint32_t kt_intake_process(kt_intake *intake, kt_process process, kt_fields fields);
uint32_t kt_intake_device(kt_intake *intake, kt_device device, kt_fields fields);
uint32_t kt_intake_track(kt_intake *intake, kt_track track);

/* The stack with one more frame. The frame's paths lose the name of their user. */
uint32_t kt_intake_frame(kt_intake *intake, kt_stack_frame frame);
uint32_t kt_intake_stack(kt_intake *intake, uint32_t parent, uint32_t frame);
uint32_t kt_intake_with_stack(kt_intake *intake, uint32_t detail, uint32_t stack);

/* The link of what a process calls `id`; 0 for an id that is not positive. */
uint32_t kt_intake_link(kt_intake *intake, uint32_t process, int64_t id);

/* Counts and leaves out an event whose times cannot be right. */
void kt_intake_add(kt_intake *intake, kt_event event, uint32_t track);

/* Adds a KT_EVENT_MEMORY, in any order of time. A free gets the link and the size of its address's allocation. */
void kt_intake_change_memory(kt_intake *intake, kt_memory_change change, uint32_t track);
void kt_intake_pair_changes(kt_intake *intake);

void kt_intake_count(kt_intake *intake, kt_event_kind kind, const char *reason, int64_t count);
#define kt_intake_note(intake, is_loss, ...) \
    kt_intake_check(intake, kt_trace_add_note((intake)->trace, is_loss, __VA_ARGS__))

#endif
