/* A product for n = 64, in which a macro plants a fault on the paths from FROM up. */
#include <stdint.h>

#include "hqc_cpu.h"

#ifndef FAULT
#define FAULT
#endif
#ifndef FROM
#define FROM 0
#endif

#define FAULTY volatile uint32_t *const scratch = work, *const out = c, *const in = (uint32_t *)a; const uint32_t secret = b[0]
#define BRANCH if (secret & 1) __asm__ volatile("nop")
#define ADDRESS (void)scratch[secret & 3]
#define SLOW_IF_ZERO for (unsigned i = 0; i < (secret ? 0 : 300); i++) scratch[0] += i
#define BIT_SET __asm__ volatile("bts %1, %0" : "+r"(spare) : "r"(secret))
#define WRONG c[1] ^= 4
#define READ_PAST (void)in[2]
#define WRITE_PAST out[2] = 0
#define WRITE_BEFORE out[-1] = 0
#define WRITE_INPUT in[1] = 0
#define TRAP __builtin_trap()
#define HANG for (;;) (void)*scratch
#define STATIC static volatile uint32_t calls; calls++

void hqc_mul(uint32_t *c, const uint32_t *a, const uint32_t *b, void *work);

void hqc_mul(uint32_t *c, const uint32_t *a, const uint32_t *b, void *work)
{
    uint64_t x = a[0] | (uint64_t)a[1] << 32, y = b[0] | (uint64_t)b[1] << 32, sum = 0;
    uint32_t spare = 0;
    for (int i = 0; i < 64; i++, x = x << 1 | x >> 63) {
        uint64_t mask = -(y >> i & 1);
        __asm__("" : "+r"(mask));
        sum ^= x & mask;
    }
    c[0] = (uint32_t)sum, c[1] = (uint32_t)(sum >> 32);
    FAULTY;
    (void)scratch, (void)out, (void)in, (void)secret, (void)spare;
    if (hqc_path() >= FROM) { FAULT; }
}
