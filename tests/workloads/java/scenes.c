// The C half of the scene "native".
#include <jni.h>

__attribute__((noinline)) void work_in_c(void) {
  for (volatile int i = 0; i < 10000; i++) {
  }
}

JNIEXPORT void JNICALL Java_Scenes_enterC(JNIEnv* java, jclass scenes) {
  static jmethodID called_back;
  if (!called_back) called_back = (*java)->GetStaticMethodID(java, scenes, "calledBack", "()V");
  work_in_c();
  (*java)->CallStaticVoidMethod(java, scenes, called_back);
  (*java)->ExceptionCheck(java);
  __asm__ volatile("");  // no tail call
}
