#include "inject/cuda/nvtx.h"

#include "base/text.h"
#include "inject/cuda/attachment.h"
#include "inject/cuda/devices.h"
#include "inject/cuda/driver.h"
#include "inject/cuda/nccl.h"
#include "inject/cuda/recorder.h"
#include "inject/cuda/threads.h"

#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>

#define STACK_LIMIT 64 /* later domains share the last stack */
#define TRIGGERS_BIT (UINT64_C(1) << 62)

typedef struct registered_string {
    struct registered_string *next;
    char text[];
} registered_string;

/* Both lists have the newest first, and no lock, so that a forked child may add to them too. */
static nvtx_domain default_domain;
static nvtx_domain *_Atomic domains = &default_domain;
static registered_string *_Atomic strings;
static _Atomic uint32_t last_range;

static _Thread_local struct {
    uint32_t depths[STACK_LIMIT];
    const uint32_t *trigger_stack; /* where the range that --trigger names is open, if it is */
    uint32_t trigger_depth;
    uint32_t nccl_depth;
} this_thread;

/* Room for text that has to be converted. */
typedef struct scratch {
    char bytes[ENTRY_TEXT_LIMIT + 8];
} scratch;

static const char *narrow(const wchar_t *wide, scratch *scratch)
{
    kt_buffer text = {.bytes = scratch->bytes, .capacity = sizeof scratch->bytes};
    for (; wide && *wide && text.size < ENTRY_TEXT_LIMIT; wide++) {
        uint32_t character = (uint32_t)*wide;
        kt_put_utf8(&text, character <= 0x10ffff ? character : KT_REPLACEMENT_CHARACTER);
    }
    scratch->bytes[text.size] = 0;
    return scratch->bytes;
}

static const char *message_text(int32_t type, nvtxMessageValue_t message, scratch *scratch)
{
    switch (type) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(message.unicode, scratch);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)message.registered;
    default:
        return NULL;
    }
}

static const char *event_text(const nvtxEventAttributes_t *event, scratch *scratch)
{
    return event && event->size >= sizeof *event ? message_text(event->messageType, event->message, scratch) : NULL;
}

static const nvtx_domain *domain_of(nvtxDomainHandle_t handle)
{
    return handle ? (const nvtx_domain *)handle : &default_domain;
}

static void add(entry_type type, const nvtx_domain *domain, uint32_t id, const char *text)
{
    if (!domain->is_ours && recorder_is_live())
        threads_add_text(
            (thread_entry){.type = type, .id = id, .ticks = kt_clock_ticks(&recorder.clock), .subject = domain}, text);
}

static const char *or_unnamed(const char *text)
{
    return text ? text : "unnamed";
}

static bool is_trigger(const char *text)
{
    return recorder.control->trigger == KT_TRIGGER_SCOPE && text &&
           !strncmp(text, recorder.control->trigger_scope, sizeof recorder.control->trigger_scope);
}

static uint32_t *depth_in(const nvtx_domain *domain)
{
    return &this_thread.depths[KT_MIN(domain->number, STACK_LIMIT - 1)];
}

static int push(nvtxDomainHandle_t handle, const char *text)
{
    const nvtx_domain *domain = domain_of(handle);
    uint32_t *depth = depth_in(domain);
    if (KT_UNLIKELY(is_trigger(text)) && !this_thread.trigger_stack) {
        this_thread.trigger_stack = depth;
        this_thread.trigger_depth = *depth;
        kt_stream_trigger(recorder.stream, true);
    }
    this_thread.nccl_depth += domain->is_nccls;
    add(ENTRY_PUSH, domain, *depth, or_unnamed(text));
    return (int)(*depth)++;
}

static int domain_pop(nvtxDomainHandle_t handle)
{
    const nvtx_domain *domain = domain_of(handle);
    uint32_t *depth = depth_in(domain);
    if (!*depth)
        return -1;
    this_thread.nccl_depth -= domain->is_nccls && this_thread.nccl_depth;
    add(ENTRY_POP, domain, --*depth, NULL);
    if (KT_UNLIKELY(this_thread.trigger_stack == depth) && this_thread.trigger_depth == *depth) {
        this_thread.trigger_stack = NULL;
        kt_stream_trigger(recorder.stream, false);
    }
    return (int)*depth;
}

static nvtxRangeId_t start(nvtxDomainHandle_t handle, const char *text)
{
    uint32_t id = atomic_fetch_add_explicit(&last_range, 1, memory_order_relaxed) % UINT32_MAX + 1;
    bool triggers = is_trigger(text);
    if (triggers)
        kt_stream_trigger(recorder.stream, true);
    add(ENTRY_START, domain_of(handle), id, or_unnamed(text));
    return id | (triggers ? TRIGGERS_BIT : 0);
}

