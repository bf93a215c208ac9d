// host_scopes_tracy static|copied THREADS: prints the nanoseconds that one of Tracy's zones takes.
#define TRACY_ENABLE
#define TRACY_IMPORTS
#include "threads.h"
#include "tracy_viewer.hpp"

#include <cstdio>
#include <string>

static char label[] = "shadow cascade 3";

static void static_zones(int count)
{
    for (int i = 0; i < count; i++) {
        ZoneScopedN("scope");
    }
}

static void copied_zones(int count)
{
    for (int i = 0; i < count; i++) {
        ZoneTransientN(zone, label, true);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || !start_tracy_viewer())
        _exit(2);
    auto burst = std::string(argv[1]) == "static" ? static_zones : copied_zones;
    std::printf("%.2f\n", time_bursts(burst, static_cast<int>(std::strtol(argv[2], nullptr, 10))));
    _exit(std::fflush(stdout));
}
