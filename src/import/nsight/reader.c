/* Nsight Systems' row in the registry: its SQLite export, or the report that one is made from. */
#include "import/nsight/nsight.h"

#include <stdlib.h>

#define REPORT_SIGNATURE "NVIDIA Tegra Profiler Report"

/* A major version may change what columns mean, and a renamed table would pass for one that is absent. */
#define LATEST_SCHEMA 3

/* Only opening a database tells what it holds. */
static bool recognises(const kt_input *input, const char *path)
{
    (void)path;
    return kt_has_at(input, 0, KT_SQLITE_SIGNATURE) || kt_has_at(input, 0, REPORT_SIGNATURE);
}

/* Its warnings may hold paths and names, so they are recognised and never repeated. */
static void read_warnings(kt_nsight *nsight)
{
    kt_intake *intake = &nsight->intake;
    kt_rows rows = kt_select(&nsight->database, "DIAGNOSTIC_EVENT", "text",
                             "WHERE severity IN (2, 3) AND (text LIKE '%CUDA%' OR text LIKE '%CUPTI%') AND "
                             "(text LIKE '%dropped%' OR text LIKE '%lost%' OR text LIKE '%size limit%')");
    if (kt_next_row(&rows)) {
        kt_intake_note(intake, true,
                       "Nsight Systems warned that it lost CUDA events; its Diagnostics Summary says why.");
        kt_intake_count(intake, KT_EVENT_DROPPED, "Nsight Systems lost them", -1);
    }
}

static void check_schema(kt_nsight *nsight)
{
    kt_rows rows = kt_select(&nsight->database, "META_DATA_EXPORT", "value", "WHERE name = 'EXPORT_SCHEMA_VERSION'");
    const char *version = kt_next_row(&rows) ? kt_row_text(&rows, 0) : NULL;
    long major = version ? strtol(version, NULL, 10) : 0;
    if (major > LATEST_SCHEMA)
        kt_intake_note(&nsight->intake, true,
                       "The export's schema %ld is newer than this kerntime, which may have missed or misread events.",
                       major);
}

static void read_tables(kt_nsight *nsight)
{
    kt_intake *intake = &nsight->intake;
    if (!kt_has_table(&nsight->database, "StringIds") && intake->status == KT_OK) {
        intake->reading->is_stray = true;
        intake->status = kt_fail(KT_ERROR_FORMAT, "it is an SQLite database, but not of Nsight Systems or rocprofv3; "
                                                  "if kerntime exported it, name the trace instead");
    }
    check_schema(nsight);
    kt_nsight_read_session(nsight);
    kt_nsight_read_streams(nsight);
    kt_nsight_read_work(nsight);
    kt_nsight_read_orderings(nsight);
    kt_nsight_read_python(nsight);
    kt_nsight_read_ranges(nsight);
    kt_nsight_read_calls(nsight);
    kt_nsight_name_threads(nsight);
    read_warnings(nsight);
}

static kt_status read_export(kt_reading *reading)
{
    kt_nsight nsight = {0};
    kt_intake *intake = &nsight.intake;
    kt_intake_open(intake, reading);
    char exported[KT_PATH_SIZE] = "";
    const char *path = exported;
    kt_intake_check(intake, kt_has_at(reading->input, 0, REPORT_SIGNATURE) ? kt_export_report(reading, exported)
                                                                           : kt_reading_as_file(reading, &path));
    kt_database_open(&nsight.database, intake, path, path != reading->path);
    read_tables(&nsight);
    kt_database_close(&nsight.database);

    kt_map *maps[] = {&nsight.strings, &nsight.processes,   &nsight.ranks,        &nsight.gpus,      &nsight.devices,
                      &nsight.tracks,  &nsight.ordering_of, &nsight.stream_flags, &nsight.callchains};
    for (size_t i = 0; i < KT_COUNT(maps); i++)
        kt_map_free(maps[i]);
    kt_array_free(&nsight.orderings);
    kt_array_free(&nsight.backtraces);
    return kt_intake_close(intake);
}

const kt_format_reader kt_nsight_reader = {.recognises = recognises, .read = read_export};
