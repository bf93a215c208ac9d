#include "inject/vulkan/unknown.h"

#include "inject/vulkan/commands.h"

/* A command takes integers, pointers and floats, and none more than 15. The C calling conventions of Linux put those in
 * the same registers and stack words whatever follows them, so a function that passes on more than that serves any. */
typedef uintptr_t word;
#define PARAMETERS                                                                                                    \
    VkCommandBuffer commands, word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
        word l, word m, word n, word o, word p, word q, double r, double s, double t, double u
#define ARGUMENTS commands, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u
typedef word (*any_command)(PARAMETERS);

static __attribute__((noinline)) any_command pass_unknown(VkCommandBuffer commands, unsigned index)
{
    kt_layer_device *device = kt_layer_device_of(commands);
    kt_layer_command *command = kt_layer_command_of(device, commands);
    if (command) {
        if (!device->unknown[index].may_resume)
            kt_layer_start(command);
        else
            kt_layer_end_statistics(command, false);
        kt_layer_end_group(command);
        kt_layer_precede_work(command);
    }
    return (any_command)device->unknown[index].next;
}

/* Each is numbered in octal. */
#define EIGHT(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define SIXTY_FOUR(X, high) \
    EIGHT(X, high##0)       \
    EIGHT(X, high##1)       \
    EIGHT(X, high##2) EIGHT(X, high##3) EIGHT(X, high##4) EIGHT(X, high##5) EIGHT(X, high##6) EIGHT(X, high##7)
#define FORWARDERS(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01)

#define DEFINE(number)                                    \
    static word forward_##number(PARAMETERS)              \
    {                                                     \
        return pass_unknown(commands, number)(ARGUMENTS); \
    }
FORWARDERS(DEFINE)

#define LIST(number) forward_##number,
static const any_command forwarders[] = {FORWARDERS(LIST)};
_Static_assert(KT_COUNT(forwarders) == KT_LAYER_UNKNOWN_LIMIT, "each has a forwarder");

static bool may_do_work(const kt_layer_device *device, const char *name)
{
    static const char *const harmless[] = {
        "vkCmdBind",           "vkCmdSet",          "vkCmdPush",
        "vkCmdBeginQuery",     "vkCmdEndQuery",     "vkCmdResetEvent",
        "vkCmdInsertDebug",    "vkCmdDebugMarker",  "vkCmdWriteBufferMarker",
        "vkCmdBeginTransform", "vkCmdEndTransform", "vkCmdBeginCondition",
        "vkCmdEndCondition",
    };
    for (size_t i = 0; i < KT_COUNT(harmless); i++)
        if (kt_layer_starts_with(name, harmless[i]))
            return false;
    return kt_layer_starts_with(name, "vkCmd") &&
           (device->detail == KT_DETAIL_DRAW || !kt_layer_starts_with(name, "vkCmdDraw"));
}

PFN_vkVoidFunction kt_layer_watch_unknown(kt_layer_device *device, const char *name, PFN_vkVoidFunction next)
{
    if (!may_do_work(device, name))
        return next;
    size_t index = 0;
    kt_lock(&device->lock);
    while (index < KT_LAYER_UNKNOWN_LIMIT && device->unknown[index].next && device->unknown[index].next != next)
        index++;
    if (index < KT_LAYER_UNKNOWN_LIMIT && !device->unknown[index].next)
        device->unknown[index] = (kt_layer_unknown){next, strstr(name, "Render")};
    kt_unlock(&device->lock);
    if (index < KT_LAYER_UNKNOWN_LIMIT)
        return (PFN_vkVoidFunction)forwarders[index];
    kt_stream_note(kt_layer_stream(device), true,
                   "The device has more than %d commands that kerntime does not know, so %s may be timed with others.",
                   KT_LAYER_UNKNOWN_LIMIT, name);
    return next;
}
