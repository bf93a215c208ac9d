/* Fields packed into bytes, to travel in a mark. */
#ifndef KT_CORE_NOTES_H
#define KT_CORE_NOTES_H

#include "trace/tables.h"

#include <kerntime/kerntime.h>

#define KT_NOTE_LIMIT 3072

/* Packs the fields that fit, their text cut as labels are, and returns the size. Zeros may be added as padding. */
size_t kt_pack_notes(kt_fields fields, char bytes[KT_NOTE_LIMIT]);

/* Returns how many it put in `fields`; their text points into the bytes. */
size_t kt_unpack_notes(const char *bytes, size_t size, kt_field *fields, size_t limit);

#define KT_WORK_FIELD_LIMIT 9

/* The stated parts of the work as fields, and back. */
kt_fields kt_work_fields(const kt_work *work, kt_field fields[KT_WORK_FIELD_LIMIT]);
kt_work kt_fields_work(kt_fields fields);

#define KT_USER_KEY_SIZE 128

/* A field for the program's own metadata, whose key is built in `name`. */
kt_field kt_user_field(const char *key, const char *value, char name[KT_USER_KEY_SIZE]);

#endif
