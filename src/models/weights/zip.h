#pragma once

#include <map>

#include "models/weights/weight_source.h"

namespace pyflame_vision::models {

/// The members of a zip or zip64 archive, each read on request and checked against its CRC.
class ZipArchive {
 public:
  explicit ZipArchive(const WeightSource& source);

  struct Member {
    int64_t method;
    uint32_t crc;
    int64_t size;
    int64_t packed_size;
    int64_t header_offset;
  };
  const std::map<std::string, Member>& members() const { return members_; }

  /// A member as a 1-D uint8 tensor. Errors call it `what`.
  Tensor read(const std::string& name, std::string_view what) const;

 private:
  const WeightSource& source_;
  std::map<std::string, Member> members_;
};

}  // namespace pyflame_vision::models
