#include "inject/host/stacks.h"

#include "base/os/thread.h"
#include "inject/host/autograd.h"
#include "inject/host/native_stacks.h"
#include "inject/host/python_names.h"
#include "inject/host/sampler.h"

#define RECENT_COUNT 16384
#define STACK_MASK ((UINT64_C(1) << 20) - 1) /* a stream's stacks fit under it */
#define SLOW_CALL_NS KT_MILLISECOND
#define READ_ATTEMPTS 3
#define KNOWN_LIMIT ((size_t)1 << 18)

/* When the interpreter shuts down it frees the frames of daemon threads, which may be here at the time. So threads
 * other than the main one read in place only while it is bound to wait for them. */
typedef enum guard_state {
    UNGUARDED,
    ASKING,
    GUARDED,
    CLOSED,
} guard_state;

static struct stacks {
    _Atomic uint32_t generation; /* of the process in which the next three hold; 0 with no Python stacks */
    kt_stream *stream;
    kt_cpython python;
    uint32_t main_thread;

    _Atomic uint32_t native_generation; /* likewise, where there are native stacks */

    _Atomic guard_state guard;
    atomic_int guarded_readers;

    kt_mutex lock;
    kt_map known; /* from the hash of a parent and a frame's key */
    kt_buffer names;
    bool is_full;

    _Atomic uint64_t recent[RECENT_COUNT]; /* a stack, under the upper bits of the hash of all its frames */
} self;

void kt_stacks_start(kt_stream *stream)
{
    const kt_control *control = kt_stream_control(stream);
    if (!control || control->omits_stacks)
        return;
    if (self.stream) {
        static volatile struct {
            void *known, *names;
        } parents; /* may be half changed, so they are not freed; this way they are no leak either */
        parents.known = self.known.entries;
        parents.names = self.names.bytes;
        (void)parents;
        memset(&self, 0, sizeof self);
    }
    self.stream = stream;
    self.main_thread = kt_process_id();
    kt_native_stacks_start(stream);
    kt_host_sampler_start(stream, &self.python);
    kt_stream_set_stack_source(stream, (kt_stack_source){kt_stack_of_call, kt_host_sampler_stop});
    self.native_generation = kt_fork_generation();
    kt_status status = kt_cpython_find(&self.python);
    if (status == KT_OK) {
        self.generation = kt_fork_generation();
    } else if (status != KT_NOT_READY) {
        kt_diagnose(&(kt_diagnostics){0}, KT_DIAGNOSTIC_UNSUPPORTED, "There are no Python stacks: %s.",
                    kt_last_error());
        kt_stream_note(stream, false, "There are no Python stacks: %s.", kt_last_error());
    }
}

void kt_stacks_resume(kt_stream *stream)
{
    bool is_wanted = !kt_stream_control(stream)->omits_stacks;
    if (!self.stream)
        kt_stacks_start(stream);
    else if (is_wanted)
        kt_host_sampler_resume();
    self.native_generation = is_wanted ? kt_fork_generation() : 0;
}

static bool is_live(void)
{
    return atomic_load_explicit(&self.generation, memory_order_acquire) == kt_fork_generation();
}

/* Numbering */

static uint64_t key_of(uint32_t parent, const kt_python_frame *frame)
{
    return kt_hash_mix(frame->key, parent);
}

/* Needs the lock. 0 if the frame cannot be named or kept. */
static uint32_t number_frame(kt_python_reader reader, uint32_t parent, const kt_python_frame *frame)
{
    uint64_t key = key_of(parent, frame);
    uint32_t stack = (uint32_t)kt_map_get(&self.known, key);
    kt_stack_frame named;
    if (stack || self.is_full || !kt_python_name(reader, frame, &self.names, &named))
        return stack;
    stack = kt_stream_stack(self.stream, parent, &named);
    if (stack == KT_NONE) {
        self.is_full = true;
        kt_stream_note(self.stream, false,
                       "The program had more different stacks than a trace can hold, so later ones are left out.");
        return 0;
    }
    if (self.known.count >= KNOWN_LIMIT) /* as when the same source is compiled again and again */
        kt_map_clear(&self.known);
    kt_map_put(&self.known, key, stack);
    return stack;
}

