/* The row in the registry for what torch.cuda.memory._dump_snapshot writes. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/snapshot/snapshot.h"

#define DEVICE_LIMIT 256

/* With these, no sum of sizes and no address overflows. */
#define BYTES_LIMIT (INT64_C(1) << 60)
#define ADDRESS_LIMIT (INT64_C(1) << 61)

typedef struct snapshot {
    kt_intake intake;
    kt_pickle pickle;
    uint32_t *meanings; /* for each container, what has been made of it, plus 1: a frame, a stack, or just 0 */
    kt_allocator_record records[DEVICE_LIMIT];
    int64_t total_bytes, invalid_count;
    int64_t first_ns, last_ns;
    uint64_t hash; /* of its steps: a snapshot names no process, and its copies and conversions must get the same */
} snapshot;

static bool recognises(const kt_input *input, const char *path)
{
    (void)path;
    return kt_has_at(input, 0, "\x80") && input->next[1] >= 2 && input->next[1] <= 5;
}

/* A list that is in the pickle twice is read once, or else a small file could stand for an endless one. */
static kt_pickled_items read_once(snapshot *snapshot, kt_pickled list)
{
    if (list.type != KT_PICKLED_LIST || snapshot->meanings[list.value])
        return (kt_pickled_items){0};
    snapshot->meanings[list.value] = 1;
    return kt_pickled_list(&snapshot->pickle, list);
}

/* Frames of C++ are the allocator's and the dispatcher's, and say nothing of the program. */
static bool is_python(const char *file, int64_t line)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".cuh", ".tcc", ".S", ".so"};
    const char *ending = strrchr(file, '.');
    for (size_t i = 0; ending && i < KT_COUNT(endings); i++)
        if (!strcmp(ending, endings[i]))
            return false;
    return line > 0 && line <= UINT32_MAX && *file && strcmp(file, "??") != 0;
}

static uint32_t frame_of(snapshot *snapshot, kt_pickled frame)
{
    const kt_pickle *pickle = &snapshot->pickle;
    if (frame.type != KT_PICKLED_DICTIONARY)
        return 0;
    uint32_t *known = &snapshot->meanings[frame.value];
    if (!*known) {
        int64_t line = kt_pickled_integer(pickle, frame, "line");
        char function[512];
        char file[KT_PATH_SIZE];
        kt_format(function, sizeof function, "%.511s", kt_pickled_text(pickle, frame, "name"));
        kt_format(file, sizeof file, "%.4095s", kt_pickled_text(pickle, frame, "filename"));
        kt_stack_frame named = {function, file, .line = (uint32_t)line};
        *known = 1 + (is_python(file, line) ? kt_intake_frame(&snapshot->intake, named) : 0);
    }
    return *known - 1;
}

static uint32_t stack_of(snapshot *snapshot, kt_pickled owner)
{
    kt_pickled list = kt_pickled_member(&snapshot->pickle, owner, "frames");
    if (list.type != KT_PICKLED_LIST)
        return 0;
    uint32_t *known = &snapshot->meanings[list.value];
    if (!*known) {
        kt_pickled_items frames = kt_pickled_list(&snapshot->pickle, list);
        uint32_t stack = 0;
        for (uint32_t i = frames.count; i--;)
            stack = kt_intake_stack(&snapshot->intake, stack, frame_of(snapshot, frames.items[i]));
        *known = 1 + stack;
    }
    return *known - 1;
}

static bool add_step(snapshot *snapshot, kt_allocator_steps *steps, kt_allocator_step step)
{
    if (step.bytes < 0 || step.bytes > BYTES_LIMIT - snapshot->total_bytes || step.address < 0 ||
        step.address > ADDRESS_LIMIT) {
        snapshot->invalid_count++;
        return false;
    }
    snapshot->total_bytes += step.bytes;
    snapshot->hash = kt_hash_mix(snapshot->hash, kt_hash_mix((uint64_t)step.time_ns, (uint64_t)step.address));
    snapshot->hash = kt_hash_mix(snapshot->hash, (uint64_t)step.bytes);
    return kt_intake_keep(&snapshot->intake, kt_array_push(steps, step));
}

/* Autograd's threads have no frames. They work for the call of backward() that made the last allocation with any. */
static uint32_t stack_or_backward(snapshot *snapshot, kt_pickled entry, uint32_t *backward)
{
    const kt_tables *tables = &snapshot->intake.trace->tables;
    uint32_t stack = stack_of(snapshot, entry);
    if (stack)
        *backward =
            strstr(kt_stack_frame_at(tables, kt_stack_node_at(tables, stack).frame).file, "torch/autograd/__init__.py")
                ? stack
                : 0;
    return stack ? stack : *backward;
}