static void domain_end(nvtxDomainHandle_t handle, nvtxRangeId_t id)
{
    if ((uint32_t)id)
        add(ENTRY_END, domain_of(handle), (uint32_t)id, NULL);
    if (id & TRIGGERS_BIT)
        kt_stream_trigger(recorder.stream, false);
}

static void mark(nvtxDomainHandle_t handle, const char *text)
{
    add(ENTRY_MARK, domain_of(handle), 0, or_unnamed(text));
}

/* NVTX has each of these in four forms: for bytes, wide text, attributes, and attributes in a domain. */
#define DEFINE_FORMS(result, gives, action)                                                      \
    static result action##_bytes(const char *text)                                               \
    {                                                                                            \
        gives action(NULL, text);                                                                \
    }                                                                                            \
    static result action##_wide(const wchar_t *text)                                             \
    {                                                                                            \
        scratch scratch;                                                                         \
        gives action(NULL, narrow(text, &scratch));                                              \
    }                                                                                            \
    static result domain_##action(nvtxDomainHandle_t handle, const nvtxEventAttributes_t *event) \
    {                                                                                            \
        scratch scratch;                                                                         \
        gives action(handle, event_text(event, &scratch));                                       \
    }                                                                                            \
    static result action##_event(const nvtxEventAttributes_t *event)                             \
    {                                                                                            \
        gives domain_##action(NULL, event);                                                      \
    }

DEFINE_FORMS(int, return, push)
DEFINE_FORMS(nvtxRangeId_t, return, start)
DEFINE_FORMS(void, , mark)

static int pop(void)
{
    return domain_pop(NULL);
}

static void end(nvtxRangeId_t id)
{
    domain_end(NULL, id);
}

/* Payloads. Only NCCL's are read, but a range that ends with one must end all the same. */

bool nvtx_is_in_nccl(void)
{
    return this_thread.nccl_depth;
}

static bool wants_payloads(nvtxDomainHandle_t handle)
{
    return domain_of(handle)->is_nccls && recorder_is_live();
}

static uint64_t register_schema(nvtxDomainHandle_t handle, const payload_schema *schema)
{
    if (schema && wants_payloads(handle))
        nccl_take_schema(schema);
    return schema ? schema->id : 0;
}

static int push_attributes(nvtxDomainHandle_t handle, const nvtxEventAttributes_t *event)
{
    scratch scratch;
    const char *text = event_text(event, &scratch);
    if (text && event->payloadType == PAYLOAD_TYPE_EXTENDED && wants_payloads(handle))
        nccl_take_payloads(text,
                           (const void *)(uintptr_t)event->payload.ullValue, /* NOLINT(performance-no-int-to-ptr) */
                           (size_t)event->reserved0);
    return push(handle, text);
}

static int push_payloads(nvtxDomainHandle_t handle, const payload *payloads, size_t count)
{
    (void)payloads, (void)count;
    return push(handle, NULL);
}

static int pop_payloads(nvtxDomainHandle_t handle, const payload *payloads, size_t count)
{
    if (wants_payloads(handle))
        nccl_take_payloads(NULL, payloads, count);
    return domain_pop(handle);
}

static void end_payloads(nvtxDomainHandle_t handle, nvtxRangeId_t id, const payload *payloads, size_t count)
{
    (void)payloads, (void)count;
    domain_end(handle, id);
}

void nvtx_attach_extension(const nvtx_extension *extension)
{
    if (extension->module != PAYLOAD_MODULE || extension->version >> 8 != PAYLOAD_MAJOR_VERSION ||
        !extension->segment_count || extension->segments->slot_count <= PAYLOAD_SLOT_END)
        return;
    intptr_t *slots = extension->segments->slots;
    slots[PAYLOAD_SLOT_REGISTER_SCHEMA] = (intptr_t)register_schema;
    slots[PAYLOAD_SLOT_PUSH] = (intptr_t)push_payloads;
    slots[PAYLOAD_SLOT_POP] = (intptr_t)pop_payloads;
    slots[PAYLOAD_SLOT_END] = (intptr_t)end_payloads;
}

/* Domains, strings and names */

static nvtx_domain *find_domain(nvtx_domain *newest, const char *name)
{
    for (nvtx_domain *domain = newest; domain != &default_domain; domain = domain->next)
        if (!strcmp(domain->name, name))
            return domain;
    return NULL;
}

/* Libraries that give the same name share a domain. */
static nvtxDomainHandle_t create_domain(const char *name)
{
    nvtx_domain *made = name ? KT_NEW(NULL, nvtx_domain) : NULL;
    char *copy = made ? kt_copy_text(NULL, name) : NULL;
    nvtx_domain *newest = domains;
    nvtx_domain *found = NULL;
    while (copy && !(found = find_domain(newest, name))) {
        *made = (nvtx_domain){newest, copy, newest->number + 1, .is_ours = !strcmp(name, "kerntime"),
                              .is_nccls = !strcmp(name, "NCCL")};
        if (atomic_compare_exchange_strong(&domains, &newest, made))
            return (nvtxDomainHandle_t)made;
    }
    kt_free(NULL, copy);
    kt_free(NULL, made);
    return (nvtxDomainHandle_t)found;
}

