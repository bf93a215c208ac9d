#include "trace/writer.h"

#include "trace/encoder.h"
#include "trace/shards.h"

typedef struct writer {
    const kt_source *source;
    kt_buffer *out;
    kt_encoder *encoder;
    kt_events batch;
    kt_events live; /* the allocations from before the range that have not been freed */
    kt_map places;  /* from a link to 1 + its place in those */
} writer;

static kt_status flush(writer *writer, kt_events *events)
{
    size_t count = events->count;
    events->count = 0;
    return kt_encode_events(writer->encoder, writer->source->trace, events->items, count, writer->out);
}

static kt_status add(writer *writer, const kt_event *event, uint64_t link)
{
    if (!kt_array_push(&writer->batch, *event))
        return kt_fail_memory();
    kt_array_last(&writer->batch)->link = link ? (uint32_t)((link - 1) % (KT_NONE - 1)) + 1 : 0;
    return writer->batch.count < KT_EXPORTED_CHUNK_EVENTS ? KT_OK : flush(writer, &writer->batch);
}

/* A free with no link goes by its name, so those and their allocations are all kept. */
static kt_status take_earlier_memory(writer *writer, const kt_event *mark)
{
    if (!mark->link)
        return add(writer, mark, 0);
    kt_events *live = &writer->live;
    uint64_t place = kt_map_take(&writer->places, mark->link);
    if (place) {
        live->items[place - 1] = live->items[--live->count];
        if (place <= live->count && !kt_map_put(&writer->places, live->items[place - 1].link, place))
            return kt_fail_memory();
    }
    if (mark->value > 0 && (!kt_array_push(live, *mark) || !kt_map_put(&writer->places, mark->link, live->count)))
        return kt_fail_memory();
    return KT_OK;
}

/* Marks get chunks of their own, so that a reader of a range, who needs the lasting ones, can skip the others. */
static kt_status write_events(writer *writer, const kt_shard *shard, const kt_events *events)
{
    const kt_source *source = writer->source;
    KT_EACH(event, events) {
        if (!kt_is_own(event))
            continue;
        if (kt_is_in_range(source, event))
            KT_TRY(add(writer, event, kt_written_link(source, shard, event)));
        else if (event->kind == KT_EVENT_MEMORY && event->start_ns < source->from_ns)
            KT_TRY(take_earlier_memory(writer, event));
    }
    return flush(writer, &writer->batch);
}

static kt_status write_shard(void *writer, const kt_shard *shard)
{
    KT_TRY(write_events(writer, shard, &shard->trace->marks));
    KT_TRY(write_events(writer, shard, &shard->trace->gpu));
    return write_events(writer, shard, &shard->trace->host);
}

static kt_status write_all(writer *writer, kt_progress progress)
{
    KT_TRY(kt_encoder_create(NULL, &writer->encoder));
    KT_TRY(kt_visit_shards(writer->source, progress, write_shard, writer));
    KT_TRY(flush(writer, &writer->live));
    return kt_encode_end(writer->encoder, writer->source->trace, writer->out);
}

kt_status kt_encode_source(const kt_source *source, kt_progress progress, kt_buffer *out)
{
    writer writer = {.source = source, .out = out};
    kt_status status = write_all(&writer, progress);
    kt_encoder_destroy(writer.encoder);
    kt_array_free(&writer.batch);
    kt_array_free(&writer.live);
    kt_map_free(&writer.places);
    return status;
}

kt_status kt_encode_trace(const kt_trace *trace, kt_buffer *out)
{
    kt_source source = kt_source_of(trace);
    return kt_encode_source(&source, (kt_progress){0}, out);
}
