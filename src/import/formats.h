/* Tells what a file is from its first bytes. */
#ifndef KT_IMPORT_FORMATS_H
#define KT_IMPORT_FORMATS_H

#include "import/input.h"

typedef enum kt_input_format {
    KT_INPUT_FOREIGN,
    KT_INPUT_KTRACE,
    KT_INPUT_JSON,
} kt_input_format;

/* For a foreign file, kt_last_error() says what it is and what to do. The path only helps to say so. */
kt_input_format kt_recognise(const kt_input *input, const char *path);

#endif
