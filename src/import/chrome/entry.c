#include "import/chrome/entry.h"

#include "base/hash.h"
#include "import/input.h"

_Static_assert(KT_ENTRY_MEMBER_COUNT < 64, "`present` must hold the members");
_Static_assert(sizeof((kt_joint){0}).text <= KT_INPUT_PADDING, "a joint is compared whole");

#define CLOSES KT_ENTRY_MEMBER_COUNT

/* Trying more joints than this would be slower than reading the text. */
#define SIBLING_LIMIT 8

/* Where a scan is, in the text and in the tree of joints. */
typedef struct position {
    const char *at; /* null once the scan has failed */
    kt_joint *joint;
    unsigned member;
} position;

static size_t slot_of(const kt_key_slot *slots, kt_value key)
{
    size_t index = kt_hash_bytes(key.text, key.size) % KT_KEY_SLOTS;
    while (slots[index].member && !kt_value_is(key, slots[index].text))
        index = (index + 1) % KT_KEY_SLOTS;
    return index;
}

static void add_key(kt_key_slot *slots, const char *text, kt_entry_member member)
{
    slots[slot_of(slots, (kt_value){text, (uint32_t)strlen(text), KT_FORM_STRING})] = (kt_key_slot){text, member};
}

void kt_entry_scanner_start(kt_entry_scanner *scanner)
{
#define ADD_MEMBER(symbol, text) add_key(scanner->members, text, KT_ENTRY_##symbol);
#define ADD_ARGUMENT(symbol, text) add_key(scanner->arguments, text, KT_ENTRY_##symbol);
    KT_ENTRY_MEMBERS(ADD_MEMBER)
    KT_ENTRY_ARGUMENTS(ADD_ARGUMENT)
}

/* Adds the text between two positions to the tree. Null if there is no room for it. */
static kt_joint *learn(kt_entry_scanner *scanner, position from, position to)
{
    size_t size = (size_t)(to.at - from.at);
    kt_joint **place = &from.joint->first_next;
    size_t sibling_count = 0;
    for (; *place; place = &(*place)->sibling)
        sibling_count++;
    if (size > sizeof from.joint->text || sibling_count == SIBLING_LIMIT || scanner->joint_count == KT_JOINT_LIMIT)
        return NULL;
    kt_joint *joint = *place = &scanner->joints[scanner->joint_count++];
    *joint = (kt_joint){.mask = UINT32_MAX >> (32 - size), .size = (uint8_t)size, .member = (uint8_t)to.member};
    memcpy(joint->text, from.at, size);
    return joint;
}

/* Reads from an opening brace, or from the end of a value, to the next value or past the closing brace. */
static position read_joint(kt_entry_scanner *scanner, kt_scan *scan, position from, bool is_first, kt_entry *entry,
                           bool is_in_arguments)
{
    const char *at = is_first ? kt_skip_space(from.at + 1) : kt_scan_separator(scan, from.at, '}');
    bool has_decimals = at && !is_first && is_in_arguments && kt_is_digit(*at);
    if (has_decimals) {
        entry->present &= ~(UINT64_C(1) << from.member);
        at = kt_scan_decimals(scan, at);
    }
    position to = {.at = at ? at + 1 : NULL, .member = CLOSES};
    if (at && *at != '}') {
        const kt_key_slot *slots = is_in_arguments ? scanner->arguments : scanner->members;
        kt_value key;
        to.at = kt_scan_key(scan, at, &key);
        to.member = to.at ? slots[slot_of(slots, key)].member : CLOSES;
    }
    if (to.at && !has_decimals)
        to.joint = learn(scanner, from, to);
    if (!to.joint)
        to.joint = is_in_arguments && to.member != CLOSES ? &scanner->lost_in_arguments : &scanner->lost_in_entry;
    return to;
}

static inline bool joint_matches(const kt_joint *joint, const char *at)
{
#ifdef __SSE2__
    const __m128i *known = (const void *)joint->text;
    const __m128i *text = (const void *)at;
    uint32_t low = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(known), _mm_loadu_si128(text)));
    uint32_t high = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(known + 1), _mm_loadu_si128(text + 1)));
    return !(~(low | high << 16) & joint->mask);
#else
    return memcmp(joint->text, at, joint->size) == 0;
#endif
}

/* Steps over a joint that the tree knows. */
static inline bool follow_joint(position *here)
{
    for (kt_joint *joint = here->joint->first_next; joint; joint = joint->sibling) {
        if (KT_LIKELY(joint_matches(joint, here->at))) {
            *here = (position){here->at + joint->size, joint, joint->member};
            return true;
        }
    }
    return false;
}

static inline position scan_arguments(kt_entry_scanner *scanner, kt_scan *scan, position here, kt_entry *entry)
{
    const char *start = here.at;
    if (here.joint == &scanner->lost_in_entry)
        here.joint = &scanner->arguments_root;
    for (;;) {
        if (KT_UNLIKELY(!follow_joint(&here)))
            here = read_joint(scanner, scan, here, here.at == start, entry, true);
        if (here.member == CLOSES)
            break;
        entry->present |= UINT64_C(1) << here.member;
        here.at = kt_scan_value(scan, here.at, 2, &entry->values[here.member]);
        if (KT_UNLIKELY(!here.at))
            break;
    }
    if (here.at)
        entry->values[KT_ENTRY_ARGS] = (kt_value){start, (uint32_t)(here.at - start), KT_FORM_OBJECT};
    return here;
}

const char *kt_scan_entry(kt_entry_scanner *scanner, kt_scan *scan, const char *at, kt_entry *entry)
{
    entry->present = 0;
    for (position here = {at, &scanner->entry_root, KT_ENTRY_OTHER}; here.at;) {
        if (KT_UNLIKELY(!follow_joint(&here)))
            here = read_joint(scanner, scan, here, here.at == at, entry, false);
        if (here.member == CLOSES)
            return here.at;
        entry->present |= UINT64_C(1) << here.member;
        if (KT_LIKELY(here.member < KT_ENTRY_ARGS)) {
            here.at = kt_scan_value(scan, here.at, 1, &entry->values[here.member]);
        } else if (here.member == KT_ENTRY_TRACE_EVENTS) {
            return kt_scan_fail(scan, at);
        } else if (*(here.at = kt_skip_space(here.at)) == '{') {
            here = scan_arguments(scanner, scan, here, entry);
        } else {
            here.at = kt_scan_value(scan, here.at, 1, &entry->values[KT_ENTRY_ARGS]);
            here.joint = &scanner->lost_in_entry;
        }
    }
    return NULL;
}

bool kt_begins_entry(const kt_entry_scanner *scanner, const char *at, const char *end)
{
    kt_scan scan = {.end = end};
    kt_value key;
    return *at == '{' && kt_scan_key(&scan, kt_skip_space(at + 1), &key) &&
           scanner->members[slot_of(scanner->members, key)].member;
}