/* The thread's frames on top of `root`. */
static uint32_t number_stack(kt_python_reader reader, uintptr_t thread, uint32_t root, bool may_add)
{
    kt_python_frame *frames = kt_reallocate(NULL, NULL, KT_PYTHON_DEPTH_LIMIT * sizeof *frames);
    if (!frames)
        return 0;
    size_t count = kt_python_walk(reader, thread, frames, KT_PYTHON_DEPTH_LIMIT);
    uint32_t stack = root;
    kt_lock(&self.lock);
    while (count && (may_add || kt_map_get(&self.known, key_of(stack, &frames[count - 1]))) &&
           (stack = number_frame(reader, stack, &frames[count - 1])))
        count--;
    kt_unlock(&self.lock);
    kt_free(NULL, frames);
    return stack;
}

static uint32_t read_in_place(uintptr_t thread, uint32_t root)
{
    uint64_t hash = kt_python_hash(&self.python, thread, root);
    if (hash == root)
        return root;
    _Atomic uint64_t *slot = &self.recent[hash % RECENT_COUNT];
    uint64_t entry = atomic_load_explicit(slot, memory_order_acquire);
    if (KT_LIKELY((entry & ~STACK_MASK) == (hash & ~STACK_MASK)))
        return entry & STACK_MASK;
    uint32_t stack = number_stack((kt_python_reader){.python = &self.python}, thread, root, true);
    atomic_store_explicit(slot, (hash & ~STACK_MASK) | stack, memory_order_release);
    return stack;
}

static uint32_t read_carefully(uintptr_t thread, uint32_t root, bool may_add)
{
    return number_stack((kt_python_reader){&self.python, .is_careful = true}, thread, root, may_add);
}

/* Shutdown */

/* It holds the GIL, which no reader waits for. */
static void close_guard(void *capsule)
{
    (void)capsule;
    self.guard = CLOSED;
    while (is_live() && self.guarded_readers)
        kt_sleep_ns(10 * KT_MICROSECOND);
}

static void ask_for_guard(void)
{
    guard_state state = UNGUARDED;
    if (!atomic_compare_exchange_strong(&self.guard, &state, ASKING))
        return;
    bool is_watched = kt_cpython_watch_shutdown(close_guard);
    atomic_compare_exchange_strong(&self.guard, &(guard_state){ASKING}, is_watched ? GUARDED : UNGUARDED);
}

static uint32_t read_under_guard(uintptr_t thread, uint32_t root)
{
    if (KT_UNLIKELY(self.guard == UNGUARDED))
        ask_for_guard();
    self.guarded_readers++;
    bool is_guarded = self.guard == GUARDED;
    uint32_t stack = is_guarded ? read_in_place(thread, root) : 0;
    self.guarded_readers--;
    return is_guarded ? stack : read_carefully(thread, root, true);
}

/* Threads */

static uintptr_t own_python_thread(void)
{
    return is_live() && !self.python.is_finalizing() ? (uintptr_t)self.python.own_thread() : 0;
}

static uint32_t own_python_stack(uintptr_t thread)
{
    if (kt_thread_id() == self.main_thread)
        return read_in_place(thread, 0);
    return read_under_guard(thread, kt_autograd_caller(&self.python, thread));
}

uint32_t kt_stack_of_call(int64_t duration_ns)
{
    if (atomic_load_explicit(&self.native_generation, memory_order_acquire) != kt_fork_generation())
        return 0;
    uintptr_t thread = own_python_thread();
    uint32_t stack = thread ? own_python_stack(thread) : 0;
    bool is_python = stack || (thread && kt_is_autograd_thread());
    if (!is_python)
        stack = kt_own_native_stack(duration_ns >= SLOW_CALL_NS);
    kt_host_sampler_after_call(is_python ? thread : 0);
    return stack;
}

uint32_t kt_stack_of_python_thread(uintptr_t thread, bool may_add)
{
    uint32_t stack = 0;
    for (int i = 0; i < READ_ATTEMPTS && !stack && is_live() && !self.python.is_finalizing(); i++)
        stack = read_carefully(thread, 0, may_add);
    return stack;
}
