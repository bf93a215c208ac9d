/* Each slow frame's own cause, one frame in full, and a GPU that several APIs use. */
#include "program.h"

#include "report/sections/sections.h"

#define FRAMES 100
#define UPLOAD_BYTES (64 << 20)

typedef enum plant {
    COMPILE = 20,
    UPLOAD = 30,
    HEAVY_PASS = 40,
    HOST_CODE = 50,
    WAIT = 60,
    OTHER_THREAD = 70,
    BUSY_OTHER_THREAD = 80, /* which holds nothing up */
} plant;

static void upload(program *program, int64_t bytes, int64_t length_ns)
{
    launch_as(program, KT_EVENT_COPY, "copy", length_ns,
              KT_FIELDS(KT_INTEGER_FIELD(BYTES, bytes), KT_TEXT_FIELD(DIRECTION, "host_to_device")));
}

static uint32_t add_gpu(program *program, const char *api, const char *name, const char *identity, kt_fields fields)
{
    uint32_t device =
        kt_trace_add_device(program->trace, (kt_device){program->process, api, name, identity, 0}, fields);
    return kt_trace_add_track(program->trace, (kt_track){KT_TRACK_QUEUE, program->process, device, 7, NULL});
}

static program run_game(void)
{
    program program = start_program("vulkan");
    uint32_t compiler = add_thread(&program, 99, "compiler");
    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame == OTHER_THREAD || frame == BUSY_OTHER_THREAD)
            put(&program, compiler, KT_EVENT_COMPILE_CALL, "link", program.now_ns,
                program.now_ns + (frame == OTHER_THREAD ? 25 * MS : 4 * MS), NO_FIELDS);
        program.now_ns += frame == HOST_CODE      ? 62 * MS
                          : frame == UPLOAD       ? 42 * MS
                          : frame == OTHER_THREAD ? 27 * MS
                                                  : 2 * MS;
        if (frame == COMPILE || frame == HOST_CODE)
            call(&program, KT_EVENT_COMPILE_CALL, "compile", frame == COMPILE ? 80 * MS : 10 * MS);
        upload(&program, frame == UPLOAD ? UPLOAD_BYTES : 1 << 20, frame == UPLOAD ? 5100 * US : 100 * US);
        launch_as(&program, KT_EVENT_PASS, "shadows", frame == HEAVY_PASS ? 51 * MS : MS, NO_FIELDS);
        launch_as(&program, KT_EVENT_PASS, "scene", 3 * MS, NO_FIELDS);
        wait_for_gpu(&program);
        if (frame == WAIT)
            call(&program, KT_EVENT_SYNC_CALL, "vkWaitSemaphores", 15 * MS);
        end_frame(&program, "present");
    }
    return program;
}

static void each_slow_frame_has_its_own_cause(void **state)
{
    (void)state;
    static const struct {
        plant frame;
        kt_activity activity;
        int64_t extra_ns;
        const char *summary;
    } expected[] = {
        {COMPILE, KT_ACTIVITY_COMPILATION, 80 * MS, "compile"},
        {HOST_CODE, KT_ACTIVITY_HOST, 60 * MS, KT_UNMARKED_CODE ", with 10.0 ms in compile"},
        {HEAVY_PASS, KT_ACTIVITY_WORK, 50 * MS, "pass shadows"},
        {UPLOAD, KT_ACTIVITY_UPLOAD, 45 * MS, "copy (64.0 MiB), with 40.0 ms on the host"},
        {OTHER_THREAD, KT_ACTIVITY_COMPILATION, 25 * MS, "link on another thread"},
        {WAIT, KT_ACTIVITY_WAIT, 15 * MS, "vkWaitSemaphores"},
    };
    program program = run_game();
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(analysis->graphics.slowest.count, KT_COUNT(expected));
    for (size_t i = 0; i < KT_COUNT(expected); i++) {
        const kt_frame_account *account = &analysis->graphics.slowest.items[i];
        assert_int_equal(account->frame.index, expected[i].frame);
        assert_int_equal(account->cause->activity, expected[i].activity);
        assert_near(account->cause_ns, expected[i].extra_ns, 100 * US);
        assert_string_equal(account->summary, expected[i].summary);
    }
    assert_contains(finding_named(analysis, "spikes")->summary,
                    "for different reasons (compilation in frame 20, host code in frame 50, GPU work in frame 40)");
    assert_contains(finding_named(analysis, "spikes")->advice, "--frame 20\" shows. Create pipelines at start-up");
    end_program(&program);
}

static void any_frame_can_be_had_in_full(void **state)
{
    (void)state;
    program program = run_game();
    const kt_frame_account *account =
        analyse_with(&program, (kt_analysis_options){.has_frame = true, .frame = 7})->graphics.chosen;
    assert_int_equal(account->frame.index, 7);
    assert_null(account->cause);
    int64_t host_ns = 0;
    int64_t gpu_ns = 0;
    KT_EACH(part, &account->parts)
        *(kt_is_on_gpu(part->kind) ? &gpu_ns : &host_ns) += part->time_ns;
    assert_int_equal(host_ns, account->frame.interval_ns);
    assert_int_equal(gpu_ns, 4100 * US);
    assert_null(analyse_with(&program, (kt_analysis_options){.has_frame = true, .frame = FRAMES})->graphics.chosen);
    end_program(&program);
}

