#include "analysis/summary/accounts.h"

typedef struct kt_account_table {
    KT_ARRAY(kt_frame_account) slowest; /* the slowest first */
    kt_frame_account chosen;
    bool has_chosen;
} account_table;

/* Of the frames at these places, into `accounts`. */
static void account_for(kt_workspace *workspace, const kt_summary *summary, const kt_places *wanted,
                        kt_frame_account *accounts)
{
    kt_places frames = {.allocator = &workspace->allocator};
    kt_map slots = {.allocator = &workspace->allocator};
    KT_EACH(place, wanted)
        for (uint32_t ago = 0; ago <= KT_MIN(*place, KT_FRAMES_IN_FLIGHT); ago++)
            if (kt_number_of(&slots, *place - ago) == frames.count)
                kt_append(&frames, *place - ago);
    const kt_frame_parts *parts = kt_itemise_frames(workspace, summary, &frames);
    KT_EACH(place, wanted) {
        const kt_frame_parts *earlier[KT_FRAMES_IN_FLIGHT] = {0};
        for (uint32_t ago = 1; ago <= KT_MIN(*place, KT_FRAMES_IN_FLIGHT); ago++)
            earlier[ago - 1] = &parts[kt_number_of(&slots, *place - ago)];
        *accounts++ = kt_assign_blame(workspace, summary->timeline, &summary->timeline->frames.records.items[*place],
                                      &parts[kt_number_of(&slots, *place)], earlier);
    }
}

static account_table *open_table(kt_summary *summary)
{
    if (!summary->accounts) {
        summary->accounts = kt_scratch(summary->workspace, 1, sizeof(account_table));
        summary->accounts->slowest.allocator = &summary->workspace->allocator;
    }
    return summary->accounts;
}

void kt_gather_accounts(kt_summary *summary)
{
    const kt_frame_list *records = &summary->timeline->frames.records;
    kt_places slowest = {.allocator = &summary->workspace->allocator};
    for (uint32_t place = 0; summary->timeline->frames.slow_count && place < records->count; place++) {
        const kt_frame_record *frame = &records->items[place];
        if (!frame->is_slow || !kt_owns_frame(summary->trace, frame))
            continue;
        kt_append(&slowest, place);
        uint32_t *at = kt_array_last(&slowest);
        for (; at != slowest.items && kt_frame_length_ns(&records->items[at[-1]]) < kt_frame_length_ns(frame); at--)
            *at = at[-1];
        *at = place;
        slowest.count = KT_MIN(slowest.count, KT_ACCOUNT_LIMIT);
    }
    account_table *table = open_table(summary);
    kt_certain(kt_array_resize(&table->slowest, slowest.count));
    if (slowest.count)
        account_for(summary->workspace, summary, &slowest, table->slowest.items);
}

/* Merging */

/* A copy in the workspace's scratch, names and all, with the cause and the first of the other parts. */
static kt_frame_account copy_account(kt_workspace *workspace, const kt_frame_account *account, size_t limit)
{
    kt_frame_account copy = *account;
    size_t count = KT_MIN(account->parts.count, limit);
    size_t size = count * sizeof(kt_frame_part) + 1;
    size_t cause = account->cause ? (size_t)(account->cause - account->parts.items) : 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(account->parts.items[i + 1 == count ? KT_MAX(i, cause) : i].name) + 1;
    copy.parts.items = kt_scratch(workspace, 1, size);
    copy.parts.count = count;
    char *text = (char *)(copy.parts.items + count);
    for (size_t i = 0; i < count; i++) {
        kt_frame_part *part = &copy.parts.items[i];
        *part = account->parts.items[i + 1 == count ? KT_MAX(i, cause) : i];
        part->name = memcpy(text, part->name, strlen(part->name) + 1);
        text += strlen(text) + 1;
    }
    copy.cause = account->cause ? &copy.parts.items[KT_MIN(cause, count - 1)] : NULL;
    return copy;
}

