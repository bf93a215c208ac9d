/* The layer's entry points, called as both loaders call them. */
#include "base/os/library.h"
#include "support/test.h"

#include <CL/cl_layer.h>
#include <stdlib.h>

#define ENTRY_OF(name) (offsetof(cl_icd_dispatch, name) / sizeof(kt_function))

typedef cl_int init_function(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **,
                             const cl_properties *);

static void *layer;

static cl_int finish(cl_command_queue queue)
{
    return queue ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

static void it_tells_its_version_and_name(void **state)
{
    (void)state;
    pfn_clGetLayerInfo get_info = (pfn_clGetLayerInfo)kt_library_function(layer, "clGetLayerInfo");
    cl_layer_api_version version = 0;
    char name[16];
    size_t size = 0;
    assert_int_equal(get_info(CL_LAYER_API_VERSION, sizeof version, &version, NULL), CL_SUCCESS);
    assert_int_equal(version, CL_LAYER_API_VERSION_100);
    assert_int_equal(get_info(CL_LAYER_NAME, 0, NULL, &size), CL_SUCCESS);
    assert_int_equal(get_info(CL_LAYER_NAME, size - 1, name, NULL), CL_INVALID_VALUE);
    assert_int_equal(get_info(CL_LAYER_NAME, size, name, NULL), CL_SUCCESS);
    assert_string_equal(name, "kerntime");
    assert_int_equal(get_info(0, sizeof name, name, NULL), CL_INVALID_VALUE);
}

static void it_keeps_to_the_loaders_table_and_hooks_only_the_first_loader(void **state)
{
    (void)state;
    init_function *init = (init_function *)kt_library_function(layer, "clInitLayerWithProperties");
    pfn_clInitLayer old_init = (pfn_clInitLayer)kt_library_function(layer, "clInitLayer");
    const cl_uint short_count = ENTRY_OF(clCreateCommandQueueWithProperties);
    cl_icd_dispatch target = {.clFinish = finish, .clSVMFree = (cl_api_clSVMFree)(kt_function)finish};
    const cl_icd_dispatch *table = NULL;
    cl_uint count = 0;
    assert_int_equal(init(3, &target, &count, &table, NULL), CL_INVALID_VALUE);
    assert_int_equal(init(short_count, NULL, &count, &table, NULL), CL_INVALID_VALUE);

    unsetenv("KERNTIME_SESSION");
    assert_int_equal(old_init(100000, &target, &count, &table), CL_SUCCESS);
    assert_int_equal(count, sizeof target / sizeof(kt_function));
    assert_null(table->clFinish);

    setenv("KERNTIME_SESSION", test_path("a session that has gone"), true);
    assert_int_equal(init(short_count, &target, &count, &table, NULL), CL_SUCCESS);
    assert_int_equal(count, short_count);
    assert_true(table->clFinish && table->clFinish != finish);
    assert_int_equal(table->clFinish(NULL), CL_INVALID_COMMAND_QUEUE);
    assert_null(table->clFlush);
    assert_null(table->clSVMFree);

    assert_int_equal(old_init(short_count, &target, &count, &table), CL_SUCCESS);
    assert_null(table->clFinish);
    assert_int_equal(((cl_int(*)(void))kt_library_function(layer, "clDeinitLayer"))(), CL_SUCCESS);
}

int main(void)
{
    layer = kt_library_load(LAYER_PATH);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_tells_its_version_and_name),
        cmocka_unit_test(it_keeps_to_the_loaders_table_and_hooks_only_the_first_loader),
    };
    return layer ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
