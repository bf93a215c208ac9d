#include "cli/exports/sqlite.h"

#include "report/export/context.h"
#include "report/export/export.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

_Static_assert(sizeof(kt_context) == 16 + 3 * sizeof(char *),
               "contexts are interned as bytes, so they have no padding");

static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = 1; BEGIN;"
    "CREATE TABLE trace (kerntime_version TEXT, start_unix_ns INTEGER, duration_ns INTEGER);"
    "CREATE TABLE processes (id INTEGER PRIMARY KEY, host TEXT, rank INTEGER, pid INTEGER, attributes TEXT);"
    "CREATE TABLE devices (id INTEGER PRIMARY KEY, host TEXT, rank INTEGER, api TEXT, name TEXT, identity TEXT,"
    " attributes TEXT);"
    "CREATE TABLE tracks (id INTEGER PRIMARY KEY, kind TEXT, process INTEGER REFERENCES processes,"
    " device INTEGER REFERENCES devices, native_id INTEGER, name TEXT);"
    "CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT);"
    "CREATE TABLE details (id INTEGER PRIMARY KEY, attributes TEXT);"
    "CREATE TABLE records (id INTEGER PRIMARY KEY, kind TEXT, name INTEGER REFERENCES names,"
    " track INTEGER REFERENCES tracks, start_ns INTEGER, duration_ns INTEGER, value NUMERIC,"
    " launch_id INTEGER REFERENCES records, partial INTEGER, detail INTEGER REFERENCES details,"
    " step INTEGER, context INTEGER REFERENCES contexts);"
    "CREATE TABLE contexts (id INTEGER PRIMARY KEY, scope TEXT, operator TEXT, module TEXT, file TEXT, line INTEGER,"
    " function TEXT, stack INTEGER REFERENCES stacks);"
    "CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER REFERENCES stacks, file TEXT, line INTEGER,"
    " function TEXT, module TEXT, binary TEXT);"
    "CREATE VIEW events AS SELECT r.id, r.kind, n.text AS name, r.start_ns, r.duration_ns, r.value, r.launch_id,"
    " r.partial, p.host, p.rank, p.pid, t.device, d.name AS device_name, d.api, t.name AS track,"
    " t.native_id AS track_id, a.attributes, r.step, c.scope, c.operator, c.module, c.file, c.line, c.function,"
    " c.stack"
    " FROM records r JOIN names n ON n.id = r.name LEFT JOIN tracks t ON t.id = r.track"
    " LEFT JOIN processes p ON p.id = t.process LEFT JOIN devices d ON d.id = t.device"
    " LEFT JOIN details a ON a.id = r.detail LEFT JOIN contexts c ON c.id = r.context;"
    "CREATE VIEW operations AS SELECT * FROM events WHERE duration_ns IS NOT NULL"
    " AND kind IN ('kernel', 'dispatch', 'pass', 'draw', 'copy', 'fill', 'communication', 'batch');";

/* The first failure sticks, and makes all that follows do nothing. */
typedef struct database {
    const kt_source *source;
    const kt_trace *trace; /* the source's */
    kt_progress progress;
    bool *uses_name, *uses_detail, *uses_stack;
    kt_context_finder finder;
    kt_interner contexts; /* each a kt_context with no step */
    sqlite3 *handle;
    sqlite3_stmt *insert;
    int column;
    kt_status status;
    kt_buffer text;
} database;

static void check(database *database, int result)
{
    if (database->status != KT_OK || result == SQLITE_OK || result == SQLITE_DONE)
        return;
    int cause = 0;
    if (result == SQLITE_IOERR)
        sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_LAST_ERRNO, &cause);
    database->status = kt_fail(result == SQLITE_NOMEM ? KT_ERROR_MEMORY : KT_ERROR_IO, "%s",
                               cause ? strerror(cause) : sqlite3_errstr(result));
}

static void start_table(database *database, const char *insert)
{
    sqlite3_finalize(database->insert);
    database->insert = NULL;
    if (database->status == KT_OK)
        check(database, sqlite3_prepare_v2(database->handle, insert, -1, &database->insert, NULL));
}

static void add_integer(database *database, int64_t value)
{
    int column = ++database->column;
    if (database->status == KT_OK)
        check(database, value == KT_ABSENT ? sqlite3_bind_null(database->insert, column)
                                           : sqlite3_bind_int64(database->insert, column, value));
}

static void add_reference(database *database, uint32_t id, uint32_t none)
{
    add_integer(database, id == none ? KT_ABSENT : (int64_t)id);
}

static void add_real(database *database, double value)
{
    if (!isfinite(value))
        add_integer(database, KT_ABSENT);
    else if (database->status == KT_OK)
        check(database, sqlite3_bind_double(database->insert, ++database->column, value));
}

static void add_buffered_text(database *database)
{
    const char *text = kt_buffer_text(&database->text);
    check(database, database->text.error ? SQLITE_NOMEM : SQLITE_OK);
    if (database->status == KT_OK) // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast
        check(database, sqlite3_bind_text(database->insert, ++database->column, text, -1, SQLITE_TRANSIENT));
    kt_buffer_clear(&database->text);
}

