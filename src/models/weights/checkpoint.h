#pragma once

// What the values in torch's pickles mean.

#include "models/weights/pickle.h"

namespace pyflame_vision::models {

/// The bytes that one or more tensors view. They lie outside the pickle, under `key`.
struct StoredBytes {
  std::string key;
  /// The name of torch's class, such as "torch.FloatStorage".
  std::string type;
  int64_t elements;
  /// 0 if the type is unknown.
  int element_size;

  int64_t size() const { return Dims{elements, element_size}.product(); }
};

/// A tensor that is known to lie within its storage.
struct StoredTensor {
  std::string key;
  StoredBytes storage;
  DType dtype;
  int64_t offset;
  Dims shape;
  Dims strides;
};

bool is_storage(const Pickled& value);
StoredBytes describe_storage(const WeightSource& source, const Pickled& value);

/// The tensors of a state dict, or of the model in a training checkpoint.
std::vector<StoredTensor> find_weights(const WeightSource& source, const Pickled& root);

}  // namespace pyflame_vision::models
