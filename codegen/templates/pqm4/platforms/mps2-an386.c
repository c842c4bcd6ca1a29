/* This platform is Arm's MPS2 with the AN386 image, as QEMU emulates it. It has a 25 MHz clock and a CMSDK UART. */
#include "harness.h"

#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CTRL REGISTER(0x40004008)
#define UART_BAUDDIV REGISTER(0x40004010)
#define AIRCR REGISTER(0xE000ED0C)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR REGISTER(0xE000EDA0)

#define UART_STATE_TX_FULL 1u
#define UART_CTRL_TX_ENABLE 1u
#define AIRCR_SYSRESETREQ 0x05FA0004u

void board_setup(void)
{
    /* QEMU ignores accesses below RAM, so the MPU makes a stack overflow fault. */
    MPU_RBAR = 0x10000000 | 1u << 4; /* VALID selects region 0. */
    MPU_RASR = 27u << 1 | 1u;        /* The region has 2^28 bytes, allows no access, and is enabled. */
    MPU_CTRL = 1u << 2 | 1u;         /* PRIVDEFENA keeps the default map elsewhere, and ENABLE starts the MPU. */

    UART_BAUDDIV = 25000000 / BAUD;
    UART_CTRL = UART_CTRL_TX_ENABLE;
}

void board_put(char c)
{
    UART_DATA = (uint8_t)c;
    while (UART_STATE & UART_STATE_TX_FULL) {}
}

/* Under -no-reboot, a reset ends QEMU. */
void board_stop(void)
{
    AIRCR = AIRCR_SYSRESETREQ;
    for (;;) {}
}
