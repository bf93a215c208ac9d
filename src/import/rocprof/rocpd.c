/* The row in the registry for rocprofv3's database. Each process has its own tables, whose names end in its id.
 * Schema 3 has a record's times and places in its own row; schema 4 has them in tables of timestamps and tracks. */
#include "base/os/format.h"
#include "import/database.h"
#include "import/names.h"
#include "import/rocprof/folders.h"
#include "import/rocprof/rocprof.h"

#define NAME_SIZE 256
#define PROCESS_TABLE "rocpd_info_process"

typedef struct rocpd {
    kt_database database;
    kt_rocprof rocprof;
    kt_buffer json, text;
    char ending[NAME_SIZE];
    bool has_tracks;
} rocpd;

static bool recognises(const kt_input *input, const char *path)
{
    (void)path;
    static const char table[] = "rocpd_metadata";
    return kt_has_at(input, 0, KT_SQLITE_SIGNATURE) &&
           memmem(input->next, (size_t)(input->end - input->next), table, sizeof table - 1);
}

/* In the statement, @name is the process's table rocpd_name. */
static kt_rows query(rocpd *rocpd, const char *statement)
{
    kt_buffer *text = &rocpd->text;
    kt_buffer_clear(text);
    for (const char *at = statement; *at;) {
        size_t length = *at == '@' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (length)
            kt_print(text, "\"rocpd_%.*s%s\"", (int)length, at + 1, rocpd->ending);
        else
            kt_put_char(text, *at);
        at += length + 1;
    }
    kt_intake_check(rocpd->database.intake, kt_buffer_finish(text));
    return kt_query(&rocpd->database, "%s", kt_buffer_text(text));
}

static bool has(rocpd *rocpd, const char *table, const char *column)
{
    char name[2 * NAME_SIZE];
    kt_format(name, sizeof name, "rocpd_%s%s", table, rocpd->ending);
    return kt_has_column(&rocpd->database, name, column);
}

/* Every row begins with its start, end and correlation. R is the record, E its event and P its place. */
enum {
    START,
    END,
    CORRELATION,
    OWN
};

static kt_rows select_records(rocpd *rocpd, const char *table, const char *columns, const char *joins)
{
    if (!has(rocpd, table, NULL))
        return (kt_rows){0};
    char statement[1024];
    if (rocpd->has_tracks)
        kt_format(statement, sizeof statement,
                  "SELECT S.value, F.value, E.stack_id, %s FROM @%s R LEFT JOIN @track P ON P.id = R.track_id "
                  "LEFT JOIN @timestamp S ON S.id = R.start_id LEFT JOIN @timestamp F ON F.id = R.end_id "
                  "LEFT JOIN @event E ON E.id = R.event_id %s",
                  columns, table, joins);
    else
        kt_format(statement, sizeof statement,
                  "SELECT R.start, R.end, E.stack_id, %s FROM @%s R LEFT JOIN @%s P ON P.id = R.id "
                  "LEFT JOIN @event E ON E.id = R.event_id %s",
                  columns, table, table, joins);
    return query(rocpd, statement);
}

static kt_rocprof_record record_of(const kt_rows *rows)
{
    return (kt_rocprof_record){kt_row_integer(rows, START), kt_row_integer(rows, END),
                               kt_row_integer(rows, CORRELATION)};
}

static const char *text_or_empty(const kt_rows *rows, int column)
{
    const char *text = kt_row_text(rows, column);
    return text ? text : "";
}

static kt_value json_in(rocpd *rocpd, const kt_rows *rows, int column)
{
    const char *text = text_or_empty(rows, column);
    return kt_padded_value(&rocpd->json, text, strlen(text));
}

/* Null if the value is absent. */
static const char *text_of(rocpd *rocpd, kt_value value)
{
    kt_buffer_clear(&rocpd->text);
    kt_put_value(&rocpd->text, value);
    return value.form ? kt_buffer_text(&rocpd->text) : NULL;
}

