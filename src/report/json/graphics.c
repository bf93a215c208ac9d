/* Accounts of single frames, passes and barriers. */
#include "report/attributes.h"
#include "report/json/writer.h"

static void put_part(const kt_report_writer *out, const kt_frame_part *part)
{
    TEXT(part, name);
    kt_json_text(out->json, "kind", kt_event_kind_name(part->kind));
    kt_json_text(out->json, "activity", kt_activity_name(part->activity));
    kt_write_device_id(out, part->device);
    INTEGER(part, frames_ago);
    kt_json_bool(out->json, "other_thread", part->is_elsewhere);
    INTEGER(part, time_ns);
    INTEGER(part, usual_ns);
    INTEGER(part, blame_ns);
    INTEGER(part, count);
    INTEGER(part, bytes);
    OBJECT("longest", &part->longest, kt_write_range);
    kt_json_attributes(out->json, "attributes", &out->analysis->trace->tables, part->detail);
    kt_write_source(out, &part->source);
}

static void put_account(const kt_report_writer *out, const kt_frame_account *account)
{
    const kt_frame_part *cause = account->cause;
    OBJECT("frame", &account->frame, kt_write_frame);
    kt_json_integer(out->json, "length_ns", kt_frame_length_ns(&account->frame));
    INTEGER(account, usual_ns);
    kt_json_text(out->json, "cause", cause ? kt_activity_name(cause->activity) : NULL);
    kt_json_text(out->json, "responsible", cause ? cause->name : NULL);
    kt_json_integer(out->json, "cause_ns", cause ? account->cause_ns : KT_ABSENT);
    TEXT(account, summary);
    kt_write_source(out, cause ? &cause->source : &(kt_line){0});
    ROWS("parts", account->parts, out->row_limit, put_part);
}

void kt_write_accounts(const kt_report_writer *out)
{
    const kt_graphics *graphics = &out->analysis->graphics;
    ROWS("slowest", graphics->slowest, out->row_limit, put_account);
    if (graphics->chosen)
        OBJECT("chosen", graphics->chosen, put_account);
    else
        kt_json_null(out->json, "chosen");
}

static void put_pass(const kt_report_writer *out, const kt_pass_summary *pass)
{
    TEXT(pass, name);
    TEXT(pass, target);
    kt_write_device_id(out, pass->device);
    INTEGER(pass, count);
    INTEGER(pass, total_ns);
    INTEGER(pass, sampled_count);
    REAL(pass, pixels);
    REAL(pass, vertices);
    REAL(pass, primitives);
    REAL(pass, fragments);
    REAL(pass, overdraw);
    kt_json_open_array(out->json, "shaders");
    for (size_t i = 0; i < KT_MIN(pass->shaders.count, out->row_limit); i++)
        kt_json_text(out->json, NULL, pass->shaders.items[i]);
    kt_json_close_array(out->json);
}

static void put_barrier(const kt_report_writer *out, const kt_barrier_summary *barrier)
{
    TEXT(barrier, effect);
    TEXT(barrier, operation);
    kt_json_text(out->json, "kind", kt_event_kind_name(barrier->kind));
    kt_write_device_id(out, barrier->device);
    INTEGER(barrier, count);
    INTEGER(barrier, sampled_count);
    INTEGER(barrier, mean_ns);
    INTEGER(barrier, total_ns);
}

void kt_write_drawing(const kt_report_writer *out)
{
    ROWS("passes", out->analysis->graphics.passes, out->row_limit, put_pass);
    ROWS("barriers", out->analysis->graphics.barriers, out->row_limit, put_barrier);
}
