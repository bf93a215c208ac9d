/* The recorders that this installation has, and the environment that makes a program load them. */
#ifndef KT_CLI_RECORDING_RECORDERS_H
#define KT_CLI_RECORDING_RECORDERS_H

#include "base/os/file.h"

typedef enum cli_recorder {
    CLI_RECORDER_VULKAN,
    CLI_RECORDER_CUDA,
    CLI_RECORDER_OPENCL,
    CLI_RECORDER_OPENGL,
    CLI_RECORDER_COUNT
} cli_recorder;

/* Such as "Vulkan". */
const char *cli_recorder_name(cli_recorder recorder);

/* Gives where its library belongs, and whether it is there. */
bool cli_find_recorder(cli_recorder recorder, char path[KT_PATH_SIZE]);

/* Adds recorders to our environment, beside the layers that it already names: those of a list such as "cuda,opengl",
 * or with null all that are installed. `watches_pace` is for --trigger slow. */
kt_status cli_inject_recorders(const char *apis, bool watches_pace);

#endif
