/* These five programs print what pqm4's programs print. PROGRAMS lists those that this image runs, in order. */
#include "harness.h"

#define GUARD 0xA5       /* This byte surrounds each buffer, so that a write past either end shows. */
#define PAINT 0xDEADBEEF /* This word fills the free stack, so that the part in use shows. */

uint8_t *buffers[8];
unsigned long long hash_cycles;

static void put(const char *text)
{
    while (*text) board_put(*text++);
}

void send(const char *line)
{
    put(line);
    board_put('\n');
}

/* Sends a label and a value. It finds the digits by subtraction, since there is no library to divide 64 bits. */
static void send_figure(const char *operation, const char *what, uint64_t value)
{
    uint64_t powers[19] = {1};
    size_t digits = 1;
    for (; digits < COUNT(powers) && 10 * powers[digits - 1] <= value; digits++)
        powers[digits] = 10 * powers[digits - 1];
    put(operation);
    send(what);
    while (digits--) {
        volatile char digit = '0'; /* If this were not volatile, the loop would be compiled to a division. */
        for (; value >= powers[digits]; value -= powers[digits]) digit++;
        board_put(digit);
    }
    send("");
}

void verdict(int passed, const char *what)
{
    put(passed ? "OK " : "ERROR ");
    send(what);
    send("");
    if (!passed) board_stop();
}

/* The bytes come from a linear congruential generator, so that runs repeat. They are not fit for real keys. */
void fill_random(uint8_t *out, size_t length)
{
    static uint32_t state;
    while (length--) {
        state = state * 1664525 + 1013904223;
        *out++ = (uint8_t)(state >> 24);
    }
}

int equal(const void *a, const void *b, size_t length)
{
    const uint8_t *x = a, *y = b;
    uint8_t difference = 0;
    while (length--) difference |= *x++ ^ *y++;
    return !difference;
}

/* Places the buffers in the arena, each between guards and full of noise. All but the workspace start `skew` bytes
 * past a multiple of 8, to catch code that assumes more alignment than it may. */
static void lay_out(size_t skew)
{
    uint8_t *next = (uint8_t *)subject.arena;
    for (size_t i = 0; i < subject.buffer_count; i++) {
        size_t size = subject.sizes[i], offset = GUARD_BYTES + (i + 1 < subject.buffer_count ? skew : 0);
        buffers[i] = next + offset;
        fill_random(buffers[i], size);
        for (size_t j = 0; j < GUARD_BYTES; j++) buffers[i][size + j] = *(buffers[i] - 1 - j) = GUARD;
        next += (offset + size + GUARD_BYTES + 7) & ~(size_t)7;
    }
}

static void check_guards(void)
{
    for (size_t i = 0; i < subject.buffer_count; i++)
        for (size_t j = 0; j < GUARD_BYTES; j++)
            if (buffers[i][subject.sizes[i] + j] != GUARD || *(buffers[i] - 1 - j) != GUARD)
                verdict(0, "canary overwritten");
}

void run_and_announce(void)
{
    for (size_t i = 0; i < subject.operation_count; i++) {
        subject.operations[i].run();
        send(subject.operations[i].done);
    }
    verdict(subject_agrees(), subject.result);
}

void end_round(void)
{
    check_guards();
    send("+");
}

static void test(void)
{
    lay_out(subject.least_alignment);
    subject_test();
}

/* Sends every buffer but the workspace in hex. The host checks them against the reference, so this program runs
 * under frequent interrupts: any harm that they do will show. */
static void testvectors(void)
{
    for (unsigned round = 0; round < 2; round++) {
        lay_out(round * subject.least_alignment);
        subject_prepare(round);
        timer_set(TIMER_DISTURB);
        for (size_t i = 0; i < subject.operation_count; i++) subject.operations[i].run();
        timer_set(TIMER_OFF);
        check_guards();
        for (size_t i = 0; i + 1 < subject.buffer_count; i++) {
            for (size_t j = 0; j < 2 * subject.sizes[i]; j++)
                board_put("0123456789abcdef"[buffers[i][j / 2] >> (j % 2 ? 0 : 4) & 15]);
            send("");
        }
        if (!subject_agrees()) verdict(0, subject.result);
    }
}

/* This is the speed program or, `with_hashing`, the hashing program. */
static void time_operations(int with_hashing)
{
    lay_out(0);
    for (unsigned round = 0; round < ITERATIONS; round++) {
        subject_prepare(round);
        for (size_t i = 0; i < subject.operation_count; i++) {
            void (*run)(void) = subject.operations[i].run;
            hash_cycles = 0;
            timer_set(TIMER_COUNT);
            uint64_t start = timer_read();
            run();
            uint64_t cycles = timer_read() - start;
            timer_set(TIMER_OFF);
            send_figure(subject.operations[i].label, " cycles:", cycles);
            if (!with_hashing) continue;
            if (!hash_cycles) verdict(0, "no hashing was timed, as happens under -flto");
            send_figure(subject.operations[i].label, " hash cycles:", hash_cycles);
        }
        verdict(subject_agrees(), subject.result);
        end_round();
    }
}

/* Paints the stack below its caller. Returns the lowest address at which the previous paint was overwritten, or 0 if
 * that is the very bottom. The area is this function's frame, so nothing below the stack pointer is touched. */
__attribute__((noinline)) static uintptr_t repaint(void)
{
    uint32_t area[PAINTED_WORDS];
    volatile uint32_t *word;
    size_t intact = 0;
    /* The compiler must not see that the area is read before it is written. */
    __asm__ volatile("mov %0, %1" : "=r"(word) : "r"(&area) : "memory");
    while (intact < PAINTED_WORDS && word[intact] == PAINT) intact++;
    for (size_t i = 0; i < PAINTED_WORDS; i++) word[i] = PAINT;
    return intact ? (uintptr_t)(word + intact) : 0;
}

static void stack(void)
{
    lay_out(0);
    subject_prepare(0);
    for (size_t i = 0; i < subject.operation_count; i++) {
        uintptr_t top, bottom;
        __asm__ volatile("mov %0, sp" : "=r"(top));
        repaint();
        subject.operations[i].run();
        if (!(bottom = repaint())) verdict(0, "stack exhausted");
        send_figure(subject.operations[i].label, " stack usage:", top - bottom);
    }
    check_guards();
    verdict(subject_agrees(), subject.result);
}

void run_programs(void)
{
    static const enum { TEST, TESTVECTORS, SPEED, STACK, HASHING } programs[] = {PROGRAMS};
    send("\n" BANNER);
    for (size_t i = 0; i < COUNT(programs); i++) {
        send("==========================");
        switch (programs[i]) {
        case TEST: test(); break;
        case TESTVECTORS: testvectors(); break;
        case SPEED: time_operations(0); break;
        case STACK: stack(); break;
        case HASHING: time_operations(1); break;
        }
        send("#");
    }
}
