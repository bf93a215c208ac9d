/* The machine code that loads the recorder into another process, on x86-64.
 *
 * A borrowed thread enters it with a request on top of its stack. It starts a thread for the loading, puts back every
 * register, its signal mask and errno, and returns to where it was. All of that is its own doing, so from the moment
 * its registers are set it does not matter what becomes of kerntime. */
#ifndef KT_CLI_ATTACH_LOADER_H
#define KT_CLI_ATTACH_LOADER_H

#include "base/status.h"

#define CLI_LOADER_PATH_SIZE 1024

/* X(member, symbol) */
#define CLI_LOADER_FUNCTIONS(X)           \
    X(errno_location, "__errno_location") \
    X(create_thread, "pthread_create")    \
    X(detach_thread, "pthread_detach")    \
    X(open_library, "dlopen")             \
    X(find_symbol, "dlsym")               \
    X(last_error, "dlerror")

/* It ends where the thread's red zone begins. */
typedef struct cli_loader_request {
#define CLI_DECLARE(member, symbol) uint64_t member;
    CLI_LOADER_FUNCTIONS(CLI_DECLARE)
#undef CLI_DECLARE
    uint64_t thread, signals; /* for the code's own use */
    char function[32];        /* of the library, which is called with the folder */
    char library[CLI_LOADER_PATH_SIZE], folder[CLI_LOADER_PATH_SIZE];
    char refusal[CLI_LOADER_PATH_SIZE]; /* becomes a link to the reason, if the function cannot be called */
    uint64_t resume;
} cli_loader_request;

/* It runs at any address, and is a whole number of words. */
extern const char cli_loader_code[], cli_loader_code_end[];

#endif
