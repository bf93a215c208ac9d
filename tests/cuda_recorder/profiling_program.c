/* A program with a profiler of its own, on the fake driver. Each argument names something that it does, in order; any
 * other is the name of a kernel to launch 1,000 times. It aborts if CUPTI does not keep one of its promises. */
#include "base/clock.h"
#include "base/os/library.h"
#include "fake/fake.h"
#include "trace/visit.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAUNCHES 1000
#define BUFFER_SIZE 100000
#define PAGE_LIMIT 65536
#define CYCLES_A_NANOSECOND 3

#define CHECK(condition)                                                     \
    if (!(condition)) {                                                      \
        (void)fprintf(stderr, "line %d: %s failed\n", __LINE__, #condition); \
        abort();                                                             \
    }
#define TRY(call) CHECK((call) == CUPTI_SUCCESS)
#define FOUND(name, ...) ((CUptiResult(*)(__VA_ARGS__))kt_library_function(kt_library_loaded("libcupti.so.13"), name))

static CUpti_SubscriberHandle subscriber;
static uint64_t started_at, kernel_length;
static atomic_int lent, calls, kernels;
static char kernel_name[32];
static CUpti_ActivityKind kernel_kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
static __typeof__(cuptiActivityGetNextRecord) *next_record = cuptiActivityGetNextRecord;

static uint64_t CUPTIAPI count_cycles(void)
{
    return (uint64_t)kt_now_ns() * CYCLES_A_NANOSECOND;
}

static void CUPTIAPI on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_CallbackData *call = data;
    CHECK(user == &calls && domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    if (call->callbackSite == CUPTI_API_ENTER)
        *call->correlationData = call->correlationId;
    else
        calls += *call->correlationData == call->correlationId;
}

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(*size = BUFFER_SIZE);
    *record_limit = 0;
    lent++;
}

static void CUPTIAPI take_scoped(uint8_t *buffer, size_t size, size_t used, const size_t *info)
{
    uint64_t now;
    TRY(cuptiGetTimestamp(&now));
    CHECK(size == BUFFER_SIZE && *info);
    for (CUpti_Activity *record = NULL; next_record(buffer, used, &record) == CUPTI_SUCCESS; kernels++) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
            strcpy(kernel_name, "overhead");
            continue;
        }
        CHECK(record->kind == kernel_kind && !kernel->queued);
        CHECK(started_at < kernel->start && kernel->end <= now);
        CHECK(!kernel_length || llabs((long long)(kernel->end - kernel->start - kernel_length)) < 10);
        CHECK(!kernels || strcmp(kernel->name, kernel_name) == 0);
        (void)snprintf(kernel_name, sizeof kernel_name, "%s", kernel->name);
    }
    free(buffer);
    lent--;
}

static void CUPTIAPI take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream;
    take_scoped(buffer, size, used, &size);
}

static void tell(void)
{
    CHECK(!lent);
    printf("%d calls, %d of %s\n", atomic_exchange(&calls, 0), atomic_exchange(&kernels, 0), kernel_name);
}

/* As PyTorch: it has its own clock, stays subscribed, and asks for its records only if a buffer is out. */

static void resume(void)
{
    TRY(cuptiActivityRegisterCallbacks(lend, take));
    TRY(cuptiActivityEnable(kernel_kind));
    CHECK(fake.runs_kernels_serially == (kernel_kind == CUPTI_ACTIVITY_KIND_KERNEL));
}