/* False if the whole has no such frame, since it follows other steps than the part. */
static bool find_index(const kt_merged_frames *frames, const kt_frame_record *frame, size_t *index)
{
    size_t place = kt_array_seek(&frames->recent, range.end_ns, kt_middle(frame->range) + 1);
    *index = frames->settled_count + place;
    return place < frames->recent.count && frames->recent.items[place].range.start_ns <= kt_middle(frame->range);
}

static void keep_if_slowest(kt_workspace *workspace, account_table *table, const kt_frame_account *account)
{
    kt_append(&table->slowest, copy_account(workspace, account, KT_PART_LIMIT));
    kt_frame_account kept = *kt_array_last(&table->slowest);
    kt_frame_account *at = kt_array_last(&table->slowest);
    for (; at != table->slowest.items && kt_frame_length_ns(&at[-1].frame) < kt_frame_length_ns(&kept.frame); at--)
        *at = at[-1];
    *at = kept;
    if (table->slowest.count > KT_ACCOUNT_LIMIT)
        kt_free(&workspace->allocator, table->slowest.items[--table->slowest.count].parts.items);
}

static void take_chosen(kt_summary *whole, const kt_summary *part, const kt_merged_frames *frames)
{
    uint64_t place = whole->options.frame - frames->settled_count;
    size_t hint = 0;
    const kt_frame_record *frame =
        place < frames->recent.count ? kt_frame_at(part->timeline, kt_middle(frames->recent.items[place].range), &hint)
                                     : NULL;
    if (!frame || (whole->accounts->has_chosen && !kt_owns_frame(part->trace, frame)))
        return;
    uint32_t wanted = (uint32_t)(frame - part->timeline->frames.records.items);
    kt_frame_account account;
    account_for(whole->workspace, part, &(kt_places){.items = &wanted, .count = 1}, &account);
    account.frame.index = (size_t)whole->options.frame;
    whole->accounts->chosen = copy_account(whole->workspace, &account, SIZE_MAX);
    whole->accounts->has_chosen = true;
}

void kt_merge_accounts(kt_summary *whole, const kt_summary *part, const kt_merged_frames *frames)
{
    account_table *table = open_table(whole);
    KT_EACH(more, &part->accounts->slowest) {
        kt_frame_account account = *more;
        if (find_index(frames, &more->frame, &account.frame.index))
            keep_if_slowest(whole->workspace, table, &account);
    }
    if (whole->options.has_frame)
        take_chosen(whole, part, frames);
}

/* Publishing */

static kt_frame_account keep_account(kt_workspace *workspace, const kt_frame_account *account, const char *noun)
{
    kt_frame_account kept = *account;
    kept.parts.items = kt_keep_copy(workspace, account->parts.items, account->parts.count, sizeof(kt_frame_part));
    KT_EACH(part, &kept.parts)
        part->name = kt_say(workspace, "%s", part->name);
    if (account->cause) {
        kept.cause = kept.parts.items + (account->cause - account->parts.items);
        kept.summary = kt_tell_cause(workspace, &kept, noun);
    }
    return kept;
}

/* The whole may have given up a series of steps that the program had at first. */
static bool is_of_series(const kt_frame_account *account, const kt_frame_summary *frames)
{
    return frames->totals.count && account->frame.range.end_ns >= frames->totals.items[0].range.start_ns;
}

void kt_publish_accounts(kt_summary *summary, kt_analysis *analysis)
{
    kt_workspace *workspace = summary->workspace;
    const account_table *table = summary->accounts;
    kt_graphics *graphics = &analysis->graphics;
    graphics->slowest.items = kt_keep(workspace, table->slowest.count, sizeof(kt_frame_account));
    KT_EACH(account, &table->slowest)
        if (is_of_series(account, &analysis->frames))
            graphics->slowest.items[graphics->slowest.count++] =
                keep_account(workspace, account, analysis->frames.noun);
    if (table->has_chosen && is_of_series(&table->chosen, &analysis->frames)) {
        kt_frame_account chosen = keep_account(workspace, &table->chosen, analysis->frames.noun);
        graphics->chosen = kt_keep_copy(workspace, &chosen, 1, sizeof chosen);
    }
}
