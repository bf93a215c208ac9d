#include "inject/cuda/nccl.h"

#include "base/os/thread.h"
#include "inject/cuda/recorder.h"

#define SCHEMA_LIMIT 64

/* Where a payload has each number, plus one. */
typedef struct schema {
    size_t communicator, ranks, bytes;
} schema;

static struct {
    kt_mutex lock;
    schema schemas[SCHEMA_LIMIT]; /* NCCL numbers them from the first static id */
    kt_map ranks;                 /* of each communicator */
} self;

/* Between ncclGroupStart and ncclGroupEnd, several calls lead up to one launch. */
static _Thread_local struct {
    collective first;
    size_t count;
    bool is_mixed, has_launched;
} asked;

static bool is_entry(const payload_entry *entry, const char *name, uint64_t type)
{
    return entry->type == type && entry->name && !strcmp(entry->name, name);
}

void nccl_take_schema(const payload_schema *given)
{
    uint64_t number = given->id - PAYLOAD_FIRST_STATIC_SCHEMA;
    schema found = {0};
    for (const payload_entry *entry = given->entries; entry < given->entries + given->entry_count; entry++) {
        if (is_entry(entry, "NCCL communicator ID", PAYLOAD_ENTRY_UINT64))
            found.communicator = entry->offset + 1;
        else if (is_entry(entry, "No. of ranks", PAYLOAD_ENTRY_INT) ||
                 is_entry(entry, "No. of devices", PAYLOAD_ENTRY_INT))
            found.ranks = entry->offset + 1;
        else if (is_entry(entry, "Message size [bytes]", PAYLOAD_ENTRY_SIZE))
            found.bytes = entry->offset + 1;
    }
    kt_lock(&self.lock);
    if (number < SCHEMA_LIMIT)
        self.schemas[number] = found;
    kt_unlock(&self.lock);
}

static uint64_t read_number(const payload *data, size_t place, size_t size)
{
    uint64_t number = 0;
    if (place && place - 1 + size <= data->size)
        memcpy(&number, (const char *)data->bytes + place - 1, size);
    return number;
}

/* These give the size of one rank's share. */
static bool is_shared_out(const char *range)
{
    return range && (strstr(range, "Gather") || strstr(range, "Scatter") || strstr(range, "AlltoAll"));
}

static void ask(collective wanted)
{
    if (asked.has_launched)
        asked.count = asked.is_mixed = asked.has_launched = false;
    if (!asked.count++)
        asked.first = wanted;
    asked.is_mixed |= wanted.communicator != asked.first.communicator;
}

static void take_payload(const char *range, const payload *data)
{
    uint64_t number = data->schema - PAYLOAD_FIRST_STATIC_SCHEMA;
    if (number >= SCHEMA_LIMIT || !data->bytes)
        return;
    kt_lock(&self.lock);
    schema layout = self.schemas[number];
    collective found = {read_number(data, layout.communicator, sizeof(uint64_t)),
                        read_number(data, layout.ranks, sizeof(int)), read_number(data, layout.bytes, sizeof(size_t))};
    if (found.ranks)
        kt_map_put(&self.ranks, found.communicator, found.ranks);
    found.ranks = kt_map_get(&self.ranks, found.communicator);
    kt_unlock(&self.lock);
    found.bytes *= is_shared_out(range) ? found.ranks : 1;
    /* A communicator of one rank copies, and launches no kernel that would use up what it was asked for. */
    if (layout.bytes && (found.ranks != 1 || (range && (strstr(range, "Send") || strstr(range, "Recv")))))
        ask(found);
}

void nccl_take_payloads(const char *range, const payload *payloads, size_t count)
{
    for (size_t i = 0; payloads && i < count; i++)
        take_payload(range, &payloads[i]);
}

collective nccl_launching(void)
{
    if (!asked.count || !nvtx_is_in_nccl())
        return (collective){0};
    asked.has_launched = true;
    return asked.is_mixed
               ? (collective){0}
               : (collective){asked.first.communicator, asked.first.ranks, asked.count == 1 ? asked.first.bytes : 0};
}
