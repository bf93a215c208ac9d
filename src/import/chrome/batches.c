/* Reads a long list on two cores: this thread unpacks and scans, and another turns the entries into events. */
#include "base/os/pipeline.h"
#include "base/os/system.h"
#include "import/chrome/chrome.h"

#define BATCH_COUNT 8
#define BATCH_ENTRIES 1024

/* A longer entry is left to the caller, so that no batch holds much text. */
#define LONGEST_ENTRY (64 << 10)

typedef struct scanned {
    uint64_t offset;
    kt_entry entry;
} scanned;

/* Entries point into the input's window. The last batch to do so is given the window, and keeps it until its slot is
 * filled again. */
typedef struct batch {
    KT_ARRAY(scanned) entries;
    kt_buffer text;
} batch;

typedef struct batches {
    kt_chrome *chrome;
    batch ring[BATCH_COUNT];
} batches;

static kt_status take_batch(void *user, size_t slot)
{
    const batches *batches = user;
    kt_chrome *chrome = batches->chrome;
    const batch batch = batches->ring[slot]; /* a copy, since its neighbours are being written */
    for (size_t i = 0; i < batch.entries.count && chrome->status == KT_OK; i++) {
        chrome->offset = batch.entries.items[i].offset;
        kt_chrome_take_entry(chrome, &batch.entries.items[i].entry);
    }
    return chrome->status;
}

/* Returns whether there may be more for the next batch. */
static bool fill(batch *batch, kt_input *input, kt_entry_scanner *scanner)
{
    batch->entries.count = 0;
    if (!kt_array_reserve(&batch->entries, BATCH_ENTRIES))
        return false;
    for (; batch->entries.count < BATCH_ENTRIES; batch->entries.count++) {
        while (kt_is_space(*input->next) || *input->next == ',')
            input->next++;
        scanned *next = &batch->entries.items[batch->entries.count];
        kt_scan scan = {.end = input->end, .failed_at = input->next};
        const char *after = *input->next == '{' ? kt_scan_entry(scanner, &scan, input->next, &next->entry) : NULL;
        if (!after || scan.has_odd_number)
            return !after && scan.failed_at == input->end && !scan.is_too_deep &&
                   input->end - input->next < LONGEST_ENTRY && kt_input_trade_window(input, &batch->text) &&
                   kt_input_refill(input);
        next->offset = kt_input_offset(input);
        input->next = after;
    }
    return true;
}

void kt_chrome_take_in_batches(kt_chrome *chrome, kt_input *input, kt_entry_scanner *scanner)
{
    batches batches = {.chrome = chrome};
    kt_pipeline pipeline = {take_batch, &batches, .slot_count = BATCH_COUNT};
    if (kt_system_core_count() < 2 || kt_pipeline_start(&pipeline) != KT_OK)
        return;
    for (bool has_more = true; has_more;) {
        has_more = fill(&batches.ring[kt_pipeline_slot(&pipeline)], input, scanner);
        has_more &= kt_pipeline_pass(&pipeline);
    }
    chrome->status = kt_pipeline_finish(&pipeline);
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        kt_array_free(&batches.ring[i].entries);
        kt_buffer_free(&batches.ring[i].text);
    }
}
