/* What each profiler's entries become. */
#include "import/names.h"
#include "texts.h"

#define INTEGER(owner, key) kt_detail_integer(&trace->tables, (owner)->detail, KT_KEY_##key)
#define TEXT(owner, key) kt_detail_text(&trace->tables, (owner)->detail, KT_KEY_##key)

static void pytorch_with_its_header_last(void **state)
{
    (void)state;
    kt_trace *trace = import_text(
        "{'traceEvents':["
        "{'ph':'X','cat':'kernel','name':'_Z4gemmIfEvPT_','pid':0,'tid':7,'ts':30,'dur':5.001,'args':{'device':1,"
        "  'stream':7,'correlation':9,'grid':[4,2,1],'block':[128,1,1],'registers per thread':40,'shared memory':64}},"
        "{'ph':'X','cat':'user_annotation','name':'ProfilerStep#3','pid':50,'tid':50,'ts':10,'dur':90},"
        "{'ph':'X','cat':'cpu_op','name':'aten::addmm','pid':50,'tid':50,'ts':11,'dur':9,"
        "  'args':{'Input Dims':[[5], [2, 3], [3, 5], [], []]}},"
        "{'ph':'X','cat':'cuda_runtime','name':'cudaGraphLaunch','pid':50,'tid':50,'ts':12,'dur':4,'args':{'"
        "correlation':9}},"
        "{'ph':'X','cat':'gpu_memcpy','name':'Memcpy HtoD (Pageable -> "
        "Device)','pid':1,'tid':7,'ts':40,'dur':5,'args':{'bytes':8}},"
        "{'ph':'X','cat':'kernel','name':'ncclDevKernel_AllReduce_Sum(x)','pid':1,'tid':8,'ts':50,'dur':5},"
        "{'ph':'X','cat':'gpu_user_annotation','name':'ProfilerStep#3','pid':1,'tid':7,'ts':30,'dur':25},"
        "{'ph':'X','cat':'cuda_sync','name':'Stream Sync','pid':1,'tid':7,'ts':60,'dur':25},"
        "{'ph':'X','cat':'Trace','name':'PyTorch Profiler (0)','pid':'Spans','tid':'PyTorch "
        "Profiler','ts':1,'dur':999},"
        "{'ph':'s','cat':'ac2g','name':'ac2g','id':9,'pid':50,'tid':50,'ts':12}],"
        "'baseTimeNanoseconds':1790857026000000000,'distributedInfo':{'rank':3,'world_size':8},'host_name':'node',"
        "'deviceProperties':[{'id':0,'name':'small','numSms':2},{'id':1,'name':'large','numSms':132}]}");
    assert_string_equal(notes_of(trace), "");
    assert_int_equal(trace->start_ns, 1790857026000010000);
    assert_int_equal(trace->gpu.count, 3);
    const kt_event *kernel = named(trace, &trace->gpu, "void gemm<float>(float*)");
    assert_int_equal(kt_event_duration_ns(kernel), 5001);
    assert_int_equal(kt_launch_of(trace, kernel)->kind, KT_EVENT_LAUNCH_CALL);
    assert_int_equal(INTEGER(kernel, GROUPS_Y), 2);
    assert_int_equal(INTEGER(kernel, GROUP_SIZE_X), 128);
    assert_int_equal(INTEGER(kernel, REGISTERS), 40);
    assert_int_equal(INTEGER(kernel, SHARED_BYTES), 64);
    assert_int_equal(INTEGER(kernel, GRAPH), 1);
    const kt_event *copy = &trace->gpu.items[1];
    assert_string_equal(TEXT(copy, DIRECTION), "host_to_device");
    assert_int_equal(INTEGER(copy, PAGEABLE), 1);
    assert_null(kt_launch_of(trace, copy));
    assert_int_equal(trace->gpu.items[2].kind, KT_EVENT_COMMUNICATION);
    assert_string_equal(TEXT(&trace->gpu.items[2], COLLECTIVE), "allreduce");

    const kt_event *product = named(trace, &trace->host, "aten::addmm");
    assert_string_equal(TEXT(product, SHAPES), "[[5],[2,3],[3,5],[],[]]");
    assert_int_equal(named(trace, &trace->marks, "ProfilerStep")->kind, KT_EVENT_FRAME);

    assert_int_equal(trace->processes.count, 1);
    assert_int_equal(trace->processes.items[0].rank, 3);
    assert_string_equal(trace->processes.items[0].host, "node");
    assert_int_equal(trace->devices.count, 1);
    const kt_device *device = trace->devices.items;
    assert_string_equal(device->name, "large");
    assert_string_equal(device->api, "cuda");
    assert_string_equal(TEXT(device, RECORDER), "torch.profiler");
    assert_int_equal(INTEGER(device, MULTIPROCESSORS), 132);
    assert_int_equal(INTEGER(device, SOFTWARE), KT_ABSENT);
    assert_true(INTEGER(device, VISIBLE_CALLS) & KT_CALL_BIT(KT_EVENT_SYNC_CALL));
    assert_false(INTEGER(device, VISIBLE_CALLS) & KT_CALL_BIT(KT_EVENT_COMPILE_CALL));
    kt_trace_destroy(trace);
}

