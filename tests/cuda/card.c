#include "card.h"

#include "base/os/library.h"

#include <stdlib.h>

test_card card;

static kt_status prepare(void)
{
    const kt_cuda_driver *driver = &card.driver;
    KT_TRY(kt_cuda_load_driver(&card.driver));
    KT_TRY(kt_cuda_check(driver, driver->retain_primary_context(&card.context, 0), "open the device"));
    KT_TRY(kt_cuda_check(driver, driver->push_context(card.context), "use the device"));
    KT_TRY(kt_cuda_check(driver, driver->create_stream(&card.streams[0], KT_CU_STREAM_NON_BLOCKING), "add a stream"));
    KT_TRY(kt_cuda_check(driver, driver->create_stream(&card.streams[1], 0), "add a stream"));
#define LOAD(member, symbol, parameters) \
    card.graphs.member = (__typeof__(card.graphs.member))kt_library_function(driver->library, #symbol);
    CU_GRAPH_FUNCTIONS(LOAD)
    return kt_cuda_spinner_load(&card.spinner, driver);
}

bool open_card(void)
{
    if (prepare() == KT_OK)
        return true;
    printf("skipped: %s\n", kt_last_error());
    return false;
}

static void insist(kt_status status)
{
    if (status != KT_OK) {
        fprintf(stderr, "%s\n", kt_last_error());
        abort();
    }
}

void spin(kt_cu_stream stream, int64_t ns)
{
    kt_cu_context popped;
    card.driver.push_context(card.context);
    insist(kt_cuda_spin(&card.spinner, stream, (uint64_t)ns));
    card.driver.pop_context(&popped);
}

void time_spin(kt_cuda *gpu, kt_cu_stream stream, const char *label, int64_t ns)
{
    kt_scope scope = kt_cuda_begin(gpu, stream, label);
    spin(stream, ns);
    kt_cuda_end(gpu, stream, scope);
}

void wait_for(kt_cu_stream stream)
{
    kt_cu_context popped;
    card.driver.push_context(card.context);
    insist(kt_cuda_check(&card.driver, card.driver.synchronize_stream(stream), "wait for a stream"));
    card.driver.pop_context(&popped);
}
