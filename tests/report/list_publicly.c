/* Prints a trace's events as the public iterator gives them, with tabs between the fields. */
#include <kerntime/trace.h>

#include <inttypes.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    kt_trace *trace = NULL;
    kt_event_iterator *iterator = NULL;
    if (count != 2 || kt_trace_open(arguments[1], &trace) != KT_OK ||
        kt_event_iterator_create(trace, &iterator) != KT_OK)
        return 1;
    for (const kt_trace_event *event; (event = kt_event_iterator_next(iterator));) {
        printf("%" PRId64 "\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%d\t%s\t%s\t%d\t%.17g",
               event->id, event->kind, event->name, event->start_ns, event->duration_ns, event->launch_id, event->pid,
               event->device, event->track, event->file, event->line, event->value);
        for (size_t i = 0; i < event->attribute_count; i++)
            printf("\t%s", event->attributes[i].key);
        putchar('\n');
    }
    bool stays_ended = !kt_event_iterator_next(iterator);
    kt_event_iterator_destroy(iterator);
    kt_trace_destroy(trace);
    return !stays_ended;
}