static void pytorch_in_its_old_spelling(void **state)
{
    (void)state;
    kt_trace *trace = import_text(
        "[{'ph':'X','cat':'Operator','name':'ProfilerStep#1','pid':9,'tid':'9','ts':1,'dur':50},"
        " {'ph':'X','cat':'Operator','name':'aten::relu','pid':9,'tid':'9','ts':2,'dur':9,'args':{'Input dims':[[4]]}},"
        " {'ph':'X','cat':'Runtime','name':'cudaLaunchKernel','pid':9,'tid':9,'ts':3,'dur':2,'args':{'correlation':4}},"
        " {'ph':'X','cat':'Kernel','name':'relu','pid':0,'tid':'stream 7','ts':6,'dur':2,'args':{'correlation':4}},"
        " {'ph':'X','cat':'Memset','name':'Memset (Device)','pid':0,'tid':'stream 7','ts':9,'dur':1}]");
    assert_int_equal(trace->marks.items[0].kind, KT_EVENT_FRAME);
    assert_string_equal(TEXT(named(trace, &trace->host, "aten::relu"), SHAPES), "[[4]]");
    assert_int_equal(kt_launch_of(trace, &trace->gpu.items[0])->start_ns, 3000);
    assert_int_equal(trace->gpu.items[1].kind, KT_EVENT_FILL);
    assert_string_equal(kt_event_track(trace, &trace->gpu.items[1])->name, "stream 7");
    kt_trace_destroy(trace);

    trace = import_text("[{'name':'mm','ph':'X','ts':1,'dur':5,'tid':1,'pid':'CPU functions','args':{}},"
                        " {'name':'mm','ph':'X','ts':3,'dur':9,'tid':0,'pid':'CUDA functions','args':{}}]");
    assert_int_equal(trace->host.items[0].kind, KT_EVENT_OPERATOR);
    assert_int_equal(trace->gpu.items[0].kind, KT_EVENT_GPU_SCOPE);
    kt_trace_destroy(trace);
}

static void pytorch_on_rocm(void **state)
{
    (void)state;
    kt_trace *trace = import_text("{'deviceProperties':[{'id':0,'name':'MI300X'}],'traceEvents':["
                                  "{'ph':'X','cat':'cuda_runtime','name':'hipExtModuleLaunchKernel','pid':9,'tid':9,'"
                                  "ts':3,'dur':2,'args':{'correlation':4}},"
                                  "{'ph':'X','cat':'kernel','name':'k','pid':2,'tid':0,'ts':6,'dur':2,'args':{'"
                                  "correlation':4,'grid':[1024,1,1],'block':[256,1,1]}},"
                                  "{'ph':'i','name':'[memory]','pid':9,'tid':9,'ts':1,'args':{'Device Type':6,'Device "
                                  "Id':0,'Addr':512,'Bytes':64,'Total Reserved':900}},"
                                  "{'ph':'i','name':'[memory]','pid':9,'tid':9,'ts':2,'args':{'Device Type':0,'Device "
                                  "Id':-1,'Addr':8,'Bytes':7}},"
                                  "{'ph':'i','name':'[memory]','pid':9,'tid':9,'ts':9,'args':{'Device Type':6,'Device "
                                  "Id':0,'Addr':512,'Bytes':-64,'Total Reserved':900}}]}");
    assert_int_equal(trace->devices.count, 1);
    assert_string_equal(trace->devices.items[0].api, "rocm");
    assert_string_equal(trace->devices.items[0].name, "MI300X");
    assert_int_equal(INTEGER(&trace->gpu.items[0], GROUPS_X), 4);
    const kt_event *marks = trace->marks.items;
    assert_int_equal(trace->marks.count, 3);
    assert_int_equal(marks[0].value, 64);
    assert_true(named(trace, &trace->marks, KT_COUNTER_MEMORY_USED)->real == 900);
    assert_int_equal(marks[2].value, -64);
    assert_true(marks[0].link && marks[0].link == marks[2].link);
    kt_trace_destroy(trace);
}

