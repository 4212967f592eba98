#pragma once

// Once Python has begun to exit, it ends any thread that asks for the GIL by unwinding its stack.
// Through a destructor that would abort the process, so these guards park the thread instead.

#include <unistd.h>

#include "bindings.h"

namespace pyflame_vision::python {

template <class Take>
void take_gil_or_park(Take take) noexcept {
  struct ParkIfUnwound {
    ~ParkIfUnwound() {
      while (!taken) pause();
    }
    bool taken = false;
  };
  // Not noexcept itself, so that the unwinding reaches the destructor above.
  [&]() __attribute__((noinline)) {
    ParkIfUnwound guard;
    take();
    guard.taken = true;
  }
  ();
}

class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil() {
    take_gil_or_park([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

class AcquireGil {
 public:
  AcquireGil() {
    take_gil_or_park([this] { state_ = PyGILState_Ensure(); });
  }
  AcquireGil(const AcquireGil&) = delete;
  AcquireGil& operator=(const AcquireGil&) = delete;
  ~AcquireGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

/// A reference that may be copied and dropped without the GIL.
inline std::shared_ptr<PyObject> shared_reference(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            const AcquireGil gil;
            Py_DECREF(held);
          }};
}

}  // namespace pyflame_vision::python
