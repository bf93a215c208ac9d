#include "cli/sampling/service.h"

#include "base/map.h"
#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/thread.h"
#include "cli/attach/process.h"
#include "cli/sampling/unwinder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PROCESS_LIMIT 16 /* whose binaries are kept open */

typedef struct process {
    uint32_t id;
    uint64_t binaries;
    cli_unwinder *unwinder; /* null if it is not to be read */
} process;

struct cli_stack_service {
    char path[KT_PATH_SIZE];
    kt_mailbox *mailbox;
    pthread_t thread;
    bool is_running;
    atomic_bool should_stop;

    uint64_t id_namespace;
    pid_t only_process;
    kt_map threads; /* of that one, from its ids to ours */
    cli_perf perf;
    bool has_tried_perf;
    process processes[PROCESS_LIMIT];
    size_t process_count; /* ever */
    cli_snapshot snapshot;
};

static process *place_for(cli_stack_service *service, uint32_t id)
{
    for (size_t i = 0; i < PROCESS_LIMIT; i++)
        if (service->processes[i].id == id)
            return &service->processes[i];
    return &service->processes[service->process_count++ % PROCESS_LIMIT];
}

/* Only a process that maps the mailbox, or that the user has named, is read, whatever a question says. */
static cli_unwinder *unwinder_for(cli_stack_service *service, const kt_stack_question *question)
{
    process *known = place_for(service, question->process);
    if (known->unwinder && known->id == question->process && known->binaries == question->binaries)
        return known->unwinder;
    cli_unwinder_close(known->unwinder);
    cli_unwinder *unwinder = cli_unwinder_open((pid_t)question->thread);
    if (unwinder && !service->only_process &&
        !kt_is_same_file(cli_file_at(unwinder, question->mailbox_address), service->path)) {
        cli_unwinder_close(unwinder);
        unwinder = NULL;
    }
    *known = (process){question->process, question->binaries, unwinder};
    return unwinder;
}

static bool is_in_its_process(const kt_stack_question *question)
{
    char path[64];
    kt_format(path, sizeof path, "/proc/%u/task/%u", question->process, question->thread);
    return kt_is_folder(path);
}

static kt_status look_without_stop(cli_stack_service *service, const kt_stack_question *question)
{
    pid_t thread = (pid_t)question->thread;
    if (question->stack_pointer)
        return cli_snapshot_in_place(thread, question->stack_pointer, question->instruction, &service->snapshot);
    if (!service->has_tried_perf)
        service->perf = cli_perf_open();
    service->has_tried_perf = true;
    return cli_snapshot_by_perf(&service->perf, thread, &service->snapshot);
}

/* Since the question, it may have begun a wait that a stop would cut short. Some sandboxes do not say. */
static bool is_as_it_was(const kt_stack_question *question)
{
    char path[64];
    char text[256];
    char place[64];
    kt_format(path, sizeof path, "/proc/%u/syscall", question->thread);
    kt_format(place, sizeof place, " %#" PRIx64 " %#" PRIx64 "\n", question->stack_pointer, question->instruction);
    return !kt_read_start(path, text, sizeof text) || strstr(text, question->stack_pointer ? place : "running");
}

static void find_stack(cli_stack_service *service, const kt_stack_question *question, kt_stack_answer *answer)
{
    bool is_in_reach = CLI_HAS_SNAPSHOTS && question->id_namespace == service->id_namespace;
    if (is_in_reach && !is_in_its_process(question))
        return;
    cli_unwinder *unwinder = is_in_reach ? unwinder_for(service, question) : NULL;
    kt_status status = unwinder ? look_without_stop(service, question) : KT_ERROR_UNSUPPORTED;
    if (status == KT_OK && cli_unwind(unwinder, &service->snapshot, answer))
        return;
    bool has_fallen_asleep = status == KT_NOT_READY && service->perf.sees_kernel;
    if (unwinder && question->may_stop && !has_fallen_asleep) {
        if (!is_as_it_was(question))
            return;
        service->snapshot.finisher = question->finisher;
        kt_status stop = cli_snapshot_by_stop((pid_t)question->thread, &service->snapshot);
        answer->has_stopped = stop == KT_OK;
        if (answer->has_stopped) {
            answer->cut_call = service->snapshot.cut_call;
            cli_unwind(unwinder, &service->snapshot, answer);
        }
        status = stop == KT_ERROR_UNSUPPORTED ? status : stop;
    }
    answer->is_refused = status == KT_ERROR_UNSUPPORTED && !question->stack_pointer;
}

