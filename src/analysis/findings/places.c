/* How a finding tells of its site. */
#include "analysis/findings/stages.h"
#include "trace/thread_states.h"

/* Of a deeper stack, a finding has the innermost frames, and those from the user's line outwards. */
#define MOST_FRAMES 1024

static const kt_tables *tables_of(const kt_review *review)
{
    return &review->analysis->trace->tables;
}

/* "train.py:41" */
static const char *tell_line(const kt_review *review, uint32_t frame)
{
    kt_buffer text = {.allocator = &review->workspace->allocator};
    kt_line line = kt_line_of(tables_of(review), frame);
    kt_put_line(&text, &line, 0);
    const char *kept = kt_say(review->workspace, "%s", kt_buffer_text(&text));
    kt_buffer_free(&text);
    return kept;
}

/* What follows the template arguments that begin here, if any do. */
static const char *past_arguments(const char *text)
{
    for (int depth = 0; *text && (depth || *text == '<'); text++)
        depth += (*text == '<') - (*text == '>');
    return text;
}

/* A C++ function goes without its type and parameters, and a method without its class's arguments. */
static const char *tell_function(const kt_review *review, const char *function)
{
    kt_word name = kt_function_of(function);
    while (name.length && !strncmp(past_arguments(name.text + name.length), "::", 2)) {
        const char *end = name.text + name.length;
        function = kt_say(review->workspace, "%.*s%s", (int)(end - function), function, past_arguments(end));
        name = kt_function_of(function);
    }
    return name.length ? kt_say(review->workspace, "%.*s", (int)KT_MIN(name.length, KT_SHORT_NAME_LIMIT), name.text)
                       : kt_shorten(review->workspace, function);
}

/* Native waits all end in the same few functions of libc, so one is known by the call on the user's line, or by the
 * Python function that it lies in. */
static uint32_t call_that_waits(const kt_review *review, uint32_t stack)
{
    const kt_tables *tables = tables_of(review);
    uint32_t source = review->analysis->lines.origins[stack].source;
    while (source && stack != source) {
        kt_stack_node node = kt_stack_node_at(tables, stack);
        if (node.parent == source || !kt_stored_frame_at(tables, node.frame)->binary)
            break;
        stack = node.parent;
    }
    return stack;
}

const char *kt_tell_activity(kt_review *review)
{
    const kt_site *site = review->site;
    const char *state = kt_string(tables_of(review), site->state);
    bool is_running = !site->state || !strcmp(state, KT_STATE_RUNNING);
    const char *doing = is_running ? "" : kt_say(review->workspace, " %s", kt_shorten(review->workspace, state));
    uint32_t stack = is_running ? site->inner : call_that_waits(review, site->inner);
    uint32_t frame = stack ? kt_stack_node_at(tables_of(review), stack).frame : 0;
    kt_line inner = kt_line_of(tables_of(review), frame);
    if (!inner.function)
        return *doing ? kt_say(review->workspace, ", mostly%s", doing) : "";
    bool has_file = inner.file && strcmp(inner.file, KT_BUILT_IN_FILE) != 0;
    return kt_say(review->workspace, ", mostly%s in `%s`%s", doing, tell_function(review, inner.function),
                  has_file ? kt_say(review->workspace, " (%s)", tell_line(review, frame)) : "");
}

const char *kt_tell_sides(kt_review *review)
{
    const kt_site *site = review->site;
    if (site->kind != KT_SITE_UNSEEN)
        return "";
    const char *before = site->line ? tell_line(review, site->line) : NULL;
    const char *after = site->next_line ? tell_line(review, site->next_line) : NULL;
    kt_cite_text(review->candidate, "line_before_gap", before);
    kt_cite_text(review->candidate, "line_after_gap", after);
    const char *where = !before                  ? kt_say(review->workspace, "before %s", after)
                        : !after                 ? kt_say(review->workspace, "after %s", before)
                        : !strcmp(before, after) ? kt_say(review->workspace, "between calls at %s", after)
                                                 : kt_say(review->workspace, "between %s and %s", before, after);
    return review->site_share >= KT_MOST_OF_IT
               ? kt_say(review->workspace, " %s", where)
               : kt_say(review->workspace, " (%s of it %s)", kt_percent(review->site_share).text, where);
}

void kt_point_at_stack(kt_review *review, uint32_t stack)
{
    kt_site *site = kt_scratch(review->workspace, 1, sizeof *site);
    uint32_t line = review->analysis->lines.origins[stack].line;
    *site = (kt_site){line ? KT_SITE_LINE : KT_SITE_LIBRARY, line, .stack = stack};
    review->site = site;
    review->site_share = 1;
}

static void list_frames(const kt_review *review, kt_finding *finding)
{
    const kt_origin *origins = review->analysis->lines.origins;
    uint32_t source = origins[review->site->stack].source;
    KT_ARRAY(kt_line) frames = {.allocator = &review->workspace->allocator};
    for (uint32_t stack = review->site->stack; stack && frames.count < (size_t)2 * MOST_FRAMES;) {
        kt_stack_node node = kt_stack_node_at(tables_of(review), stack);
        kt_line line = kt_line_of(tables_of(review), node.frame);
        line.is_users = origins[stack].source == stack;
        if (frames.count < MOST_FRAMES || stack <= source)
            kt_append(&frames, line);
        stack = node.parent;
    }
    KT_PUBLISH(review->workspace, &finding->stack, &frames);
}

void kt_place_finding(kt_review *review, kt_finding *finding)
{
    kt_workspace *workspace = review->workspace;
    const kt_site *site = review->site;
    list_frames(review, finding);
    if (*kt_cited_text(review->candidate, "line_before_gap") || *kt_cited_text(review->candidate, "line_after_gap"))
        finding->advice =
            kt_say(workspace,
                   "%s The trace has no samples of that code, so the lines named are those of the calls on each side.",
                   finding->advice);
    if (site->kind == KT_SITE_UNSEEN || !site->line)
        return;
    finding->source = kt_line_of(tables_of(review), site->line);
    if (!finding->source.line && kt_stored_frame_at(tables_of(review), site->line)->binary)
        finding->advice = kt_say(
            workspace, "%s The trace has no lines for that binary; \"kerntime record\" finds them in a build with -g.",
            finding->advice);
    const char *function = finding->source.function;
    const char *share = review->site_share >= KT_MOST_OF_IT
                            ? ""
                            : kt_say(workspace, " (%s; the rest elsewhere)", kt_percent(review->site_share).text);
    finding->summary = kt_say(workspace, "%s%s%s: %s", tell_line(review, site->line),
                              function ? kt_say(workspace, ", in `%s`", tell_function(review, function)) : "", share,
                              finding->summary);
}