static nvtxDomainHandle_t create_domain_wide(const wchar_t *name)
{
    scratch scratch;
    return create_domain(narrow(name, &scratch));
}

/* The handle is the text itself. NVTX has no call that gives one back, so they are all kept. */
static nvtxStringHandle_t register_string(nvtxDomainHandle_t handle, const char *text)
{
    (void)handle;
    size_t length = text ? kt_utf8_prefix(text, ENTRY_TEXT_LIMIT) : 0;
    registered_string *made = length ? kt_allocate(NULL, 1, sizeof *made + length + 1) : NULL;
    if (!made)
        return NULL;
    memcpy(made->text, text, length);
    made->next = atomic_exchange(&strings, made);
    return (nvtxStringHandle_t)made->text;
}

static nvtxStringHandle_t register_string_wide(nvtxDomainHandle_t handle, const wchar_t *text)
{
    scratch scratch;
    return register_string(handle, narrow(text, &scratch));
}

static void name_thread(uint32_t thread, const char *name)
{
    if (name)
        add(ENTRY_THREAD_NAME, &default_domain, thread, name);
}

static void name_thread_wide(uint32_t thread, const wchar_t *name)
{
    scratch scratch;
    name_thread(thread, narrow(name, &scratch));
}

static void name_stream(void *stream, const char *name)
{
    uint32_t id = 0;
    if (name && recorder_is_live() && attachment_is_held() &&
        driver.cuptiGetStreamIdEx(NULL, stream, 0, &id) == CUPTI_SUCCESS)
        devices_name_stream(id, name);
}

static void name_stream_wide(void *stream, const wchar_t *name)
{
    scratch scratch;
    name_stream(stream, narrow(name, &scratch));
}

static nvtxResourceHandle_t name_resource(nvtxDomainHandle_t handle, nvtxResourceAttributes_t *resource)
{
    (void)handle;
    if (!resource || resource->size < sizeof *resource)
        return NULL;
    scratch scratch;
    const char *name = message_text(resource->messageType, resource->message, &scratch);
    int32_t type = resource->identifierType;
    if (type == NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE)
        name_thread((uint32_t)resource->identifier.ullValue, name);
    else if (type == NVTX_RESOURCE_TYPE_CUDA_STREAM || type == NVTX_RESOURCE_TYPE_CUDART_STREAM)
        name_stream((void *)resource->identifier.pValue, name);
    return NULL;
}

#define HOOK(module, id, function)                                                          \
    {                                                                                       \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} hooks[] = {
    HOOK(CORE, MarkEx, mark_event),
    HOOK(CORE, MarkA, mark_bytes),
    HOOK(CORE, MarkW, mark_wide),
    HOOK(CORE, RangeStartEx, start_event),
    HOOK(CORE, RangeStartA, start_bytes),
    HOOK(CORE, RangeStartW, start_wide),
    HOOK(CORE, RangeEnd, end),
    HOOK(CORE, RangePushEx, push_event),
    HOOK(CORE, RangePushA, push_bytes),
    HOOK(CORE, RangePushW, push_wide),
    HOOK(CORE, RangePop, pop),
    HOOK(CORE, NameOsThreadA, name_thread),
    HOOK(CORE, NameOsThreadW, name_thread_wide),
    HOOK(CORE2, DomainMarkEx, domain_mark),
    HOOK(CORE2, DomainRangeStartEx, domain_start),
    HOOK(CORE2, DomainRangeEnd, domain_end),
    HOOK(CORE2, DomainRangePushEx, push_attributes),
    HOOK(CORE2, DomainRangePop, domain_pop),
    HOOK(CORE2, DomainResourceCreate, name_resource),
    HOOK(CORE2, DomainRegisterStringA, register_string),
    HOOK(CORE2, DomainRegisterStringW, register_string_wide),
    HOOK(CORE2, DomainCreateA, create_domain),
    HOOK(CORE2, DomainCreateW, create_domain_wide),
    HOOK(CUDA, NameCuStreamA, name_stream),
    HOOK(CUDA, NameCuStreamW, name_stream_wide),
    HOOK(CUDART, NameCudaStreamA, name_stream),
    HOOK(CUDART, NameCudaStreamW, name_stream_wide),
};

bool nvtx_attach(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return false;
    for (size_t i = 0; i < KT_COUNT(hooks); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(hooks[i].module, &table, &size) && hooks[i].id < size &&
            table[hooks[i].id])
            *table[hooks[i].id] = hooks[i].function;
    }
    return true;
}
