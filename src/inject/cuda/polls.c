#include "inject/cuda/polls.h"

#include "inject/cuda/recorder.h"

/* Polls further apart stay calls of their own, so that what the thread did between them is not hidden. */
#define LONGEST_PAUSE_NS (200 * KT_MICROSECOND)
#define LONGEST_RUN_NS (250 * KT_MILLISECOND)

void polls_add(poll_run *run, const kt_record *poll)
{
    if (run->count && poll->start_ns - run->call.end_ns > LONGEST_PAUSE_NS)
        polls_end(run);
    int64_t start_ns = run->count++ ? run->call.start_ns : poll->start_ns;
    run->call = *poll;
    run->call.start_ns = start_ns;
}

void polls_end(poll_run *run)
{
    if (!run->count)
        return;
    kt_field count = KT_INTEGER_FIELD(POLLS, run->count);
    kt_record call = run->call;
    call.fields = (kt_fields){&count, run->count > 1};
    kt_stream_add(recorder.stream, &call);
    run->count = 0;
}

void polls_end_if_old(poll_run *run)
{
    if (run->count && kt_now_ns() - run->call.start_ns > LONGEST_RUN_NS)
        polls_end(run);
}