static void begin_process(rocpd *rocpd, kt_intake *intake)
{
    rocpd->rocprof = (kt_rocprof){.intake = intake};
    enum {
        PID,
        COMMAND,
        ENVIRONMENT,
        HOST
    };
    kt_rows rows = query(rocpd, "SELECT P.pid, P.command, P.environment, N.hostname FROM @info_process P "
                                "LEFT JOIN @info_node N ON N.id = P.nid");
    if (!kt_next_row(&rows)) {
        kt_rocprof_name_process(&rocpd->rocprof, (kt_process){.rank = -1}, (kt_fields){0});
        return;
    }
    kt_launcher launcher = KT_NO_LAUNCHER;
    for (kt_members variables = kt_members_of(json_in(rocpd, &rows, ENVIRONMENT)); kt_next_member(&variables);)
        if (kt_value_is_string(variables.value))
            kt_launcher_take(&launcher, variables.key.text, variables.key.size, variables.value.text);
    kt_process process = {kt_row_text(&rows, HOST), .id = KT_MAX(kt_row_integer(&rows, PID), 0),
                          .rank = (int32_t)launcher.rank};
    kt_rocprof_name_process(
        &rocpd->rocprof, process,
        KT_FIELDS(KT_TEXT_FIELD(COMMAND, kt_row_text(&rows, COMMAND)),
                  KT_INTEGER_FIELD(WORLD_SIZE, launcher.world_size > 0 ? launcher.world_size : KT_ABSENT)));
    if (kt_next_row(&rows))
        intake->status =
            kt_fail(KT_ERROR_UNSUPPORTED,
                    "it has several processes in one set of tables; name the databases that it was merged from");
}

static void read_definitions(rocpd *rocpd)
{
    for (kt_rows rows = query(rocpd, "SELECT id, extdata FROM @info_agent"); kt_next_row(&rows);) {
        const char *json = text_or_empty(&rows, 1);
        kt_rocprof_add_agent(&rocpd->rocprof, kt_row_integer(&rows, 0), json, strlen(json));
    }
    for (kt_rows rows =
             query(rocpd, "SELECT id, kernel_name, arch_vgpr_count, accum_vgpr_count FROM @info_kernel_symbol");
         kt_next_row(&rows);)
        kt_rocprof_add_symbol(&rocpd->rocprof, kt_row_integer(&rows, 0), text_or_empty(&rows, 1),
                              kt_sum(kt_row_integer(&rows, 2), KT_MAX(kt_row_integer(&rows, 3), 0)));
}

static void read_arguments(rocpd *rocpd, kt_map *streams, kt_map *events)
{
    if (!has(rocpd, "arg", NULL))
        return;
    for (kt_rows rows =
             query(rocpd, "SELECT event_id, name, value FROM @arg WHERE name IN ('stream', 'hStream', 'event')");
         kt_next_row(&rows);) {
        const char *value = text_or_empty(&rows, 2);
        kt_map *handles = strcmp(text_or_empty(&rows, 1), "event") == 0 ? events : streams;
        kt_intake_keep(rocpd->database.intake, kt_map_put(handles, (uint64_t)kt_row_integer(&rows, 0),
                                                          kt_rocprof_handle(value, strlen(value))));
    }
}

/* ROCTx's range is named after the function that began it and has its message apart, or in later releases by that. */
static const char *name_of_call(rocpd *rocpd, const kt_rows *rows, const char *kind, int name, int data)
{
    const char *stated = kt_row_text(rows, name);
    if (!kt_starts_with(kind, "MARKER_"))
        return stated;
    const char *message = text_of(rocpd, kt_member(json_in(rocpd, rows, data), "message"));
    message = message ? message : stated;
    return message && kt_starts_with(message, "roctx") ? NULL : message;
}

static void read_calls(rocpd *rocpd)
{
    enum {
        THREAD = OWN,
        KIND,
        NAME,
        DATA,
        EVENT
    };
    kt_map streams = {0};
    kt_map events = {0};
    read_arguments(rocpd, &streams, &events);
    bool has_categories = has(rocpd, "info_category", NULL);
    char columns[128];
    char joins[256];
    kt_format(columns, sizeof columns, "T.tid, C.%s, N.string, E.extdata, E.id", has_categories ? "name" : "string");
    kt_format(joins, sizeof joins,
              "LEFT JOIN @info_thread T ON T.id = P.tid LEFT JOIN @%s C ON C.id = E.category_id "
              "LEFT JOIN @string N ON N.id = R.name_id",
              has_categories ? "info_category" : "string");
    for (kt_rows rows = select_records(rocpd, "region", columns, joins); kt_next_row(&rows);) {
        uint64_t event = (uint64_t)kt_row_integer(&rows, EVENT);
        kt_rocprof_call call = {record_of(&rows), kt_row_integer(&rows, THREAD), kt_map_get(&streams, event),
                                kt_map_get(&events, event)};
        const char *kind = text_or_empty(&rows, KIND);
        kt_rocprof_add_call(&rocpd->rocprof, &call, kind, name_of_call(rocpd, &rows, kind, NAME, DATA));
    }
    kt_map_free(&streams);
    kt_map_free(&events);
}

