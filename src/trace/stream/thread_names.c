#include "trace/stream/thread_names.h"

#include "base/os/thread.h"
#include "base/text.h"
#include "trace/tables.h"

#define SWEEP_PERIOD_NS (2 * KT_SECOND)
#define FEWEST_SWEPT 256

static kt_named_thread *find(const kt_thread_names *names, uint32_t id)
{
    uint64_t place = kt_map_get(&names->places, id);
    return place ? &names->threads.items[place - 1] : NULL;
}

static kt_named_thread *add(kt_thread_names *names, uint32_t id)
{
    size_t count = names->threads.count;
    if (!kt_array_reserve(&names->threads, count + 1) || !kt_map_put(&names->places, id, count + 1))
        return NULL;
    names->threads.items[names->threads.count++] = (kt_named_thread){.id = id};
    return kt_array_last(&names->threads);
}

bool kt_thread_names_set(kt_thread_names *names, uint32_t id, const char *name)
{
    kt_named_thread *thread = find(names, id);
    if (thread && !name)
        return true;
    char own[32];
    if (!name) {
        kt_thread_name(id, own, sizeof own);
        name = own;
    }
    size_t length = kt_utf8_prefix(name, KT_TEXT_LIMIT);
    thread = thread ? thread : add(names, id);
    char *copy = thread ? kt_allocate(names->threads.allocator, length + 1, 1) : NULL;
    if (!copy)
        return false;
    kt_free(names->threads.allocator, thread->name);
    thread->name = memcpy(copy, name, length);
    return true;
}

const char *kt_thread_names_get(const kt_thread_names *names, uint32_t id)
{
    const kt_named_thread *thread = find(names, id);
    return thread && thread->name ? thread->name : "";
}

void kt_thread_names_sweep(kt_thread_names *names, int64_t now_ns)
{
    if (names->threads.count < FEWEST_SWEPT || now_ns < names->next_sweep_ns)
        return;
    names->next_sweep_ns = now_ns + SWEEP_PERIOD_NS;
    size_t kept = 0;
    KT_EACH(thread, &names->threads) {
        bool had_gone = thread->has_gone;
        thread->has_gone = !kt_thread_is_alive(thread->id);
        if (had_gone && thread->has_gone) {
            kt_map_take(&names->places, thread->id);
            kt_free(names->threads.allocator, thread->name);
        } else {
            kt_map_probe(&names->places, thread->id)->value = kept + 1;
            names->threads.items[kept++] = *thread;
        }
    }
    names->threads.count = kept;
}

void kt_thread_names_free(kt_thread_names *names)
{
    KT_EACH(thread, &names->threads)
        kt_free(names->threads.allocator, thread->name);
    kt_array_free(&names->threads);
    kt_map_free(&names->places);
}
