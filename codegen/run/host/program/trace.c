/* Runs the traced copy of a library in place of the original.
 *
 * The original loses its right to be executed. Whatever still leads there, such as a jump table, a pointer to a
 * function or a call of an entry, then faults, and the handler goes on at the same place in the copy. */
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "registers.h"
#include "trace.h"

enum { PAGE = 4096 };

void probe(void); /* This is in probe.S. */

trace current_trace;
static traced_copy running;
static struct sigaction other_faults;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uintptr_t target = (uintptr_t)saved[REG_RIP] - (uintptr_t)running.original_start;
    if (target >= running.original_bytes || !running.offsets[target]) {
        other_faults.sa_sigaction(signal, info, context);
        return;
    }
    if (current_trace.records <= current_trace.limit) current_trace.digest = mixed(current_trace.digest, target);
    saved[REG_RIP] = (greg_t)(running.start + running.offsets[target]);
}

int run_traced(const traced_copy *copy)
{
    running = *copy;
    if (mmap(copy->start, copy->code_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != copy->start)
        return 0;
    void (*const pointer)(void) = probe;
    memcpy(copy->start, copy->code, copy->code_bytes);
    memcpy(copy->start, &pointer, sizeof pointer);

    const struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };
    sigaction(SIGSEGV, &action, &other_faults);
    const size_t offset_in_page = (uintptr_t)copy->original_start % PAGE;
    return !mprotect(copy->start, copy->code_bytes, PROT_READ | PROT_EXEC) &&
           !mprotect(copy->original_start - offset_in_page, offset_in_page + copy->original_bytes, PROT_READ);
}
