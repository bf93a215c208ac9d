#include "report/html/preview.h"

#include "base/json_writer.h"

static void put_range(kt_json *json, kt_range range, int64_t *written_ns)
{
    kt_json_integer(json, NULL, range.start_ns - *written_ns);
    kt_json_integer(json, NULL, range.end_ns - range.start_ns);
    *written_ns = range.end_ns;
}

static void put_track_ranges(kt_json *json, const char *key, const kt_track_range *items, size_t count,
                             int64_t origin_ns)
{
    kt_json_open_object(json, key);
    kt_json_open_array(json, "tracks");
    for (size_t i = 0; i < count; i++)
        kt_json_integer(json, NULL, items[i].track);
    kt_json_close_array(json);
    kt_json_open_array(json, "ranges");
    for (size_t i = 0; i < count; i++)
        put_range(json, items[i].range, &origin_ns);
    kt_json_close_array(json);
    kt_json_close_object(json);
}

static void put_forecast(kt_json *json, const kt_forecast *forecast, size_t count, int64_t origin_ns)
{
    kt_json_open_object(json, NULL);
    kt_json_open_array(json, "fixes");
    KT_EACH(id, &forecast->fixes)
        kt_json_text(json, NULL, *id);
    kt_json_close_array(json);
    kt_json_open_array(json, "ranges");
    for (size_t i = 0; i < count; i++)
        put_range(json, forecast->ranges[i], &origin_ns);
    kt_json_close_array(json);
    kt_json_close_object(json);
}

static void put_preview(kt_json *json, const kt_analysis *analysis, size_t leg_count, size_t forecast_count)
{
    const kt_preview *preview = &analysis->preview;
    int64_t origin_ns = analysis->trace->start_ns;
    kt_json_open_object(json, NULL);
    put_track_ranges(json, "path", preview->path.items, leg_count, origin_ns);
    kt_json_integer(json, "start_ns", forecast_count ? preview->range.start_ns - origin_ns : 0);
    kt_json_integer(json, "end_ns", forecast_count ? preview->range.end_ns - origin_ns : 0);
    put_track_ranges(json, "nodes", preview->nodes.items, forecast_count ? preview->nodes.count : 0, origin_ns);
    kt_json_open_array(json, "forecasts");
    for (size_t i = 0; i < forecast_count; i++)
        put_forecast(json, &preview->forecasts.items[i], preview->nodes.count, origin_ns);
    kt_json_close_array(json);
    kt_json_close_object(json);
}

void kt_write_preview(const kt_analysis *analysis, size_t room, kt_buffer *out)
{
    size_t leg_count = analysis->preview.path.count, forecast_count = analysis->preview.forecasts.count;
    for (;;) {
        out->size = 0;
        put_preview(&(kt_json){.out = out, .for_html = true}, analysis, leg_count, forecast_count);
        if (out->size <= room || !(leg_count || forecast_count))
            return;
        if (forecast_count)
            forecast_count--;
        else
            leg_count /= 2;
    }
}
