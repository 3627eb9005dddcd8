// Embeds Python as uWSGI does: each of 24 threads keeps a state, and has frames only while it serves a
// request.
#include <Python.h>
#include <pthread.h>

static PyObject* handler;

static void* serve(void* unused) {
  PyGILState_Ensure();
  for (;;) {
    Py_XDECREF(PyObject_CallNoArgs(handler));
    PyThreadState* state = PyEval_SaveThread();
    usleep(50000);
    PyEval_RestoreThread(state);
  }
  return unused;
}

int main(void) {
  Py_Initialize();
  PyRun_SimpleString("def handle():\n  for _ in range(50_000): pass\nprint('warm', flush=True)");
  handler = PyObject_GetAttrString(PyImport_AddModule("__main__"), "handle");
  // A program that is not position-independent then holds these types in the library's place.
  if (PyCode_Check(handler) || PyUnicode_CheckExact(handler)) return 1;
  PyEval_SaveThread();
  pthread_t thread;
  for (int i = 0; i < 24; i++) pthread_create(&thread, 0, serve, 0);
  return pthread_join(thread, 0);
}
