// The main job in C++: a folder of images to shuffled, augmented, normalised batches.
// Python's DataLoader(..., shuffle=True, seed=SEED) gives the same pixels.
//
//   load_batches FOLDER SEED [OUT]     OUT receives the batches as raw float32.

#include <fstream>
#include <iostream>

#include "pyflame_vision/data/batch.h"
#include "pyflame_vision/data/folder.h"
#include "pyflame_vision/transforms.h"

namespace pfv = pyflame_vision;
namespace T = pyflame_vision::transforms;

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: load_batches FOLDER SEED [OUT]\n";
    return 2;
  }
  const pfv::data::ImageFolder folder(argv[1]);
  const uint64_t seed = std::stoull(argv[2]);
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  if (argc > 3) out.open(argv[3], std::ios::binary);

  const pfv::data::BatchJob job{T::Compose{{
      T::RandomResizedCrop{{224}},
      T::RandomHorizontalFlip{},
      T::ToTensor{},
      T::Normalize{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}},
  }}};

  constexpr size_t kBatchSize = 64;
  constexpr uint64_t kEpoch = 0;
  const std::vector<int64_t> order = pfv::data::epoch_order(std::ssize(folder.paths), seed, kEpoch);
  for (size_t start = 0; start < order.size(); start += kBatchSize) {
    std::vector<pfv::data::Input> paths;
    for (size_t i = start; i < std::min(start + kBatchSize, order.size()); ++i)
      paths.emplace_back(folder.paths[order[i]]);
    const pfv::Tensor images = job.run(paths, {seed, kEpoch, start}).stacked.value();
    std::cout << images.shape() << ", first label " << folder.labels[order[start]] << '\n';
    if (out.is_open()) out.write(images.data<char>(), images.numel() * size_of(images.dtype()));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
