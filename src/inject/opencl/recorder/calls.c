/* The hooks of calls that are timed and nothing more: start-up, builds and flushes. */
#include "inject/opencl/recorder/recorder.h"

typedef void context_callback(const char *message, const void *data, size_t size, void *user);
typedef void program_callback(cl_program program, void *user);

#define HOOK(kind, type, function, parameters, arguments)     \
    KT_API type function parameters                           \
    {                                                         \
        call call = call_begin();                             \
        type result = next.function arguments;                \
        call_end(call, KT_EVENT_##kind##_CALL, #function, 0); \
        return result;                                        \
    }

HOOK(STARTUP, cl_context, clCreateContext,
     (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices, context_callback *notify,
      void *user, cl_int *error),
     (properties, count, devices, notify, user, error))

HOOK(STARTUP, cl_context, clCreateContextFromType,
     (const cl_context_properties *properties, cl_device_type type, context_callback *notify, void *user,
      cl_int *error),
     (properties, type, notify, user, error))

HOOK(COMPILE, cl_int, clBuildProgram,
     (cl_program program, cl_uint count, const cl_device_id *devices, const char *options, program_callback *notify,
      void *user),
     (program, count, devices, options, notify, user))

HOOK(COMPILE, cl_int, clCompileProgram,
     (cl_program program, cl_uint count, const cl_device_id *devices, const char *options, cl_uint header_count,
      const cl_program *headers, const char **names, program_callback *notify, void *user),
     (program, count, devices, options, header_count, headers, names, notify, user))

HOOK(COMPILE, cl_program, clLinkProgram,
     (cl_context context, cl_uint count, const cl_device_id *devices, const char *options, cl_uint part_count,
      const cl_program *parts, program_callback *notify, void *user, cl_int *error),
     (context, count, devices, options, part_count, parts, notify, user, error))

HOOK(MODULE_LOAD, cl_program, clCreateProgramWithBinary,
     (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *sizes,
      const unsigned char **binaries, cl_int *statuses, cl_int *error),
     (context, count, devices, sizes, binaries, statuses, error))

HOOK(MODULE_LOAD, cl_program, clCreateProgramWithIL, (cl_context context, const void *code, size_t size, cl_int *error),
     (context, code, size, error))

HOOK(OTHER, cl_int, clFlush, (cl_command_queue queue), (queue))
