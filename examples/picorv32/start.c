/* What a program needs when there is no C library. */
#include <stddef.h>

/* The stack starts at the top of the RAM. Writing main's result to 0x10000004 ends the simulation. */
__asm__(".section .start, \"ax\"\n"
        ".global _start\n"
        "_start: li sp, 0x40000\n"
        "        call main\n"
        "        li t0, 0x10000004\n"
        "        sw a0, 0(t0)\n"
        "1:      j 1b\n"
        ".text\n");

/* A compiler may call these two for any loop that fills or copies. */
void *memset(void *to, int value, size_t count) {
    volatile char *byte = to;
    while (count--) *byte++ = (char)value;
    return to;
}

void *memcpy(void *to, const void *from, size_t count) {
    volatile char *byte = to;
    const char *source = from;
    while (count--) *byte++ = *source++;
    return to;
}
