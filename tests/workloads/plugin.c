// A library for shapes.c to load. Tests build it with different names for INNER.
__attribute__((noipa)) static void INNER(void (*work)(void)) { work(); }

void enter(void (*work)(void)) { INNER(work); }
