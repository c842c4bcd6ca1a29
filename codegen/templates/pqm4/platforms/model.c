/* This platform is the cycle model. It has no interrupts, and codegen/run/emulator/board.py serves its registers. */
#include "harness.h"

/* The emulator maps whole pages, so the three registers take up one. */
static volatile uint32_t registers[1024] __attribute__((section(".bss.registers")));

#define OUTPUT registers[0]
#define CYCLES_LOW registers[1]
#define CYCLES_HIGH registers[2] /* A read of CYCLES_LOW latches this word. */

void board_put(char c) { OUTPUT = (uint8_t)c; }

void board_stop(void)
{
    for (;;) {}
}

void timer_set(enum timer_mode mode) { (void)mode; }

uint64_t timer_read(void)
{
    uint32_t low = CYCLES_LOW;
    return (uint64_t)CYCLES_HIGH << 32 | low;
}

void reset(void) { run_programs(); }
