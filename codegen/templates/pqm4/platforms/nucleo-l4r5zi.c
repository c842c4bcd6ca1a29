/* This platform is the NUCLEO-L4R5ZI, with an STM32L4R5. It runs on its 16 MHz oscillator, at which flash needs no
 * wait state. LPUART1 sends on PG7, which is wired to the ST-LINK's serial port.
 * Comments in capitals give the names that the reference manual has for the bits. */
#include "harness.h"

#define CLOCK_HZ 16000000u

#define RCC_CR REGISTER(0x40021000)
#define RCC_CFGR REGISTER(0x40021008)
#define RCC_AHB2ENR REGISTER(0x4002104C)
#define RCC_APB1ENR1 REGISTER(0x40021058)
#define RCC_APB1ENR2 REGISTER(0x4002105C)
#define FLASH_ACR REGISTER(0x40022000)
#define PWR_CR2 REGISTER(0x40007004)
#define GPIOG_MODER REGISTER(0x48001800)
#define GPIOG_AFRL REGISTER(0x48001820)
#define LPUART1_CR1 REGISTER(0x40008000)
#define LPUART1_BRR REGISTER(0x4000800C)
#define LPUART1_ISR REGISTER(0x4000801C)
#define LPUART1_TDR REGISTER(0x40008028)

#define TX_PIN 7

void board_setup(void)
{
    RCC_CR |= 1u << 8;                       /* HSION */
    while (!(RCC_CR & 1u << 10)) {}          /* HSIRDY */
    RCC_CFGR = (RCC_CFGR & ~3u) | 1u;        /* SW: HSI16 */
    while ((RCC_CFGR >> 2 & 3u) != 1u) {}    /* SWS */
    FLASH_ACR = 1u << 8 | 1u << 9 | 1u << 10; /* PRFTEN, ICEN, DCEN, and LATENCY 0 */

    RCC_APB1ENR1 |= 1u << 28; /* PWREN */
    RCC_AHB2ENR |= 1u << 6;   /* GPIOGEN */
    RCC_APB1ENR2 |= 1u << 0;  /* LPUART1EN */
    (void)RCC_APB1ENR2;       /* This read waits for the clocks, which take two cycles to start. */
    PWR_CR2 |= 1u << 9;       /* IOSV connects the separate supply of port G. */

    GPIOG_AFRL = (GPIOG_AFRL & ~(15u << 4 * TX_PIN)) | 8u << 4 * TX_PIN;  /* AF8 */
    GPIOG_MODER = (GPIOG_MODER & ~(3u << 2 * TX_PIN)) | 2u << 2 * TX_PIN; /* The pin takes its alternate function. */
    LPUART1_BRR = (256 * CLOCK_HZ + BAUD / 2) / BAUD;
    LPUART1_CR1 = 1u << 0 | 1u << 3; /* UE, TE */
}

void board_put(char c)
{
    while (!(LPUART1_ISR & 1u << 7)) {} /* TXE */
    LPUART1_TDR = (uint8_t)c;
}

void board_stop(void)
{
    for (;;) {}
}
