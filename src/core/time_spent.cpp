#include "pyflame_vision/core/time_spent.h"

namespace pyflame_vision {

TimeSpent& time_spent() {
  thread_local TimeSpent spent;
  return spent;
}

}  // namespace pyflame_vision
