/* Stepping through rows is most of the time that a long table takes, so two connections each take a run of them. */
#include "base/os/parallel.h"
#include "import/database.h"

#define RUN_ROWS 16384

typedef struct run {
    sqlite3_stmt *statement;
    KT_ARRAY(int64_t) values;
    int result;
} run;

struct kt_long_table {
    run runs[KT_CONNECTION_COUNT];
    size_t width; /* the last column is the row's id */
    size_t run, taken;
    int64_t next_id;
    bool has_ended;
};

kt_rows kt_select_integers(kt_database *database, const char *table, const char *columns)
{
    kt_rows rows = kt_select(database, table, columns, "");
    kt_long_table *made = rows.statement ? KT_NEW(NULL, kt_long_table) : NULL;
    if (!rows.statement || !kt_intake_keep(database->intake, made))
        return (kt_rows){0};
    *made = (kt_long_table){.width = (size_t)sqlite3_column_count(rows.statement) + 1, .next_id = INT64_MIN};
    const char *plain = sqlite3_sql(rows.statement);
    const char *from = strstr(plain, " FROM ");
    for (size_t i = 0; i < KT_CONNECTION_COUNT; i++)
        made->runs[i].statement = kt_prepare(database, i, "%.*s, _rowid_%s WHERE _rowid_ BETWEEN ? AND ? LIMIT %d",
                                             (int)(from - plain), plain, from, RUN_ROWS);
    return (kt_rows){database, .long_table = made};
}

/* The last run has no highest id, so that it finds the next row however far away that is. */
static kt_status read_run(void *user, size_t index)
{
    kt_long_table *table = user;
    run run = table->runs[index];
    int64_t first = table->next_id + (int64_t)index * RUN_ROWS;
    sqlite3_bind_int64(run.statement, 1, first);
    sqlite3_bind_int64(run.statement, 2, index + 1 < KT_CONNECTION_COUNT ? first + RUN_ROWS - 1 : INT64_MAX);
    run.values.count = 0;
    while ((run.result = sqlite3_step(run.statement)) == SQLITE_ROW) {
        if (!kt_array_reserve(&run.values, run.values.count + table->width)) {
            run.result = SQLITE_NOMEM;
            break;
        }
        for (size_t column = 0; column < table->width; column++)
            run.values.items[run.values.count++] = kt_column_integer(run.statement, (int)column);
    }
    sqlite3_reset(run.statement);
    table->runs[index] = run;
    return KT_OK;
}

static void read_runs(kt_database *database, kt_long_table *table)
{
    kt_intake_check(database->intake, kt_in_parallel(KT_CONNECTION_COUNT, read_run, table));
    for (size_t i = 0; i < KT_CONNECTION_COUNT; i++)
        kt_database_check(database, table->runs[i].result);
    const run *last = &table->runs[KT_CONNECTION_COUNT - 1];
    table->run = table->taken = 0;
    table->has_ended = last->values.count < RUN_ROWS * table->width;
    if (table->has_ended)
        return;
    int64_t id = *kt_array_last(&last->values);
    if (id < table->next_id || id >= INT64_MAX - (int64_t)KT_CONNECTION_COUNT * RUN_ROWS)
        kt_database_check(database, SQLITE_CORRUPT);
    else
        table->next_id = id + 1;
}

const int64_t *kt_next_integers(kt_database *database, kt_long_table *table)
{
    while (database->intake->status == KT_OK) {
        const run *run = &table->runs[table->run];
        if (table->taken < run->values.count) {
            table->taken += table->width;
            return run->values.items + table->taken - table->width;
        }
        table->taken = 0;
        if (++table->run < KT_CONNECTION_COUNT)
            continue;
        if (table->has_ended)
            break;
        read_runs(database, table);
    }
    for (size_t i = 0; i < KT_CONNECTION_COUNT; i++)
        kt_array_free(&table->runs[i].values);
    kt_free(NULL, table);
    return NULL;
}