static void python_frames_never_cross_an_annotation(void **state)
{
    (void)state;
    kt_trace *trace =
        import_text("[{'ph':'X','cat':'python_function','name':'main','pid':9,'tid':9,'ts':1,'dur':99},"
                    " {'ph':'X','cat':'python_function','name':'enter','pid':9,'tid':9,'ts':5,'dur':9},"
                    " {'ph':'X','cat':'python_function','name':'exit','pid':9,'tid':9,'ts':45,'dur':9},"
                    " {'ph':'X','cat':'python_function','name':'body','pid':9,'tid':9,'ts':20,'dur':9},"
                    " {'ph':'X','cat':'user_annotation','name':'block','pid':9,'tid':9,'ts':10,'dur':40}]");
    static const char *const kept[] = {"main", "block", "body"};
    assert_int_equal(trace->host.count, KT_COUNT(kept));
    for (size_t i = 0; i < KT_COUNT(kept); i++) {
        assert_string_equal(kt_event_name(trace, &trace->host.items[i]), kept[i]);
        assert_int_equal(trace->host.items[i].flags, 0);
    }
    kt_trace_destroy(trace);
}

static void jax_with_its_names_last(void **state)
{
    (void)state;
    kt_trace *trace = import_text(
        "{'traceEvents':[{'ph':'X','pid':701,'tid':5,'ts':1,'dur':50,'name':'train','args':{'step_num':'0'}},"
        "{'ph':'X','pid':701,'tid':5,'ts':2,'dur':3,'name':'fusion','args':{'correlation_id':'2'}},"
        "{'ph':'X','pid':701,'tid':5,'ts':6,'dur':3,'name':'cuStreamSynchronize'},"
        "{'ph':'X','pid':1,'tid':14,'ts':7,'dur':4,'name':'fusion','args':{'correlation_id':'2','kernel_details':"
        "  'regs:31 static_shared:8 dynamic_shared:128 grid:66,2,1 block:256,1,1 occ_pct:18.75'}},"
        "{'ph':'X','pid':1,'tid':14,'ts':12,'dur':4,'name':'MemcpyD2H','args':{'correlation_id':'3','memcpy_details':"
        "  'kind_src:device kind_dst:pinned size:4096 dest:0 async:1'}},"
        "{'ph':'X','pid':1,'tid':99,'ts':7,'dur':9,'name':'jit_step'},"
        "{'ph':'M','pid':1,'name':'process_name','args':{'name':'/device:GPU:0'}},"
        "{'ph':'M','pid':1,'tid':14,'name':'thread_name','args':{'name':'Stream #14(Compute)'}},"
        "{'ph':'M','pid':1,'tid':99,'name':'thread_name','args':{'name':'XLA Modules'}},{}]}");
    assert_string_equal(notes_of(trace), "");
    assert_int_equal(trace->gpu.count, 2);
    assert_int_equal(trace->host.count, 2);
    const kt_event *kernel = &trace->gpu.items[0];
    assert_int_equal(kt_launch_of(trace, kernel)->kind, KT_EVENT_LAUNCH_CALL);
    assert_int_equal(INTEGER(kernel, GROUPS_Y), 2);
    assert_int_equal(INTEGER(kernel, SHARED_BYTES), 136);
    assert_near(kt_detail_real(&trace->tables, kernel->detail, KT_KEY_OCCUPANCY), 0.1875, 0);
    assert_int_equal(INTEGER(&trace->gpu.items[1], BYTES), 4096);
    assert_int_equal(INTEGER(&trace->gpu.items[1], PAGEABLE), 0);
    assert_int_equal(trace->host.items[1].kind, KT_EVENT_SYNC_CALL);
    assert_int_equal(named(trace, &trace->marks, "train")->kind, KT_EVENT_FRAME);
    assert_string_equal(TEXT(trace->devices.items, RECORDER), "jax.profiler");
    kt_trace_destroy(trace);
}

static void wgpu_profiler_gives_a_tree_of_gpu_scopes(void **state)
{
    (void)state;
    kt_trace *trace = import_text("{\n'traceEvents': [\n"
                                  "{ 'pid':7, 'tid':1, 'ts':100.5, 'dur':50, 'ph':'X', 'name':'frame' },\n"
                                  "{ 'pid':7, 'tid':1, 'ts':100.5, 'dur':20, 'ph':'X', 'name':'shadows' },\n"
                                  "{ 'pid':7, 'tid':1, 'ts':101, 'dur':9, 'ph':'X', 'name':'cascade' },\n"
                                  "{ 'pid':7, 'tid':1, 'ts':125, 'dur':25.501, 'ph':'X', 'name':'bloom' },\n]\n}\n");
    assert_int_equal(trace->host.count, 0);
    assert_null(TEXT(named(trace, &trace->gpu, "frame"), PARENT));
    assert_string_equal(TEXT(named(trace, &trace->gpu, "cascade"), PARENT), "frame\x1fshadows");
    assert_string_equal(TEXT(named(trace, &trace->gpu, "bloom"), PARENT), "frame");
    assert_string_equal(trace->devices.items[0].api, "webgpu");
    assert_contains(notes_of(trace), "wgpu-profiler");
    kt_trace_destroy(trace);
}