static void a_frame_that_waits_for_an_earlier_one_names_its_pass(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    for (int frame = 0; frame < FRAMES; frame++) {
        wait_for_gpu(&program);
        launch_as(&program, KT_EVENT_PASS, "scene", frame == HEAVY_PASS ? 53 * MS : 3 * MS, NO_FIELDS);
        program.now_ns += 5 * MS;
        call(&program, KT_EVENT_PRESENT_CALL, "vkQueuePresentKHR", 10 * US);
        end_frame(&program, "present");
    }
    const kt_frame_accounts *slowest = &analyse(&program)->graphics.slowest;
    assert_int_equal(slowest->count, 2);
    KT_EACH(account, slowest) {
        assert_int_equal(account->cause->activity, KT_ACTIVITY_WORK);
        assert_string_equal(account->summary,
                            account->frame.index == HEAVY_PASS ? "pass scene" : "pass scene of frame 40");
    }
    end_program(&program);
}

/* The host fills the staging buffer in parts, while the GPU copies the earlier ones. */
static void work_that_ran_side_by_side_is_not_added_up(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int part = 0; frame == UPLOAD && part < 10; part++) {
            program.now_ns += 4 * MS;
            upload(&program, UPLOAD_BYTES, 4 * MS);
        }
        launch_as(&program, KT_EVENT_PASS, "scene", 5 * MS, NO_FIELDS);
        wait_for_gpu(&program);
        end_frame(&program, "present");
    }
    const kt_frame_account *account = &analyse(&program)->graphics.slowest.items[0];
    assert_int_equal(account->cause->activity, KT_ACTIVITY_UPLOAD);
    assert_near(account->cause_ns, 44 * MS, 100 * US);
    assert_int_equal(account->cause_ns, account->frame.interval_ns - account->usual_ns);
    end_program(&program);
}

/* Every so many frames, it gives a texture new pixels, or with no bytes only new memory. */
static program run_loader(int period, int64_t bytes)
{
    program program = start_program("opengl");
    kt_field fields[] = {KT_INTEGER_FIELD(BYTES, bytes), KT_TEXT_FIELD(DIRECTION, "host_to_device")};
    for (int frame = 1; frame <= FRAMES; frame++) {
        if (frame % period == period / 2) {
            put(&program, program.thread, KT_EVENT_ALLOCATION_CALL, "glTexImage2D", program.now_ns,
                program.now_ns + 10 * MS, (kt_fields){fields, bytes ? 2 : 0});
            program.now_ns += 10 * MS;
        }
        launch_as(&program, KT_EVENT_PASS, "scene", 4 * MS, NO_FIELDS);
        wait_for_gpu(&program);
        end_frame(&program, "present");
    }
    return program;
}

