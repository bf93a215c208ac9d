/* Stepping through rows is most of the time that a long table takes. So while the caller goes through one batch of
 * rows, a helper with a connection of its own reads the next, and the caller then reads what is left of that. */
#include "base/os/thread.h"
#include "import/database.h"

#include <stdatomic.h>

#define RUN_ROWS 1024
#define BATCH_RUNS 16

typedef struct run {
    KT_ARRAY(int64_t) values;
    int result;
} run;

struct kt_long_table {
    sqlite3_stmt *own_statement, *helper_statement;
    size_t width; /* the last column is the row's id */
    run batches[2][BATCH_RUNS];

    run *current;
    size_t run, taken;

    run *ahead;
    int64_t first_id; /* of that batch */
    atomic_size_t claimed_count;
    pthread_t helper;
    bool has_helper, has_ended;
};

static sqlite3_stmt *prepare_run(kt_database *database, size_t connection, const char *plain)
{
    const char *from = strstr(plain, " FROM ");
    return kt_prepare(database, connection, "%.*s, _rowid_%s WHERE _rowid_ BETWEEN ? AND ? LIMIT %d",
                      (int)(from - plain), plain, from, RUN_ROWS);
}

kt_rows kt_select_integers(kt_database *database, const char *table, const char *columns)
{
    kt_rows rows = kt_select(database, table, columns, "");
    kt_long_table *made = rows.statement ? KT_NEW(NULL, kt_long_table) : NULL;
    if (!rows.statement || !kt_intake_keep(database->intake, made))
        return (kt_rows){0};
    made->own_statement = prepare_run(database, 0, sqlite3_sql(rows.statement));
    made->helper_statement = prepare_run(database, 1, sqlite3_sql(rows.statement));
    made->width = (size_t)sqlite3_column_count(rows.statement) + 1;
    made->current = made->batches[0];
    made->ahead = made->batches[1];
    made->first_id = INT64_MIN;
    return (kt_rows){database, .long_table = made};
}

/* The last run has no highest id, so that it finds the next row however far away that is. */
static void read_run(kt_long_table *table, sqlite3_stmt *statement, size_t index)
{
    run run = table->ahead[index];
    size_t width = table->width;
    int64_t first = table->first_id + (int64_t)index * RUN_ROWS;
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, index + 1 < BATCH_RUNS ? first + RUN_ROWS - 1 : INT64_MAX);
    run.values.count = 0;
    while ((run.result = sqlite3_step(statement)) == SQLITE_ROW) {
        if (!kt_array_reserve(&run.values, run.values.count + width)) {
            run.result = SQLITE_NOMEM;
            break;
        }
        for (size_t column = 0; column < width; column++)
            run.values.items[run.values.count++] = kt_column_integer(statement, (int)column);
    }
    sqlite3_reset(statement);
    table->ahead[index] = run;
}

static void read_unclaimed_runs(kt_long_table *table, sqlite3_stmt *statement)
{
    for (size_t index; (index = table->claimed_count++) < BATCH_RUNS;)
        read_run(table, statement, index);
}

static void *help(void *user)
{
    kt_long_table *table = user;
    read_unclaimed_runs(table, table->helper_statement);
    return NULL;
}

static void await_helper(kt_long_table *table)
{
    if (table->has_helper)
        pthread_join(table->helper, NULL);
    table->has_helper = false;
}

static void read_ahead(kt_database *database, kt_long_table *table, int64_t last_id)
{
    if (last_id < table->first_id || last_id >= INT64_MAX - (int64_t)BATCH_RUNS * RUN_ROWS) {
        kt_database_check(database, SQLITE_CORRUPT);
        return;
    }
    table->first_id = last_id + 1;
    table->claimed_count = 0;
    table->has_helper = kt_thread_start(&table->helper, help, table) == KT_OK;
}

static void take_next_batch(kt_database *database, kt_long_table *table)
{
    read_unclaimed_runs(table, table->own_statement);
    await_helper(table);
    run *read = table->ahead;
    table->ahead = table->current;
    table->current = read;
    table->run = 0;
    for (size_t i = 0; i < BATCH_RUNS; i++)
        kt_database_check(database, read[i].result);
    const run *last = &read[BATCH_RUNS - 1];
    table->has_ended = last->values.count < RUN_ROWS * table->width;
    if (!table->has_ended)
        read_ahead(database, table, *kt_array_last(&last->values));
}

const int64_t *kt_next_integers(kt_database *database, kt_long_table *table)
{
    while (database->intake->status == KT_OK) {
        const run *run = &table->current[table->run];
        if (table->taken < run->values.count) {
            table->taken += table->width;
            return run->values.items + table->taken - table->width;
        }
        table->taken = 0;
        if (++table->run < BATCH_RUNS)
            continue;
        if (table->has_ended)
            break;
        take_next_batch(database, table);
    }
    await_helper(table);
    for (size_t i = 0; i < BATCH_RUNS; i++) {
        kt_array_free(&table->current[i].values);
        kt_array_free(&table->ahead[i].values);
    }
    kt_free(NULL, table);
    return NULL;
}
