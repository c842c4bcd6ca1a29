/* Watches the operands of a library's divisions, at no cost to its other instructions.
 *
 * A breakpoint replaces each division. Its handler adds the operands to a digest, and goes on at a copy of the division,
 * which branches on the quotient and then jumps back. Valgrind ignores a division by or of a secret, but it does make
 * the quotient secret, and so it reports that branch. A division leaves the flags undefined, so they may be changed. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "divisions.h"
#include "registers.h"

enum { PAGE = 4096, COPY_BYTES = 64, BREAKPOINT = 0xcc, NO_REGISTER = -1 };

/* This is `test %al, %al; jp 1f; nop; 1: jmp *0(%rip)`. The address to jump to follows it. */
static const uint8_t AFTER_COPY[] = { 0x84, 0xc0, 0x7a, 0x01, 0x90, 0xff, 0x25, 0, 0, 0, 0 };

static uintptr_t library;
static const division *divisions;
static size_t division_count;
static uint8_t *copies;
static uint64_t *digests;
static struct sigaction other_traps;

static uint64_t value_of(int64_t number, const greg_t *saved)
{
    return number == NO_REGISTER ? 0 : saved_register(saved, (unsigned)number);
}

/* Adds the dividend and the divisor to a digest, without the bits of their registers that the division ignores. */
static uint64_t with_operands(uint64_t digest, const division *d, const greg_t *saved)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * d->width);
    const uint64_t low = saved_register(saved, RAX), high = d->width == 1 ? low >> 8 : saved_register(saved, RDX);
    uint64_t divisor = value_of(d->base, saved);
    if (d->in_memory) {
        const uint64_t index = value_of(d->index_register, saved);
        const uint64_t address = divisor + index * (uint64_t)d->scale + (uint64_t)d->displacement;
        memcpy(&divisor, (const void *)address, (size_t)d->width);
    }
    return mixed(mixed(mixed(digest, low & mask), high & mask), divisor & mask);
}

static void on_breakpoint(int signal, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uintptr_t breakpoint = (uintptr_t)saved[REG_RIP] - 1;
    for (size_t i = 0; i < division_count; i++) {
        if (breakpoint == library + (uintptr_t)divisions[i].address) {
            digests[i] = with_operands(digests[i], divisions + i, saved);
            saved[REG_RIP] = (greg_t)(copies + COPY_BYTES * i);
            return;
        }
    }
    other_traps.sa_sigaction(signal, info, context);
}

uintptr_t watch_divisions(uintptr_t base, const division *table, size_t count)
{
    library = base;
    divisions = table;
    division_count = count;
    digests = calloc(count, sizeof *digests);
    copies = mmap(NULL, COPY_BYTES * count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!digests || copies == MAP_FAILED) return 0;

    for (size_t i = 0; i < count; i++) {
        uint8_t *original = (uint8_t *)(base + (uintptr_t)table[i].address), *copy = copies + COPY_BYTES * i;
        const size_t length = (size_t)table[i].length;
        const uint8_t *next = original + length;
        memcpy(copy, original, length);
        memcpy(copy + length, AFTER_COPY, sizeof AFTER_COPY);
        memcpy(copy + length + sizeof AFTER_COPY, &next, sizeof next);

        uint8_t *page = original - (uintptr_t)original % PAGE;
        if (mprotect(page, PAGE, PROT_READ | PROT_WRITE)) return 0;
        *original = BREAKPOINT;
        if (mprotect(page, PAGE, PROT_READ | PROT_EXEC)) return 0;
    }
    if (mprotect(copies, COPY_BYTES * count, PROT_READ | PROT_EXEC)) return 0;
    const struct sigaction action = { .sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    sigaction(SIGTRAP, &action, &other_traps);
    return (uintptr_t)copies;
}

uint64_t *division_digests(size_t *size)
{
    *size = division_count * sizeof *digests;
    return digests;
}