static void an_upload_is_no_allocation_and_its_advice_fits_how_often_it_comes(void **state)
{
    (void)state;
    static const struct {
        int period;
        int64_t bytes;
        const char *id, *other_id, *advice;
    } cases[] = {
        {20, UPLOAD_BYTES, "blocking_upload", "allocation", "Upload it while loading"},
        {1, UPLOAD_BYTES, "blocking_upload", "allocation", "Upload only what has changed"},
        {1, 0, "allocation", "blocking_upload", "Create buffers and textures once"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        program program = run_loader(cases[i].period, cases[i].bytes);
        const kt_analysis *analysis = analyse(&program);
        const kt_finding *finding = finding_named(analysis, cases[i].id);
        assert_non_null(finding);
        assert_contains(finding->advice, cases[i].advice);
        int64_t expected_ns = 10 * MS * FRAMES / cases[i].period;
        assert_near(finding->recoverable_ns, expected_ns, cases[i].period == 1 ? 21 * MS : 0);
        assert_null(finding_named(analysis, cases[i].other_id));
        end_program(&program);
    }
}

static void compiling_that_a_software_device_timed_as_a_pass_is_priced_as_compiling(void **state)
{
    (void)state;
    program program = start_program("opengl");
    program.queue = add_gpu(&program, "opengl", "llvmpipe", "1", KT_FIELDS(KT_INTEGER_FIELD(SOFTWARE, 1)));
    for (int frame = 0; frame < FRAMES; frame++) {
        bool is_new = frame % 20 == 10;
        launch_as(&program, KT_EVENT_PASS, "scene", is_new ? 54 * MS : 4 * MS, NO_FIELDS);
        if (is_new)
            call(&program, KT_EVENT_COMPILE_CALL, KT_FIRST_USE_PREFIX "forest", 50 * MS);
        wait_for_gpu(&program);
        end_frame(&program, "present");
    }
    const kt_analysis *analysis = analyse(&program);
    assert_near(finding_named(analysis, "compilation")->recoverable_ns, 250 * MS, MS);
    assert_contains(finding_named(analysis, "compilation")->summary, "first use, which counts as busy time");
    assert_string_equal(finding_named(analysis, "compilation")->responsible, "scene");
    assert_int_equal(finding_named(analysis, "spikes")->recoverable_ns, KT_ABSENT);
    end_program(&program);
}

static void calls_that_were_timed_together_have_no_percentiles(void **state)
{
    (void)state;
    program program = start_program("opengl");
    launch_as(&program, KT_EVENT_PASS, "scene", MS, NO_FIELDS);
    put(&program, program.thread, KT_EVENT_LAUNCH_CALL, "glDrawElements", 10 * US, 60 * US,
        KT_FIELDS(KT_INTEGER_FIELD(MEMBER_COUNT, 50)));
    const kt_operation_summary *row = analyse(&program)->calls.items;
    assert_string_equal(row->name, "glDrawElements");
    kt_distribution expected = {50, 50 * US, US, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT};
    assert_memory_equal(&row->time, &expected, sizeof expected);
    assert_int_equal(row[1].time.p50_ns, CALL_NS);
    end_program(&program);
}

static void advice_is_never_cut_and_a_stripped_binary_is_named_once(void **state)
{
    (void)state;
    kt_line stack[] = {{"/opt/game", NULL, 0x1a0, .is_users = true},
                       {"/opt/game", NULL, 0x2b0, .is_users = true},
                       {"/opt/game", "main", 0x3c0, .is_users = true},
                       {"start.py", "run", .line = 4, .is_users = true}};
    stack[1].file = stack[2].file = stack[0].file;
    program program = run_loader(1, UPLOAD_BYTES);
    const kt_analysis *analysis = analyse(&program);
    analysis->findings.items[0].stack.items = stack;
    analysis->findings.items[0].stack.count = KT_COUNT(stack);
    kt_buffer text = {0};
    kt_document document = {.out = &text, .line_limit = 1};
    kt_show_findings(&(kt_view){analysis, &document, .findings = 1, .is_full = true});
    kt_document_close(&document);
    assert_contains(kt_buffer_text(&text), "GL_PIXEL_UNPACK_BUFFER.\n");
    assert_contains(kt_buffer_text(&text), "At: 0x1a0 in /opt/game, from 0x2b0, from main, from start.py:4\n");
    kt_buffer_free(&text);
    end_program(&program);
}

/* Each API presents a window of its own, and in turn works for a third of the frame. */
static void a_gpu_and_a_frame_count_once_under_several_apis(void **state)
{
    (void)state;
    program program = start_program("opencl");
    const char *uuid = "00112233445566778899aabbccddeeff";
    uint32_t queues[] = {
        add_gpu(&program, "vulkan", "Card", "0", KT_FIELDS(KT_TEXT_FIELD(UUID, uuid))),
        add_gpu(&program, "opengl", "Card/PCIe/SSE2", uuid, NO_FIELDS),
        add_gpu(&program, "cuda", "Card", "GPU-00112233-4455-6677-8899-aabbccddeeff", NO_FIELDS),
        add_gpu(&program, "cuda", "Card", "GPU-ff112233-4455-6677-8899-aabbccddeeff", NO_FIELDS),
    };
    for (int64_t start_ns = 0; start_ns < 9 * MS * FRAMES; start_ns += 9 * MS) {
        for (int64_t i = 0; i < 4; i++)
            put(&program, queues[i], KT_EVENT_DISPATCH, "work", start_ns + i % 3 * 3 * MS,
                start_ns + (i % 3 + 1) * 3 * MS, NO_FIELDS);
        for (int64_t shift_ns = 0; shift_ns <= 3 * MS; shift_ns += 3 * MS)
            put(&program, program.thread, KT_EVENT_FRAME, "present", start_ns + shift_ns, start_ns + shift_ns + 9 * MS,
                NO_FIELDS);
    }
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(analysis->frames.count, FRAMES);
    assert_int_equal(analysis->devices.count, 2);
    assert_string_equal(analysis->devices.items[0].api, "cuda+opengl+vulkan");
    assert_string_equal(analysis->devices.items[0].name, "Card");
    assert_int_equal(analysis->devices.items[0].whole.busy_ns, 9 * MS * FRAMES);
    assert_int_equal(analysis->devices.items[0].whole.idle_ns, 0);
    assert_string_equal(analysis->devices.items[1].api, "cuda");
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_slow_frame_has_its_own_cause),
        cmocka_unit_test(any_frame_can_be_had_in_full),
        cmocka_unit_test(a_frame_that_waits_for_an_earlier_one_names_its_pass),
        cmocka_unit_test(work_that_ran_side_by_side_is_not_added_up),
        cmocka_unit_test(an_upload_is_no_allocation_and_its_advice_fits_how_often_it_comes),
        cmocka_unit_test(compiling_that_a_software_device_timed_as_a_pass_is_priced_as_compiling),
        cmocka_unit_test(calls_that_were_timed_together_have_no_percentiles),
        cmocka_unit_test(advice_is_never_cut_and_a_stripped_binary_is_named_once),
        cmocka_unit_test(a_gpu_and_a_frame_count_once_under_several_apis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
