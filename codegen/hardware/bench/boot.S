/* Calls a function on the RTL, and tells control.sv how the call ended. The code may lie at any multiple of 256.
 * simulator.py appends 32 words to it: the function's address, and then the values of x1 to x31. */

    /* These are the registers of control.sv. They lie at the top of memory, so offsets from zero reach them. */
    .equ START, -16
    .equ RETURNED, -12
    .equ CAUSE, -8
    .equ TRAPPED, -4

    .option norelax
    .option norvc
    .option arch, +zicsr
    .global trap
trap:
    csrr t0, mcause
    sw t0, CAUSE(zero)
    csrr t0, mepc
    sw t0, TRAPPED(zero)
    j .

    .org 0x100 /* The core boots here. */
    lla ra, registers
    lw t0, 0(ra)
    .irp n, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    lw x\n, 4 * \n(ra)
    .endr
    sw zero, START(zero)
    jalr t0
    sw a0, RETURNED(zero)
    j .
registers:
