#include "inject/host/native_samples.h"

#include "base/hash.h"
#include "base/os/format.h"
#include "base/os/process.h"
#include "inject/host/binaries.h"
#include "inject/host/finisher.h"
#include "inject/host/mailbox.h"

#include <dlfcn.h>
#include <errno.h>

#define TURN_PATIENCE_NS (2 * KT_MILLISECOND)
#define ANSWER_PATIENCE_NS (100 * KT_MILLISECOND)
#define LASTING_REFUSALS 3 /* a thread that is ending is refused too */

static struct native_samples {
    kt_stream *stream;
    kt_mailbox *mailbox;
    uint64_t identity; /* tells this process from the one that it was before an exec */
    uint64_t id_namespace;
    bool may_stop, has_told_of_refusal;
    bool is_visit; /* then a running thread is not stopped: it may be in a write, which `record` must live to finish */
    int refusals;  /* in a row */
} self;

void kt_native_samples_start(kt_stream *stream)
{
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "%s/" KT_MAILBOX_NAME, kt_stream_session(stream));
    if (self.stream == stream) { /* and so this is another session */
        kt_unshare_file(self.mailbox, sizeof(kt_mailbox));
        self.mailbox = NULL;
    }
    self = (struct native_samples){
        .stream = stream,
        .mailbox = self.mailbox ? self.mailbox : kt_share_file(path, sizeof(kt_mailbox), false),
        .identity = kt_hash_mix(kt_process_id(), (uint64_t)kt_now_ns()),
        .id_namespace = kt_own_id_namespace(),
        .may_stop = !dlsym(RTLD_DEFAULT, "__lsan_do_leak_check"), /* which needs ptrace for itself, at any moment */
        .is_visit = kt_stream_control(stream)->visit,
    };
}

static struct timespec deadline_in(int64_t ns)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    ns += now.tv_nsec;
    return (struct timespec){now.tv_sec + ns / KT_SECOND, ns % KT_SECOND};
}

static bool take_turn(kt_mailbox *mailbox)
{
    struct timespec deadline = deadline_in(TURN_PATIENCE_NS);
    int error = pthread_mutex_timedlock(&mailbox->turn, &deadline);
    return !error || (error == EOWNERDEAD && pthread_mutex_consistent(&mailbox->turn) == 0);
}

/* Needs the turn. Answers that came too late have left their posts behind, so a post alone says nothing. */
static bool exchange(kt_mailbox *mailbox, const kt_stack_question *question, kt_stack_answer *answer)
{
    if (mailbox->is_pending)
        return false;
    mailbox->question = *question;
    mailbox->is_pending = true;
    sem_post(&mailbox->asked);
    struct timespec deadline = deadline_in(ANSWER_PATIENCE_NS);
    while (mailbox->is_pending)
        if (sem_timedwait(&mailbox->answered, &deadline) != 0)
            return false;
    *answer = mailbox->answer;
    return true;
}

static bool ask(const kt_stack_question *question, kt_stack_answer *answer)
{
    if (!self.mailbox || !take_turn(self.mailbox))
        return false;
    bool is_answered = exchange(self.mailbox, question, answer);
    pthread_mutex_unlock(&self.mailbox->turn);
    return is_answered;
}

static const char *reason_for_refusal(const kt_thread_state *state)
{
#ifdef __x86_64__
    return self.is_visit          ? "perf events are refused here and --pid stops no running thread"
           : !state->bears_a_stop ? "perf events are refused here and a stop could cut a thread's transfers short"
           : self.may_stop        ? "perf events are refused here and so is ptrace"
                                  : "perf events are refused here and LeakSanitizer needs ptrace";
#else
    (void)state;
    return "that works only on x86-64";
#endif
}

static void tell_of_refusal(const kt_thread_state *state)
{
    if (!self.has_told_of_refusal)
        kt_stream_note(self.stream, false,
                       "Native code could not be sampled, since %s. A gap is named by the calls on each side of it.",
                       reason_for_refusal(state));
    self.has_told_of_refusal = true;
}

kt_native_sample kt_sample_native_thread(uint32_t thread, const kt_thread_state *state, bool may_add)
{
    kt_stack_question question = {
        .process = kt_process_id(),
        .thread = thread,
        .id_namespace = self.id_namespace,
        .mailbox_address = (uintptr_t)self.mailbox,
        .binaries = kt_hash_mix(self.identity, kt_binaries_update().loads_and_unloads),
        .stack_pointer = state->stack_pointer,
        .instruction = state->instruction,
        .finisher = kt_finisher(),
        .may_stop = self.may_stop && state->bears_a_stop && !(self.is_visit && state->is_running),
    };
    kt_stack_answer answer;
    if (!ask(&question, &answer))
        return (kt_native_sample){0};
    self.refusals = answer.is_refused ? self.refusals + 1 : answer.count && state->is_running ? 0 : self.refusals;
    if (self.refusals >= LASTING_REFUSALS)
        tell_of_refusal(state);
    size_t count = KT_MIN(answer.count, KT_SAMPLE_DEPTH_LIMIT);
    return (kt_native_sample){kt_native_stack(answer.addresses, count, may_add), answer.has_stopped, answer.cut_call};
}
