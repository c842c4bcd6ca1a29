/* The traced copy of a library calls `probe` before each instruction that it records, as ../trace.py describes.
 * The site and the value are on the stack, above the return address. No register and no flag may change. */
#define RED_ZONE 128

/* These are the offsets of the fields of `trace` in trace.h. */
#define LIMIT 0
#define RECORDS 8
#define SITE 16
#define DIGEST 24

    .section .rodata
    .balign 8
multiplier: .quad 0x9e3779b97f4a7c15 /* `mixed` in registers.h has the same. */

    .text
    .globl probe
    .type probe, @function
probe:
    pushfq
    push %rax
    incq current_trace+RECORDS(%rip)
    mov current_trace+RECORDS(%rip), %rax
    cmp current_trace+LIMIT(%rip), %rax
    ja 1f
    mov 24(%rsp), %rax
    mov %rax, current_trace+SITE(%rip)
    add 32(%rsp), %rax
    add %rsp, %rax
    add current_trace+DIGEST(%rip), %rax
    imul multiplier(%rip), %rax
    rol $32, %rax
    mov %rax, current_trace+DIGEST(%rip)
1:  pop %rax
    popfq
    ret $(16 + RED_ZONE)
    .size probe, . - probe

    .section .note.GNU-stack, "", @progbits
