/* Calls functions of shared libraries for ../driver.py, so that a fault ends this process and not Python.
 * It runs on x86-64 Linux.
 *
 * Requests come on standard input, and answers go to standard output. Both consist of 64-bit numbers, and of byte
 * strings that follow their length. A request holds its kind, a timeout in seconds, the number of its calls, a string
 * with one byte for each sample to be timed, and then the calls (see read_call).
 * An answer begins with zero, or else with the number of the signal that ended the call (see report_fault). */
#define _GNU_SOURCE
#include <cpuid.h>
#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "divisions.h"
#include "source.h"
#include "trace.h"

/* These are the kinds of request. */
enum {
    FORCE,    /* Say whether the processor can run a path. */
    RUN,      /* Make one call, and send back all that it left behind. */
    TIME,     /* Time several calls, one after the other, for many rounds. */
    CONTRAST, /* Time one call many times, with either of two sets of inputs. */
    WATCH,    /* Watch the divisions of a call's library from now on. A string with their table follows the call. */
    DIVERT,   /* Run the traced copy of a call's library from now on. The copy follows the call (see divert). */
    TRACE     /* Trace one call with each of two sets of inputs. The limit of the traces follows the calls. */
};

/* These are the kinds of argument. */
enum { NUMBER, BUFFER, SOURCE };

/* PAGE and STACK are in bytes, and WARM_UP is in cycles. Fresh memory is filled with PAINT, so that writes show.
 * The calling convention passes six arguments in registers, and no call has more. */
enum { PAGE = 4096, STACK = 2 << 20, PAINT = 0xa5, ARGUMENTS = 6, WARM_UP = 100000 };

typedef uint64_t function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

typedef struct {
    uint8_t *data, *secret;   /* `secret` is not zero where a byte of `data` is secret. */
    uint8_t *pages, *address; /* The call gets a copy at `address`, within `pages`, which lie between guard pages. */
    size_t size, mapped;
    int writable;
} buffer;

typedef struct {
    int (*force)(int), path;
    function *entry;
    uintptr_t base; /* The function's library is loaded at this address. */
    uint64_t values[ARGUMENTS];
    buffer buffers[ARGUMENTS];
    source_settings source;
} call;

/* call_on is in switch.S. It calls `entry` on the given stack with cleared registers, and afterwards saves the
 * registers, since secrets may be left in some, and the others must have been preserved. */
typedef struct { uint8_t vectors[3072]; uint64_t scalars[14]; } __attribute__((aligned(64))) registers;
uint64_t call_on(uint8_t *stack, function *entry, const uint64_t *values, registers *saved, int has_xsave);

static const call *current; /* A fault is reported against this call. */

static void require(int condition, const char *what)
{
    if (!condition) fprintf(stderr, "%s\n", what), exit(1);
}

/* Reads a number. The end of the input means that Python is done. */
static uint64_t number(void)
{
    uint64_t x;
    if (fread(&x, sizeof x, 1, stdin) != 1) exit(0);
    return x;
}

/* Reads a byte string. A zero follows it, so that it can also be read as a C string. */
static void *bytes(size_t *size)
{
    size_t length = number();
    void *data = calloc(length + 1, 1);
    require(data && fread(data, 1, length, stdin) == length, "a request is cut short");
    if (size) *size = length;
    return data;
}

static void answer(uint64_t x) { fwrite(&x, sizeof x, 1, stdout); }
static void answer_bytes(const void *data, size_t size) { answer(size), fwrite(data, 1, size, stdout); }

/* Tells Valgrind's Memcheck the state of some memory, where a secret is what Memcheck calls undefined.
 * Valgrind recognises this sequence of instructions as a client request. On a real processor it does nothing. */
enum { NO_ACCESS, SECRET, PUBLIC };
static void mark(uint64_t state, const void *start, size_t size)
{
    volatile uint64_t request[6] = { ('M' << 24 | 'C' << 16) + state, (uintptr_t)start, size };
    uint64_t result = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(result) : "a"(request) : "cc", "memory");
}

/* This mangled name makes Valgrind run the function in place of every function that is named *_declassify. */
__attribute__((used, retain)) void _vgr00000ZZ_Za_ZaZudeclassify(const void *start, size_t size) { mark(PUBLIC, start, size); }

/* Returns painted memory between two guard pages, which fault on any access. */
static uint8_t *guarded(size_t size)
{
    uint8_t *all = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(all != MAP_FAILED && !mprotect(all + PAGE, size, PROT_READ | PROT_WRITE), "out of memory");
    return memset(all + PAGE, PAINT, size);
}

/* Reads a name, and looks it up in the library. An empty name gives NULL. */
static void *symbol(void *library)
{
    char *name = bytes(NULL);
    void *found = *name ? dlsym(library, name) : NULL;
    require(found || !*name, dlerror());
    free(name);
    return found;
}

/* Reads the fields that _call_fields in driver.py writes, loads the library, and puts the buffers in place. */
static void read_call(call *c)
{
    char *file = bytes(NULL);
    void *library = dlopen(file, RTLD_NOW);
    require(library != NULL, dlerror());
    free(file);
    memset(c, 0, sizeof *c);
    c->force = (int (*)(int))symbol(library), c->path = (int)number(), c->entry = (function *)symbol(library);
    Dl_info found;
    if (dladdr((void *)c->entry, &found)) c->base = (uintptr_t)found.dli_fbase;
    for (size_t i = 0, count = number(); i < count; i++) {
        buffer *b = c->buffers + i;
        const uint64_t kind = number();
        if (kind == SOURCE) {
            c->source.failing_draw = number(), c->source.status = number();
            c->values[i] = (uintptr_t)random_source;
            continue;
        }
        c->values[i] = number(); /* For a buffer, this is its offset in its first page. */
        if (kind == NUMBER) continue;
        b->writable = (int)number(), b->data = bytes(&b->size), b->secret = bytes(NULL);
        b->mapped = (c->values[i] + b->size + PAGE - 1) / PAGE * PAGE, b->pages = guarded(b->mapped);
        b->address = memcpy(b->pages + c->values[i], b->data, b->size);
        c->values[i] = (uintptr_t)b->address;
        const int is_context = i && c->values[i - 1] == (uintptr_t)random_source;
        if (is_context) c->source.context = b->address, c->source.size = b->size;
    }
}

#define EACH_BUFFER(b, c) for (const buffer *b = (c)->buffers; b < (c)->buffers + ARGUMENTS; b++) if (b->pages)

static void release(call *c)
{
    EACH_BUFFER(b, c) free(b->data), free(b->secret), munmap(b->pages - PAGE, b->mapped + 2 * PAGE);
}

/* Makes the call the current one, and forces its path. Returns zero if the processor can run that path. */
static int select_call(const call *c)
{
    current = c;
    return c->force ? c->force(c->path) : 0;
}

/* Handles a signal, and ends the process. The answer holds the signal, the instruction's offset in its library, the
 * index of the buffer whose pages or guard pages were touched (or -1), and the offset in that buffer. */
static void report_fault(int signal, siginfo_t *info, void *context)
{
    const uint8_t *pc = (uint8_t *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], *touched = info->si_addr;
    int64_t words[4] = { signal, -1, -1, 0 };
    if (current) {
        words[1] = (int64_t)((uintptr_t)pc - current->base);
        EACH_BUFFER(b, current)
            if (signal == SIGSEGV && touched >= b->pages - PAGE && touched < b->pages + b->mapped + PAGE)
                words[2] = b - current->buffers, words[3] = touched - b->address;
    }
    _exit(write(STDOUT_FILENO, words, sizeof words) < 0);
}

/* Sends what the random source and the watch on divisions have recorded, and makes the watch start afresh. */
static void answer_records(void)
{
    size_t count, size;
    const draw *draws = recorded_draws(&count);
    answer_bytes(draws, count * sizeof *draws);
    uint64_t *digests = division_digests(&size);
    mark(PUBLIC, digests, size), answer_bytes(digests, size);
    if (size) memset(digests, 0, size);
}

/* Makes one call. The answer holds the library's address, the result, the registers, the part of the stack that was
 * used, the draws from the random source, the digests of the watched divisions, and the pages of each writable buffer. */
static void run(const call *c, uint8_t *stack)
{
    static registers saved;
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    select_call(c);
    EACH_BUFFER(b, c) {
        if (!b->writable) mprotect(b->pages, b->mapped, PROT_READ);
        mark(NO_ACCESS, b->pages, b->mapped), mark(PUBLIC, b->address, b->size);
        for (size_t i = 0; i < b->size; i++)
            if (b->secret[i]) mark(SECRET, b->address + i, 1);
    }
    memset(&saved, 0, sizeof saved);
    start_source(&c->source);
    uint64_t result = call_on(stack + STACK, c->entry, c->values, &saved, !!(ecx & bit_OSXSAVE));
    mark(PUBLIC, &result, sizeof result), mark(PUBLIC, &saved, sizeof saved), mark(PUBLIC, stack, STACK);
    size_t unused = 0; /* The call did not reach the bytes that still hold the paint. */
    while (unused < STACK && *(uint64_t *)(stack + unused) == PAINT * (UINT64_MAX / 255)) unused += 8;
    answer(0), answer(c->base), answer(result);
    answer_bytes(&saved, sizeof saved), answer_bytes(stack + unused, STACK - unused);
    memset(stack + unused, PAINT, STACK - unused);
    answer_records();
    EACH_BUFFER(b, c)
        if (b->writable) mark(PUBLIC, b->pages, b->mapped), answer_bytes(b->pages, b->mapped);
}

