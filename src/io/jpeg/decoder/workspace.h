#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace pyflame_vision::io::jpeg {

/// Uninitialised memory, aligned to 64 bytes. A thread keeps the latest of each use, up to a
/// megabyte, since a small file's pages would take longer to fault in than to decode.
class Workspace {
 public:
  enum class Use : uint8_t { codes, blocks, batches, masks, samples };

  Workspace() = default;
  Workspace(Use use, size_t bytes);
  Workspace(Workspace&&) = default;
  Workspace& operator=(Workspace&&) = default;
  ~Workspace();

  size_t size() const { return size_; }
  template <class T>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  Use use_{};
  size_t size_ = 0;
  std::shared_ptr<void> memory_;
};

}  // namespace pyflame_vision::io::jpeg
