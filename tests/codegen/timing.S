/* Short programs that exercise each rule of the cycle model. r0 points to 256 writable bytes. */
    .syntax unified
    .thumb
    .macro function name
    .global \name
    .type \name, %function
    .p2align 2
\name:
    .endm

function loads_and_stores
    ldr r1, [r0]
    adds r1, #1
    ldr r2, [r0, #4]
    ldr r3, [r0, #8]
    str r3, [r0, #12]
    eors r1, r2
    str r1, [r0, #16]
    str r2, [r0, #20]
    nop
    movs r2, #4
    str r1, [r0, r2]
    ldr r1, [r0], #4
    ldr r2, [r0], #4
    ldr r3, [r0, #1]
    ldrh r3, [r0, #3]
    ldr r3, [r0, #2]
    strb r3, [r0, #7]
    str r0, [r0]
    ldr r1, [r0]
    ldr r1, [r1]
    bx lr

function lists_and_floats
    push {r4-r7, lr}
    vpush {s16-s19}
    ldm r0!, {r1-r6}
    ldrd r2, r3, [r0, #8]
    strd r2, r3, [r0, #16]
    stmdb r0!, {r1-r3}
    vldr s16, [r0]
    vstr s16, [r0, #4]
    vmov r1, r2, s16, s17
    vmov s0, r1
    vmla.f32 s0, s1, s2
    vdiv.f32 s0, s1, s2
    vldm r0, {s0-s3}
    umaal r1, r2, r3, r4
    vpop {s16-s19}
    pop {r4-r7, pc}

function misaligned_code
    movs r3, #5
1:  ldr.w r1, [r0]
    eor.w r1, r1, r3
    add.w r2, r1, r3
    ldr.w r2, [r0, #4]
    ldr.w r1, [r0, #8]
    eor.w r1, r1, r3
    eor.w r2, r1, r2
    subs.w r3, r3, #1
    bne.w 1b
    bx lr

function conditions
    movs r3, #6
1:  lsls r2, r3, #31
    itte eq
    addeq r1, #1
    ldreq r2, [r0]
    strne r2, [r0, #4]
    cmp.w r3, #3
    it hi
    eorhi.w r1, r1, r2
    subs r3, #1
    cbz r3, 2f
    b 1b
2:  bx lr

function calls_and_tables
    push {lr}
    bl conditions
    ldr r1, =conditions
    blx r1
    movs r1, #1
    tbb [pc, r1]
1:  .byte (2f - 1b) / 2, (3f - 1b) / 2
2:  nop
3:  pop {r1}
    mov lr, r1
    bx lr
    .ltorg

function divisions
    mvn r1, #0
    movs r2, #3
    udiv r3, r1, r2
    sdiv r3, r1, r2
    udiv r3, r2, r3
    lsrs r1, #14
    sdiv r3, r1, r2
    bx lr
