/* Unwinding costs about half a microsecond for each frame, so its result is remembered as a trail: where on the stack
 * each return address lay. A later call that starts at the same place, and finds the same addresses, has the same
 * stack.
 *
 * The unwinder is libgcc's, linked in privately. It shares no state with the one that throws the program's exceptions.
 */
#include "inject/host/native_stacks.h"

#include "base/os/process.h"
#include "base/os/thread.h"
#include "inject/host/binaries.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unwind.h>

#define DEPTH_LIMIT 256 /* of a deeper stack, the innermost frames are kept */
#define SITE_DEPTH 8    /* frames that every call gets: enough to pass a wrapper or a statically linked runtime */

/* So many new stacks are unwound whole, and after them a sample. */
#define FIRST_WHOLE 2048
#define SAMPLE_PERIOD 64

/* A step of a trail lies under the upper bits of the hash of the trail's start and its return addresses so far. */
#define STEP_COUNT ((size_t)1 << 18)
#define VALUE_MASK ((UINT64_C(1) << 20) - 1) /* words to the next return address, or in a last step, the stack */
#define TAG_MASK (~UINT64_C(0) << 24)

enum {
    IS_STEP = 1 << 20,
    IS_LAST = 1 << 21,
    ENDS_SITE = 1 << 22,       /* the stack of the frames so far is a last step under the inverted hash */
    MAY_BE_UNLOADED = 1 << 23, /* of a last step: some of its code */
};

static struct native_stacks {
    _Atomic uint64_t steps[STEP_COUNT]; /* read with no lock */
    _Atomic uint64_t unloads;           /* as of which they hold */
    _Atomic uint64_t new_stacks;
    kt_mutex lock;
    size_t step_count;
} self;

static void forget_trails(void)
{
    for (size_t i = 0; self.step_count && i < STEP_COUNT; i++)
        atomic_store_explicit(&self.steps[i], 0, memory_order_relaxed);
    self.step_count = 0;
}

void kt_native_stacks_start(kt_stream *stream)
{
    self.lock = (kt_mutex){0}; /* a parent's thread may have held it */
    forget_trails();
    kt_binaries_start(stream);
}

/* Following a trail */

/* The step, or 0; and its place, or the free one where it belongs. */
static uint64_t find_step(uint64_t hash, size_t *place)
{
    for (*place = hash % STEP_COUNT;; *place = (*place + 1) % STEP_COUNT) {
        uint64_t step = atomic_load_explicit(&self.steps[*place], memory_order_acquire);
        if (!step || (step & TAG_MASK) == (hash & TAG_MASK))
            return step;
    }
}

/* The last step of the whole stack, or else of its site, or else 0. Past a frame whose size has changed, as with
 * alloca, it reads a word that is no return address, and stops. */
__attribute__((no_sanitize("address", "thread"))) static uint64_t follow_trail(const uintptr_t *word, bool *is_whole)
{
    size_t place;
    uint64_t site = 0;
    for (uint64_t hash = kt_hash_mix(0, (uintptr_t)word);;) {
        hash = kt_hash_mix(hash, *word);
        uint64_t step = find_step(hash, &place);
        site = step & ENDS_SITE ? ~hash : site;
        *is_whole = step & IS_LAST;
        if (*is_whole)
            return step;
        if (!(step & VALUE_MASK))
            return site ? find_step(site, &place) : 0;
        word += step & VALUE_MASK;
    }
}

/* Unwinding */

typedef struct trail {
    const uintptr_t *first_word;
    size_t wanted; /* frames outside the runtime */
    size_t count, runtime_count;
    size_t placed_count; /* the first frames, whose return addresses were found on the stack */
    bool is_cut;
    uintptr_t addresses[DEPTH_LIMIT];
    const uintptr_t *words[DEPTH_LIMIT];
} trail;

