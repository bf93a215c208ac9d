/* Writing a file through gzip. */
#ifndef KT_CLI_OS_GZIP_H
#define KT_CLI_OS_GZIP_H

#include "base/status.h"

#include <stdio.h>

/* Replaces a file that nothing has been written to by one that compresses into it. A failure leaves it as it was.
 * `only_wraps` stores the bytes as they are, for those that are packed already. */
kt_status cli_compress_file(FILE **file, bool only_wraps);

#endif
