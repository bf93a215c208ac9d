#include "trace/event.h"

_Static_assert(sizeof(kt_event) == 32, "a report's memory is mostly its events");

const char *kt_event_kind_name(unsigned kind)
{
    static const char *const names[KT_EVENT_KIND_LIMIT] = {
        [KT_EVENT_KERNEL] = "kernel",
        [KT_EVENT_DISPATCH] = "dispatch",
        [KT_EVENT_PASS] = "pass",
        [KT_EVENT_DRAW] = "draw",
        [KT_EVENT_COPY] = "copy",
        [KT_EVENT_FILL] = "fill",
        [KT_EVENT_COMMUNICATION] = "communication",
        [KT_EVENT_BATCH] = "batch",
        [KT_EVENT_GPU_SCOPE] = "gpu_scope",
        [KT_EVENT_HOST_SCOPE] = "host_scope",
        [KT_EVENT_OPERATOR] = "operator",
        [KT_EVENT_RECORDING] = "recording",
        [KT_EVENT_OVERHEAD] = "overhead",
        [KT_EVENT_EXTERNAL] = "external",
        [KT_EVENT_LAUNCH_CALL] = "launch_call",
        [KT_EVENT_SYNC_CALL] = "sync_call",
        [KT_EVENT_COPY_CALL] = "copy_call",
        [KT_EVENT_ALLOCATION_CALL] = "allocation_call",
        [KT_EVENT_COMPILE_CALL] = "compile_call",
        [KT_EVENT_MODULE_LOAD_CALL] = "module_load_call",
        [KT_EVENT_PRESENT_CALL] = "present_call",
        [KT_EVENT_STARTUP_CALL] = "startup_call",
        [KT_EVENT_SHUTDOWN_CALL] = "shutdown_call",
        [KT_EVENT_OTHER_CALL] = "other_call",
        [KT_EVENT_FRAME] = "frame",
        [KT_EVENT_WINDOW] = "window",
        [KT_EVENT_INSTANT] = "instant",
        [KT_EVENT_METADATA] = "metadata",
        [KT_EVENT_COUNTER] = "counter",
        [KT_EVENT_MEMORY] = "memory",
        [KT_EVENT_CALIBRATION] = "calibration",
        [KT_EVENT_DROPPED] = "dropped",
        [KT_EVENT_INVALID] = "invalid",
        [KT_EVENT_UNSUPPORTED] = "unsupported",
        [KT_EVENT_NOTE] = "note",
    };
    return kind < KT_EVENT_KIND_LIMIT ? names[kind] : NULL;
}