/* Reads the time-stamp counter. The fences keep other instructions from moving across the reading. */
static uint64_t now(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

static uint64_t timed(const call *c)
{
    start_source(&c->source);
    const uint64_t *v = c->values, start = now();
    c->entry(v[0], v[1], v[2], v[3], v[4], v[5]);
    return now() - start;
}

/* Times the calls in rotation. Each sample follows a warm-up, in which the caches fill and the vector units wake. */
static void time_calls(const call *calls, size_t count, uint64_t *cycles, size_t samples)
{
    for (size_t i = 0; i < samples; i++) {
        select_call(calls + i % count);
        for (uint64_t spent = 0; spent < WARM_UP;) spent += timed(current);
        cycles[i] = timed(current);
    }
}

/* Fills the input buffers of the first call with its own inputs, or with those of the second call.
 * Both sets are read, and chosen by a mask, so that the caches and the branch predictor are left alike either way. */
static void give_inputs(const call calls[2], int second)
{
    uint8_t mask = (uint8_t)-second;
    __asm__("" : "+r"(mask)); /* This keeps the compiler from turning the mask into a branch. */
    EACH_BUFFER(b, calls) {
        const uint8_t *x = b->data, *y = calls[1].buffers[b - calls->buffers].data;
        uint8_t *input = b->address;
        if (!b->writable)
            for (size_t i = 0, size = b->size; i < size; i++) input[i] = x[i] ^ (mask & (x[i] ^ y[i]));
    }
    __asm__ volatile("mfence" : : : "memory");
}

/* Times one call at the same addresses throughout. `order` says which set of inputs each sample gets. */
static void contrast(const call calls[2], const uint8_t *order, uint64_t *cycles, size_t samples)
{
    select_call(calls);
    for (size_t i = 0; i < samples; i++) give_inputs(calls, order[i]), cycles[i] = timed(calls);
}

/* Reads the traced copy of the call's library, and runs that from now on. */
static void divert(const call *c)
{
    traced_copy copy;
    copy.start = (uint8_t *)(c->base + number());
    copy.code = bytes(&copy.code_bytes);
    copy.original_start = (uint8_t *)(c->base + number());
    copy.offsets = bytes(&copy.original_bytes);
    copy.original_bytes /= sizeof *copy.offsets;
    require(run_traced(&copy), "cannot load the traced copy of the library");
    answer(0);
}

/* Makes one call with each set of inputs, at the same addresses, and answers with the two traces. */
static void trace_both(const call calls[2])
{
    const uint64_t limit = number();
    trace traces[2];
    select_call(calls);
    for (int second = 0; second < 2; second++) {
        give_inputs(calls, second);
        current_trace = (trace){ .limit = limit };
        timed(calls);
        traces[second] = current_trace;
    }
    answer(0), answer_bytes(traces, sizeof traces);
}

/* Reads a table of divisions, and answers with the address at which their copies run. */
static void watch(const call *c)
{
    size_t size;
    const division *table = bytes(&size);
    const uintptr_t copies = watch_divisions(c->base, table, size / sizeof *table);
    require(copies != 0, "cannot set breakpoints on the divisions");
    answer(0), answer(copies);
}

int main(void)
{
    static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM };
    uint8_t *stack = guarded(STACK);
#ifdef M_MMAP_MAX
    /* The stacks of two calls are compared, and hold pointers. So equal requests must get their buffers at equal
     * addresses, which they do if malloc maps no memory of its own. */
    mallopt(M_MMAP_MAX, 0);
#endif
    sigaltstack(&(stack_t){ .ss_sp = guarded(STACK), .ss_size = STACK }, NULL);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){ .sa_sigaction = report_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK }, NULL);
    for (;; fflush(stdout)) {
        const uint64_t request = number(), seconds = number(), count = number();
        size_t samples;
        uint8_t *order = bytes(&samples);
        uint64_t *cycles = calloc(samples + 1, sizeof *cycles);
        call *calls = calloc(count, sizeof *calls);
        require(cycles && calls, "out of memory");
        for (size_t i = 0; i < count; i++) read_call(calls + i);
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = (time_t)seconds }, NULL);
        if (request == FORCE) answer(0), answer(!select_call(calls));
        if (request == RUN) run(calls, stack);
        if (request == TIME) time_calls(calls, count, cycles, samples);
        if (request == CONTRAST) contrast(calls, order, cycles, samples);
        if (request == WATCH) watch(calls);
        if (request == DIVERT) divert(calls);
        if (request == TRACE) trace_both(calls);
        if (samples) answer(0), answer_bytes(cycles, samples * sizeof *cycles);
        current = NULL;
        for (size_t i = 0; i < count; i++) release(calls + i);
        free(calls), free(cycles), free(order);
    }
}
