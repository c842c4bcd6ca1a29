/* Declares the watch on divisions of divisions.c for driver.c. */
#include <stddef.h>
#include <stdint.h>

/* HostDivision in ../divisions.py has the same fields, and says what they mean. */
typedef struct { int64_t address, length, width, in_memory, base, index_register, scale, displacement; } division;

/* Watches these divisions of the library at `base` from now on. `table` must stay allocated.
 * Returns the address of the first division's copy, which the others follow, or zero if the system refuses. */
uintptr_t watch_divisions(uintptr_t base, const division *table, size_t count);

/* Returns a digest for each division of all the operands that it has had, and stores the size of the array in bytes.
 * The caller may zero the array to start afresh. */
uint64_t *division_digests(size_t *size);
