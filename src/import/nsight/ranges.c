/* NVTX's ranges and marks, among which PyTorch's emit_nvtx puts its operators. */
#include "base/os/format.h"
#include "import/nsight/nsight.h"
#include "trace/labels.h"

#include <stdlib.h>

/* ENUM_NSYS_EVENT_TYPE */
enum {
    MARK = 34,
    PUSHED_RANGE = 59,
    STARTED_RANGE = 60
};

#define COLUMNS "start end eventType globalTid text ?textId ?domainId"
enum {
    START,
    END,
    TYPE,
    THREAD,
    TEXT,
    TEXT_ID,
    DOMAIN
};

#define LABEL_SIZE 4097

static const char *label_of(kt_nsight *nsight, const kt_rows *rows)
{
    const char *text = kt_row_text(rows, TEXT);
    int64_t id = kt_row_integer(rows, TEXT_ID);
    return text ? text : id == KT_ABSENT ? "" : kt_nsight_text(nsight, id);
}

static uint64_t domain_key(const kt_rows *rows)
{
    return kt_pair_key(kt_global_process(kt_row_integer(rows, THREAD)), kt_row_integer(rows, DOMAIN));
}

/* The last operator to get a sequence number makes the node of autograd that has it. */
static void add_backward_flow(kt_intake *intake, const kt_event *span, uint32_t thread, const char *name,
                              int64_t number)
{
    bool is_backward = strstr(name, "Backward");
    if (number < 0 || number > UINT32_MAX || strstr(name, "evaluate_function"))
        return;
    kt_event mark = {.kind = is_backward ? KT_EVENT_WAIT : KT_EVENT_SIGNAL, .start_ns = span->start_ns};
    mark.name = kt_intake_string(intake, KT_BACKWARD_FLOW);
    mark.value = (INT64_C(2) << 32) + number;
    kt_intake_add(intake, mark, thread);
}

static void add_range(kt_nsight *nsight, const kt_rows *rows, const char *domain)
{
    kt_intake *intake = &nsight->intake;
    char label[LABEL_SIZE];
    kt_format(label, sizeof label, "%s", label_of(nsight, rows));
    kt_event event = {.kind = KT_EVENT_INSTANT, .start_ns = kt_row_integer(rows, START)};
    kt_operator_label parts = {.sequence = -1};
    if (kt_row_integer(rows, TYPE) != MARK) {
        event.kind = kt_split_operator_label(label, &parts) ? KT_EVENT_OPERATOR : KT_EVENT_HOST_SCOPE;
        event.end_ns = kt_row_integer(rows, END);
    }
    if (event.end_ns == KT_ABSENT) {
        event.end_ns = KT_MAX(nsight->end_ns, event.start_ns);
        event.flags = KT_EVENT_PARTIAL;
    }
    event.name = kt_intake_string(intake, label);
    if (domain || parts.shapes)
        event.detail = kt_intake_detail(intake, KT_FIELDS({.custom = "domain", .type = KT_TEXT, .text = domain},
                                                          KT_TEXT_FIELD(SHAPES, parts.shapes)));
    uint32_t thread = kt_nsight_thread(nsight, kt_row_integer(rows, THREAD));
    kt_intake_add(intake, event, thread);
    add_backward_flow(intake, &event, thread, label, parts.sequence);
}

void kt_nsight_read_ranges(kt_nsight *nsight)
{
    kt_intake *intake = &nsight->intake;
    kt_map domains = {0};
    for (kt_rows rows = kt_select(&nsight->database, "NVTX_EVENTS", COLUMNS, "WHERE eventType = 75");
         kt_next_row(&rows);) {
        uint32_t name = kt_intake_string(intake, label_of(nsight, &rows));
        if (name)
            kt_intake_keep(intake, kt_map_put(&domains, domain_key(&rows), name));
    }
    for (kt_rows rows = kt_select(&nsight->database, "NVTX_EVENTS", COLUMNS, NULL); kt_next_row(&rows);) {
        int64_t type = kt_row_integer(&rows, TYPE);
        uint32_t name = (uint32_t)kt_map_get(&domains, domain_key(&rows));
        const char *domain = kt_string(&intake->trace->tables, name);
        bool is_stack = !strcmp(domain, KT_PYTHON_SAMPLING_DOMAIN) || !strcmp(domain, KT_PYTHON_BACKTRACE_DOMAIN);
        if (!is_stack && (type == MARK || type == PUSHED_RANGE || type == STARTED_RANGE))
            add_range(nsight, &rows, name ? domain : NULL);
    }
    kt_map_free(&domains);
}
