#ifndef KT_CLI_RECORDING_SUMMARY_H
#define KT_CLI_RECORDING_SUMMARY_H
#include "base/status.h"
static inline kt_status cli_print_summary(const char *path)
{
    return path ? KT_OK : KT_ERROR_ARGUMENT;
}
#endif
