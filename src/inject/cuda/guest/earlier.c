/* CUPTI has a thread of its own from when it is first asked to trace until it is finalized. That thread has no name,
 * and so is known by its start routine. glibc keeps that in the thread's descriptor, after its list of robust mutexes.
 */
#include "base/os/process.h"
#include "base/os/search.h"
#include "inject/cuda/guest/guest.h"
#include "inject/redirect/bindings.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DESCRIPTOR_WORDS 144 /* from the list on; the routine is about a hundred words after it */

static bool began_in(const struct dl_phdr_info *object, long thread)
{
    uintptr_t list = 0;
    uintptr_t words[DESCRIPTOR_WORDS];
    if (syscall(SYS_get_robust_list, thread, &list, &(size_t){0}) != 0 || !kt_process_read(words, list, sizeof words))
        return false;
    for (size_t i = 0; i < KT_COUNT(words); i++)
        if (bindings_holds(object, words[i], PF_X))
            return true;
    return false;
}

static int has_thread(struct dl_phdr_info *object, size_t size, void *threads)
{
    (void)size;
    for (const char *path = NULL; guest_is_cupti(object->dlpi_name) && (path = kt_next_path(threads, path));)
        if (began_in(object, strtol(strrchr(path, '/') + 1, NULL, 10)))
            return true;
    return false;
}

bool guest_came_first(void)
{
    kt_buffer threads = {0};
    kt_list_matches(&threads, "/proc/self/task/*");
    bool has = dl_iterate_phdr(has_thread, &threads);
    kt_buffer_free(&threads);
    return has;
}