static void add_text(database *database, const char *text)
{
    kt_put_valid(&database->text, text);
    add_buffered_text(database);
}

static void add_known_text(database *database, const char *text)
{
    if (text && text[0])
        add_text(database, text);
    else
        add_integer(database, KT_ABSENT);
}

static void add_attributes(database *database, uint32_t detail)
{
    kt_put_attributes(&database->text, &database->trace->tables, detail);
    add_buffered_text(database);
}

static void end_row(database *database)
{
    database->column = 0;
    if (database->status == KT_OK)
        check(database, sqlite3_step(database->insert));
    sqlite3_reset(database->insert);
}

static void add_host_and_rank(database *database, const kt_process *process)
{
    add_known_text(database, process->host);
    add_integer(database, process->rank >= 0 ? process->rank : KT_ABSENT);
}

static void write_processes_and_devices(database *database)
{
    const kt_trace *trace = database->trace;
    start_table(database, "INSERT INTO processes VALUES (?, ?, ?, ?, ?)");
    KT_EACH(process, &trace->processes) {
        add_integer(database, process - trace->processes.items);
        add_host_and_rank(database, process);
        add_integer(database, process->id);
        add_attributes(database, process->detail);
        end_row(database);
    }
    start_table(database, "INSERT INTO devices VALUES (?, ?, ?, ?, ?, ?, ?)");
    KT_EACH(device, &trace->devices) {
        add_integer(database, device - trace->devices.items);
        add_host_and_rank(database, &trace->processes.items[device->process]);
        add_known_text(database, device->api);
        add_text(database, device->name);
        add_text(database, device->identity);
        add_attributes(database, device->detail);
        end_row(database);
    }
}

static void write_trace_and_tracks(database *database)
{
    const kt_trace *trace = database->trace;
    start_table(database, "INSERT INTO trace VALUES (?, ?, ?)");
    add_text(database, kt_version());
    add_integer(database, kt_start_unix_ns(trace));
    add_integer(database, trace->end_ns - trace->start_ns);
    end_row(database);
    start_table(database, "INSERT INTO tracks VALUES (?, ?, ?, ?, ?, ?)");
    for (uint32_t i = 1; i < trace->tracks.count; i++) {
        const kt_track *track = &trace->tracks.items[i];
        add_integer(database, i);
        add_text(database, kt_track_kind_name(track->kind));
        add_integer(database, track->process);
        add_reference(database, track->device, KT_NONE);
        add_integer(database, track->kind == KT_TRACK_DEVICE ? KT_ABSENT : (int64_t)track->id);
        add_known_text(database, track->name);
        end_row(database);
    }
}

/* Its id in the table of contexts, or 0 for an empty one. */
static uint32_t number_context(database *database, kt_context context)
{
    if (!context.scope && !context.operator_name && !context.stack)
        return 0;
    context.step = 0;
    uint32_t number = kt_intern(&database->contexts, &context, sizeof context);
    check(database, number == KT_NONE ? SQLITE_NOMEM : SQLITE_OK);
    database->uses_stack[context.stack] = true;
    return number;
}

static void write_record(database *database, const kt_shard *shard, const kt_event *event)
{
    const kt_trace *trace = database->trace;
    add_integer(database, (int64_t)kt_event_number(shard, event));
    add_text(database, kt_event_kind_name(event->kind));
    add_integer(database, event->name);
    add_reference(database, event->track, 0);
    add_integer(database, kt_has_time(event) ? event->start_ns - trace->start_ns : KT_ABSENT);
    add_integer(database, kt_has_time(event) && kt_has_span(event->kind) ? kt_event_duration_ns(event) : KT_ABSENT);
    if (event->kind == KT_EVENT_COUNTER)
        add_real(database, event->real);
    else
        add_integer(database, kt_has_integer_value(event) ? event->value : KT_ABSENT);
    add_integer(database, kt_launch_number(database->source, shard, event));
    add_integer(database, (event->flags & KT_EVENT_PARTIAL) != 0);
    add_reference(database, kt_detail(&trace->tables, event->detail).count ? event->detail : 0, 0);
    kt_context context = kt_context_of(&database->finder, event);
    add_integer(database, context.step);
    add_reference(database, number_context(database, context), 0);
    end_row(database);
}

static void add_line(database *database, uint32_t frame)
{
    kt_line line = kt_line_of(&database->trace->tables, frame);
    add_known_text(database, line.file);
    add_reference(database, line.line, 0);
    add_known_text(database, line.function);
}

