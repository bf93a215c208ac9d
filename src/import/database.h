/* Reads an SQLite file that came from elsewhere. Nothing is written to it or beside it, none of its views or virtual
 * tables runs, and the work is limited by its size. Failures go to the intake. */
#ifndef KT_IMPORT_DATABASE_H
#define KT_IMPORT_DATABASE_H

#include "import/intake.h"

#include <sqlite3.h>

#define KT_SQLITE_SIGNATURE "SQLite format 3"

#define KT_CONNECTION_COUNT 2

typedef struct kt_connection {
    sqlite3 *handle;
    int64_t work_left;
} kt_connection;

typedef struct kt_database {
    kt_intake *intake;
    kt_connection connections[KT_CONNECTION_COUNT]; /* the second only helps with long tables */
} kt_database;

typedef struct kt_long_table kt_long_table;

/* A temporary file is removed once it is open. Close the database whether or not this fails. */
void kt_database_open(kt_database *database, kt_intake *intake, const char *path, bool is_temporary);
void kt_database_close(kt_database *database);

bool kt_has_table(kt_database *database, const char *table);
bool kt_has_column(kt_database *database, const char *table, const char *column);

/* for (kt_rows rows = kt_select(...); kt_next_row(&rows);) is the way to read. A loop that leaves early needs no
 * cleaning up before the database is closed. */
typedef struct kt_rows {
    kt_database *database;
    sqlite3_stmt *statement;
    bool is_kept;
    kt_long_table *long_table; /* in place of the statement */
    const int64_t *integers;
} kt_rows;

/* `columns` are names between spaces. One that begins with "?" is null where the table lacks it, and a table that is
 * absent has no rows. `rest` follows the table's name in the statement, or is null. */
kt_rows kt_select(kt_database *database, const char *table, const char *columns, const char *rest);

/* Likewise, for a table that may be long and whose columns are all integers. Its loop must not leave early, or hold
 * another of this kind. */
kt_rows kt_select_integers(kt_database *database, const char *table, const char *columns);

/* The format is that of sqlite3_mprintf, whose %w quotes a name. */
#define kt_query(database, ...) ((kt_rows){database, .statement = kt_prepare(database, 0, __VA_ARGS__)})

/* Runs a statement that has one parameter from its start, and keeps it for the next time. */
kt_rows *kt_look_up(kt_rows *rows, int64_t key);

bool kt_next_row(kt_rows *rows);

static inline int64_t kt_column_integer(sqlite3_stmt *statement, int column)
{
    int64_t value = sqlite3_column_int64(statement, column);
    return value || sqlite3_column_type(statement, column) == SQLITE_INTEGER ? value : KT_ABSENT;
}

/* KT_ABSENT for what is null, or is no number. */
static inline int64_t kt_row_integer(const kt_rows *rows, int column)
{
    return rows->integers ? rows->integers[column] : kt_column_integer(rows->statement, column);
}

/* Null for what is no text. It is valid until the next row. */
const char *kt_row_text(const kt_rows *rows, int column);

/* Between database.c and long_tables.c. The last frees the table at its end. */
bool kt_database_check(kt_database *database, int result);
sqlite3_stmt *kt_prepare(kt_database *database, size_t connection, const char *format, ...);
const int64_t *kt_next_integers(kt_database *database, kt_long_table *table);

#endif
