/* What the parts of the Chrome JSON importer share while they read one document.
 *
 * A document may say what its threads and devices are after its events, or never. So events go straight into the trace
 * with the number of a lane in place of a track, and get their tracks, and their true times, once the document ends.
 *
 * Whatever grows with the events comes from their allocator, which may keep it in a file, and is gone through in order.
 */
#ifndef KT_IMPORT_CHROME_H
#define KT_IMPORT_CHROME_H

#include "analysis/model/calls.h"
#include "base/sort.h"
#include "import/chrome/entry.h"
#include "import/input.h"
#include "import/names.h"
#include "trace/trace.h"

#include <kerntime/import.h>

/* A number for each link, or 0. */
typedef KT_ARRAY(uint32_t) kt_link_table;

/* What the JSON inputs of one import have in common. */
typedef struct kt_chrome_files {
    kt_trace *trace;
    kt_scopes_on scopes_on;
    uint64_t file_number, document_count;
    kt_map fingerprints; /* of the documents so far */
    kt_events *windows;  /* see kt_reading */
    bool has_captures;
    kt_link_table kernel_names; /* of the launch calls that name their kernels, from the first capture on */
    bool is_stray;              /* the last input failed because it is no trace at all */
} kt_chrome_files;

kt_status kt_chrome_read(kt_chrome_files *files, kt_input *input, const char *name);

/* Flags that events carry only until their document ends. */
enum {
    KT_PYTHON_FRAME = 16,
    KT_XLA_EVENT = 32,
};

/* A pid or a tid. */
typedef struct kt_lane_id {
    uint64_t number; /* for text that is no number, its hash */
    uint64_t text;   /* a string, or 0 */
} kt_lane_id;

/* Interned as bytes, so it has no padding. On a device, `pid` is its ordinal and `tid` its stream. */
typedef struct kt_lane_key {
    kt_lane_id pid, tid;
    uint64_t kind; /* a kt_track_kind; KT_TRACK_NONE holds the name of a pid */
} kt_lane_key;

typedef struct kt_lane {
    kt_lane_key key;
    uint32_t name;
    uint32_t track; /* 0 until it has one */
    bool has_calls;
    uint32_t strange_category; /* a string: that of spans which name a stream and were not understood */

    /* In a document of several processes. */
    uint32_t leader;  /* the lane of a thread of its process, or 0 */
    bool is_labelled; /* a leader whose pid gives the two below */
    int32_t rank;
    int64_t process_id;
} kt_lane;

typedef struct kt_spelled_lane {
    uint64_t pid, tid; /* as they were written */
    uint32_t lane;
} kt_spelled_lane;

/* The begin or the end of a span that is written as two entries. */
typedef struct kt_edge {
    kt_event event;
    uint64_t pairing; /* edges that share this nest */
    uint32_t order;
    bool is_end;
} kt_edge;

/* A name comes thousands of times, so what it says is worked out once. Each kind is 0 until it has been. */
typedef struct kt_known_name {
    kt_call_meaning call;
    kt_event_kind kernel;
} kt_known_name;

/* One call waited for the work that a queue had been given at another call, or at the same. */
typedef struct kt_synchronisation {
    uint32_t signalling_call, waiting_call;   /* links */
    uint32_t signalling_queue, waiting_queue; /* lanes; the second is 0 if the call's thread waited */
} kt_synchronisation;

typedef struct kt_allocator_entry {
    int64_t time_ns, bytes;
    int64_t allocated_bytes, reserved_bytes; /* in all, after it */
    uint64_t address;
    uint32_t lane, order;
    uint32_t thread, stack; /* that allocated it; the first is a lane */
    bool has_address;
} kt_allocator_entry;

typedef struct kt_tally {
    uint64_t count;
    uint64_t offsets[5]; /* of the first few */
} kt_tally;

typedef struct kt_chrome {
    kt_chrome_files *files;
    kt_trace *trace;
    const char *name;
    kt_status status; /* the first failure */
    uint64_t source;  /* for kt_trace_link */
    size_t first_gpu, first_host, first_mark, first_link;
    uint64_t offset; /* of the entry being read */

    /* What the document says about itself. */
    int64_t base_ns, rank, world_size;
    const char *host, *api, *driver;
    kt_buffer device_properties, definitions; /* as JSON */
    bool is_pytorch, is_jax, is_native, is_wgpu;

    kt_interner lane_numbers;
    KT_ARRAY(kt_lane) lanes; /* lane i is item i - 1 */
    kt_spelled_lane latest_thread;
    uint32_t main_lane; /* a thread of the process that the devices belong to */

    kt_map stacks; /* by their ids in kerntime's own JSON */
    KT_ARRAY(kt_edge) edges;
    KT_ARRAY(kt_known_name) known_names; /* by string */
    KT_ARRAY(kt_synchronisation) synchronisations;
    kt_events collectives;  /* the operators that describe them */
    bool has_telling_calls; /* which say something of the work that they launch */
    KT_ARRAY(kt_allocator_entry) allocator_entries;
    kt_link_table calls; /* places in trace->host, plus 1, from first_link on */
    kt_buffer scratch;

    uint64_t entry_count, timed_count, bare_entry_count, wgpu_entry_count, unused_count;
    kt_tally broken, untimely, odd;
    uint64_t unpaired_count;
    bool is_cut, is_unclosed, has_events_key, has_damaged_header, has_full_buffer;
} kt_chrome;

/* entries.c: from entries to events. */
void kt_chrome_begin(kt_chrome *chrome, kt_chrome_files *files, const char *name);
void kt_chrome_take_entry(kt_chrome *chrome, const kt_entry *entry);
void kt_chrome_free(kt_chrome *chrome);
void kt_chrome_tally(kt_chrome *chrome, kt_tally *tally);

