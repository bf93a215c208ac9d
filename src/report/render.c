#include "report/render.h"

#include "base/os/file.h"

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

kt_status kt_render_to_path(kt_rendering rendering, const char *path)
{
    if (!rendering.subject || !path)
        return refuse(rendering, "a path");
    kt_output output;
    KT_TRY(kt_output_open(&output, path));
    return kt_output_close(&output, rendering.render(rendering.subject, rendering.format, &output.buffer));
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
