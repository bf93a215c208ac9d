// The C++ guards end their scopes once, in order, however their block is left.
#include <kerntime/kerntime.hpp>
#include <kerntime/metrics.h>

#include <stdexcept>

static void fail_inside(kt_profiler *profiler)
{
    kerntime::scope outer(profiler, std::string("out") + "er");
    kt_work work{};
    work.operations = 7;
    kt_scope_set_work(outer, &work);
    kerntime::scope early(profiler, "early");
    kerntime::scope moved(std::move(early));
    moved.end();
    KT_SCOPE(profiler, "block")
        throw std::runtime_error("thrown");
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
    std::puts(seen.c_str());
    return seen == "thrown early0 block0 outer7" && diagnostics == 0 ? 0 : 1;
}