/* x86 keeps a return address just under the caller's frame. Where it is not there, the trail ends. */
__attribute__((no_sanitize("address", "thread"))) static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame,
                                                                                        void *user)
{
    trail *trail = user;
    int is_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    const uintptr_t *word = (const uintptr_t *)_Unwind_GetCFA(frame) - 1; /* NOLINT(*-no-int-to-ptr) */
    if (!address || (!trail->count && word < trail->first_word))
        return _URC_NO_REASON;
    bool is_near =
        trail->count ? (size_t)(word - trail->words[trail->count - 1]) - 1 < VALUE_MASK : word == trail->first_word;
    trail->placed_count += trail->placed_count == trail->count && !is_interrupted && is_near && *word == address;
    trail->runtime_count += trail->runtime_count == trail->count && kt_code_at(address - 1).is_runtime;
    trail->addresses[trail->count] = address - !is_interrupted;
    trail->words[trail->count++] = word;
    trail->is_cut = trail->count - trail->runtime_count == trail->wanted;
    return trail->is_cut || trail->count == DEPTH_LIMIT ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* A coroutine's stack may begin with any rubbish for a return address, which the unwinder would follow. */
static bool is_on_threads_stack(uintptr_t address)
{
    if (kt_thread_id() == kt_process_id()) { /* for which pthread_getattr_np opens a file */
        struct rlimit limit;
        uintptr_t top = getauxval(AT_RANDOM);
        return getrlimit(RLIMIT_STACK, &limit) == 0 && top - address < KT_MIN(limit.rlim_cur, (rlim_t)1 << 30);
    }
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    return address - (uintptr_t)bottom < size;
}

/* Remembering */

static void put_step(uint64_t hash, uint64_t content)
{
    size_t place;
    uint64_t before = find_step(hash, &place);
    self.step_count += !before;
    if (!before || content & (IS_LAST | VALUE_MASK))
        atomic_store_explicit(&self.steps[place], (hash & TAG_MASK) | IS_STEP | content, memory_order_release);
}

static uint64_t last_step(const trail *trail, size_t end)
{
    uint64_t step =
        IS_LAST | kt_native_stack(trail->addresses + trail->runtime_count, end - trail->runtime_count, true);
    for (size_t i = trail->runtime_count; i < end; i++)
        step |= kt_code_at(trail->addresses[i]).may_be_unloaded ? MAY_BE_UNLOADED : 0;
    return step;
}

static uint32_t remember(const trail *trail, bool is_whole, uint64_t unloads)
{
    size_t site_end = trail->runtime_count + SITE_DEPTH;
    uint64_t last = last_step(trail, trail->count);
    uint64_t site = site_end <= trail->count ? last_step(trail, site_end) : 0;
    kt_lock(&self.lock);
    if (unloads > self.unloads || self.step_count > STEP_COUNT / 2) {
        forget_trails();
        self.unloads = KT_MAX(unloads, self.unloads);
    }
    uint64_t hash = kt_hash_mix(0, (uintptr_t)trail->first_word);
    for (size_t end = 1; end <= trail->placed_count && unloads == self.unloads; end++) {
        hash = kt_hash_mix(hash, trail->addresses[end - 1] + 1);
        uint64_t distance = end < trail->placed_count ? (uint64_t)(trail->words[end] - trail->words[end - 1]) : 0;
        if (end == site_end)
            put_step(~hash, site);
        put_step(hash, is_whole && end == trail->count ? last : distance | (end == site_end ? ENDS_SITE : 0));
    }
    kt_unlock(&self.lock);
    return last & VALUE_MASK;
}

KT_COLD static uint32_t unwind(const uintptr_t *first_word, bool wants_whole)
{
    int error = errno;
    uint32_t stack = 0;
    trail *trail = KT_NEW(NULL, struct trail); /* the program's stack may be small */
    if (trail) {
        uint64_t unloads = kt_binaries_update().unloads;
        trail->first_word = first_word;
        trail->wanted = !is_on_threads_stack((uintptr_t)first_word) ? 1 : wants_whole ? DEPTH_LIMIT : SITE_DEPTH;
        _Unwind_Backtrace(take_frame, trail);
        stack = remember(trail, !trail->is_cut || trail->wanted != SITE_DEPTH, unloads);
    }
    kt_free(NULL, trail);
    errno = error;
    return stack;
}

__attribute__((noinline)) uint32_t kt_own_native_stack(bool was_slow)
{
    const uintptr_t *first_word = (const uintptr_t *)__builtin_dwarf_cfa() - 1;
    bool is_whole;
    uint64_t step = follow_trail(first_word, &is_whole);
    if (step & MAY_BE_UNLOADED && kt_binaries_update().unloads != self.unloads)
        step = 0;
    if (KT_LIKELY(step && is_whole))
        return step & VALUE_MASK;
    uint64_t count = atomic_fetch_add_explicit(&self.new_stacks, 1, memory_order_relaxed);
    bool wants_whole = was_slow || count < FIRST_WHOLE || kt_hash_mix(0, count) % SAMPLE_PERIOD == 0;
    return step && !wants_whole ? step & VALUE_MASK : unwind(first_word, wants_whole);
}
