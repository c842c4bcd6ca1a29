/* Reads the registers that a signal has saved, and mixes them into digests. It needs _GNU_SOURCE. */
#include <stdint.h>
#include <ucontext.h>

/* Instructions name registers by these numbers. r8 to r15 follow. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };

static inline uint64_t saved_register(const greg_t *saved, unsigned number)
{
    static const int in_order[16] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };
    return (uint64_t)saved[in_order[number]];
}

/* Multiplying by a large odd number, here 2^64 over the golden ratio, carries low bits up. The shift brings them down. */
static inline uint64_t mixed(uint64_t digest, uint64_t value)
{
    const uint64_t product = (digest + value) * 0x9e3779b97f4a7c15u;
    return product ^ product >> 32;
}
