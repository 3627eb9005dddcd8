#pragma once

// Offsets in the runtime's g and m, the same from Go 1.18 to 1.26 but for two that moved in 1.25.
enum { G_STACK_LOW = 0, G_STACK_HIGH = 8, G_M = 48, G_SCHED_SP = 56, G_SCHED_PC = 64 };
enum { G_SCHED_LINK = 88, G_SCHED_LINK_BEFORE_1_25 = 96 };
enum { M_G0 = 0, M_CURG = 184, M_CURG_BEFORE_1_25 = 192 };
