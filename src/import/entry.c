#include "import/entry.h"

_Static_assert(KT_ENTRY_MEMBER_COUNT <= 64 && KT_ENTRY_KERNTIME < 16, "`present` and `order` must hold the members");

typedef struct kt_key_slot key_slot;

/* Reads eight bytes whatever the size, and keeps those of the key. */
static inline uint64_t head_of(const char *text, uint32_t size)
{
    static const unsigned char ones_then_zeros[16] = {255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t head;
    uint64_t mask;
    memcpy(&head, text, sizeof head);
    memcpy(&mask, ones_then_zeros + 8 - KT_MIN(size, 8), sizeof mask);
    return head & mask;
}

static inline size_t home_of(uint64_t head)
{
    return (head * UINT64_C(0x9e3779b97f4a7c15)) >> 57;
}

static void add_key(key_slot *slots, const char *text, kt_entry_member member)
{
    key_slot added = {.text = text, .size = (uint32_t)strlen(text), .member = member};
    memcpy(&added.head, text, KT_MIN(added.size, sizeof added.head));
    size_t index = home_of(added.head);
    while (slots[index].member)
        index = (index + 1) % KT_KEY_SLOTS;
    slots[index] = added;
}

void kt_entry_keys_fill(kt_entry_keys *keys)
{
    *keys = (kt_entry_keys){0};
#define ADD_MEMBER(symbol, text) add_key(keys->members, text, KT_ENTRY_##symbol);
#define ADD_ARGUMENT(symbol, text) add_key(keys->arguments, text, KT_ENTRY_##symbol);
    KT_ENTRY_MEMBERS(ADD_MEMBER)
    KT_ENTRY_ARGUMENTS(ADD_ARGUMENT)
}

static inline kt_entry_member find_key(const key_slot *slots, kt_value key)
{
    uint64_t head = head_of(key.text, key.size);
    for (size_t index = home_of(head); slots[index].member; index = (index + 1) % KT_KEY_SLOTS) {
        const key_slot *slot = &slots[index];
        if (slot->head == head && slot->size == key.size &&
            (key.size <= sizeof head || memcmp(slot->text, key.text, key.size) == 0))
            return slot->member;
    }
    return KT_ENTRY_OTHER;
}

static const char *scan_arguments(kt_scan *scan, const char *start, const kt_entry_keys *keys, kt_entry *entry)
{
    const char *at = kt_skip_space(start + 1);
    while (*at != '}') {
        kt_value key;
        if (!(at = kt_scan_key(scan, at, &key)))
            return NULL;
        kt_entry_member member = find_key(keys->arguments, key);
        if (!(at = kt_scan_value(scan, at, 2, &entry->values[member])) || !(at = kt_scan_separator(scan, at, '}')))
            return NULL;
        if (KT_LIKELY(!kt_is_digit(*at)))
            entry->present |= UINT64_C(1) << member;
        else if (!(at = kt_scan_decimals(scan, at)))
            return NULL;
    }
    entry->values[KT_ENTRY_ARGS] = (kt_value){start, (uint32_t)(at + 1 - start), KT_FORM_OBJECT};
    return at + 1;
}

const char *kt_scan_entry(kt_scan *scan, const char *at, const kt_entry_keys *keys, kt_entry *entry)
{
    entry->present = entry->order = 0;
    for (at = kt_skip_space(at + 1); *at != '}';) {
        kt_value key;
        if (!(at = kt_scan_key(scan, at, &key)))
            return NULL;
        kt_entry_member member = find_key(keys->members, key);
        entry->present |= UINT64_C(1) << member;
        entry->order = entry->order << 4 | member;
        if (KT_UNLIKELY(member == KT_ENTRY_TRACE_EVENTS))
            return kt_scan_fail(scan, key.text);
        at = member == KT_ENTRY_ARGS && *at == '{' ? scan_arguments(scan, at, keys, entry)
                                                   : kt_scan_value(scan, at, 1, &entry->values[member]);
        if (!at || !(at = kt_scan_separator(scan, at, '}')))
            return NULL;
    }
    return at + 1;
}

bool kt_begins_entry(const char *at, const char *end, const kt_entry_keys *keys)
{
    kt_scan scan = {.end = end};
    kt_value key;
    return *at == '{' && kt_scan_key(&scan, kt_skip_space(at + 1), &key) && find_key(keys->members, key);
}