/* Before PyTorch 2.2 entries have no times, and are shown a microsecond apart. */
static void read_history(snapshot *snapshot, kt_pickled list, kt_allocator_record *record)
{
    static const char *const actions[] = {"alloc",        "free_requested", "free_completed", "segment_alloc",
                                          "segment_free", "segment_map",    "segment_unmap",  "oom"};
    const kt_pickle *pickle = &snapshot->pickle;
    kt_pickled_items entries = read_once(snapshot, list);
    int64_t time_ns = 0;
    uint32_t backward = 0;
    KT_EACH(entry, &entries) {
        const char *name = kt_pickled_text(pickle, *entry, "action");
        kt_allocator_action action = 0;
        while (action < KT_COUNT(actions) && strcmp(name, actions[action]) != 0)
            action++;
        if (action == KT_COUNT(actions))
            continue;
        int64_t time_us = kt_pickled_integer(pickle, *entry, "time_us");
        bool is_timed = time_us >= 0 && time_us < KT_TIME_LIMIT_NS / KT_MICROSECOND;
        time_ns = is_timed ? KT_MAX(time_ns, time_us * KT_MICROSECOND) : time_ns + KT_MICROSECOND;
        snapshot->first_ns = KT_MIN(snapshot->first_ns, time_ns);
        snapshot->last_ns = KT_MAX(snapshot->last_ns, time_ns);
        kt_allocator_step step = {time_ns, .bytes = kt_pickled_integer(pickle, *entry, "size"), .action = action};
        if (action != KT_ACTION_REFUSE)
            step.address = kt_pickled_integer(pickle, *entry, "addr");
        if (action == KT_ACTION_ALLOCATE || action == KT_ACTION_REFUSE)
            step.stack = stack_or_backward(snapshot, *entry, &backward);
        add_step(snapshot, &record->history, step);
    }
}

static void read_segment(snapshot *snapshot, kt_pickled segment)
{
    const kt_pickle *pickle = &snapshot->pickle;
    uint64_t device = (uint64_t)kt_pickled_integer(pickle, segment, "device");
    bool is_expandable = kt_pickled_integer(pickle, segment, "is_expandable") > 0;
    kt_allocator_step step = {KT_MIN(snapshot->first_ns, snapshot->last_ns),
                              kt_pickled_integer(pickle, segment, "address"),
                              kt_pickled_integer(pickle, segment, "total_size"),
                              .action = is_expandable ? KT_ACTION_MAP : KT_ACTION_ADD_SEGMENT};
    snapshot->invalid_count += device >= DEVICE_LIMIT;
    if (device >= DEVICE_LIMIT || !add_step(snapshot, &snapshot->records[device].end, step))
        return;
    kt_allocator_record *record = &snapshot->records[device];
    int64_t free_bytes = step.bytes;
    int64_t total_bytes = step.bytes;
    kt_pickled_items blocks = read_once(snapshot, kt_pickled_member(pickle, segment, "blocks"));
    KT_EACH(block, &blocks) {
        const char *state = kt_pickled_text(pickle, *block, "state");
        kt_pickled_items uses = kt_pickled_list(pickle, kt_pickled_member(pickle, *block, "history")); /* before 2.1 */
        step.bytes = kt_pickled_integer(pickle, *block, "size");
        step.action = strcmp(state, "active_allocated") == 0 ? KT_ACTION_ALLOCATE : KT_ACTION_FREE;
        step.stack = stack_of(snapshot, uses.count ? uses.items[0] : *block);
        if (step.bytes < 0 || step.bytes > total_bytes || step.address > ADDRESS_LIMIT)
            break;
        if (strcmp(state, "inactive") != 0 && add_step(snapshot, &record->end, step))
            free_bytes -= step.bytes;
        step.address += step.bytes;
    }
    record->stranded_bytes += free_bytes < total_bytes ? KT_MAX(free_bytes, 0) : 0;
}

static kt_allocator_settings read_settings(const kt_pickle *pickle)
{
    kt_pickled stated = kt_pickled_member(pickle, pickle->root, "allocator_settings");
    kt_pickled divisions = kt_pickled_member(pickle, stated, "roundup_power2_divisions");
    kt_allocator_settings settings = {.unsplit_bytes = kt_pickled_integer(pickle, stated, "max_split_size")};
    for (int i = 0; i < KT_ROUNDING_COUNT; i++) {
        char megabytes[16];
        kt_format(megabytes, sizeof megabytes, "%d", 1 << i);
        settings.divisions[i] = kt_pickled_integer(pickle, divisions, megabytes);
    }
    return settings;
}

