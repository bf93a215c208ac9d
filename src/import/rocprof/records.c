/* From rocprofv3's records to events. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/rocprof/rocprof.h"

#include <inttypes.h>

/* HIP's calls are all traced or none. It loads a code object inside the first launch of one of its kernels. */
#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_MODULE_LOAD_CALL) |                        \
     KT_CALL_BIT(KT_EVENT_OTHER_CALL))

#define GPU_AGENT 2

/* Stream 0 is the default one or one that is not known. Its work goes by hardware queue, under ids that no stream has.
 */
#define FIRST_HARDWARE_QUEUE (UINT64_C(1) << 32)

kt_value kt_padded_value(kt_buffer *room, const char *text, size_t size)
{
    kt_buffer_clear(room);
    kt_put_bytes(room, text, size);
    kt_put_bytes(room, (char[KT_INPUT_PADDING]){0}, KT_INPUT_PADDING);
    kt_value value = {0};
    if (room->error)
        return value;
    kt_scan scan = {.end = room->bytes + size};
    return kt_scan_value(&scan, kt_skip_space(room->bytes), 0, &value) ? value : (kt_value){0};
}

uint64_t kt_rocprof_handle(const char *text, size_t size)
{
    return kt_hash_bytes(text, size) | 1;
}

void kt_rocprof_name_process(kt_rocprof *rocprof, kt_process process, kt_fields fields)
{
    /* Its times count from the machine's boot. */
    char clock[KT_PATH_SIZE];
    kt_format(clock, sizeof clock, "boot of %s", process.host ? process.host : "");
    process.clock = clock;
    rocprof->process = kt_intake_process(rocprof->intake, process, fields);
}

/* Agents */

static int64_t positive(kt_value object, const char *key)
{
    int64_t value = kt_value_integer(kt_member(object, key));
    return value > 0 ? value : KT_ABSENT;
}

void kt_rocprof_add_agent(kt_rocprof *rocprof, int64_t id, const char *json, size_t size)
{
    kt_rocprof_agent agent = {0};
    agent.is_gpu = positive(kt_padded_value(&agent.json, json, size), "type") == GPU_AGENT;
    if (!kt_intake_keep(rocprof->intake, !agent.json.error && kt_array_push(&rocprof->agents, agent)))
        kt_buffer_free(&agent.json);
    else
        kt_intake_keep(rocprof->intake, kt_map_put(&rocprof->agent_places, (uint64_t)id, rocprof->agents.count));
}

static kt_rocprof_agent *gpu_of(const kt_rocprof *rocprof, int64_t id)
{
    uint64_t place = kt_map_get(&rocprof->agent_places, (uint64_t)id);
    return place && rocprof->agents.items[place - 1].is_gpu ? &rocprof->agents.items[place - 1] : NULL;
}

static uint32_t add_device(kt_rocprof *rocprof, kt_value agent)
{
    kt_buffer name = {0};
    kt_put_value(&name,
                 kt_member(agent, kt_value_is_string(kt_member(agent, "product_name")) ? "product_name" : "name"));
    char ordinal[24];
    kt_format(ordinal, sizeof ordinal, "%" PRId64,
              KT_MAX(kt_value_integer(kt_member(agent, "logical_node_type_id")), 0));
    int64_t memory_bytes = 0;
    for (kt_members banks = kt_members_of(kt_member(agent, "mem_banks")); kt_next_member(&banks);)
        memory_bytes = KT_MAX(memory_bytes, positive(banks.value, "size_in_bytes"));
    int64_t wave_size = positive(agent, "wave_front_size");
    /* From gfx90a on, each lane of a CDNA SIMD has 512 registers. Other generations share theirs out differently. */
    int64_t target = positive(agent, "gfx_target_version");
    int64_t lanes = target >= 90010 && target < 100000 && target != 90012
                        ? kt_product(positive(agent, "simd_per_cu"), wave_size)
                        : KT_ABSENT;
    uint32_t device = kt_intake_device(
        rocprof->intake, (kt_device){rocprof->process, "rocm", kt_buffer_text(&name), .identity = ordinal},
        KT_FIELDS(
            KT_TEXT_FIELD(RECORDER, "rocprofv3"),
            KT_INTEGER_FIELD(MEMORY_BYTES, memory_bytes ? memory_bytes : KT_ABSENT),
            KT_INTEGER_FIELD(MULTIPROCESSORS, positive(agent, "cu_count")), KT_INTEGER_FIELD(WARP_SIZE, wave_size),
            KT_INTEGER_FIELD(CLOCK_HZ, kt_product(positive(agent, "max_engine_clk_fcompute"), 1000000)),
            KT_INTEGER_FIELD(THREADS_PER_MULTIPROCESSOR, kt_product(positive(agent, "max_waves_per_cu"), wave_size)),
            KT_INTEGER_FIELD(REGISTERS_PER_MULTIPROCESSOR, kt_product(lanes, 512)),
            KT_INTEGER_FIELD(SHARED_BYTES_PER_MULTIPROCESSOR, kt_product(positive(agent, "lds_size_in_kb"), 1024))));
    kt_buffer_free(&name);
    return device;
}

