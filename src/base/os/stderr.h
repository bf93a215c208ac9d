/* Whether descriptor 2 is still the place for messages. A program that closes it gets the number for its next file. */
#ifndef KT_BASE_OS_STDERR_H
#define KT_BASE_OS_STDERR_H

#include <stdbool.h>

/* Takes what is there now, if anything, to be stderr. */
void kt_note_stderr(void);

/* True if that is still there, or a terminal is, or nothing has been noted. */
bool kt_has_stderr(void);

#endif
