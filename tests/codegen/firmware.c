/* The least firmware that multiplies A by B, and says through semihosting whether it got C. */
#include "hqc.h"

static void semihost(int call, const void *argument)
{
    register int r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void finish(const char *verdict)
{
    semihost(0x04, verdict);
    semihost(0x18, (const void *)0x20026);
}

static void fault(void) { finish("fault\n"); }

void reset(void)
{
    static const uint32_t a[] = {A}, b[] = {B}, expected[] = {C};
    uint32_t c[HQC_WORDS], difference = 0;
    uint64_t work[(HQC_WORK_BYTES + 7) / 8];
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: the FPU on */
    __asm__ volatile("dsb; isb" ::: "memory");
    hqc_mul(c, a, b, work);
    for (int i = 0; i < HQC_WORDS; i++) difference |= c[i] ^ expected[i];
    finish(difference ? "wrong\n" : "right\n");
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20100000, reset, fault, fault};