/* These keep the first failure in chrome->status, and give 0 or "" in place of what they could not make. */
void kt_chrome_check(kt_chrome *chrome, kt_status status);
uint32_t kt_chrome_checked(kt_chrome *chrome, uint32_t number);
uint32_t kt_chrome_string(kt_chrome *chrome, kt_value value);
const char *kt_chrome_text(kt_chrome *chrome, kt_value value);
uint32_t kt_chrome_link(kt_chrome *chrome, int64_t id);
void kt_chrome_keep(kt_chrome *chrome, bool has_succeeded); /* for a call that fails only for lack of memory */

/* The document's first call with a link, or null. The host's events must not change after the first question. */
const kt_event *kt_chrome_call(kt_chrome *chrome, uint32_t link);

/* Fills in an event's start, and its end if its kind has one. False, and counted, if they cannot be right. */
bool kt_chrome_read_times(kt_chrome *chrome, const kt_entry *entry, kt_event *event);
void kt_chrome_add(kt_chrome *chrome, kt_event event, uint32_t lane);

/* Fields on their way to a detail. */
typedef struct kt_field_list {
    size_t count;
    kt_field items[KT_FIELD_LIMIT];
} kt_field_list;

/* Leaves out a field whose value is absent. */
void kt_list_field(kt_field_list *list, kt_field field);

/* Adds each member of an object, with the prefix before its key. */
void kt_list_members(kt_chrome *chrome, kt_field_list *list, kt_value object, const char *prefix);
uint32_t kt_chrome_detail(kt_chrome *chrome, const kt_field_list *list);

/* batches.c: takes the well-formed entries that come next in a list, if there is a second core to share that with. */
void kt_chrome_take_in_batches(kt_chrome *chrome, kt_input *input, kt_entry_scanner *scanner);

/* header.c: what takes the value of a document's member with this key; null if none does. */
typedef void kt_header_reader(kt_chrome *chrome, kt_value value);
kt_header_reader *kt_header_reader_of(kt_value key);

/* lanes.c: from lanes to tracks. */
kt_lane_id kt_chrome_id(kt_chrome *chrome, kt_value value);
uint32_t kt_chrome_lane(kt_chrome *chrome, kt_lane_key key);
uint32_t kt_chrome_thread_lane(kt_chrome *chrome, const kt_entry *entry);
void kt_chrome_name_lane(kt_chrome *chrome, const kt_entry *entry);
const char *kt_chrome_lane_name(const kt_chrome *chrome, kt_lane_key key);
const char *kt_chrome_process_name(const kt_chrome *chrome, kt_lane_id pid);
uint32_t kt_chrome_make_track(kt_chrome *chrome, uint32_t number);

static inline kt_lane *kt_lane_at(const kt_chrome *chrome, uint32_t lane)
{
    return &chrome->lanes.items[lane - 1];
}

/* settle.c: the end of a document. */
kt_status kt_chrome_settle(kt_chrome *chrome);

/* The dialects. A take returns false for an entry that is not its own; a settle runs before lanes become tracks. */
bool kt_pytorch_take(kt_chrome *chrome, const kt_entry *entry, char phase);
void kt_pytorch_settle(kt_chrome *chrome);
void kt_pytorch_describe_device(kt_chrome *chrome, uint64_t ordinal, kt_device *device, kt_field_list *fields);

kt_call_meaning kt_pytorch_look_up(kt_chrome *chrome, uint32_t name);
kt_lane_id kt_pytorch_device(kt_chrome *chrome, const kt_entry *entry, kt_value ordinal);
uint32_t kt_pytorch_queue(kt_chrome *chrome, const kt_entry *entry, kt_value stream);

void kt_strangers_take(kt_chrome *chrome, const kt_entry *entry);
void kt_strangers_settle(kt_chrome *chrome);

/* Lists a collective's size and ranks, and gives its KT_KEY_COLLECTIVE or null. */
const char *kt_pytorch_list_collective(kt_chrome *chrome, const kt_entry *entry, kt_field_list *fields);
void kt_launches_take_collective(kt_chrome *chrome, const kt_entry *entry, kt_event span, uint32_t lane);
uint32_t kt_launches_describe_copy(kt_chrome *chrome, const kt_entry *entry);
void kt_launches_settle(kt_chrome *chrome);

void kt_captures_take_call(kt_chrome *chrome, const kt_entry *entry, const kt_event *call, unsigned traits);
kt_status kt_captures_join(kt_chrome_files *files); /* after the last input */

void kt_synchronisation_take(kt_chrome *chrome, const kt_entry *entry);
void kt_backward_flow_take(kt_chrome *chrome, const kt_entry *entry, char phase);
void kt_synchronisation_settle(kt_chrome *chrome);

/* The string of the label that a pid begins with, or 0. */
uint32_t kt_merged_label(kt_chrome *chrome, kt_value pid);
void kt_merged_settle(kt_chrome *chrome);

void kt_allocator_take(kt_chrome *chrome, const kt_entry *entry);
void kt_allocator_settle(kt_chrome *chrome);

bool kt_jax_take(kt_chrome *chrome, const kt_entry *entry, char phase);
void kt_jax_settle(kt_chrome *chrome);

bool kt_native_take(kt_chrome *chrome, const kt_entry *entry);
void kt_native_settle(kt_chrome *chrome);

void kt_generic_take(kt_chrome *chrome, const kt_entry *entry, char phase);
void kt_generic_settle(kt_chrome *chrome);

void kt_bare_scopes_count(kt_chrome *chrome, const kt_entry *entry);
void kt_bare_scopes_settle(kt_chrome *chrome);

void kt_python_frames_settle(kt_chrome *chrome);

#endif
