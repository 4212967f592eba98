#include "pyflame_vision/transforms/draw_log.h"

#include "core/fork_safe_mutex.h"

namespace pyflame_vision::transforms {

DrawLog::Draws DrawLog::read() const {
  const auto lock = ForkSafeMutex<DrawLog>::lock();
  Draws draws;
  for (const auto& [name, value] : notes_) draws[name].push_back(value);
  return draws;
}

void DrawLog::write(Notes notes) {
  const auto lock = ForkSafeMutex<DrawLog>::lock();
  notes_.swap(notes);
}

}  // namespace pyflame_vision::transforms
