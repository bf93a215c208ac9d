#include "report/render.h"

#include "base/os/aside.h"

static kt_status refuse(kt_rendering rendering, const char *place)
{
    return kt_fail(KT_ERROR_ARGUMENT, "%s needs %s", rendering.caller,
                   rendering.subject ? place : "something to write");
}

static kt_status render_and_finish(kt_rendering rendering, kt_buffer *out)
{
    KT_TRY(rendering.render(rendering.subject, rendering.format, out));
    return kt_buffer_finish(out);
}

kt_status kt_render_to_file(kt_rendering rendering, FILE *file)
{
    if (!rendering.subject || !file)
        return refuse(rendering, "a file");
    kt_buffer out = {.file = file};
    kt_status status = render_and_finish(rendering, &out);
    kt_buffer_free(&out);
    return status;
}

typedef struct saving {
    kt_rendering rendering;
    const char *path;
    kt_file_kind kind;
} saving;

static kt_status save(void *user)
{
    const saving *saving = user;
    kt_rendering rendering = saving->rendering;
    kt_output output;
    KT_TRY(kt_output_open_as(&output, saving->path, saving->kind, kt_kind_of_plain_file));
    return kt_output_close(&output, rendering.render(rendering.subject, rendering.format, &output.buffer));
}

kt_status kt_render_to_path(kt_rendering rendering, const char *path, kt_file_kind kind)
{
    if (!rendering.subject || !path)
        return refuse(rendering, "a path");
    saving saving = {rendering, path, kind};
    if (kt_descriptor_named(path) >= 0)
        return save(&saving); /* one of the program's own */
    return kt_run_aside(save, &saving);
}

kt_status kt_render_to_string(kt_rendering rendering, char **text)
{
    if (text)
        *text = NULL;
    if (!rendering.subject || !text)
        return refuse(rendering, "a place for the text");
    kt_buffer out = {0};
    kt_status status = render_and_finish(rendering, &out);
    kt_buffer_text(&out);
    if (status != KT_OK)
        kt_buffer_free(&out);
    *text = out.bytes;
    return status;
}
