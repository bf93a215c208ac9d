/* Locks, threads, and kerntime's background worker. */
#ifndef KT_BASE_OS_THREAD_H
#define KT_BASE_OS_THREAD_H

#include "base/status.h"

#include <pthread.h>

/* All zeros is an unlocked mutex, and none needs destroying. */
typedef pthread_mutex_t kt_mutex;

/* How many locks the calling thread holds or is waiting for. */
extern _Thread_local int kt_held_locks __attribute__((visibility("hidden")));

static inline void kt_lock(kt_mutex *mutex)
{
    kt_held_locks++;
    pthread_mutex_lock(mutex);
}

static inline bool kt_try_lock(kt_mutex *mutex)
{
    kt_held_locks++;
    bool is_taken = pthread_mutex_trylock(mutex) == 0;
    kt_held_locks -= !is_taken;
    return is_taken;
}

static inline void kt_unlock(kt_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
    kt_held_locks--;
}

/* A pointer of which each thread has its own; null until that thread sets it. */
typedef pthread_key_t kt_thread_key;

kt_status kt_thread_key_create(kt_thread_key *key);
void kt_thread_key_destroy(kt_thread_key key);
bool kt_thread_key_set(kt_thread_key key, void *value);

static inline void *kt_thread_key_get(kt_thread_key key)
{
    return pthread_getspecific(key);
}

extern _Thread_local uint32_t kt_known_thread_id __attribute__((visibility("hidden")));
uint32_t kt_learn_thread_id(void);

/* The kernel's id for the calling thread. */
KT_INLINE uint32_t kt_thread_id(void)
{
    uint32_t id = kt_known_thread_id;
    return KT_LIKELY(id) ? id : kt_learn_thread_id();
}

/* Differs between living threads, is never 0, and costs one load. */
KT_INLINE uintptr_t kt_thread_token(void)
{
#if __has_builtin(__builtin_thread_pointer) && (defined(__clang__) || __GNUC__ >= 11)
    return (uintptr_t)__builtin_thread_pointer();
#else
    return (uintptr_t)pthread_self();
#endif
}

bool kt_thread_is_alive(uint32_t id);

/* Whether a thread of any process is on a core or waits for one. */
bool kt_thread_is_runnable(uint32_t id);

/* The name of one of this process's threads, or "". */
void kt_thread_name(uint32_t id, char *name, size_t size);

/* How often the calling thread has left its processor, to sleep or not. */
int64_t kt_thread_switches(void);

void kt_sleep_ns(int64_t ns);

/* The thread has every signal blocked, so the program's signals never reach it. */
kt_status kt_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* Such a thread, which calls `tick` once a period. */
typedef struct kt_worker {
    void (*tick)(void *user);
    void *user;
    int64_t period_ns;

    pthread_t thread;
    kt_mutex lock;
    pthread_cond_t wake;
    bool is_running, should_stop;
} kt_worker;

kt_status kt_worker_start(kt_worker *worker);

/* Returns once the last tick has. Does nothing to a worker that is not running. */
void kt_worker_stop(kt_worker *worker);

#endif
