// Each shape of frame, with a label wherever a test stops.
.macro at name
.globl \name
\name:
.endm

at start
  .cfi_startproc
  .cfi_undefined x30
  bl described
at in_start
  .cfi_endproc
  brk #0

// GCC's shape: the frame pointer is at the bottom, and the rule counts from the stack pointer.
described:
  .cfi_startproc
  paciasp
  .cfi_negate_ra_state
  stp x29, x30, [sp, #-64]!
  .cfi_def_cfa_offset 64
  .cfi_offset x29, -64
  .cfi_offset x30, -56
  mov x29, sp
  blr x0
at in_described
  ldp x29, x30, [sp], #64
  retaa
  .cfi_endproc

at leaf
  .cfi_startproc
  bl leaf
at in_leaf
  ret
  .cfi_endproc

other_link:
  .cfi_startproc
  .cfi_return_column x15
  mov x15, x30
  bl leaf
at in_other_link
  ret x15
  .cfi_endproc

// The rest have no unwind data.
at bare
  pacibsp
  sub sp, sp, #48
at bare_before_saving
  stp x19, x30, [sp, #32]
  stp d8, d9, [sp, #-16]!
  cbz x0, 1f
  bl leaf
at in_bare
  b 1f
  brk #1
1:ldp d8, d9, [sp], #16
  ldp x19, x30, [sp, #32]
  add sp, sp, #48
at bare_after_restoring
  retab

large:
  str x30, [sp, #-16]!
  mov x12, #5008
  sub sp, sp, x12
  bl leaf
at in_large
  mov x12, #5008
  add sp, sp, x12
  ldr x30, [sp], #16
  b labs

variable:
  stp x29, x30, [sp, #-32]!
  mov x29, sp
  sub sp, sp, x0
  bl leaf
at in_variable
  mov sp, x29
  ldp x29, x30, [sp], #32
  ret

// It runs on into the next function.
never_returns:
  sub sp, sp, #48
  stp x20, x30, [sp, #16]
  bl leaf
at in_never_returns
  str x30, [sp, #-16]!
  ldr x30, [sp], #16
  ret

  blr x1
at in_thread_start
  mov x8, #93
  svc #0

  nop
at signal_return
  mov x8, #139
  svc #0

at calls_library
  b labs
