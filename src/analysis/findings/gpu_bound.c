/* The GPU is kept fed, so the way to go faster is its work itself. */
#include "analysis/findings/kernel_rule.h"

/* Shares of the steady state: above the first it is fed, and above the second if nothing else is worth fixing. */
#define FED 0.75
#define MOSTLY_FED 0.5

/* Of the work's time. */
#define WORTH_FUSING 0.3

/* Fragments for each pixel: a scene that is sorted has one or two. */
#define MUCH_OVERDRAW 3

/* Fragments are shaded four at a time, so smaller primitives waste most of them. */
#define FEWEST_FRAGMENTS 4

static const char *advise(const kt_search *search, const kt_operation_summary *top)
{
    const kt_efficiency *efficiency = &top->efficiency;
    double warp = kt_device_limit(search->timeline, search->timeline->busiest, KT_KEY_WARP_SIZE);
    if (efficiency->group_size / (ceil(efficiency->group_size / warp) * warp) < 0.8)
        return kt_say(search->workspace,
                      "The workgroup size of %s, %.0f, leaves lanes unused: make it a multiple of %.0f.",
                      top->short_name, efficiency->group_size, warp);
    if (efficiency->bound == KT_BOUND_MEMORY && efficiency->bandwidth_utilisation < 0.3)
        return kt_say(search->workspace,
                      "%s is limited by memory, yet reaches %s of the bandwidth: lay the data out so that neighbouring "
                      "threads read neighbouring addresses.",
                      top->short_name, kt_percent(efficiency->bandwidth_utilisation).text);
    if (top->kind == KT_EVENT_PASS || top->kind == KT_EVENT_DRAW)
        return "Draw less, draw at a lower resolution, or make the shaders cheaper.";
    if (top->kind == KT_EVENT_COMMUNICATION)
        return "Send less: in a narrower number format, less often, or among fewer ranks.";
    if (top->kind == KT_EVENT_COPY)
        return "Copy less: use the data where it lies, or keep it in a narrower number format.";
    if (top->family == kt_family_matrix &&
        search->survey->kernels[top - search->summary->all_operations.items].traits & KT_KERNEL_STREAMING)
        return "A matrix times a vector is limited by reading the matrix: store it in fewer bits, or use it for a "
               "larger batch at once.";
    if (top->family == kt_family_matrix || top->family == kt_family_convolution || top->family == kt_family_attention)
        return "Do less arithmetic: a narrower number format, smaller shapes, or sizes that are multiples of the "
               "kernels' tiles.";
    return kt_say(search->workspace, "Make %s cheaper, or run it less often.", top->short_name);
}

/* For each row, its steady time on the busiest device. */
static const int64_t *time_rows(const kt_search *search)
{
    const kt_device_timeline *device = search->timeline->busiest;
    int64_t *times_ns = kt_scratch(search->workspace, search->summary->all_operations.count, sizeof *times_ns);
    KT_EACH(place, &device->work)
        if (search->timeline->gpu[*place].is_work && search->replay->lengths_ns[search->graph->work_nodes[*place]])
            kt_accumulate(&times_ns[search->summary->rows[*place]], kt_self_ns(search->timeline, *place));
    return times_ns;
}

/* Copies and collectives that mostly run beside other work, off the critical path, set no pace. */
static bool is_hidden(const kt_search *search, const int64_t *times_ns, kt_event_kind kind, kt_path_kind on_path)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < search->summary->all_operations.count; i++)
        kt_accumulate(&total_ns, search->summary->all_operations.items[i].kind == kind ? times_ns[i] : 0);
    const int64_t *path_ns = search->critical_path->by_kind_ns;
    return path_ns[on_path] < total_ns / 2 && path_ns[on_path] < path_ns[KT_PATH_COMPUTE];
}

/* The row with the most time in a family, which must have one. */
static size_t longest_of(const kt_search *search, const int64_t *times_ns, const char *family)
{
    const kt_operation_summary *rows = search->summary->all_operations.items;
    size_t longest = SIZE_MAX;
    for (size_t i = 0; i < search->summary->all_operations.count; i++)
        if (rows[i].family == family && (longest == SIZE_MAX || times_ns[i] > times_ns[longest]))
            longest = i;
    return longest;
}