static uint32_t track_on(kt_rocprof *rocprof, kt_rocprof_agent *gpu, kt_track track)
{
    if (!gpu->device) {
        const char *json = kt_skip_space(gpu->json.bytes);
        size_t size = gpu->json.size - KT_INPUT_PADDING - (size_t)(json - gpu->json.bytes);
        gpu->device = 1 + add_device(rocprof, (kt_value){json, (uint32_t)size, KT_FORM_OBJECT});
    }
    track.process = rocprof->process;
    track.device = gpu->device - 1;
    return kt_intake_track(rocprof->intake, track);
}

/* Work */

void kt_rocprof_add_symbol(kt_rocprof *rocprof, int64_t id, const char *name, int64_t registers)
{
    size_t length = strlen(name) - (kt_has_suffix(name, ".kd") ? strlen(".kd") : 0);
    kt_rocprof_symbol symbol = {kt_intern(&rocprof->symbol_names, name, length), registers};
    kt_intake_keep(rocprof->intake, symbol.name != KT_NONE && kt_array_push(&rocprof->symbols, symbol) &&
                                        kt_map_put(&rocprof->symbol_places, (uint64_t)id, rocprof->symbols.count));
}

static uint32_t queue_track(kt_rocprof *rocprof, kt_rocprof_agent *gpu, int64_t stream, int64_t queue)
{
    uint64_t id = stream > 0 ? (uint64_t)stream : FIRST_HARDWARE_QUEUE + (uint64_t)KT_MAX(queue, 0);
    uint64_t key = kt_hash_mix(kt_hash_mix(0, id), (uint64_t)(gpu - rocprof->agents.items));
    uint32_t track = (uint32_t)kt_map_get(&rocprof->tracks, key);
    if (track)
        return track;
    char name[48] = "copies";
    if (stream > 0 || queue > 0)
        kt_format(name, sizeof name, stream > 0 ? "stream %" PRId64 : "hardware queue %" PRId64,
                  stream > 0 ? stream : queue);
    track = track_on(rocprof, gpu, (kt_track){KT_TRACK_QUEUE, .id = id, .name = name});
    kt_intake_keep(rocprof->intake, !track || kt_map_put(&rocprof->tracks, key, track));
    return track;
}

static void add_operation(kt_rocprof *rocprof, kt_event event, kt_rocprof_record record, kt_rocprof_agent *gpu,
                          int64_t stream, int64_t queue)
{
    if (!gpu) {
        rocprof->unplaced_count++;
        return;
    }
    uint32_t track = queue_track(rocprof, gpu, stream, queue);
    event.start_ns = record.start_ns;
    event.end_ns = record.end_ns > 0 ? record.end_ns : KT_ABSENT;
    event.link = kt_intake_link(rocprof->intake, rocprof->process, record.correlation);
    kt_intake_add(rocprof->intake, event, track);
    rocprof->has_work = true;
    if (rocprof->stream_calls.count && event.link && track)
        kt_intake_keep(rocprof->intake, kt_map_put(&rocprof->queue_of, event.link, track));
}

void kt_rocprof_add_dispatch(kt_rocprof *rocprof, const kt_rocprof_dispatch *dispatch)
{
    uint64_t place = kt_map_get(&rocprof->symbol_places, (uint64_t)dispatch->kernel);
    kt_rocprof_symbol symbol = place ? rocprof->symbols.items[place - 1] : (kt_rocprof_symbol){0, KT_ABSENT};
    kt_field fields[8] = {KT_INTEGER_FIELD(REGISTERS, symbol.registers),
                          KT_INTEGER_FIELD(SHARED_BYTES, dispatch->shared_bytes)};
    for (unsigned i = 0; i < 3; i++) {
        int64_t size = dispatch->group_size[i];
        fields[2 + i] = (kt_field){.key = KT_KEY_GROUPS_X + i,
                                   .integer = size ? (dispatch->threads[i] + size - 1) / size : KT_ABSENT};
        fields[5 + i] = (kt_field){.key = KT_KEY_GROUP_SIZE_X + i, .integer = size ? size : KT_ABSENT};
    }
    kt_rocprof_agent *gpu = gpu_of(rocprof, dispatch->agent);
    if (gpu && !dispatch->stream) {
        gpu->default_queue = gpu->votes ? gpu->default_queue : dispatch->queue;
        gpu->votes += gpu->default_queue == dispatch->queue ? 1 : -1;
    }
    kt_event kernel = {.kind = KT_EVENT_KERNEL,
                       .detail = kt_intake_detail(rocprof->intake, (kt_fields){fields, KT_COUNT(fields)})};
    kernel.name = kt_intake_string(
        rocprof->intake, symbol.name ? kt_interner_get(&rocprof->symbol_names, symbol.name).bytes : "unnamed kernel");
    add_operation(rocprof, kernel, dispatch->record, gpu, dispatch->stream, dispatch->queue);
}

