#include "core/notes.h"

#include "base/text.h"

/* A note is a byte for its type plus 1, a byte for its key, the key's text if it is custom, then the value. */
_Static_assert(KT_KEY_COUNT <= 256, "a key is packed into a byte");

static char *put_text(char *next, const char *text, size_t length)
{
    memcpy(next, text, length);
    next[length] = '\0';
    return next + length + 1;
}

size_t kt_pack_notes(kt_fields fields, char bytes[KT_NOTE_LIMIT])
{
    char *next = bytes;
    KT_EACH(field, &fields) {
        if (field->type == KT_TEXT && !field->text)
            continue;
        size_t key_length = field->key ? 0 : kt_utf8_prefix(field->custom, KT_LABEL_LIMIT);
        size_t length = field->type == KT_TEXT ? kt_utf8_prefix(field->text, KT_LABEL_LIMIT) : sizeof field->integer;
        if (4 + key_length + length > (size_t)(bytes + KT_NOTE_LIMIT - next))
            continue;
        *next++ = (char)(field->type + 1);
        *next++ = (char)field->key;
        if (!field->key)
            next = put_text(next, field->custom, key_length);
        if (field->type == KT_TEXT)
            next = put_text(next, field->text, length);
        else
            next = (char *)memcpy(next, &field->integer, length) + length;
    }
    return (size_t)(next - bytes);
}

size_t kt_unpack_notes(const char *bytes, size_t size, kt_field *fields, size_t limit)
{
    size_t count = 0;
    for (size_t at = 0; at < size && count < limit;) {
        if (!bytes[at++])
            continue;
        kt_field *field = &fields[count++];
        *field = (kt_field){.type = (kt_value_type)(bytes[at - 1] - 1), .key = (kt_key)(unsigned char)bytes[at]};
        at++;
        if (!field->key) {
            field->custom = bytes + at;
            at += strlen(field->custom) + 1;
        }
        if (field->type == KT_TEXT) {
            field->text = bytes + at;
            at += strlen(field->text) + 1;
        } else {
            memcpy(&field->integer, bytes + at, sizeof field->integer);
            at += sizeof field->integer;
        }
    }
    return count;
}

static const kt_key work_keys[KT_WORK_FIELD_LIMIT] = {
    KT_KEY_GROUPS_X,     KT_KEY_GROUPS_Y,   KT_KEY_GROUPS_Z,      KT_KEY_GROUP_SIZE_X, KT_KEY_GROUP_SIZE_Y,
    KT_KEY_GROUP_SIZE_Z, KT_KEY_BYTES_READ, KT_KEY_BYTES_WRITTEN, KT_KEY_OPERATIONS,
};

kt_fields kt_work_fields(const kt_work *work, kt_field fields[KT_WORK_FIELD_LIMIT])
{
    const uint64_t values[KT_WORK_FIELD_LIMIT] = {
        work->groups[0],     work->groups[1],  work->groups[2],     work->group_size[0], work->group_size[1],
        work->group_size[2], work->bytes_read, work->bytes_written, work->operations,
    };
    size_t count = 0;
    for (size_t i = 0; i < KT_WORK_FIELD_LIMIT; i++)
        if (values[i])
            fields[count++] = (kt_field){.key = work_keys[i], .integer = (int64_t)KT_MIN(values[i], INT64_MAX)};
    return (kt_fields){fields, count};
}

kt_work kt_fields_work(kt_fields fields)
{
    if (!fields.count)
        return (kt_work){.operations = 0};
    uint64_t values[KT_WORK_FIELD_LIMIT] = {0};
    KT_EACH(field, &fields)
        for (size_t i = 0; i < KT_WORK_FIELD_LIMIT; i++)
            if (field->key == work_keys[i])
                values[i] = (uint64_t)field->integer;
    return (kt_work){
        .groups = {(uint32_t)values[0], (uint32_t)values[1], (uint32_t)values[2]},
        .group_size = {(uint32_t)values[3], (uint32_t)values[4], (uint32_t)values[5]},
        .bytes_read = values[6],
        .bytes_written = values[7],
        .operations = values[8],
    };
}

kt_field kt_user_field(const char *key, const char *value, char name[KT_USER_KEY_SIZE])
{
    char *rest = put_text(name, KT_USER_KEY_PREFIX, strlen(KT_USER_KEY_PREFIX)) - 1;
    put_text(rest, key, kt_utf8_prefix(key, KT_USER_KEY_SIZE - sizeof KT_USER_KEY_PREFIX));
    return (kt_field){.custom = name, .type = KT_TEXT, .text = value};
}
