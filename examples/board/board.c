/* QEMU's mps2-an386, a Cortex-M4F. Text and random bytes go through semihosting. */
#include "board.h"

enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_WRITE0 = 4, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { STOPPED_BY_ERROR = 0x20023, STOPPED_NORMALLY = 0x20026 };

extern uint32_t data_image[], data_start[], data_end[], bss_end[], stack_top[]; /* of the linker script */

static int semihost(int call, const void *argument)
{
    register int r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

void board_print(const char *text) { semihost(SYS_WRITE0, text); }

/* QEMU lends the host's generator. On a chip, read its hardware generator, and report its errors. */
int board_random(void *context, uint8_t *out, size_t length)
{
    static const char device[] = "/dev/urandom";
    const uintptr_t opening[] = {(uintptr_t)device, 1 /* "rb" */, sizeof device - 1};
    int file = semihost(SYS_OPEN, opening);
    (void)context;
    if (file < 0) return -1;
    const uintptr_t reading[] = {(uintptr_t)file, (uintptr_t)out, length};
    int missing = semihost(SYS_READ, reading);
    semihost(SYS_CLOSE, &file);
    return missing ? -1 : 0;
}

static void stop(int failed) { semihost(SYS_EXIT, (const void *)(failed ? STOPPED_BY_ERROR : STOPPED_NORMALLY)); }

static void fault(void)
{
    board_print("The processor faulted.\n");
    stop(1);
}

void reset(void)
{
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: target m4f needs the FPU on */
    __asm__ volatile("dsb; isb" ::: "memory");
    const uint32_t *from = data_image;
    for (uint32_t *to = data_start; to < data_end; to++) *to = *from++;
    for (uint32_t *to = data_end; to < bss_end; to++) *to = 0;
    stop(application());
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
