/* A generated folder may need these two library functions. They serve an image that has no C library. */
#include <stddef.h>

#define SUPPORT(name) __attribute__((weak, section(".support." #name))) name

void *SUPPORT(memcpy)(void *to, const void *from, size_t size)
{
    volatile unsigned char *t = to; /* Without volatile, the loop would be compiled to a call of memcpy. */
    const unsigned char *f = from;
    while (size--) *t++ = *f++;
    return to;
}

void *SUPPORT(memset)(void *to, int byte, size_t size)
{
    volatile unsigned char *t = to;
    while (size--) *t++ = (unsigned char)byte;
    return to;
}

#define EABI(aligned) \
    void SUPPORT(__aeabi_memcpy##aligned)(void *to, const void *from, size_t size) { memcpy(to, from, size); } \
    void SUPPORT(__aeabi_memset##aligned)(void *to, size_t size, int byte) { memset(to, byte, size); } \
    void SUPPORT(__aeabi_memclr##aligned)(void *to, size_t size) { memset(to, 0, size); }
EABI()
EABI(4)
EABI(8)