static void wgpu_profiler_is_told_from_profilers_of_the_host_by_content(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t gpu_count;
    } files[] = {
        {"{'traceEvents':[{ 'pid':70, 'tid':1, 'ts':1, 'dur':5, 'ph':'X', 'name':'a' }]}", 1},
        {"{'traceEvents':[{'pid':70,'tid':1,'ts':1,'dur':5,'ph':'X','name':'a'}]}", 0},
        {"{'traceEvents':[{'pid': 70, 'tid': 1, 'ts': 1, 'dur': 5, 'ph': 'X', 'name': 'a'}]}", 0},
        {"{'traceEvents':[{ 'pid':70, 'tid':70, 'ts':1, 'dur':5, 'ph':'X', 'name':'a' }]}", 0},
        {"{'traceEvents':[{ 'pid':70, 'tid':0, 'ts':1, 'dur':5, 'ph':'X', 'name':'a' }]}", 0},
        {"{'traceEvents':[{'pid':70,'tid':1,'ts':1,'dur':5,'ph':'i','name':'a'}]}", 0},
        {"{'traceEvents':[{'pid':70,'tid':1,'ts':1,'dur':5,'ph':'X','name':'a','cat':'function'}]}", 0},
        {"{'traceEvents':[{ 'pid':70, 'tid':1, 'ts':2, 'dur':1, 'ph':'X', 'name':'child' },"
         "{ 'pid':70, 'tid':1, 'ts':1, 'dur':5, 'ph':'X', 'name':'parent' }]}",
         0},
        {"[{ 'pid':70, 'tid':1, 'ts':1, 'dur':5, 'ph':'X', 'name':'a' }]", 0},
    };
    for (size_t i = 0; i < KT_COUNT(files); i++) {
        kt_trace *trace = import_text(files[i].text);
        assert_int_equal(trace->gpu.count, files[i].gpu_count);
        kt_trace_destroy(trace);
    }
}

static void generic_edges_pair_in_any_order(void **state)
{
    (void)state;
    kt_trace *trace = import_text("[{'ph':'E','tid':1,'ts':9},{'ph':'B','name':'inner','tid':1,'ts':2,'dur':77},"
                                  " {'ph':'B','name':'outer','tid':1,'ts':1,'args':{'file':'a.c','line':3}},"
                                  " {'ph':'E','tid':1,'ts':4},{'ph':'E','tid':1,'ts':10},"
                                  " {'ph':'B','name':'open','tid':2,'ts':5},"
                                  " {'ph':'b','cat':'io','id':'0x1','name':'load','tid':1,'ts':3},"
                                  " {'ph':'e','cat':'io','id':'0x1','tid':2,'ts':8},"
                                  " {'ph':'C','name':'heap','ts':3,'args':{'used':2.5,'label':'x'}},"
                                  " {'ph':'I','name':'vsync','ts':4},{'ph':'s','id':1,'ts':4}]");
    assert_int_equal(kt_event_duration_ns(named(trace, &trace->host, "outer")), 8000);
    assert_int_equal(kt_detail(&trace->tables, named(trace, &trace->host, "outer")->detail).count, 2);
    assert_int_equal(kt_event_duration_ns(named(trace, &trace->host, "inner")), 2000);
    assert_int_equal(named(trace, &trace->host, "open")->flags, KT_EVENT_PARTIAL);
    assert_int_equal(kt_event_duration_ns(named(trace, &trace->host, "load")), 5000);
    assert_true(named(trace, &trace->marks, "heap used")->real == 2.5);
    assert_int_equal(named(trace, &trace->marks, "vsync")->kind, KT_EVENT_INSTANT);
    assert_int_equal(invalid_count(trace), 2);
    assert_contains(notes_of(trace), "1 event skipped as of a kind");
    kt_trace_destroy(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pytorch_with_its_header_last),
        cmocka_unit_test(pytorch_in_its_old_spelling),
        cmocka_unit_test(pytorch_on_rocm),
        cmocka_unit_test(python_frames_never_cross_an_annotation),
        cmocka_unit_test(jax_with_its_names_last),
        cmocka_unit_test(wgpu_profiler_gives_a_tree_of_gpu_scopes),
        cmocka_unit_test(wgpu_profiler_is_told_from_profilers_of_the_host_by_content),
        cmocka_unit_test(generic_edges_pair_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
