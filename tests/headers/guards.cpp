// The C++ guards end their scopes once, in order, however their block is left.
#include <kerntime/kerntime.hpp>
#include <kerntime/metrics.h>

#include <optional>
#include <stdexcept>

static const int first_line = __LINE__ + 3;
static void fail_inside(kt_profiler *profiler)
{
    kerntime::scope outer(profiler, std::string("out") + "er");
    kt_work work{};
    work.operations = 7;
    kt_scope_set_work(outer, &work);
    kerntime::scope early(profiler, "early");
    kerntime::scope moved(std::move(early));
    moved.end();
    std::optional<kerntime::scope> held(std::in_place, profiler, "held"); // made on a line of <optional>
    KT_SCOPE(profiler, "block")
        throw std::runtime_error("thrown");
}

// Each scope's name and its line from the first one's, if it has a line.
static std::string sites(kt_profiler *profiler)
{
    std::string seen;
    kt_trace *trace = nullptr;
    kt_event_iterator *events = nullptr;
    if (kt_take_snapshot(profiler, &trace) == KT_OK && kt_event_iterator_create(trace, &events) == KT_OK)
        while (const kt_trace_event *event = kt_event_iterator_next(events))
            if (*event->file)
                seen += std::string(" ") + event->name +
                        (std::string(event->file) == __FILE__ ? "+" + std::to_string(event->line - first_line) : "?");
    kt_event_iterator_destroy(events);
    kt_trace_destroy(trace);
    return seen;
}

int main()
{
    unsigned diagnostics = 0;
    kt_profiler_desc desc{};
    desc.size = sizeof desc;
    desc.log = {[](void *count, kt_diagnostic, const char *) { ++*static_cast<unsigned *>(count); }, &diagnostics};
    kerntime::profiler profiler = kerntime::make_profiler(&desc);
    std::string seen;
    try {
        fail_inside(profiler.get());
    } catch (const std::runtime_error &error) {
        seen = error.what();
    }
    kt_profiles *profiles = nullptr;
    kt_get_profiles(profiler.get(), &profiles);
    for (size_t i = 0; profiles && i < profiles->count; i++)
        seen += std::string(" ") + profiles->items[i]->label + std::to_string(profiles->items[i]->work.operations);
    kt_profiles_destroy(profiles);
    seen += sites(profiler.get());
    std::puts(seen.c_str());
    return seen == "thrown early0 block0 held0 outer7 outer+0 early+4 block+8" && diagnostics == 0 ? 0 : 1;
}
