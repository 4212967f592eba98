#include "pyflame_vision/transforms/draw_log.h"

#include "core/fork_safe_mutex.h"

namespace pyflame_vision::transforms {

DrawLog::Draws DrawLog::read() const {
  const auto lock = ForkSafeMutex<DrawLog>::lock();
  return draws_;
}

void DrawLog::write(Draws draws) {
  const auto lock = ForkSafeMutex<DrawLog>::lock();
  draws_.swap(draws);
}

}  // namespace pyflame_vision::transforms