void kt_rocprof_add_copy(kt_rocprof *rocprof, const kt_rocprof_copy *copy)
{
    kt_rocprof_agent *source = gpu_of(rocprof, copy->source_agent);
    kt_rocprof_agent *destination = gpu_of(rocprof, copy->destination_agent);
    bool is_on_host = !source && !destination && kt_map_get(&rocprof->agent_places, (uint64_t)copy->source_agent);
    if (is_on_host)
        return;
    const char *name = !source                 ? "Memcpy HtoD"
                       : !destination          ? "Memcpy DtoH"
                       : source == destination ? "Memcpy DtoD"
                                               : "Memcpy PtoP";
    kt_event event = {.kind = KT_EVENT_COPY, .name = kt_intake_string(rocprof->intake, name)};
    event.detail = kt_intake_detail(rocprof->intake, KT_FIELDS(KT_INTEGER_FIELD(BYTES, copy->bytes),
                                                               KT_TEXT_FIELD(DIRECTION, kt_direction_of(name))));
    kt_rocprof_agent *gpu = source ? source : destination;
    add_operation(rocprof, event, copy->record, gpu, copy->stream, gpu && !copy->stream ? gpu->default_queue : 0);
}

/* A free names no agent, and gets its device from its allocation. */
void kt_rocprof_add_allocation(kt_rocprof *rocprof, const kt_rocprof_allocation *allocation)
{
    kt_intake *intake = rocprof->intake;
    kt_rocprof_agent *gpu = allocation->is_free ? NULL : gpu_of(rocprof, allocation->agent);
    if (!gpu && !allocation->is_free)
        return;
    kt_event mark = {.start_ns = allocation->time_ns, .value = gpu ? allocation->bytes : 0};
    mark.detail = kt_intake_detail(intake, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device")));
    uint32_t track =
        gpu ? track_on(rocprof, gpu, (kt_track){.kind = KT_TRACK_DEVICE})
            : kt_intake_track(intake, (kt_track){KT_TRACK_THREAD, rocprof->process,
                                                 .id = (uint64_t)intake->trace->processes.items[rocprof->process].id});
    kt_intake_change_memory(intake, (kt_memory_change){mark, allocation->address, .is_free = allocation->is_free},
                            track);
}

/* Calls */

void kt_rocprof_add_call(kt_rocprof *rocprof, const kt_rocprof_call *call, const char *kind, const char *name)
{
    kt_intake *intake = rocprof->intake;
    bool is_hip = kt_starts_with(kind, "HIP_RUNTIME_API");
    bool is_call = is_hip || kt_starts_with(kind, "HSA_");
    if (!name || kt_starts_with(kind, "HIP_COMPILER_API") || call->thread == KT_ABSENT)
        return;
    kt_event event = {.kind = is_call ? KT_EVENT_OTHER_CALL : KT_EVENT_HOST_SCOPE,
                      .start_ns = call->record.start_ns,
                      .end_ns = call->record.end_ns,
                      .name = kt_intake_string(intake, name),
                      .link = is_call ? kt_intake_link(intake, rocprof->process, call->record.correlation) : 0};
    if (!is_call && event.start_ns == event.end_ns)
        event = (kt_event){.kind = KT_EVENT_INSTANT, .start_ns = event.start_ns, .name = event.name};
    uint32_t thread =
        kt_intake_track(intake, (kt_track){KT_TRACK_THREAD, rocprof->process, .id = (uint64_t)call->thread});
    kt_intake_add(intake, event, thread);
    rocprof->has_calls |= is_hip;
    event.track = thread & (KT_TRACK_LIMIT - 1);
    if (is_hip && (call->stream || call->event) && kt_event_is_sound(&event))
        kt_intake_keep(intake,
                       kt_array_push(&rocprof->stream_calls, (kt_stream_call){event, call->stream, call->event}));
}

void kt_rocprof_end(kt_rocprof *rocprof)
{
    kt_intake *intake = rocprof->intake;
    kt_rocprof_add_edges(rocprof);
    kt_intake_count(intake, KT_EVENT_INVALID, "the file does not describe its GPU", rocprof->unplaced_count);
    if (rocprof->has_work && !rocprof->has_calls)
        kt_intake_note(
            intake, false,
            "HIP's calls were not traced. `rocprofv3 --runtime-trace` records them, with copies and ROCTx's ranges.");
    KT_EACH(agent, &rocprof->agents) {
        if (agent->device && intake->status == KT_OK)
            kt_intake_device(intake, intake->trace->devices.items[agent->device - 1],
                             KT_FIELDS(KT_INTEGER_FIELD(VISIBLE_CALLS, rocprof->has_calls ? VISIBLE_CALLS : 0)));
        kt_buffer_free(&agent->json);
    }
    kt_array_free(&rocprof->agents);
    kt_array_free(&rocprof->symbols);
    kt_array_free(&rocprof->stream_calls);
    kt_interner_free(&rocprof->symbol_names);
    kt_map_free(&rocprof->agent_places);
    kt_map_free(&rocprof->symbol_places);
    kt_map_free(&rocprof->tracks);
    kt_map_free(&rocprof->queue_of);
}
