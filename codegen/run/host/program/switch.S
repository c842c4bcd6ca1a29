/* call_on(stack, entry, values, saved, has_xsave) calls `entry` on another stack, with the six `values` as its
 * arguments, and then stores the registers in `saved`. That must be zero on entry. driver.c has the types. */
#define VECTOR_STATE 0xe6 /* This mask selects the registers of SSE, AVX and AVX-512 for xsave and xrstor. */
#define IN_USE 512        /* At this offset, xsave notes which groups of registers are in use. */
#define SCALARS 3072      /* The scalar registers follow the vector state, at this offset. */
#define CANARY 0x40de0000 /* Each register that a callee must preserve gets its own value from here up. */

    /* These outlast the call here and not in registers, since the callee may fail to preserve those. */
    .lcomm own_stack, 8
    .lcomm saved, 8
    .lcomm has_xsave, 4

    .text
    .globl call_on
    .type call_on, @function
call_on:
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    mov %rsp, own_stack(%rip)
    mov %rdi, %rsp
    mov %rsi, %r11
    mov %rdx, %r10
    mov %rcx, %rbx
    mov %rcx, saved(%rip)
    mov %r8d, has_xsave(%rip)
    test %r8d, %r8d
    jz 1f
    /* Restoring from zeros clears the vector registers. Only the control register MXCSR keeps its value. */
    stmxcsr 24(%rbx)
    mov $VECTOR_STATE, %eax
    xor %edx, %edx
    xrstor (%rbx)
1:  mov 0(%r10), %rdi
    mov 8(%r10), %rsi
    mov 16(%r10), %rdx
    mov 24(%r10), %rcx
    mov 32(%r10), %r8
    mov 40(%r10), %r9
    xor %r10d, %r10d
    xor %eax, %eax /* The callee may push any register, and the stacks of two calls are compared. */
    .set canary, CANARY
    .irp register, rbx, rbp, r12, r13, r14, r15
    mov $canary, %\register
    .set canary, canary + 1
    .endr
    call *%r11
    mov own_stack(%rip), %rsp
    push %rax
    mov saved(%rip), %rax
    .set slot, SCALARS
    .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
    mov %\register, slot(%rax)
    .set slot, slot + 8
    .endr
    mov %rax, %rbx
    cmpl $0, has_xsave(%rip)
    jz 2f
    mov $VECTOR_STATE, %eax
    xor %edx, %edx
    xsave (%rbx)
    movq $0, IN_USE(%rbx) /* An interrupt can change whether registers of zeros count as in use, so drop that. */
2:  pop %rax
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret
    .size call_on, . - call_on

    .section .note.GNU-stack, "", @progbits