static void begin(void)
{
    if (!subscriber) {
        TRY(cuptiSubscribe(&subscriber, on_call, &calls));
        TRY(cuptiActivityRegisterTimestampCallback(count_cycles));
    }
    CHECK(cuptiSubscribe(&subscriber, on_call, NULL) == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    started_at = count_cycles();
    bool is_cuptis_clock = fake_cupti_now() >= started_at; /* the fake one takes any clock's unit for a nanosecond */
    kernel_length = is_cuptis_clock ? 1000 : 1000 * CYCLES_A_NANOSECOND;
    resume();
}

static void stop(void)
{
    TRY(cuptiActivityDisable(kernel_kind));
}

static void choose_serial_kind(void)
{
    kernel_kind = CUPTI_ACTIVITY_KIND_KERNEL;
}

static void check_concurrent(void)
{
    CHECK(!fake.runs_kernels_serially);
}

static void collect(void)
{
    if (lent)
        TRY(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    tell();
}

/* As XLA: it finds CUPTI's functions by name, has callbacks, and shuts CUPTI down each time. */

static void begin_found(void)
{
    TRY(FOUND("cuptiSubscribe", void *, CUpti_CallbackFunc, void *)(&subscriber, on_call, &calls));
    TRY(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    TRY(cuptiGetTimestamp(&started_at));
    kernel_length = 1000;
}

static void begin_plain(void)
{
    begin_found();
    TRY(cuptiActivityRegisterCallbacks(lend, take));
    TRY(FOUND("cuptiActivityEnable", int)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

static void begin_scoped(void)
{
    begin_found();
    TRY(FOUND("cuptiActivityRegisterCallbacks_v2", void *, kt_function, kt_function)(subscriber, (kt_function)lend,
                                                                                     (kt_function)take_scoped));
    TRY(FOUND("cuptiActivityEnable_v2", void *, int, void *)(subscriber, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, NULL));
}

static void finalize(void)
{
    TRY(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    TRY(cuptiUnsubscribe(subscriber));
    TRY(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    TRY(cuptiFinalize());
    subscriber = NULL;
    tell();
}

/* As Proton: it loads the CUPTI that $OWN_CUPTI names, and keeps the functions that it has found. */

static struct {
    __typeof__(cuptiSubscribe) *cuptiSubscribe;
    __typeof__(cuptiEnableCallback) *cuptiEnableCallback;
    __typeof__(cuptiActivityRegisterCallbacks) *cuptiActivityRegisterCallbacks;
    __typeof__(cuptiActivityEnable) *cuptiActivityEnable;
    __typeof__(cuptiActivityFlushAll) *cuptiActivityFlushAll;
    __typeof__(cuptiFinalize) *cuptiFinalize;
    _Alignas(PAGE_LIMIT) char guard[PAGE_LIMIT];
} kept = {.guard = {1}};

static void load_own(void)
{
    void *library = kt_library_load(getenv("OWN_CUPTI"));
#define KEEP(name) kept.name = (__typeof__(kept.name))kt_library_function(library, #name)
    KEEP(cuptiSubscribe);
    KEEP(cuptiEnableCallback);
    KEEP(cuptiActivityRegisterCallbacks);
    KEEP(cuptiActivityEnable);
    KEEP(cuptiActivityFlushAll);
    KEEP(cuptiFinalize);
    next_record = (__typeof__(next_record))kt_library_function(library, "cuptiActivityGetNextRecord");
}

static void seal(void)
{
    kept.guard[0] = 2;
    CHECK(mprotect(&kept, PAGE_LIMIT, PROT_READ) == 0 && mprotect(kept.guard, PAGE_LIMIT, PROT_NONE) == 0);
}

static void begin_own(void)
{
    TRY(kept.cuptiSubscribe(&subscriber, on_call, &calls));
    TRY(kept.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    TRY(kept.cuptiActivityRegisterCallbacks(lend, take));
    TRY(kept.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

static void end_own(void)
{
    TRY(kept.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    TRY(kept.cuptiFinalize());
    tell();
}

/* A child that registers an exit handler, from a fork at which another thread had the loader's lock. */

static atomic_bool has_loader;

static int keep_loader(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)object, (void)size, (void)user;
    has_loader = true;
    usleep(200000);
    return 1;
}

static void *walk_libraries(void *unused)
{
    dl_iterate_phdr(keep_loader, NULL);
    return unused;
}

static void fork_with_loader_locked(void)
{
    typedef int registrar(kt_function function, void *argument, void *owner);
    registrar *register_handler = (registrar *)kt_library_function(kt_library_loaded("libc.so.6"), "__cxa_atexit");
    pthread_t walker;
    CHECK(pthread_create(&walker, NULL, walk_libraries, NULL) == 0);
    while (!has_loader)
        usleep(100);
    pid_t child = fork();
    if (!child) {
        alarm(5);
        _exit(register_handler(stop, NULL, &walker));
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0 && pthread_join(walker, NULL) == 0);
}

/* kerntime's windows */

static void open_window(void)
{
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuProfilerStart});
}

static void close_window(void)
{
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuProfilerStop});
}

static void visit(void)
{
    char reason[256];
    void *recorder = kt_library_load(getenv("RECORDER"));
    CHECK(((__typeof__(&kt_cuda_recorder_start))kt_library_function(recorder, "kt_cuda_recorder_start"))(
        getenv("FOLDER"), reason, sizeof reason));
}

static void leave(void)
{
    kt_library_function(kt_library_loaded(getenv("RECORDER")), "kt_cuda_recorder_stop")();
}

/* Work */

static void launch(const char *kernel, int count)
{
    __typeof__(cuLaunchKernel) *launch_kernel = fake_find_launch();
    for (int i = 0; i < count; i++)
        launch_kernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    for (int64_t end_ns = kt_now_ns() + 2000; kt_now_ns() < end_ns;)
        continue;
}

static void launch_long(void)
{
    kernel_length = 0;
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                .duration_ns = 50 * KT_MILLISECOND,
                                .record.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "long"}});
}

/* Its record has no correlation id. */
static void compile(void)
{
    fake_make_call(&(fake_call){.duration_ns = 1,
                                .record.overhead = {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                                    .overheadKind = CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER,
                                                    .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD}});
}

static void switch_overhead(void)
{
    static bool is_on;
    is_on = !is_on;
    TRY((is_on ? cuptiActivityEnable : cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_OVERHEAD));
}

static void toggle(void)
{
    for (int i = 0; i < LAUNCHES; i++) {
        launch("on", 1);
        stop();
        launch("off", 1);
        resume();
    }
}

static void lose_records(void)
{
    fake.is_out_of_buffers = true;
    launch("lost", 50);
    fake.is_out_of_buffers = false;
    TRY(cuptiActivityGetNumDroppedRecords(NULL, 0, &(size_t){0}));
}

static void act(char *action)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } actions[] = {
        {"begin", begin},
        {"stop", stop},
        {"collect", collect},
        {"plain", begin_plain},
        {"scoped", begin_scoped},
        {"finalize", finalize},
        {"open", open_window},
        {"close", close_window},
        {"visit", visit},
        {"leave", leave},
        {"resume", resume},
        {"long", launch_long},
        {"compile", compile},
        {"overhead", switch_overhead},
        {"toggle", toggle},
        {"lose", lose_records},
        {"load", load_own},
        {"own", begin_own},
        {"disown", end_own},
        {"start", fake_start_cuda},
        {"seal", seal},
        {"fork", fork_with_loader_locked},
        {"serial", choose_serial_kind},
        {"concurrent", check_concurrent},
    };
    for (size_t i = 0; i < KT_COUNT(actions); i++) {
        if (strcmp(action, actions[i].name) == 0) {
            actions[i].run();
            return;
        }
    }
    launch(action, LAUNCHES);
}

int main(int count, char **arguments)
{
    if (!getenv("STARTS_LATER"))
        fake_start_cuda();
    for (int i = 1; i < count; i++)
        act(arguments[i]);
    return 0;
}
