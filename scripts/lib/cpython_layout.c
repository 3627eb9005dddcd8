// Prints one row of node-agent/runtimes/cpython/layouts.inc, from the headers that it is compiled against.
#define Py_BUILD_CORE 1
// clang-format off
#include <Python.h>
#include <stddef.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
// clang-format on
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_frame.h>
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define VALUE(name, value) printf("  ." #name " = %d,\n", (int)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
// From 3.13 on the interpreter publishes its offsets, which may then change in any release.
#define PUBLISHED(name, member) \
  printf("  ." #name " = kPublishedAt + %zu,\n", offsetof(_Py_DebugOffsets, member))

static int kind_shift(void) {
  PyASCIIObject text = {.state.kind = 1};
  unsigned bits;
  memcpy(&bits, &text.state, sizeof(bits));
  return __builtin_ctz(bits);
}

int main(void) {
#ifdef Py_GIL_DISABLED
  printf("{%d, true, {\n", PY_MINOR_VERSION);
#else
  printf("{%d, false, {\n", PY_MINOR_VERSION);
#endif
#if PY_MINOR_VERSION >= 13
  PUBLISHED(runtime_interpreters, runtime_state.interpreters_head);
  PUBLISHED(interpreter_next, interpreter_state.next);
  PUBLISHED(interpreter_threads, interpreter_state.threads_head);
  PUBLISHED(thread_next, thread_state.next);
  PUBLISHED(thread_id, thread_state.thread_id);
  PUBLISHED(thread_frame, thread_state.current_frame);
  PUBLISHED(frame_previous, interpreter_frame.previous);
  PUBLISHED(frame_code, interpreter_frame.executable);
  PUBLISHED(frame_instruction, interpreter_frame.instr_ptr);
  PUBLISHED(frame_owner, interpreter_frame.owner);
  PUBLISHED(code_name, code_object.qualname);
  PUBLISHED(code_file, code_object.filename);
  PUBLISHED(code_lines, code_object.linetable);
  PUBLISHED(code_first_line, code_object.firstlineno);
  PUBLISHED(code_instructions, code_object.co_code_adaptive);
#elif PY_MINOR_VERSION >= 11
  FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
  FIELD(interpreter_next, PyInterpreterState, next);
  FIELD(interpreter_threads, PyInterpreterState, threads.head);
  FIELD(thread_next, PyThreadState, next);
  FIELD(thread_id, PyThreadState, thread_id);
  FIELD(thread_frame, PyThreadState, cframe);
  VALUE(thread_has_cframe, 1);
  FIELD(cframe_frame, _PyCFrame, current_frame);
  FIELD(cframe_previous, _PyCFrame, previous);
  FIELD(frame_previous, _PyInterpreterFrame, previous);
  FIELD(frame_code, _PyInterpreterFrame, f_code);
  FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#if PY_MINOR_VERSION == 11
  FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
#else
  FIELD(frame_owner, _PyInterpreterFrame, owner);
#endif
  FIELD(code_name, PyCodeObject, co_qualname);
  FIELD(code_file, PyCodeObject, co_filename);
  FIELD(code_lines, PyCodeObject, co_linetable);
  FIELD(code_first_line, PyCodeObject, co_firstlineno);
  FIELD(code_instructions, PyCodeObject, co_code_adaptive);
#else
  FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
  FIELD(interpreter_next, PyInterpreterState, next);
  FIELD(interpreter_threads, PyInterpreterState, tstate_head);
  FIELD(thread_next, PyThreadState, next);
  FIELD(thread_id, PyThreadState, thread_id);
  FIELD(thread_frame, PyThreadState, frame);
  FIELD(frame_previous, PyFrameObject, f_back);
  FIELD(frame_code, PyFrameObject, f_code);
  FIELD(frame_instruction, PyFrameObject, f_lasti);
  FIELD(code_name, PyCodeObject, co_name);
  FIELD(code_file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION == 10
  FIELD(code_lines, PyCodeObject, co_linetable);
#else
  FIELD(code_lines, PyCodeObject, co_lnotab);
#endif
  FIELD(code_first_line, PyCodeObject, co_firstlineno);
#endif
  FIELD(bytes_size, PyVarObject, ob_size);
  FIELD(bytes_data, PyBytesObject, ob_sval);
  FIELD(text_length, PyASCIIObject, length);
  FIELD(text_state, PyASCIIObject, state);
  VALUE(text_kind_shift, kind_shift());
  VALUE(text_ascii_data, sizeof(PyASCIIObject));
  VALUE(text_other_data, sizeof(PyCompactUnicodeObject));
#if PY_MINOR_VERSION >= 14
  printf("}, {\n");
  PUBLISHED(frame, gen_object.gi_iframe);
  PUBLISHED(state, gen_object.gi_frame_state);
  PUBLISHED(stack_pointer, interpreter_frame.stackpointer);
  VALUE(first_suspended, FRAME_SUSPENDED);
  VALUE(executing, FRAME_EXECUTING);
#endif
  printf("}},\n");
}
