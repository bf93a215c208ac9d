#include "import/database.h"

#include "base/os/format.h"

/* In instructions of SQLite's machine. A scan takes about one for each byte; a damaged tree can loop for ever. */
#define WORK_FOR_EACH_BYTE 64
#define LEAST_WORK (INT64_C(1) << 20)
#define WORK_BETWEEN_CHECKS 4096

bool kt_database_check(kt_database *database, int result)
{
    kt_intake *intake = database->intake;
    int cause = result & 0xff;
    if (cause == SQLITE_OK || cause == SQLITE_ROW || cause == SQLITE_DONE || intake->status != KT_OK)
        return intake->status == KT_OK;
    if (cause == SQLITE_NOMEM)
        intake->status = kt_fail_memory();
    else if (cause == SQLITE_CANTOPEN || cause == SQLITE_IOERR)
        intake->status = kt_fail(KT_ERROR_IO, "%s", sqlite3_errstr(result));
    else if (cause == SQLITE_ERROR)
        intake->status = kt_fail(KT_ERROR_UNSUPPORTED, "its tables are damaged, or newer than this kerntime (%s)",
                                 sqlite3_errmsg(database->connections[0].handle));
    else
        intake->status = kt_fail(KT_ERROR_FORMAT, "the SQLite database is cut or damaged; copy or export it again");
    return false;
}

static int has_worked_too_long(void *user)
{
    kt_connection *connection = user;
    return (connection->work_left -= WORK_BETWEEN_CHECKS) < 0;
}

/* Read-only is not enough: SQLite makes files beside a database that keeps a log, unless it is called immutable. */
static void put_address(kt_buffer *address, const char *path)
{
    kt_put(address, "file:");
    for (const char *at = path; *at; at++)
        kt_print(address, "%%%02x", (unsigned char)*at);
    kt_put(address, "?immutable=1");
}

static void open_connection(kt_database *database, kt_connection *connection, const char *address)
{
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (!kt_database_check(database, sqlite3_open_v2(address, &connection->handle, flags, NULL)))
        return;
    sqlite3 *handle = connection->handle;
    static const int distrusted[] = {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA,
                                     SQLITE_DBCONFIG_DQS_DML};
    for (size_t i = 0; i < KT_COUNT(distrusted); i++)
        kt_database_check(database, sqlite3_db_config(handle, distrusted[i], 0, NULL));
    kt_database_check(database, sqlite3_drop_modules(handle, NULL));
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, (int)KT_INPUT_WINDOW_LIMIT);
    sqlite3_progress_handler(handle, WORK_BETWEEN_CHECKS, has_worked_too_long, connection);
    kt_database_check(database,
                      sqlite3_exec(handle, "PRAGMA cell_size_check = ON; SELECT 1 FROM sqlite_master", 0, 0, 0));
}

static void note_unfinished_writing(kt_intake *intake, const char *path)
{
    static const char *const endings[] = {"-wal", "-journal"};
    for (size_t i = 0; i < KT_COUNT(endings); i++) {
        char beside[KT_PATH_SIZE];
        kt_format(beside, sizeof beside, "%s%s", path, endings[i]);
        if (kt_file_size(beside) > 0)
            kt_intake_note(intake, true, "The writer of %s has not closed it, and what is in its %s file was not read.",
                           path, endings[i]);
    }
}

void kt_database_open(kt_database *database, kt_intake *intake, const char *path, bool is_temporary)
{
    *database = (kt_database){.intake = intake};
    kt_buffer address = {0};
    put_address(&address, path);
    kt_intake_check(intake, kt_buffer_finish(&address));
    for (size_t i = 0; i < KT_CONNECTION_COUNT && intake->status == KT_OK; i++) {
        database->connections[i].work_left = LEAST_WORK + WORK_FOR_EACH_BYTE * kt_file_size(path);
        open_connection(database, &database->connections[i], kt_buffer_text(&address));
    }
    kt_buffer_free(&address);
    if (is_temporary)
        kt_remove_file(path);
    else if (intake->status == KT_OK)
        note_unfinished_writing(intake, path);
}

void kt_database_close(kt_database *database)
{
    for (size_t i = 0; i < KT_CONNECTION_COUNT; i++) {
        sqlite3 *handle = database->connections[i].handle;
        for (sqlite3_stmt *left; handle && (left = sqlite3_next_stmt(handle, NULL));)
            sqlite3_finalize(left);
        sqlite3_close(handle);
    }
}

bool kt_has_column(kt_database *database, const char *table, const char *column)
{
    return database->intake->status == KT_OK &&
           sqlite3_table_column_metadata(database->connections[0].handle, NULL, table, column, 0, 0, 0, 0, 0) ==
               SQLITE_OK;
}

bool kt_has_table(kt_database *database, const char *table)
{
    return kt_has_column(database, table, NULL);
}

sqlite3_stmt *kt_prepare(kt_database *database, size_t connection, const char *format, ...)
{
    sqlite3_stmt *statement = NULL;
    va_list arguments;
    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (kt_database_check(database, text ? SQLITE_OK : SQLITE_NOMEM))
        kt_database_check(database,
                          sqlite3_prepare_v2(database->connections[connection].handle, text, -1, &statement, NULL));
    sqlite3_free(text);
    return statement;
}

kt_rows kt_select(kt_database *database, const char *table, const char *columns, const char *rest)
{
    kt_rows rows = {.database = database};
    if (!kt_has_table(database, table))
        return rows;
    kt_buffer list = {0};
    for (const char *at = columns; *at; at += *at == ' ') {
        bool is_optional = *at == '?';
        at += is_optional;
        char name[64];
        kt_format(name, sizeof name, "%.*s", (int)strcspn(at, " "), at);
        at += strlen(name);
        kt_put(&list, list.size ? ", " : "");
        kt_print(&list, is_optional && !kt_has_column(database, table, name) ? "NULL" : "\"%s\"", name);
    }
    kt_intake_check(database->intake, kt_buffer_finish(&list));
    rows = kt_query(database, "SELECT %s FROM \"%w\" %s", kt_buffer_text(&list), table, rest ? rest : "");
    kt_buffer_free(&list);
    return rows;
}

kt_rows *kt_look_up(kt_rows *rows, int64_t key)
{
    rows->is_kept = true;
    if (rows->statement) {
        sqlite3_reset(rows->statement);
        sqlite3_bind_int64(rows->statement, 1, key);
    }
    return rows;
}

bool kt_next_row(kt_rows *rows)
{
    if (rows->long_table) {
        rows->integers = kt_next_integers(rows->database, rows->long_table);
        rows->long_table = rows->integers ? rows->long_table : NULL;
        return rows->integers;
    }
    if (!rows->statement || rows->database->intake->status != KT_OK)
        return false;
    int result = sqlite3_step(rows->statement);
    if (result == SQLITE_ROW)
        return true;
    kt_database_check(rows->database, result);
    if (!rows->is_kept) {
        sqlite3_finalize(rows->statement);
        rows->statement = NULL;
    }
    return false;
}

const char *kt_row_text(const kt_rows *rows, int column)
{
    bool is_text = sqlite3_column_type(rows->statement, column) == SQLITE_TEXT;
    return is_text ? (const char *)sqlite3_column_text(rows->statement, column) : NULL;
}