static void read_dispatches(rocpd *rocpd)
{
    enum {
        AGENT = OWN,
        QUEUE,
        STREAM,
        KERNEL,
        SHARED,
        THREADS,
        GROUP_SIZE = THREADS + 3
    };
    for (kt_rows rows = select_records(rocpd, "kernel_dispatch",
                                       "P.agent_id, P.queue_id, P.stream_id, R.kernel_id, R.group_segment_size, "
                                       "R.grid_size_x, R.grid_size_y, R.grid_size_z, R.workgroup_size_x, "
                                       "R.workgroup_size_y, R.workgroup_size_z",
                                       "");
         kt_next_row(&rows);) {
        kt_rocprof_dispatch dispatch = {record_of(&rows),
                                        kt_row_integer(&rows, AGENT),
                                        kt_row_integer(&rows, QUEUE),
                                        kt_row_integer(&rows, STREAM),
                                        kt_row_integer(&rows, KERNEL),
                                        .shared_bytes = kt_row_integer(&rows, SHARED)};
        for (int i = 0; i < 3; i++) {
            dispatch.threads[i] = (uint32_t)kt_row_integer(&rows, THREADS + i);
            dispatch.group_size[i] = (uint32_t)kt_row_integer(&rows, GROUP_SIZE + i);
        }
        kt_rocprof_add_dispatch(&rocpd->rocprof, &dispatch);
    }
}

static void read_memory(rocpd *rocpd)
{
    for (kt_rows rows = select_records(rocpd, "memory_copy", "R.src_agent_id, R.dst_agent_id, P.stream_id, R.size", "");
         kt_next_row(&rows);)
        kt_rocprof_add_copy(&rocpd->rocprof,
                            &(kt_rocprof_copy){record_of(&rows), kt_row_integer(&rows, OWN),
                                               kt_row_integer(&rows, OWN + 1), kt_row_integer(&rows, OWN + 2),
                                               kt_row_integer(&rows, OWN + 3)});
    for (kt_rows rows = select_records(rocpd, "memory_allocate", "P.agent_id, R.size, R.address, R.type = 'FREE'",
                                       "WHERE R.level IN ('REAL', 'VIRTUAL') AND R.type IN ('ALLOC', 'FREE')");
         kt_next_row(&rows);)
        kt_rocprof_add_allocation(
            &rocpd->rocprof, &(kt_rocprof_allocation){
                                 kt_row_integer(&rows, END), kt_row_integer(&rows, OWN), kt_row_integer(&rows, OWN + 1),
                                 (uint64_t)kt_row_integer(&rows, OWN + 2), kt_row_integer(&rows, OWN + 3) == 1});
}

static kt_status read_database(kt_reading *reading)
{
    kt_intake intake;
    rocpd rocpd = {0};
    const char *path = "";
    kt_intake_open(&intake, reading);
    kt_intake_check(&intake, kt_reading_as_file(reading, &path));
    kt_database_open(&rocpd.database, &intake, path, path != reading->path);
    size_t process_count = 0;
    for (kt_rows rows = kt_query(&rocpd.database, "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB "
                                                  "'" PROCESS_TABLE "*' AND name NOT GLOB '*\"*'");
         kt_next_row(&rows); process_count++) {
        const char *name = text_or_empty(&rows, 0);
        kt_format(rocpd.ending, sizeof rocpd.ending, "%s", name + KT_MIN(strlen(name), strlen(PROCESS_TABLE)));
        rocpd.has_tracks = has(&rocpd, "kernel_dispatch", "start_id");
        begin_process(&rocpd, &intake);
        read_definitions(&rocpd);
        read_calls(&rocpd);
        read_dispatches(&rocpd);
        read_memory(&rocpd);
        kt_rocprof_end(&rocpd.rocprof);
    }
    if (!process_count && intake.status == KT_OK)
        intake.status =
            kt_fail(KT_ERROR_UNSUPPORTED, "it is a database of rocmProfileData, or of a rocpd schema that "
                                          "this kerntime does not know; record with rocprofv3 --output-format json");
    kt_database_close(&rocpd.database);
    kt_buffer_free(&rocpd.json);
    kt_buffer_free(&rocpd.text);
    return kt_intake_close(&intake);
}

const kt_format_reader kt_rocpd_reader = {
    .recognises = recognises, .read = read_database, .finds_run = kt_rocprof_finds_run};
