#include "inject/cuda/threads.h"

#include "base/os/thread.h"
#include "base/text.h"
#include "inject/cuda/recorder.h"

#define BLOCK_SIZE ((size_t)32 << 10)
#define BLOCK_LIMIT 2048
#define REAP_PERIOD_NS KT_SECOND

typedef struct block {
    struct block *_Atomic next; /* once set, `used` is final */
    _Atomic size_t used;
    _Alignas(thread_entry) char bytes[BLOCK_SIZE];
} block;

typedef struct queue {
    block *newest; /* the thread's own */
    uint32_t thread_id, generation;

    struct queue *next;
    block *oldest;
    size_t taken;
    thread_source source;
} queue;

static struct queues {
    kt_mutex lock;
    block *spare;
    size_t block_count;
    queue *arrived;

    queue *known; /* the draining side's own */
    int64_t reaped_ns;
} self;

static _Thread_local queue *own;

static block *new_block(void)
{
    kt_lock(&self.lock);
    block *made = self.spare;
    if (made)
        self.spare = made->next;
    else if (self.block_count < BLOCK_LIMIT && (made = kt_reallocate(NULL, NULL, sizeof *made)))
        self.block_count++;
    kt_unlock(&self.lock);
    if (made) {
        atomic_init(&made->next, NULL);
        atomic_init(&made->used, 0);
    }
    return made;
}

static void recycle(block *used)
{
    kt_lock(&self.lock);
    used->next = self.spare;
    self.spare = used;
    kt_unlock(&self.lock);
}

static queue *new_queue(void)
{
    queue *made = KT_NEW(NULL, queue);
    if (!made || !(made->newest = made->oldest = new_block())) {
        kt_free(NULL, made);
        return NULL;
    }
    made->thread_id = kt_thread_id();
    made->generation = kt_fork_generation();
    made->source.track = kt_stream_thread_track(recorder.stream, made->thread_id, NULL);
    kt_lock(&self.lock);
    made->next = self.arrived;
    self.arrived = made;
    kt_unlock(&self.lock);
    return made;
}

static block *block_with_room(size_t size)
{
    queue *queue = own;
    if (KT_UNLIKELY(!queue || queue->generation != kt_fork_generation()) && !(queue = own = new_queue()))
        return NULL;
    if (KT_LIKELY(atomic_load_explicit(&queue->newest->used, memory_order_relaxed) + size <= BLOCK_SIZE))
        return queue->newest;
    block *fresh = new_block();
    if (fresh) {
        atomic_store_explicit(&queue->newest->next, fresh, memory_order_release);
        queue->newest = fresh;
    }
    return fresh;
}

void threads_add(thread_entry entry, const void *tail, size_t size)
{
    entry.size = (uint16_t)(sizeof entry + (tail ? (size + 8) & ~(size_t)7 : 0));
    block *block = block_with_room(entry.size);
    if (KT_UNLIKELY(!block)) {
        kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "calls and ranges came faster than they were written", 1);
        return;
    }
    size_t used = atomic_load_explicit(&block->used, memory_order_relaxed);
    char *place = block->bytes + used;
    memcpy(place, &entry, sizeof entry);
    if (tail) {
        memcpy(place + sizeof entry, tail, size);
        place[sizeof entry + size] = 0;
    }
    atomic_store_explicit(&block->used, used + entry.size, memory_order_release);
}

void threads_add_text(thread_entry entry, const char *text)
{
    threads_add(entry, text, text ? kt_utf8_prefix(text, ENTRY_TEXT_LIMIT) : 0);
}

static void drain(queue *queue, void (*take)(thread_source *, const thread_entry *, const kt_tick_scale *))
{
    /* Stops where the thread is now, or a busy one would keep the others waiting for ever. */
    block *last = queue->oldest;
    for (block *next; (next = atomic_load_explicit(&last->next, memory_order_acquire));)
        last = next;
    for (;;) {
        block *oldest = queue->oldest;
        size_t used = atomic_load_explicit(&oldest->used, memory_order_acquire);
        kt_tick_scale scale = queue->taken < used ? kt_clock_scale(&recorder.clock) : (kt_tick_scale){0};
        while (queue->taken < used) {
            const thread_entry *entry = (const void *)(oldest->bytes + queue->taken);
            take(&queue->source, entry, &scale);
            queue->taken += entry->size;
        }
        if (oldest == last)
            return;
        queue->oldest = oldest->next;
        queue->taken = 0;
        recycle(oldest);
        kt_stream_relieve(recorder.stream);
    }
}

void threads_drain(void (*take)(thread_source *source, const thread_entry *entry, const kt_tick_scale *scale),
                   void (*exited)(thread_source *source))
{
    kt_lock(&self.lock);
    for (queue *queue; (queue = self.arrived);) {
        self.arrived = queue->next;
        queue->next = self.known;
        self.known = queue;
    }
    kt_unlock(&self.lock);

    int64_t now_ns = kt_now_ns();
    bool reaps = now_ns - self.reaped_ns >= REAP_PERIOD_NS;
    if (reaps)
        self.reaped_ns = now_ns;
    for (queue **place = &self.known, *queue; (queue = *place);) {
        bool has_exited = reaps && !kt_thread_is_alive(queue->thread_id);
        drain(queue, take);
        if (has_exited) {
            exited(&queue->source);
            recycle(queue->oldest);
            *place = queue->next;
            kt_free(NULL, queue);
        } else {
            place = &queue->next;
        }
    }
}

void threads_visit(void (*visit)(thread_source *source))
{
    for (queue *queue = self.known; queue; queue = queue->next)
        visit(&queue->source);
}

void threads_forget_parent(void)
{
    static volatile struct queues parents; /* may be half changed, so it is not freed; this way it is no leak either */
    parents = self;
    (void)parents;
    self = (struct queues){0};
}
