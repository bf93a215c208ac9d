#include "import/names.h"

#include <string.h>

bool kt_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_prefixed_word(const char *name, const char *prefix)
{
    return kt_starts_with(name, prefix) && name[strlen(prefix)] >= 'A' && name[strlen(prefix)] <= 'Z';
}

const char *kt_api_of_call(const char *name)
{
    if (is_prefixed_word(name, "cuda") || is_prefixed_word(name, "cu"))
        return "cuda";
    return is_prefixed_word(name, "hip") ? "rocm" : NULL;
}

kt_event_kind kt_kind_of_call(const char *name)
{
    /* The first that matches wins. */
    static const struct {
        const char *part;
        kt_event_kind kind;
    } rules[] = {
        {"Node", KT_EVENT_OTHER_CALL},
        {"LaunchHostFunc", KT_EVENT_OTHER_CALL},
        {"Launch", KT_EVENT_LAUNCH_CALL},
        {"Memset", KT_EVENT_LAUNCH_CALL},
        {"Memcpy", KT_EVENT_COPY_CALL},
        {"MemPrefetch", KT_EVENT_COPY_CALL},
        {"Synchronize", KT_EVENT_SYNC_CALL},
        {"Granularity", KT_EVENT_OTHER_CALL},
        {"Malloc", KT_EVENT_ALLOCATION_CALL},
        {"Alloc", KT_EVENT_ALLOCATION_CALL},
        {"Free", KT_EVENT_ALLOCATION_CALL},
        {"HostRegister", KT_EVENT_ALLOCATION_CALL},
        {"HostUnregister", KT_EVENT_ALLOCATION_CALL},
        {"MemCreate", KT_EVENT_ALLOCATION_CALL},
        {"MemRelease", KT_EVENT_ALLOCATION_CALL},
        {"MemMap", KT_EVENT_ALLOCATION_CALL},
        {"MemUnmap", KT_EVENT_ALLOCATION_CALL},
        {"MemSetAccess", KT_EVENT_ALLOCATION_CALL},
        {"MemPoolTrim", KT_EVENT_ALLOCATION_CALL},
        {"GraphInstantiate", KT_EVENT_COMPILE_CALL},
        {"LinkAdd", KT_EVENT_COMPILE_CALL},
        {"LinkComplete", KT_EVENT_COMPILE_CALL},
        {"ModuleLoad", KT_EVENT_MODULE_LOAD_CALL},
        {"LibraryLoad", KT_EVENT_MODULE_LOAD_CALL},
        {"Init", KT_EVENT_STARTUP_CALL},
        {"CtxCreate", KT_EVENT_STARTUP_CALL},
        {"CtxRetain", KT_EVENT_STARTUP_CALL},
        {"CtxDestroy", KT_EVENT_SHUTDOWN_CALL},
        {"CtxRelease", KT_EVENT_SHUTDOWN_CALL},
        {"Reset", KT_EVENT_SHUTDOWN_CALL},
    };
    for (size_t i = 0; i < KT_COUNT(rules); i++)
        if (strstr(name, rules[i].part))
            return rules[i].kind;
    return KT_EVENT_OTHER_CALL;
}

/* A function's own name, without its template arguments or parameters, in lower case and without underscores. */
typedef struct stem {
    char text[128];
} stem;

static stem stem_of(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    stem stem = {""};
    for (size_t size = 0; size + 1 < sizeof stem.text; name++) {
        if (kt_starts_with(name, anonymous))
            name += sizeof anonymous - 1;
        if (!*name || *name == '<' || *name == '(')
            break;
        if (*name != '_')
            stem.text[size++] = (char)(*name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name);
    }
    return stem;
}

bool kt_is_collective_kernel(const char *name)
{
    static const char *const libraries[] = {"nccl", "rccl", "msccl", "nvshmem", "rocshmem"};
    stem stem = stem_of(name);
    for (size_t i = 0; i < KT_COUNT(libraries); i++)
        for (const char *at = stem.text; (at = strstr(at, libraries[i])); at++)
            if (at == stem.text || at[-1] < 'a' || at[-1] > 'z') /* a word of its own, unlike that in "sync_clear" */
                return true;
    return false;
}

const char *kt_collective_of(const char *name)
{
    static const char *const collectives[] = {
        "allreduce", "allgather", "reducescatter", "alltoall", "sendrecv", "broadcast",
        "barrier",   "reduce",    "gather",        "scatter",  "send",     "recv",
    };
    stem stem = stem_of(name);
    for (size_t i = 0; i < KT_COUNT(collectives); i++)
        if (strstr(stem.text, collectives[i]))
            return collectives[i];
    return NULL;
}

const char *kt_direction_of(const char *name)
{
    static const struct {
        const char *direction, *spellings[4];
    } directions[] = {
        {"host_to_device", {"HtoD", "H2D", "HostToDevice", "HtoA"}},
        {"device_to_host", {"DtoH", "D2H", "DeviceToHost", "AtoH"}},
        {"device_to_device", {"DtoD", "D2D", "DeviceToDevice", "DtoA"}},
        {"host_to_host", {"HtoH", "H2H", "HostToHost"}},
        {"peer", {"PtoP", "P2P"}},
    };
    for (size_t i = 0; i < KT_COUNT(directions); i++)
        for (size_t j = 0; j < KT_COUNT(directions[i].spellings) && directions[i].spellings[j]; j++)
            if (strstr(name, directions[i].spellings[j]))
                return directions[i].direction;
    return NULL;
}
