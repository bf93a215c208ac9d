#include "base/os/system.h"

#include "base/hash.h"
#include "base/os/file.h"

#include <sched.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * KT_SECOND + now.tv_nsec;
}

int64_t kt_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC_RAW);
}

int64_t kt_system_wall_offset_ns(void)
{
    return read_clock(CLOCK_REALTIME) - kt_now_ns();
}

void kt_system_host_name(char *name, size_t size)
{
    if (gethostname(name, size) != 0)
        name[0] = '\0';
    name[size - 1] = '\0';
}

void kt_system_boot_id(char *id, size_t size)
{
    kt_read_line("/proc/sys/kernel/random/boot_id", id, size);
}

bool kt_system_keeps_time_by_tsc(void)
{
#ifdef __x86_64__
    char source[32];
    kt_read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
    return strcmp(source, "tsc") == 0;
#else
    return false;
#endif
}

unsigned kt_system_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

uint64_t kt_system_random(void)
{
    uint64_t value;
    if (getrandom(&value, sizeof value, GRND_NONBLOCK) == sizeof value)
        return value;
    return kt_hash_mix(kt_hash_mix((uint64_t)getpid(), (uint64_t)read_clock(CLOCK_REALTIME)), (uintptr_t)&value);
}
