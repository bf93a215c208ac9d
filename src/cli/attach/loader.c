#include "cli/attach/loader.h"

#ifdef __x86_64__

#include "cli/sampling/snapshot.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* x87, SSE, AVX, AVX-512 and APX, which is all that compiled code may change. */
#define VECTOR_PARTS 0x800e7
#define VECTOR_AREA_SIZE 4096
#define VECTOR_HEADER_OFFSET 512

/* glibc's setuid waits until every thread has taken this signal, so the new thread must not have it blocked. */
#define SIGSETXID 33

#define MEMBER(name) [name] "i"(offsetof(cli_loader_request, name))

/* Never called: a function is the only place where assembly can be given constants. */
/* NOLINTNEXTLINE(readability-function-size): it is one statement */
__attribute__((used)) static void define_code(void)
{
    __asm__(
        ".pushsection .text.cli_loader, \"ax\"\n"
        ".globl cli_loader_code, cli_loader_code_end\n"
        ".hidden cli_loader_code, cli_loader_code_end\n"
        ".macro kernel_call number\n"
        "    mov $\\number, %%eax\n"
        "    syscall\n"
        ".endm\n"
        ".balign 8\n"

        /* The borrowed thread keeps the request in rbx, its own stack pointer in rbp and the copy in r12. */
        "cli_loader_code:\n"
        "    pushfq\n"
        "    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13\n"
        "    push %%\\register\n"
        "    .endr\n"
        "    lea 14*8(%%rsp), %%rbx\n"
        "    mov %%rsp, %%rbp\n"
        "    cld\n"
        "    sub $%c[area], %%rsp\n"
        "    and $-64, %%rsp\n"
        "    lea %c[header](%%rsp), %%rdi\n"
        "    mov $64, %%ecx\n"
        "    xor %%eax, %%eax\n"
        "    rep stosb\n"
        "    mov $%c[parts], %%eax\n"
        "    xor %%edx, %%edx\n"
        "    xsave64 (%%rsp)\n"
        "    orq $-1, %c[signals](%%rbx)\n"
        "    btrq $%c[setxid] - 1, %c[signals](%%rbx)\n"
        "    call .Lswap_signal_mask\n"
        "    call *%c[errno_location](%%rbx)\n"
        "    mov (%%rax), %%r13d\n"

        "    xor %%edi, %%edi\n"
        "    mov $%c[size], %%esi\n"
        "    mov $%c[read_write], %%edx\n"
        "    mov $%c[anonymous], %%r10d\n"
        "    or $-1, %%r8\n"
        "    xor %%r9d, %%r9d\n"
        "    kernel_call %c[mmap]\n"
        "    test %%rax, %%rax\n"
        "    js .Lno_thread\n"
        "    mov %%rax, %%r12\n"
        "    mov %%rax, %%rdi\n"
        "    mov %%esi, %%ecx\n"
        "    mov %%rbx, %%rsi\n"
        "    rep movsb\n"
        "    lea %c[thread](%%rbx), %%rdi\n"
        "    xor %%esi, %%esi\n"
        "    lea .Lload(%%rip), %%rdx\n"
        "    mov %%r12, %%rcx\n"
        "    call *%c[create_thread](%%rbx)\n"
        "    test %%eax, %%eax\n"
        "    jnz .Lno_thread\n"
        "    mov %c[thread](%%rbx), %%rdi\n"
        "    call *%c[detach_thread](%%rbx)\n"
        "    jmp .Lgo_back\n"
        ".Lno_thread:\n"
        "    lea .Lno_thread_text(%%rip), %%rdi\n"
        "    call .Lrefuse\n"

        ".Lgo_back:\n"
        "    call *%c[errno_location](%%rbx)\n"
        "    mov %%r13d, (%%rax)\n"
        "    call .Lswap_signal_mask\n"
        "    mov $%c[parts], %%eax\n"
        "    xor %%edx, %%edx\n"
        "    xrstor64 (%%rsp)\n"
        "    mov %%rbp, %%rsp\n"
        "    .irp register, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax\n"
        "    pop %%\\register\n"
        "    .endr\n"
        "    popfq\n"
        "    lea %c[resume](%%rsp), %%rsp\n"
        "    ret $%c[red_zone]\n"

        /* The new thread, with the copy of the request. */
        ".Lload:\n"
        "    endbr64\n"
        "    push %%rbx\n"
        "    mov %%rdi, %%rbx\n"
        "    lea %c[library](%%rbx), %%rdi\n"
        "    mov $%c[now], %%esi\n"
        "    call *%c[open_library](%%rbx)\n"
        "    test %%rax, %%rax\n"
        "    jz .Lnot_loaded\n"
        "    mov %%rax, %%rdi\n"
        "    lea %c[function](%%rbx), %%rsi\n"
        "    call *%c[find_symbol](%%rbx)\n"
        "    test %%rax, %%rax\n"
        "    jz .Lnot_loaded\n"
        "    lea %c[folder](%%rbx), %%rdi\n"
        "    call *%%rax\n"
        "    jmp .Lend\n"
        ".Lnot_loaded:\n"
        "    call *%c[last_error](%%rbx)\n"
        "    mov %%rax, %%rdi\n"
        "    call .Lrefuse\n"
        ".Lend:\n"
        "    mov %%rbx, %%rdi\n"
        "    mov $%c[size], %%esi\n"
        "    kernel_call %c[munmap]\n"
        "    pop %%rbx\n"
        "    ret\n"

        ".Lswap_signal_mask:\n"
        "    mov $%c[set_mask], %%edi\n"
        "    lea %c[signals](%%rbx), %%rsi\n"
        "    mov %%rsi, %%rdx\n"
        "    mov $8, %%r10d\n"
        "    kernel_call %c[sigprocmask]\n"
        "    ret\n"

        ".Lrefuse:\n" /* for the reason in rdi */
        "    lea %c[refusal](%%rbx), %%rsi\n"
        "    kernel_call %c[symlink]\n"
        "    ret\n"

        ".Lno_thread_text: .asciz \"it cannot start a thread\"\n"
        ".balign 8\n"
        "cli_loader_code_end:\n"
        ".purgem kernel_call\n"
        ".popsection"
        :
        : MEMBER(errno_location), MEMBER(create_thread), MEMBER(detach_thread), MEMBER(open_library),
          MEMBER(find_symbol), MEMBER(last_error), MEMBER(thread), MEMBER(signals), MEMBER(function), MEMBER(library),
          MEMBER(folder), MEMBER(refusal), MEMBER(resume), [size] "i"(sizeof(cli_loader_request)),
          [area] "i"(VECTOR_AREA_SIZE), [header] "i"(VECTOR_HEADER_OFFSET), [parts] "i"(VECTOR_PARTS),
          [red_zone] "i"(CLI_RED_ZONE), [setxid] "i"(SIGSETXID), [set_mask] "i"(SIG_SETMASK), [now] "i"(RTLD_NOW),
          [read_write] "i"(PROT_READ | PROT_WRITE), [anonymous] "i"(MAP_PRIVATE | MAP_ANONYMOUS), [mmap] "i"(SYS_mmap),
          [munmap] "i"(SYS_munmap), [sigprocmask] "i"(SYS_rt_sigprocmask), [symlink] "i"(SYS_symlink));
}

#endif
