#pragma once

// Offsets in the runtime's g and m, the same from Go 1.18 to 1.26 but for m.curg, which moved in 1.25.
enum { G_STACK_LOW = 0, G_STACK_HIGH = 8, G_M = 48, G_SCHED_SP = 56, G_SCHED_PC = 64 };
enum { M_G0 = 0, M_CURG = 184, M_CURG_BEFORE_1_25 = 192 };
