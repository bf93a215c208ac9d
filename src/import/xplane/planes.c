/* A plane's tables of names, and the stats that refer to them. */
#include "base/text.h"
#include "import/xplane/xplane.h"

#include <strings.h>

/* More than any writer gives a type of event. Each of the type's events looks at them all. */
#define TYPE_STAT_LIMIT 32

enum {
    PLANE_NAME = 2,
    PLANE_EVENT_TYPES = 4,
    PLANE_STAT_TYPES,
    PLANE_STATS
};
enum {
    MAP_KEY = 1,
    MAP_VALUE,
    MAP_FIELDS
};
enum {
    TYPE_NAME = 2,
    TYPE_STATS = 5
};
enum {
    STAT_TYPE = 1,
    STAT_REFERENCE = 7
};

const char *kt_text_of(kt_bytes bytes, char *text, size_t size)
{
    size_t length = KT_MIN(bytes.size, size - 1);
    if (length)
        memcpy(text, bytes.start, length);
    text[length] = '\0';
    return text;
}

uint32_t kt_xplane_string(kt_xplane *xplane, kt_bytes bytes)
{
    kt_buffer_clear(&xplane->scratch);
    kt_put_bytes(&xplane->scratch, bytes.start, KT_MIN(bytes.size, KT_TEXT_LIMIT + 1));
    kt_intake_check(&xplane->intake, kt_buffer_finish(&xplane->scratch));
    return kt_intake_string(&xplane->intake, kt_buffer_text(&xplane->scratch));
}

static kt_stat stat_named(kt_bytes name)
{
#define KT_STAT_TEXT(name, text) text,
    static const char *const texts[] = {KT_STATS(KT_STAT_TEXT)};
    kt_stat stat = 0;
    while (stat < KT_STAT_COUNT &&
           (name.size != strlen(texts[stat]) || strncasecmp(name.start, texts[stat], name.size) != 0))
        stat++;
    return stat;
}

static void add_stat_type(kt_xplane *xplane, kt_plane *plane, const kt_field_value *entry)
{
    kt_field_value type[TYPE_NAME + 1];
    kt_read_fields(entry[MAP_VALUE].bytes, &xplane->is_damaged, type, KT_COUNT(type));
    kt_bytes name = type[TYPE_NAME].bytes;
    kt_intake_keep(&xplane->intake,
                   kt_array_push(&plane->stat_types, (kt_field_value){stat_named(name), name}) &&
                       kt_map_put(&plane->stat_places, entry[MAP_KEY].number, plane->stat_types.count));
}

static void add_event_type(kt_xplane *xplane, kt_plane *plane, const kt_field_value *entry)
{
    kt_event_type type = {.first_stat = (uint32_t)plane->type_stats.count};
    for (kt_message message = kt_message_in(entry[MAP_VALUE].bytes, &xplane->is_damaged); kt_next_field(&message);) {
        if (message.field == TYPE_NAME)
            type.name = message.bytes;
        else if (message.field == TYPE_STATS && type.stat_count < TYPE_STAT_LIMIT)
            type.stat_count += kt_intake_keep(&xplane->intake, kt_array_push(&plane->type_stats, message.bytes));
    }
    kt_intake_keep(&xplane->intake,
                   kt_array_push(&plane->event_types, type) &&
                       kt_map_put(&plane->event_places, entry[MAP_KEY].number, plane->event_types.count));
}

void kt_plane_open(kt_xplane *xplane, kt_bytes bytes, kt_plane *plane)
{
    *plane = (kt_plane){.bytes = bytes};
    for (kt_message message = kt_message_in(bytes, &xplane->is_damaged); kt_next_field(&message);) {
        if (message.field == PLANE_NAME)
            kt_text_of(message.bytes, plane->name, sizeof plane->name);
        if (message.field != PLANE_EVENT_TYPES && message.field != PLANE_STAT_TYPES)
            continue;
        kt_field_value entry[MAP_FIELDS];
        kt_read_fields(message.bytes, &xplane->is_damaged, entry, KT_COUNT(entry));
        (message.field == PLANE_EVENT_TYPES ? add_event_type : add_stat_type)(xplane, plane, entry);
    }
    for (kt_message message = kt_message_in(bytes, &xplane->is_damaged); kt_next_field(&message);)
        if (message.field == PLANE_STATS)
            kt_take_stat(xplane, plane, message.bytes, &plane->stats);
}

void kt_plane_close(kt_plane *plane)
{
    kt_map_free(&plane->event_places);
    kt_map_free(&plane->stat_places);
    kt_array_free(&plane->event_types);
    kt_array_free(&plane->stat_types);
    kt_array_free(&plane->type_stats);
}

static kt_field_value stat_type(const kt_plane *plane, uint64_t id)
{
    uint64_t place = kt_map_get(&plane->stat_places, id);
    return place ? plane->stat_types.items[place - 1] : (kt_field_value){.number = KT_STAT_COUNT};
}

/* A stat is its type and one value. Text that comes often is kept as the name of another type. */
void kt_take_stat(kt_xplane *xplane, const kt_plane *plane, kt_bytes stat, kt_stats *stats)
{
    uint64_t type = 0;
    kt_field_value value = {0};
    kt_message message = kt_message_in(stat, &xplane->is_damaged);
    for (int i = 0; i < 2 && kt_next_field(&message); i++) {
        if (message.field == STAT_TYPE)
            type = message.number;
        else if (message.field == STAT_REFERENCE)
            value = (kt_field_value){.bytes = stat_type(plane, message.number).bytes};
        else
            value = (kt_field_value){message.number, message.bytes};
    }
    uint64_t known = stat_type(plane, type).number;
    if (known < KT_STAT_COUNT) {
        stats->present |= UINT32_C(1) << known;
        stats->values[known] = value;
    }
}

void kt_take_stats_of_type(kt_xplane *xplane, const kt_plane *plane, const kt_event_type *type, kt_stats *stats)
{
    for (uint32_t i = 0; i < type->stat_count; i++)
        kt_take_stat(xplane, plane, plane->type_stats.items[type->first_stat + i], stats);
}