/* The last id on the line is the one that the thread knows itself by. */
static bool note_thread(void *threads, pid_t thread)
{
    cli_status_value ids = cli_thread_status(thread, "NSpid");
    const char *own = strrchr(ids.text, '\t');
    return kt_map_put(threads, own ? strtoull(own, NULL, 10) : (uint64_t)thread, (uint64_t)thread);
}

static void translate_ids(cli_stack_service *service, kt_stack_question *question)
{
    uint32_t own = question->thread;
    question->process = (uint32_t)service->only_process;
    question->thread = (uint32_t)kt_map_get(&service->threads, own);
    question->id_namespace = service->id_namespace;
    if (is_in_its_process(question))
        return;
    kt_map_clear(&service->threads);
    cli_list_ids(service->only_process, note_thread, &service->threads);
    question->thread = (uint32_t)kt_map_get(&service->threads, own);
}

static void *serve(void *user)
{
    cli_stack_service *service = user;
    kt_mailbox *mailbox = service->mailbox;
    while (!service->should_stop) {
        if (sem_wait(&mailbox->asked) != 0 || !mailbox->is_pending)
            continue;
        kt_stack_question question = mailbox->question;
        kt_stack_answer answer = {0};
        if (service->only_process)
            translate_ids(service, &question);
        find_stack(service, &question, &answer);
        mailbox->answer = answer;
        mailbox->is_pending = false;
        sem_post(&mailbox->answered);
    }
    return NULL;
}

kt_status cli_stack_service_create(const char *folder, cli_stack_service **service)
{
    cli_stack_service *made = *service = KT_NEW(NULL, cli_stack_service);
    if (!made)
        return kt_fail_memory();
    made->perf.keeper = -1;
    made->id_namespace = kt_own_id_namespace();
    kt_format(made->path, sizeof made->path, "%s/" KT_MAILBOX_NAME, folder);
    if (!(made->mailbox = kt_share_file(made->path, sizeof(kt_mailbox), true)))
        return KT_ERROR_IO;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&made->mailbox->turn, &attributes);
    pthread_mutexattr_destroy(&attributes);
    sem_init(&made->mailbox->asked, true, 0);
    sem_init(&made->mailbox->answered, true, 0);
    return KT_OK;
}

void cli_stack_service_limit(cli_stack_service *service, pid_t process)
{
    service->only_process = process;
}

kt_status cli_stack_service_start(cli_stack_service *service)
{
    KT_TRY(kt_thread_start(&service->thread, serve, service));
    service->is_running = true;
    return KT_OK;
}

/* One that is finishing a transfer for a process that lives on may take for ever, and is left to the exit. */
static bool stop(cli_stack_service *service)
{
    service->should_stop = true;
    sem_post(&service->mailbox->asked);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_timedjoin_np(service->thread, NULL, &deadline) == 0;
}

void cli_stack_service_destroy(cli_stack_service *service)
{
    if (!service || (service->is_running && !stop(service)))
        return;
    for (size_t i = 0; i < PROCESS_LIMIT; i++)
        cli_unwinder_close(service->processes[i].unwinder);
    kt_map_free(&service->threads);
    cli_perf_close(&service->perf);
    kt_unshare_file(service->mailbox, sizeof(kt_mailbox));
    kt_free(NULL, service);
}
