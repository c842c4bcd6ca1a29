/* This file handles what every Cortex-M4 has: start-up, faults and the SysTick timer. */
#include "harness.h"

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define ICSR REGISTER(0xE000ED04)
#define CPACR REGISTER(0xE000ED88)

#define SYST_CSR_INTERRUPT_ON_CORE_CLOCK 7u
#define ICSR_PENDSTSET (1u << 26)
#define TIMER_MASK 0xFFFFFFu
#define DISTURB_PERIOD 499 /* The period is a prime, so that the interrupts keep step with no loop. */

extern uint32_t stack_top[], bss_end[];

static volatile uint32_t wraps;

/* The SysTick handler counts the timer's wraps. It also overwrites the registers that any handler may use, and some
 * stack, to expose code that keeps data below its stack pointer. */
static void tick(void)
{
    volatile uint32_t litter[8];
    for (size_t i = 0; i < COUNT(litter); i++) litter[i] = wraps;
    __asm__ volatile("mvns r0, r0; mvns r1, r1; mvns r2, r2; mvns r3, r3; mvn r12, r12"
                     :
                     :
                     : "r0", "r1", "r2", "r3", "r12", "cc");
#ifdef __ARM_FP
    __asm__ volatile("vldm %0, {s0-s7}; vldm %0, {s8-s15}"
                     :
                     : "r"(litter)
                     : "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "memory");
#endif
    wraps++;
}

void timer_set(enum timer_mode mode)
{
    SYST_CSR = 0;
    SYST_RVR = mode == TIMER_DISTURB ? DISTURB_PERIOD - 1 : TIMER_MASK;
    SYST_CVR = 0;
    if (mode != TIMER_OFF) SYST_CSR = SYST_CSR_INTERRUPT_ON_CORE_CLOCK;
}

/* The counter runs down and interrupts at zero. A reading is taken again if a wrap came near it. */
uint64_t timer_read(void)
{
    uint32_t high, low;
    do {
        high = wraps;
        low = -SYST_CVR & TIMER_MASK;
    } while (ICSR & ICSR_PENDSTSET || high != wraps);
    return (uint64_t)high << 24 | low;
}

__attribute__((used)) void report_fault(void)
{
    send("\nHardFault_Handler");
    board_stop();
}

/* A bad stack pointer may have caused the fault, so the handler resets it before it calls any C. */
__attribute__((naked)) static void fault(void)
{
    __asm__("movw r0, #:lower16:stack_top; movt r0, #:upper16:stack_top; mov sp, r0; b report_fault");
}

void reset(void)
{
#ifdef __ARM_FP
    CPACR |= 0xFu << 20; /* This turns the FPU on. */
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
    for (volatile uint32_t *word = stack_top; word < bss_end; word++) *word = 0;
    board_setup();
    run_programs();
    board_stop();
}

/* Faults of every kind escalate to HardFault, since none is enabled. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
} vectors = {stack_top, reset, fault, fault, {0}, tick};
