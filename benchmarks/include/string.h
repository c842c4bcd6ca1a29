/* The x86 probes are built without a C library, and this is all that they need of its string.h. */
#include <stddef.h>

void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
