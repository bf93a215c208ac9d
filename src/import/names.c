#include "import/names.h"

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
