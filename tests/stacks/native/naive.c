/* Takes no care over EINTR or short transfers, and fails if it meets one. Each
 * round makes a launch first, so that its thread is sampled at the full rate. */
#include "gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 25
#define SIZE (1 << 20)
#define MESSAGES 16

#define CHECK(condition) ((condition) ? (void)0 : ((void)fprintf(stderr, "failed: %s\n", #condition), _exit(1)))

static char sent[SIZE], received[SIZE], scratch[SIZE], echoed[SIZE];
static int ends[2];
static atomic_int signals;

static void count_signal(int number)
{
    signals += number == SIGRTMIN;
}

static void *receive(void *unused)
{
    struct iovec halves[] = {{received, SIZE / 2}, {received + SIZE / 2, SIZE / 2}};
    for (int i = 0; i < 6 * ROUNDS; i++) {
        fake_launch("receive");
        memset(received, 0, SIZE);
        CHECK((i % 2 ? recv(ends[1], received, SIZE, MSG_WAITALL)
                     : recvmsg(ends[1], &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, MSG_WAITALL)) == SIZE);
        CHECK(memcmp(sent, received, SIZE) == 0);
    }
    return unused;
}

static void transfer(int zeros)
{
    struct iovec pieces[] = {
        {sent, 1000}, {sent, 0}, {sent + 1000, SIZE / 2}, {sent + 1000 + SIZE / 2, SIZE / 2 - 1000}};
    CHECK(write(ends[0], sent, SIZE) == SIZE);
    CHECK(send(ends[0], sent, SIZE, 0) == SIZE);
    CHECK(writev(ends[0], pieces, 4) == SIZE);
    CHECK(pwritev2(ends[0], pieces, 4, -1, 0) == SIZE);
    CHECK(sendmsg(ends[0], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 4}, 0) == SIZE);
    CHECK(read(zeros, scratch, SIZE) == SIZE);
    CHECK(getrandom(scratch, SIZE, 0) == SIZE);
}

static void copy_in_kernel(int file, int copy, int noise)
{
    off_t offset = 0;
    CHECK(sendfile(ends[0], file, &offset, 2 * SIZE) == SIZE && offset == SIZE);
    for (int i = 0; i < 4; i++) {
        CHECK(lseek(copy, 0, SEEK_SET) == 0 && sendfile(copy, file, &(off_t){0}, SIZE) == SIZE);
        CHECK(copy_file_range(file, &(off_t){0}, copy, &(off_t){0}, SIZE, 0) == SIZE);
    }
    CHECK(pread(copy, scratch, SIZE, 0) == SIZE && memcmp(sent, scratch, SIZE) == 0);
    CHECK(readv(noise, (struct iovec[]){{scratch, 1000}, {scratch + 1000, SIZE - 1000}}, 2) == SIZE);
}

/* Short waits, so that a thread that was seen running is often in one by the time that it is stopped. */
static void wait_often(int events)
{
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 40; i++) {
        for (volatile int spin = 0; spin < 50000; spin++)
            continue;
        CHECK(sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 20000}) == -1 && errno == EAGAIN);
    }
    CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0);
}

/* A datagram is whole, however short. */
static void pass_datagrams(const int pair[2])
{
    for (int i = 0; i < 100; i++)
        CHECK(send(pair[0], sent, 60000, 0) == 60000 && recv(pair[1], scratch, SIZE, MSG_WAITALL) == 60000);
}

static void pass_messages(int end, bool sends)
{
    struct iovec pieces[MESSAGES];
    struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < MESSAGES; i++) {
        pieces[i] = (struct iovec){(sends ? sent : echoed) + i * (SIZE / MESSAGES), SIZE / MESSAGES};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1}};
    }
    CHECK((sends ? sendmmsg(end, messages, MESSAGES, 0) : recvmmsg(end, messages, MESSAGES, 0, NULL)) == MESSAGES);
}

/* A new thread each time, which has not been seen in such a call before. */
static void *receive_messages(void *end)
{
    fake_launch("messages");
    for (int i = 0; i < 8; i++) {
        memset(echoed, 0, SIZE);
        pass_messages(*(int *)end, false);
        CHECK(memcmp(sent, echoed, SIZE) == 0);
    }
    return NULL;
}

static void *send_messages(void *end)
{
    fake_launch("messages");
    for (int i = 0; i < 8; i++)
        pass_messages(*(int *)end, true);
    return NULL;
}

static void exchange_messages(int pair[2])
{
    pthread_t sender;
    pthread_t receiver;
    CHECK(!pthread_create(&sender, NULL, send_messages, &pair[0]) &&
          !pthread_create(&receiver, NULL, receive_messages, &pair[1]));
    CHECK(!pthread_join(sender, NULL) && !pthread_join(receiver, NULL));
}

static void *launch_and_end(void *unused)
{
    fake_launch("brief");
    for (int i = 0; i < 200; i++)
        CHECK(raise(SIGRTMIN) == 0);
    return unused;
}

int main(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    int noise = open("/dev/urandom", O_RDONLY);
    int file = memfd_create("file", 0);
    int copy = memfd_create("copy", 0);
    int events = epoll_create1(0);
    int pair[2];
    pthread_t receiver;
    pthread_t brief;
    CHECK(getrandom(sent, SIZE, 0) == SIZE && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0 && write(file, sent, SIZE) == SIZE);
    CHECK(sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    fake_start_cuda();
    CHECK(pthread_create(&receiver, NULL, receive, NULL) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        fake_launch("send");
        transfer(zeros);
        pass_datagrams(pair);
        exchange_messages(pair);
        fake_launch("copy");
        copy_in_kernel(file, copy, noise);
        fake_launch("wait");
        wait_often(events);
        CHECK(pthread_create(&brief, NULL, launch_and_end, NULL) == 0 && pthread_join(brief, NULL) == 0);
        int status;
        pid_t child = fork();
        if (!child)
            _exit(7);
        CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    }
    CHECK(pthread_join(receiver, NULL) == 0 && signals == 200 * ROUNDS);
    return 0;
}
