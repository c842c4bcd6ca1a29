/* Single-steps two calls, to compare their instructions and addresses on the real processor.
 * While the trap flag is set, the processor raises SIGTRAP after every instruction. The handler decodes just enough of
 * the next instruction to know which registers form its addresses. */
#define _GNU_SOURCE
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#include "registers.h"
#include "steps.h"

enum { MAX_STEPS = 1 << 21, TRAP_FLAG = 0x100 };

static struct { uint64_t pc, digest; } record[MAX_STEPS];
static size_t steps;
static int comparing;
static divergence found;

/* Each pair of bytes gives the first and the last opcode of a range. The ESCAPED opcodes are those that follow 0f.
 * LEA and NOP are treated as having no ModRM byte, because their operands reach no memory. */
#define WITH_MODRM "\x63\x63\x69\x69\x6b\x6b\x80\x8c\x8e\x8f\xc0\xc1\xc6\xc7\xd0\xd3\xd8\xdf\xf6\xf7\xfe\xff"
#define ESCAPED_WITHOUT_MODRM "\x05\x0b\x1f\x1f\x30\x37\x77\x77\x80\x8f\xa0\xa2\xa8\xaa\xc8\xcf"
#define STRING_OPERATIONS "\xa4\xa7\xaa\xaf"

static int among(unsigned byte, const char *ranges)
{
    for (const unsigned char *r = (const unsigned char *)ranges; *r; r += 2)
        if (r[0] <= byte && byte <= r[1]) return 1;
    return 0;
}

/* Returns a digest of the registers that give an instruction its addresses, or a division its operands. */
static uint64_t operand_digest(const uint8_t *code, const greg_t *saved)
{
    unsigned used = 1u << RSP, rex = 0, has_modrm;

    /* Skip the prefixes and the opcode, and find out whether a ModRM byte follows. c4 and c5 begin a VEX prefix, and
     * 62 an EVEX prefix. With c5, only vzeroupper and vzeroall (77) have no ModRM byte. */
    while (*code && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", *code)) code++;
    if (*code >> 4 == 4) rex = *code++;
    const unsigned first = *code++;
    if (first == 0xc5) has_modrm = code[1] != 0x77, code += 2;
    else if (first == 0xc4 || first == 0x62) rex = (code[0] ^ 0xffu) >> 5, has_modrm = 1, code += 3 + (first == 0x62);
    else if (first == 0x0f) {
        has_modrm = !among(*code, ESCAPED_WITHOUT_MODRM);
        code += 1 + (*code == 0x38 || *code == 0x3a);
    } else has_modrm = !(first & 0xc4) || among(first, WITH_MODRM);

    /* Collect the registers that matter. String operations name none, but use fixed ones. */
    if (among(first, STRING_OPERATIONS)) used |= 1u << RDI | 1u << RCX | (first < 0xa8) << RSI;
    if (has_modrm) {
        const unsigned mode = code[0] >> 6, has_sib = mode < 3 && (code[0] & 7) == RSP, base = code[has_sib] & 7;
        const unsigned divides = first >> 1 == 0xf6 >> 1 && (code[0] >> 4 & 3) == 3;
        if (has_sib) used |= 1u << ((code[1] >> 3 & 7) | (rex & 2) << 2);
        if (mode < 3 ? mode || base != RBP : divides) used |= 1u << (base | (rex & 1) << 3);
        if (divides) used |= 1u << RAX | 1u << RDX;
    }

    uint64_t digest = 0;
    for (unsigned i = 0; i < 16; i++)
        if (used >> i & 1) digest = mixed(digest, saved_register(saved, i));
    return digest;
}

/* Handles the trap before each instruction. It clears the trap flag at the first difference, or at the limit. */
static void step(int signal, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint64_t pc = (uint64_t)saved[REG_RIP], digest = operand_digest((const uint8_t *)pc, saved);
    (void)signal, (void)info;
    if (!comparing) record[steps].pc = pc, record[steps].digest = digest;
    else if (record[steps].pc != pc) found = (divergence){ IN_BRANCH, record[steps - 1].pc };
    else if (record[steps].digest != digest) found = (divergence){ IN_OPERAND, pc };
    if (++steps == MAX_STEPS || found.how) saved[REG_EFL] &= ~TRAP_FLAG;
}

divergence single_step(function *entry, const uint64_t *v, int compare)
{
    struct sigaction before;
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = step, .sa_flags = SA_SIGINFO | SA_ONSTACK }, &before);
    steps = 0, comparing = compare, found = (divergence){ NOWHERE, 0 };
    __asm__ volatile("pushfq; orl %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "cc", "memory");
    entry(v[0], v[1], v[2], v[3], v[4], v[5]);
    __asm__ volatile("pushfq; andl %0, (%%rsp); popfq" : : "i"(~TRAP_FLAG) : "cc", "memory");
    sigaction(SIGTRAP, &before, NULL);
    return found;
}
