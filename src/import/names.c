#include "import/names.h"

#include "base/os/format.h"
#include "base/os/process.h"

#include <stdlib.h>
#include <string.h>

bool kt_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *kt_direction_of(const char *name)
{
    static const struct {
        const char *direction, *spellings[6];
    } directions[] = {
        {"host_to_device", {"HtoD", "H2D", "HostToDevice", "HtoA", "HOST_TO_DEVICE", "M2D"}},
        {"device_to_host", {"DtoH", "D2H", "DeviceToHost", "AtoH", "DEVICE_TO_HOST", "D2M"}},
        {"device_to_device", {"DtoD", "D2D", "DeviceToDevice", "DtoA", "DEVICE_TO_DEVICE"}},
        {"host_to_host", {"HtoH", "H2H", "HostToHost"}},
        {"peer", {"PtoP", "P2P"}},
    };
    for (size_t i = 0; i < KT_COUNT(directions); i++)
        for (size_t j = 0; j < KT_COUNT(directions[i].spellings) && directions[i].spellings[j]; j++)
            if (strstr(name, directions[i].spellings[j]))
                return directions[i].direction;
    return NULL;
}

static const char *below_own_home(const char *path)
{
    const char *home = kt_environment("HOME");
    size_t length = home ? strlen(home) : 0;
    while (length && home[length - 1] == '/')
        length--;
    return length && !strncmp(path, home, length) && path[length] == '/' ? path + length : NULL;
}

/* A trace may be from another machine, where a home is one in a folder of homes, or one named after the user. */
static const char *below_home(const char *path, const char *user)
{
    const char *below = kt_starts_with(path, "/root/") ? path + strlen("/root") : below_own_home(path);
    bool is_in_homes = false;
    for (const char *at = strchr(path, '/'), *next; at && (next = strchr(at + 1, '/')); at = next) {
        size_t length = (size_t)(next - at - 1);
        if (is_in_homes || (length && length == strlen(user) && !memcmp(at + 1, user, length)))
            below = next;
        is_in_homes = !below && (kt_starts_with(at, "/home/") || !strncasecmp(at, "/users/", strlen("/users/")));
    }
    return below;
}

const char *kt_without_user(const char *path, const char *user, char room[KT_PATH_SIZE])
{
    static const char cache[] = "/torchinductor_"; /* and the user's name */
    const char *cached = path ? strstr(path, cache) : NULL;
    const char *below = cached ? strchr(cached + 1, '/') : path ? below_home(path, user) : NULL;
    if (!below)
        return path;
    kt_format(room, KT_PATH_SIZE, "%s%s", cached ? cache : "~", below);
    return room;
}

static bool is_named(const char *variable, size_t length, const char *name)
{
    return length == strlen(name) && !memcmp(variable, name, length);
}

static void take_number(const char *const *names, const char *variable, size_t length, const char *value,
                        int64_t *number, size_t *source)
{
    char *end;
    long stated = strtol(value, &end, 10);
    if (end == value || (*end && *end != '"') || stated < 0 || stated > INT32_MAX)
        return;
    for (size_t i = 0; names[i] && i < *source; i++) {
        if (is_named(variable, length, names[i])) {
            *number = stated;
            *source = i;
        }
    }
}

void kt_launcher_take(kt_launcher *launcher, const char *variable, size_t length, const char *value)
{
    take_number(kt_rank_variables, variable, length, value, &launcher->rank, &launcher->rank_source);
    take_number(kt_world_size_variables, variable, length, value, &launcher->world_size, &launcher->world_size_source);
    if (is_named(variable, length, "USER") || is_named(variable, length, "LOGNAME"))
        kt_format(launcher->user, sizeof launcher->user, "%.*s", (int)strcspn(value, "\""), value);
}
