// A native addon that works for a while and then calls back into JavaScript.
#include <node_api.h>

__attribute__((noinline)) static void addon_spin(void) {
  for (volatile int turn = 0; turn < 100000; turn++) {
  }
}

static napi_value addon_call_back(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value callback, receiver, result = NULL;
  napi_get_cb_info(env, info, &count, &callback, &receiver, NULL);
  addon_spin();
  napi_call_function(env, receiver, callback, 0, NULL, &result);
  return result;
}

NAPI_MODULE_INIT() {
  napi_value function;
  napi_create_function(env, "callBack", NAPI_AUTO_LENGTH, addon_call_back, NULL, &function);
  napi_set_named_property(env, exports, "callBack", function);
  return exports;
}
