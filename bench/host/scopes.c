/* host_scopes static|copied|off|floor THREADS: prints the nanoseconds that one host scope takes.
 * host_scopes varied 1: records a million scopes of varying length. Both fail if anything is dropped. */
#include "read_clock.h"
#include "threads.h"

#include <kerntime/kerntime.h>

#include <stdlib.h>
#include <string.h>

static kt_profiler *profiler;
static char label[] = "shadow cascade 3";
static volatile uint64_t sink;

static void static_scopes(int count)
{
    for (int i = 0; i < count; i++)
        KT_SCOPE(profiler, "scope")
            __asm__ volatile("");
}

static void copied_scopes(int count)
{
    for (int i = 0; i < count; i++)
        kt_end(kt_begin(profiler, label));
}

static void bare_clock_reads(int count)
{
    for (int i = 0; i < count; i++) {
        sink = read_clock();
        sink = read_clock();
    }
}

static void spin(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    for (uint64_t left = *seed >> 54; left; left--)
        sink = left;
}

static void record_varied_scopes(void)
{
    static const char *const labels[] = {"cull", "sort", "animate", "upload", "shadows", "lighting", "post"};
    uint64_t seed = 1;
    for (int frame = 0; frame < 10000; frame++) {
        KT_SCOPE(profiler, "frame") {
            for (int i = 0; i < 99; i++) {
                kt_scope scope = kt_begin_static(profiler, labels[(seed >> 40) % 7]);
                spin(&seed);
                kt_end(scope);
                spin(&seed);
            }
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || kt_profiler_create(NULL, &profiler) != KT_OK)
        return 2;
    const char *mode = argv[1];
    kt_enable_timer(profiler, strcmp(mode, "off") != 0);
    void (*burst)(int) = !strcmp(mode, "copied")  ? copied_scopes
                         : !strcmp(mode, "floor") ? bare_clock_reads
                                                  : static_scopes;
    if (strcmp(mode, "varied") == 0)
        record_varied_scopes();
    else
        printf("%.2f\n", time_bursts(burst, (int)strtol(argv[2], NULL, 10)));
    kt_flush(profiler);
    uint64_t dropped = kt_get_tally(profiler, KT_TALLY_DROPPED);
    kt_profiler_destroy(profiler);
    return dropped ? 1 : 0;
}
