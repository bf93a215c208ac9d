#include "report/attributes.h"

#include "base/os/format.h"

#include <math.h>

void kt_put_real(kt_buffer *out, double value)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        kt_format(text, sizeof text, "%.*g", digits, value);
        if (kt_parse_real(text, NULL) == value)
            break;
    }
    kt_put(out, text);
}

void kt_json_field(kt_json *json, const char *key, const kt_field *field)
{
    if (field->type == KT_TEXT) {
        kt_json_text(json, key, field->text);
    } else if (field->type == KT_INTEGER) {
        kt_json_integer(json, key, field->integer);
    } else if (isfinite(field->real)) {
        kt_json_member(json, key);
        kt_put_real(json->out, field->real);
    }
}

static void put_members(kt_json *json, const kt_tables *tables, uint32_t detail)
{
    kt_attributes attributes = kt_detail(tables, detail);
    KT_EACH(attribute, &attributes) {
        kt_field field = kt_attribute_field(tables, attribute);
        kt_json_field(json, field.custom, &field);
    }
}

void kt_json_attributes(kt_json *json, const char *key, const kt_tables *tables, uint32_t detail)
{
    kt_json_open_object(json, key);
    put_members(json, tables, detail);
    kt_json_close_object(json);
}

void kt_put_attributes(kt_buffer *out, const kt_tables *tables, uint32_t detail)
{
    kt_put_char(out, '{');
    put_members(&(kt_json){.out = out, .depth = 1}, tables, detail);
    kt_put_char(out, '}');
}