static void search(kt_search *search)
{
    const kt_operation_summary *rows = search->summary->all_operations.items;
    const int64_t *times_ns = time_rows(search);
    kt_map family_ns = {.allocator = &search->workspace->allocator};
    bool hides_copies = is_hidden(search, times_ns, KT_EVENT_COPY, KT_PATH_COPY);
    bool hides_collectives = is_hidden(search, times_ns, KT_EVENT_COMMUNICATION, KT_PATH_COMMUNICATION);
    size_t top = SIZE_MAX;
    const char *family = NULL;
    int64_t total_ns = 0, unfused_ns = 0;
    for (size_t i = 0; i < search->summary->all_operations.count; i++) {
        int64_t sum_ns = (int64_t)kt_map_get(&family_ns, (uintptr_t)rows[i].family);
        kt_accumulate(&total_ns, times_ns[i]);
        if (!times_ns[i] || (hides_copies && rows[i].kind == KT_EVENT_COPY) ||
            (hides_collectives && rows[i].kind == KT_EVENT_COMMUNICATION))
            continue;
        kt_accumulate(&sum_ns, times_ns[i]);
        if (rows[i].family == kt_family_element_wise && !(search->survey->kernels[i].traits & KT_KERNEL_FUSED))
            kt_accumulate(&unfused_ns, times_ns[i]);
        family = sum_ns > (int64_t)kt_map_get(&family_ns, (uintptr_t)family) ? rows[i].family : family;
        kt_certain(kt_map_put(&family_ns, (uintptr_t)rows[i].family, (uint64_t)sum_ns));
        top = top == SIZE_MAX || times_ns[i] > times_ns[top] ? i : top;
    }
    if (!family)
        return;

    kt_candidate *candidate = search->candidate;
    double top_share = kt_ratio(times_ns[top], total_ns);
    double family_share = kt_ratio((int64_t)kt_map_get(&family_ns, (uintptr_t)family), total_ns);
    bool is_known = strcmp(family, "other") != 0;
    kt_point_at(search, rows[top].short_name, rows[top].device, rows[top].longest, total_ns);
    kt_cite_text(candidate, "operation", rows[top].short_name);
    kt_cite_real(candidate, "operation_share", KT_UNIT_SHARE, top_share);
    kt_cite_text(candidate, "family", is_known ? family : NULL);
    kt_cite_real(candidate, "family_share", KT_UNIT_SHARE, is_known ? family_share : NAN);
    kt_cite_real(candidate, "element_wise_share", KT_UNIT_SHARE,
                 kt_ratio((int64_t)kt_map_get(&family_ns, (uintptr_t)kt_family_element_wise), total_ns));
    kt_cite_real(candidate, "unfused_share", KT_UNIT_SHARE, kt_ratio(unfused_ns, total_ns));
    bool says_more = is_known && family_share > top_share + 0.05;
    candidate->summary = kt_say(
        search->workspace, "%s takes %s of it%s.", rows[top].short_name, kt_percent(top_share).text,
        says_more ? kt_say(search->workspace, ", and all %s work %s", family, kt_percent(family_share).text) : "");
    bool is_outweighed = is_known && family_share > 2 * top_share;
    candidate->advice = advise(search, &rows[is_outweighed ? longest_of(search, times_ns, family) : top]);
}

/* A GPU can be busy while the host sets the pace beside it, so the critical path decides. */
static bool is_fed(const kt_review *review)
{
    const kt_critical_path *path = &review->diagnosis->critical_path;
    const kt_plan_row *plan = review->analysis->plan.items;
    size_t rows = review->analysis->plan.count;
    int64_t compute_ns = path->by_kind_ns[KT_PATH_COMPUTE];
    if (rows && plan[rows - 1].share >= KT_WORTH_SHOWING && kt_ratio(compute_ns, path->length_ns) >= FED)
        return true;
    int64_t busy_ns = compute_ns + path->by_kind_ns[KT_PATH_COPY] + path->by_kind_ns[KT_PATH_COMMUNICATION];
    return !(rows && plan[0].share >= KT_WORTH_SHOWING) && kt_ratio(busy_ns, path->length_ns) >= MOSTLY_FED;
}

/* Null unless the top operation is a pass with statistics. */
static const char *advise_on_pass(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const char *name = kt_cited_text(review->candidate, "operation");
    const kt_pass_summary *pass = NULL;
    KT_EACH(row, &review->analysis->graphics.passes)
        pass = !pass && !strcmp(row->name, name) ? row : pass;
    if (!pass || isnan(pass->overdraw))
        return NULL;
    if (pass->fragments < FEWEST_FRAGMENTS * pass->primitives)
        return kt_say(workspace, "%s draws %s primitives for %s fragments: cull more, or use coarser meshes.", name,
                      kt_format_count(kt_round(pass->primitives)).text,
                      kt_format_count(kt_round(pass->fragments)).text);
    if (pass->overdraw >= MUCH_OVERDRAW)
        return kt_say(workspace,
                      "%s shades each pixel %.1f times: draw what is opaque from front to back, and use fewer or "
                      "smaller transparent layers.",
                      name, pass->overdraw);
    if (!pass->fragments)
        return kt_say(workspace,
                      "%s shades nothing, so its time is in clearing, loading or copying its target: make "
                      "that smaller, or leave the pass out.",
                      name);
    const char *shaders = pass->shaders.count == 1 ? kt_shorten(workspace, pass->shaders.items[0]) : "its shaders";
    return kt_say(workspace,
                  "%s has little overdraw, so make %s cheaper, or draw at a lower resolution. 'record --shaders' keeps "
                  "the code, and '--detail draw' times each draw.",
                  name, shaders);
}

static void report(kt_review *review)
{
    kt_candidate *candidate = review->candidate;
    if (!is_fed(review))
        return;
    kt_cite_real(candidate, "busy_share", KT_UNIT_SHARE,
                 kt_ratio(review->device->steady.busy_ns, review->device->steady.span_ns));
    bool is_worth_fusing = kt_cited(candidate, "unfused_share") >= WORTH_FUSING;
    const char *state =
        kt_cited(candidate, "busy_share") >= FED ? "The work itself sets the pace" : "Most of the time is its work";
    const char *advice = advise_on_pass(review);
    advice = advice ? advice : is_worth_fusing ? kt_advice(review, KT_ADVICE_FUSE) : candidate->advice;
    kt_add_finding(review, kt_say(review->workspace, "%s: %s", state, candidate->summary), advice);
}

const kt_rule kt_gpu_bound_rule = {search, report, .always_reports = true};
