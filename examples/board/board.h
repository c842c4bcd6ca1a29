/* What the examples need of a board. Replace this folder with your own start-up code and drivers. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The program. Its result ends QEMU: 0 for success. */
int application(void);

void board_print(const char *text);

/* A random source in the form that the KEM takes. */
int board_random(void *context, uint8_t *out, size_t length);

#ifdef __cplusplus
}
#endif

#endif
