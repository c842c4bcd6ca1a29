/* This platform is the STM32F4 Discovery, with an STM32F407. It stays on the 16 MHz oscillator that it starts on,
 * at which flash needs no wait state. USART2 sends on PA2, which needs a serial adapter.
 * Comments in capitals give the names that the reference manual has for the bits. */
#include "harness.h"

#define CLOCK_HZ 16000000u

#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define FLASH_ACR REGISTER(0x40023C00)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)
#define USART2_SR REGISTER(0x40004400)
#define USART2_DR REGISTER(0x40004404)
#define USART2_BRR REGISTER(0x40004408)
#define USART2_CR1 REGISTER(0x4000440C)

#define TX_PIN 2

void board_setup(void)
{
    FLASH_ACR = 1u << 8 | 1u << 9 | 1u << 10; /* PRFTEN, ICEN, DCEN, and LATENCY 0 */

    RCC_AHB1ENR |= 1u << 0;  /* GPIOAEN */
    RCC_APB1ENR |= 1u << 17; /* USART2EN */
    (void)RCC_APB1ENR;       /* This read waits for the clocks, which take two cycles to start. */

    GPIOA_AFRL = (GPIOA_AFRL & ~(15u << 4 * TX_PIN)) | 7u << 4 * TX_PIN;  /* AF7 */
    GPIOA_MODER = (GPIOA_MODER & ~(3u << 2 * TX_PIN)) | 2u << 2 * TX_PIN; /* The pin takes its alternate function. */
    USART2_BRR = (CLOCK_HZ + BAUD / 2) / BAUD;
    USART2_CR1 = 1u << 13 | 1u << 3; /* UE, TE */
}

void board_put(char c)
{
    while (!(USART2_SR & 1u << 7)) {} /* TXE */
    USART2_DR = (uint8_t)c;
}

void board_stop(void)
{
    for (;;) {}
}
