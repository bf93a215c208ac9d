#include "cli/shell/progress.h"

#include "cli/shell/terminal.h"

#define ERASE_LINE "\r\033[K"
#define REDRAW_PERIOD_NS (100 * KT_MILLISECOND)

/* A total of 0 is an unknown one. */
static void draw(const char *label, uint64_t done, uint64_t total)
{
    int width = KT_MIN(40, (int)cli_terminal_of(stderr).columns - (int)strlen(label) - 8);
    double share = total ? (double)done / (double)total : 0;
    int64_t beat = kt_now_ns() / REDRAW_PERIOD_NS;
    kt_buffer line = {0};
    kt_print(&line, ERASE_LINE "%s ", label);
    for (int cell = 0; cell < width; cell++) {
        bool is_lit = total ? cell < share * width : cell == beat % width;
        kt_put(&line, is_lit ? "█" : "░");
    }
    if (total)
        kt_print(&line, " %3.0f%%", 100 * share);
    (void)fputs(kt_buffer_text(&line), stderr);
    kt_buffer_free(&line);
}

static void paint(void *user)
{
    cli_progress *bar = user;
    if (kt_now_ns() < bar->due_ns)
        return;
    bar->is_drawn = true;
    kt_lock(&bar->lock);
    if (bar->total && bar->done >= bar->total)
        draw(bar->next_label, 0, 0);
    else
        draw(bar->label, bar->done, bar->total);
    kt_unlock(&bar->lock);
}

static void update(void *user, uint64_t done, uint64_t total)
{
    cli_progress *bar = user;
    kt_lock(&bar->lock);
    bar->done = done;
    bar->total = total;
    kt_unlock(&bar->lock);
}

kt_progress cli_progress_stage(cli_progress *bar, const char *label, const char *next_label)
{
    kt_lock(&bar->lock);
    bar->label = label;
    bar->next_label = next_label;
    bar->done = bar->total = 0;
    kt_unlock(&bar->lock);
    if (!bar->due_ns && cli_terminal_of(stderr).is_interactive) {
        bar->due_ns = kt_now_ns() + KT_SECOND;
        bar->painter = (kt_worker){.tick = paint, .user = bar, .period_ns = REDRAW_PERIOD_NS};
        (void)kt_worker_start(&bar->painter);
    }
    return (kt_progress){update, bar};
}

void cli_progress_end(cli_progress *bar)
{
    kt_worker_stop(&bar->painter);
    if (bar->is_drawn)
        (void)fputs(ERASE_LINE, stderr);
    bar->is_drawn = false;
}
