/* Reads an SQLite file that came from elsewhere. Nothing is written to it or beside it, none of its views or virtual
 * tables runs, and the work is limited by its size. Failures go to the intake. */
#ifndef KT_IMPORT_DATABASE_H
#define KT_IMPORT_DATABASE_H

#include "import/intake.h"

#include <sqlite3.h>

#define KT_SQLITE_SIGNATURE "SQLite format 3"

typedef struct kt_database {
    kt_intake *intake;
    sqlite3 *connection;
    int64_t work_left;
} kt_database;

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
} kt_rows;

/* `columns` are names between spaces. One that begins with "?" is null where the table lacks it, and a table that is
 * absent has no rows. `rest` follows the table's name in the statement, or is null. */
kt_rows kt_select(kt_database *database, const char *table, const char *columns, const char *rest);

/* The format is that of sqlite3_mprintf, whose %w quotes a name. */
kt_rows kt_query(kt_database *database, const char *format, ...);

/* Runs a statement that has one parameter from its start, and keeps it for the next time. */
kt_rows *kt_look_up(kt_rows *rows, int64_t key);

bool kt_next_row(kt_rows *rows);

/* KT_ABSENT or null for what is null, or is no number or no text. Text is valid until the next row. */
int64_t kt_row_integer(const kt_rows *rows, int column);
const char *kt_row_text(const kt_rows *rows, int column);

#endif
