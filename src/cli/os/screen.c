#include "cli/os/screen.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, with no cursor, and lines that are cut at the edge rather than wrapped. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define RESTORE "\033[0m\033[?7h\033[?25h\033[?1049l"

/* A signal handler has no other way to learn of them. */
static struct termios usual_mode;
static bool has_keyboard;

static void enter(const char *codes, const struct termios *mode)
{
    if (write(STDOUT_FILENO, codes, strlen(codes)) >= 0 && has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, mode);
}

static void take(void)
{
    struct termios mode = usual_mode;
    mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    enter(TAKE, &mode);
}

static void suspend(int number)
{
    (void)number;
    int error = errno;
    enter(RESTORE, &usual_mode);
    (void)raise(SIGSTOP);
    take();
    errno = error;
}

void cli_screen_take(bool reads_keys)
{
    has_keyboard = reads_keys && tcgetattr(STDIN_FILENO, &usual_mode) == 0;
    take();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART}, NULL);
}

void cli_screen_restore(void)
{
    (void)signal(SIGTSTP, SIG_DFL);
    enter(RESTORE, &usual_mode);
}

char cli_screen_read_key(void)
{
    char key = 0;
    return has_keyboard && read(STDIN_FILENO, &key, 1) == 1 ? key : 0;
}
