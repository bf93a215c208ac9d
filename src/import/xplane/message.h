/* Walks the fields of a protobuf message that is in memory, with nanopb. */
#ifndef KT_IMPORT_XPLANE_MESSAGE_H
#define KT_IMPORT_XPLANE_MESSAGE_H

#include "base/status.h"

#include <pb_decode.h>

typedef struct kt_bytes {
    const char *start;
    size_t size;
} kt_bytes;

/* for (kt_message m = kt_message_in(bytes, &is_damaged); kt_next_field(&m);) */
typedef struct kt_message {
    pb_istream_t stream;
    const char *end;
    bool *is_damaged; /* set when a field is malformed or cut, which ends the walk after what there is of it */

    uint32_t field;
    uint64_t number; /* a varint, or the bits of a fixed field; else 0 */
    kt_bytes bytes;  /* a string or a message; else empty */
} kt_message;

kt_message kt_message_in(kt_bytes bytes, bool *is_damaged);
bool kt_next_field(kt_message *message);

/* The last value of each of the fields from 0 to count - 1, which are zero if they are absent. */
typedef struct kt_field_value {
    uint64_t number;
    kt_bytes bytes;
} kt_field_value;

void kt_read_fields(kt_bytes bytes, bool *is_damaged, kt_field_value *values, size_t count);

#endif