/* The ends of an optimizer's steps are those of the program's. */
static void add_steps(snapshot *snapshot, uint32_t process)
{
    kt_intake *intake = &snapshot->intake;
    const kt_pickle *pickle = &snapshot->pickle;
    uint32_t thread = kt_intake_track(intake, (kt_track){KT_TRACK_THREAD, process, .name = "allocator"});
    kt_pickled_items annotations = read_once(snapshot, kt_pickled_member(pickle, pickle->root, "external_annotations"));
    kt_event step = {.kind = KT_EVENT_FRAME, .name = kt_intake_string(intake, "Optimizer.step")};
    const char *optimizer = NULL;
    KT_EACH(annotation, &annotations) {
        const char *name = kt_pickled_text(pickle, *annotation, "name");
        if (!kt_starts_with(name, "Optimizer.step#") || (optimizer && name != optimizer) ||
            strcmp(kt_pickled_text(pickle, *annotation, "stage"), "END") != 0)
            continue;
        optimizer = name;
        step.start_ns = step.end_ns;
        step.end_ns = kt_product(kt_pickled_integer(pickle, *annotation, "time_us"), KT_MICROSECOND);
        if (step.start_ns >= snapshot->first_ns && step.end_ns > step.start_ns && step.end_ns <= snapshot->last_ns)
            kt_intake_add(intake, step, thread);
    }
}

/* The file does not say whose it is, so its own name and number keep its devices apart from another rank's. */
static void replay_devices(snapshot *snapshot)
{
    kt_intake *intake = &snapshot->intake;
    kt_allocator_settings settings = read_settings(&snapshot->pickle);
    const char *slash = strrchr(intake->reading->path, '/');
    kt_process owner = {.id = (int64_t)(snapshot->hash % INT32_MAX) + 1, .rank = -1};
    uint32_t process = kt_intake_process(intake, owner, (kt_fields){0});
    if (snapshot->first_ns <= snapshot->last_ns)
        add_steps(snapshot, process);
    for (int ordinal = 0; ordinal < DEVICE_LIMIT; ordinal++) {
        const kt_allocator_record *record = &snapshot->records[ordinal];
        if (!record->history.count && !record->end.count)
            continue;
        char identity[48];
        kt_format(identity, sizeof identity, "%d in snapshot %d", ordinal, (int)owner.id);
        uint32_t device = kt_intake_device(
            intake, (kt_device){process, .name = slash ? slash + 1 : intake->reading->path, .identity = identity},
            KT_FIELDS(KT_TEXT_FIELD(RECORDER, KT_SNAPSHOT_RECORDER)));
        kt_track track = {KT_TRACK_DEVICE, process, .device = device};
        kt_replay_allocator(intake, kt_intake_track(intake, track), record, &settings);
    }
}

static void read_devices(snapshot *snapshot)
{
    kt_intake *intake = &snapshot->intake;
    const kt_pickle *pickle = &snapshot->pickle;
    /* torch.cuda.memory_snapshot() gives the segments alone. */
    kt_pickled_items bare = kt_pickled_list(pickle, pickle->root);
    bool is_bare = bare.count && kt_pickled_member(pickle, bare.items[0], "blocks").type == KT_PICKLED_LIST;
    kt_pickled listed = is_bare ? pickle->root : kt_pickled_member(pickle, pickle->root, "segments");
    if (listed.type != KT_PICKLED_LIST) {
        intake->reading->is_stray = true;
        intake->status = kt_fail(KT_ERROR_FORMAT, "it is a pickle, but not a snapshot of PyTorch's memory");
        return;
    }
    kt_pickled_items histories = read_once(snapshot, kt_pickled_member(pickle, pickle->root, "device_traces"));
    for (uint32_t i = 0; i < KT_MIN(histories.count, DEVICE_LIMIT); i++)
        read_history(snapshot, histories.items[i], &snapshot->records[i]);
    kt_pickled_items segments = read_once(snapshot, listed);
    KT_EACH(segment, &segments)
        read_segment(snapshot, *segment);
    replay_devices(snapshot);
    kt_intake_count(intake, KT_EVENT_INVALID, "its address, size or device cannot be right", snapshot->invalid_count);
    if (snapshot->first_ns > snapshot->last_ns)
        kt_intake_note(intake, false,
                       "The snapshot has no history, so its peak is what was held when it was taken. Call "
                       "torch.cuda.memory._record_memory_history() first.");
}

static kt_status read_snapshot(kt_reading *reading)
{
    snapshot snapshot = {.first_ns = INT64_MAX};
    kt_intake *intake = &snapshot.intake;
    kt_intake_open(intake, reading);
    kt_intake_check(intake, kt_pickle_read(&snapshot.pickle, reading->input));
    reading->is_stray = snapshot.pickle.holds_objects;
    snapshot.meanings = kt_allocate(NULL, snapshot.pickle.containers.count + 1, sizeof *snapshot.meanings);
    if (kt_intake_keep(intake, snapshot.meanings) && intake->status == KT_OK)
        read_devices(&snapshot);
    for (size_t i = 0; i < DEVICE_LIMIT; i++) {
        kt_array_free(&snapshot.records[i].history);
        kt_array_free(&snapshot.records[i].end);
    }
    kt_free(NULL, snapshot.meanings);
    kt_pickle_free(&snapshot.pickle);
    return kt_intake_close(intake);
}

const kt_format_reader kt_snapshot_reader = {.recognises = recognises, .read = read_snapshot};
