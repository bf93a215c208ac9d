/* A CUDA job to attach to, which aborts if it notices anything. Each argument is the activity of one thread, the first
 * of the main one. It prints "ready", and "sound" once it has been sent SIGTERM. */
#include "../cuda_recorder/fake/fake.h"
#include "trace/visit.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WAIT_MS 20

#define CHECK(condition)                                                     \
    if (!(condition) && !should_end) {                                       \
        (void)fprintf(stderr, "line %d: %s failed\n", __LINE__, #condition); \
        abort();                                                             \
    }

static atomic_bool should_end;
static __typeof__(cuLaunchKernel) *launch_kernel;

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int64_t now_ms(void)
{
    return read_clock_ms(CLOCK_MONOTONIC);
}

__attribute__((noinline)) static void launch(const char *kernel)
{
    void *last_argument = NULL;
    launch_kernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void **)kernel, &last_argument); /* the launch */
    CHECK(last_argument == kernel);
}

static void spin(int count)
{
    for (volatile int spins = 0; spins < count; spins++)
        continue;
}

static void compute(void)
{
    spin(1000000);
}

static void allocate(void)
{
    for (size_t size = 1; size < 5000; size += 7) {
        char *volatile block = malloc(getenv("STUCK") ? (size_t)1 << 30 : size * 40);
        CHECK(block);
        spin(100);
        free(block);
    }
}

static void load(void)
{
    static int loads;
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    CHECK(plugin && dlclose(plugin) == 0);
    if (++loads % 4 == 0)
        spin(4000000);
}

/* Values stay in the vector and general registers, the carry flag, the red zone and errno for the whole loop. */
__attribute__((noinline, target("avx2"))) static bool keeps_registers(void)
{
    uint64_t seeds[4] = {1, 2, 3, 4};
    uint64_t sums[4];
    uint64_t total = 0;
    uint64_t count = 1000000;
    __asm__ volatile("vmovdqu %[seeds], %%ymm15\n"
                     "vpxor %%ymm0, %%ymm0, %%ymm0\n"
                     ".irp register, rax, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13\n"
                     "    mov $1, %%\\register\n"
                     ".endr\n"
                     "stc\n"
                     "1: vpaddq %%ymm15, %%ymm0, %%ymm0\n"
                     "dec %[count]\n"
                     "jnz 1b\n"
                     ".irp register, rax, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13\n"
                     "    adc %%\\register, %[total]\n"
                     ".endr\n"
                     "vmovdqu %%ymm0, %[sums]\n"
                     "vzeroupper"
                     : [sums] "=m"(sums), [total] "+b"(total), [count] "+c"(count)
                     : [seeds] "m"(seeds)
                     : "rax", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "xmm0", "xmm15", "memory");
    return total == 11 && sums[0] == 1000000 && sums[3] == 4000000 && seeds[0] == 1 && seeds[3] == 4;
}

static void use_vectors(void)
{
    errno = EXDEV;
    CHECK(!__builtin_cpu_supports("avx2") || keeps_registers());
    CHECK(errno == EXDEV);
}

static void check_wait(int64_t start_ms, bool has_timed_out)
{
    CHECK(has_timed_out && now_ms() - start_ms >= WAIT_MS);
}

static void nap(void)
{
    int64_t start_ms = now_ms();
    check_wait(start_ms, usleep(WAIT_MS * 1000) == 0);
}

static void wait_in_poll(void)
{
    int64_t start_ms = now_ms();
    check_wait(start_ms, poll(NULL, 0, WAIT_MS) == 0);
}

static void wait_in_select(void)
{
    int64_t start_ms = now_ms();
    check_wait(start_ms, select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = WAIT_MS * 1000L}) == 0);
}

static void wait_in_epoll(void)
{
    int set = epoll_create1(0);
    int64_t start_ms = now_ms();
    check_wait(start_ms, epoll_wait(set, &(struct epoll_event){0}, 1, WAIT_MS) == 0);
    close(set);
}

static void wait_for_semaphore(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    int64_t end_ms = read_clock_ms(CLOCK_REALTIME) + WAIT_MS;
    struct timespec end = {end_ms / 1000, end_ms % 1000 * 1000000};
    CHECK(sem_timedwait(&never, &end) != 0 && errno == ETIMEDOUT && read_clock_ms(CLOCK_REALTIME) >= end_ms);
}

static void read_input(void)
{
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
}

static void stay_in_handler(int number)
{
    (void)number;
    poll(NULL, 0, -1);
}

static void take_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stay_in_handler}, NULL);
    CHECK(raise(SIGUSR1) != 0);
}

static void train(void)
{
    usleep(access("slower", F_OK) == 0 ? 250000 : 100000);
}

static void copy_slowly(void)
{
    fake_make_call(
        &(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, .busy_us = getenv("LONG") ? 50000 : 300});
}

/* Launches a kernel that waits for a later launch, at the worst moment: when the GPU has just been shown idle. */
static void slip_in(void)
{
    if (fake.has_shown_idle)
        fake.has_waiting_kernel = true;
    usleep(500);
}

static void stay_in_driver(void)
{
    fake_stay_in_driver(20000);
}

