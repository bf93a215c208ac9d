#include "cli/symbols/runtime_frames.h"

#include "base/os/format.h"

#include <ctype.h>

#define STUB "__device_stub_"

/* A program's own cudaCheck has a source file. The runtime's archive has none, and its headers' names begin alike. */
static bool is_api_function(const kt_stack_frame *frame)
{
    if (strncmp(frame->function, "cuda", 4) != 0 || !isupper((unsigned char)frame->function[4]))
        return false;
    return !frame->file[0] || strstr(frame->file, "/cuda_runtime");
}

/* nvcc puts a host function with the kernel's name between the line and the stub. The stub's name has the kernel's,
 * which is mangled unless it is extern "C", or else ends in it. */
static bool is_wrapper_of(const char *function, const char *stub)
{
    size_t end = strcspn(function, "<");
    size_t start = end;
    while (start && function[start - 1] != ':')
        start--;
    char mangled[256];
    size_t size = kt_format(mangled, sizeof mangled, "%zu%.*s", end - start, (int)(end - start), function + start);
    if (start == end || size >= sizeof mangled)
        return false;
    const char *plain = mangled + size - (end - start);
    const char *kernel = stub + strlen(STUB);
    if (strncmp(kernel, "_Z", 2) == 0)
        return strstr(kernel, mangled);
    return strcspn(kernel, "<") == strlen(plain) && strncmp(kernel, plain, strlen(plain)) == 0;
}

uint32_t cli_site_of_runtime_call(const kt_tables *tables, uint32_t caller, uint32_t frame)
{
    kt_stack_frame callee = kt_stack_frame_at(tables, frame);
    if (!caller || !callee.binary[0])
        return 0;
    const char *stub = strstr(callee.function, STUB);
    if (!stub)
        return is_api_function(&callee) ? caller : 0;
    kt_stack_node node = kt_stack_node_at(tables, caller);
    return node.parent && is_wrapper_of(kt_stack_frame_at(tables, node.frame).function, stub) ? node.parent : caller;
}