static void write_contexts_and_stacks(database *database)
{
    const kt_tables *tables = &database->trace->tables;
    start_table(database, "INSERT INTO contexts VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    for (uint32_t number = 1; number < kt_interner_count(&database->contexts); number++) {
        const kt_context *context = (const void *)kt_interner_get(&database->contexts, number).bytes;
        add_integer(database, number);
        add_known_text(database, context->scope);
        add_known_text(database, context->operator_name);
        add_known_text(database, context->module);
        add_line(database, context->line);
        add_reference(database, context->stack, 0);
        end_row(database);
    }
    start_table(database, "INSERT INTO stacks VALUES (?, ?, ?, ?, ?, ?, ?)");
    for (uint32_t stack = (uint32_t)kt_interner_count(&tables->stacks); --stack;) {
        if (!database->uses_stack[stack])
            continue;
        kt_stack_node node = kt_stack_node_at(tables, stack);
        database->uses_stack[node.parent] = true;
        add_integer(database, stack);
        add_reference(database, node.parent, 0);
        add_line(database, node.frame);
        add_known_text(database, kt_stack_frame_at(tables, node.frame).module_class);
        add_known_text(database, kt_stack_frame_at(tables, node.frame).binary);
        end_row(database);
    }
}

/* Only the names and details that the events use. */
static void write_tables(database *database)
{
    const kt_tables *tables = &database->trace->tables;
    start_table(database, "INSERT INTO names VALUES (?, ?)");
    for (uint32_t name = 0; name < kt_interner_count(&tables->strings); name++) {
        if (database->uses_name[name]) {
            add_integer(database, name);
            add_text(database, kt_string(tables, name));
            end_row(database);
        }
    }
    start_table(database, "INSERT INTO details VALUES (?, ?)");
    for (uint32_t detail = 1; detail < kt_interner_count(&tables->details); detail++) {
        if (database->uses_detail[detail] && kt_detail(tables, detail).count) {
            add_integer(database, detail);
            add_attributes(database, detail);
            end_row(database);
        }
    }
}

/* In order of id, which is the order that SQLite takes rows fastest in. */
static kt_status write_shard(void *user, const kt_shard *shard)
{
    database *database = user;
    const kt_trace *trace = shard->trace;
    KT_TRY(kt_context_finder_enter(&database->finder, trace));
    const kt_events *const all[] = {&trace->host, &trace->gpu, &trace->marks};
    for (size_t i = 0, done = 0; i < KT_COUNT(all); i++) {
        for (size_t j = 0; j < all[i]->count && database->status == KT_OK; j++) {
            const kt_event *event = &all[i]->items[j];
            if (database->progress.update && !database->source->is_long && ++done % 4096 == 0)
                database->progress.update(database->progress.user, done, kt_total_of(kt_event_counts_of(trace)));
            if (!kt_is_exported(database->source, event) || kt_is_edge(event->kind))
                continue;
            database->uses_name[event->name] = database->uses_detail[event->detail] = true;
            write_record(database, shard, event);
        }
    }
    return database->status;
}

static void write_events(database *database)
{
    const kt_tables *tables = &database->trace->tables;
    database->uses_name = kt_allocate(NULL, kt_interner_count(&tables->strings), sizeof(bool));
    database->uses_detail = kt_allocate(NULL, kt_interner_count(&tables->details), sizeof(bool));
    database->uses_stack = kt_allocate(NULL, kt_interner_count(&tables->stacks), sizeof(bool));
    check(database, database->uses_name && database->uses_detail && database->uses_stack ? SQLITE_OK : SQLITE_NOMEM);
    start_table(database, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    if (database->status == KT_OK)
        database->status = kt_context_finder_open(&database->finder, database->source);
    if (database->status == KT_OK)
        database->status = kt_visit_shards(database->source, database->progress, write_shard, database);
    if (database->status == KT_OK) {
        write_tables(database);
        write_contexts_and_stacks(database);
    }
    kt_context_finder_close(&database->finder);
    kt_interner_free(&database->contexts);
    kt_free(NULL, database->uses_stack);
    kt_free(NULL, database->uses_name);
    kt_free(NULL, database->uses_detail);
}

static kt_status write_database(const kt_source *source, kt_progress progress, const char *path)
{
    database database = {.source = source, .trace = source->trace, .progress = progress};
    check(&database, sqlite3_open_v2(path, &database.handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    kt_remove_file(path);
    if (database.status == KT_OK)
        check(&database, sqlite3_exec(database.handle, schema, NULL, NULL, NULL));
    write_trace_and_tracks(&database);
    write_processes_and_devices(&database);
    write_events(&database);
    sqlite3_finalize(database.insert);
    if (database.status == KT_OK)
        check(&database, sqlite3_exec(database.handle, "COMMIT", NULL, NULL, NULL));
    check(&database, sqlite3_close(database.handle));
    kt_buffer_free(&database.text);
    return database.status;
}

/* SQLite opens only files that have a name. So it gets one whose name goes at once, and the output gets a copy. */
kt_status kt_export_sqlite(const kt_source *source, kt_progress progress, kt_output *output)
{
    char path[KT_PATH_SIZE];
    kt_name_unfinished(output->file.path, path);
    int scratch = open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (scratch < 0)
        return kt_fail(KT_ERROR_IO, "%s", strerror(errno));
    kt_status status = write_database(source, progress, path);
    char block[64 << 10];
    for (ssize_t size; status == KT_OK && (size = read(scratch, block, sizeof block)) != 0;) {
        if (size < 0)
            status = kt_fail(KT_ERROR_IO, "%s", strerror(errno));
        else
            kt_put_bytes(&output->buffer, block, (size_t)size);
    }
    close(scratch);
    return status;
}