/* As a thread does that launches one long kernel at a time. The first outlasts a pause. */
static void wait_for_gpu(void)
{
    static int waits;
    fake_wait_with_lock(getenv("STUCK") ? 600000000 : waits++ ? 10000 : 1500000);
    spin(100000);
}

static void *read_slowly(void *descriptor)
{
    for (char block[1 << 14]; read(*(int *)descriptor, block, sizeof block) > 0;)
        usleep(1000);
    return NULL;
}

static void write_to_thread(void)
{
    static const char block[1 << 18];
    int ends[2];
    pthread_t reader;
    if (pipe(ends) != 0 || pthread_create(&reader, NULL, read_slowly, &ends[0]) != 0)
        abort();
    CHECK(write(ends[1], block, sizeof block) == sizeof block);
    close(ends[1]);
    pthread_join(reader, NULL);
    close(ends[0]);
}

/* As a program that records parts of itself would. */
static void record_itself(void)
{
    void *recorder = dlopen(getenv("RECORDER"), RTLD_NOW);
    __typeof__(kt_cuda_recorder_start) *start;
    __typeof__(kt_cuda_recorder_stop) *stop;
    memcpy(&start, &(void *){dlsym(recorder, "kt_cuda_recorder_start")}, sizeof start);
    memcpy(&stop, &(void *){dlsym(recorder, "kt_cuda_recorder_stop")}, sizeof stop);
    static const char *const parts[] = {"first", "second"};
    char reason[512];
    if (fake.has_waiting_kernel)
        CHECK(!start(parts[0], reason, sizeof reason) && strstr(reason, "waiting for a later launch"));
    fake.has_waiting_kernel = false;
    for (size_t i = 0; i < KT_COUNT(parts); i++) {
        launch("outside");
        CHECK(start(parts[i], reason, sizeof reason));
        CHECK(!start(parts[i], reason, sizeof reason) && strstr(reason, "already"));
        for (size_t count = 0; count < 3 + i; count++)
            launch(parts[i]);
        stop();
    }
    should_end = true;
}

static const struct activity {
    const char *name;
    void (*run)(void);
} activities[] = {
    {"compute", compute},       {"malloc", allocate},     {"dlopen", load},
    {"vectors", use_vectors},   {"sleep", nap},           {"poll", wait_in_poll},
    {"select", wait_in_select}, {"epoll", wait_in_epoll}, {"semaphore", wait_for_semaphore},
    {"read", read_input},       {"handler", take_signal}, {"itself", record_itself},
    {"train", train},           {"slip", slip_in},        {"driver", stay_in_driver},
    {"write", write_to_thread}, {"lock", wait_for_gpu},   {"copy", copy_slowly},
};

static void *work(void *name)
{
    const struct activity *activity = activities;
    while (strcmp(activity->name, name) != 0)
        activity++;
    sigset_t before = {0};
    sigset_t after = {0};
    pthread_sigmask(SIG_SETMASK, NULL, &before);
    while (!should_end) {
        launch(activity->name);
        activity->run();
        pthread_sigmask(SIG_SETMASK, NULL, &after);
        CHECK(memcmp(&before, &after, sizeof before) == 0);
    }
    return NULL;
}

static void end(int number)
{
    (void)number;
    should_end = true;
}

/* Has the kernel list the C library's code in three pieces. */
static void split_c_library(void)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t code = (uintptr_t)dlsym(dlopen("libc.so.6", RTLD_NOW), "qsort");
    CHECK(madvise((void *)(code & -page_size), page_size, MADV_RANDOM) == 0);
}

int main(int count, char **arguments)
{
    launch_kernel = fake_find_launch();
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = end}, NULL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* where Yama would allow only its parent */
    prctl(PR_SET_DUMPABLE, !getenv("PRIVATE"));
    fake.is_unstarted = getenv("UNSTARTED");
    fake.has_other_subscriber = getenv("PROFILED");
    fake.hides_captures = getenv("HIDDEN");
    fake.has_bare_context = getenv("BARE");
    open("/dev/nvidiactl", O_RDONLY); /* as the real driver does, where there is one */
    fake_start_cuda();
    for (int i = getenv("OWN_CONTEXT") ? 2 : 1; i; i--)
        fake_start_context_thread();
    fake.captures = getenv("CAPTURING") != NULL;
    fake.ends_capture_once_seen = fake.captures && strcmp(getenv("CAPTURING"), "briefly") == 0;
    fake.graphs = fake.captures || getenv("GRAPHS");
    fake.has_waiting_kernel = getenv("WAITING");
    if (getenv("SPLIT"))
        split_c_library();
    CHECK(!getenv("SECOND_LIBC") || dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW));
    pthread_t threads[KT_COUNT(activities)];
    for (int i = 2; i < count; i++)
        CHECK(pthread_create(&threads[i - 2], NULL, work, arguments[i]) == 0);
    puts("ready");
    (void)fflush(stdout);
    work(arguments[1]);
    for (int i = 2; i < count; i++)
        pthread_join(threads[i - 2], NULL);
    puts("sound");
    return 0;
}
