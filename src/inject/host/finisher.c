#include "inject/host/finisher.h"

#ifdef __x86_64__

_Static_assert(sizeof(kt_finisher_frame) == 64, "with the red zone, that is the 192 bytes below");

/* A system call leaves rcx undefined, so it is free for the way back. */
__asm__(".pushsection .text\n"
        ".globl kt_finish_transfer\n"
        ".hidden kt_finish_transfer\n"
        ".type kt_finish_transfer, @function\n"
        "kt_finish_transfer:\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa_offset 192\n"
        "    .cfi_offset %rbx, -192\n"
        "    .cfi_offset %rip, -136\n"
        "    syscall\n"
        "    add %rbx, %rax\n"
        "    cmp %rbx, %rax\n"
        "    cmovl %rbx, %rax\n" /* an error has moved nothing */
        "    mov 0(%rsp), %rbx\n"
        "    mov 8(%rsp), %rdi\n"
        "    mov 16(%rsp), %rsi\n"
        "    mov 24(%rsp), %rdx\n"
        "    mov 32(%rsp), %r10\n"
        "    mov 40(%rsp), %r8\n"
        "    mov 48(%rsp), %r9\n"
        "    mov 56(%rsp), %rcx\n"
        "    add $192, %rsp\n"
        "    .cfi_def_cfa_offset 0\n"
        "    .cfi_same_value %rbx\n"
        "    .cfi_register %rip, %rcx\n"
        "    jmp *%rcx\n"
        "    .cfi_endproc\n"
        ".size kt_finish_transfer, . - kt_finish_transfer\n"
        ".popsection");

__attribute__((visibility("hidden"))) void kt_finish_transfer(void);

uintptr_t kt_finisher(void)
{
    return (uintptr_t)kt_finish_transfer;
}

#else

uintptr_t kt_finisher(void)
{
    return 0;
}

#endif
