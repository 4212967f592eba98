// What threads may share. Each result is compared with one thread's, and ThreadSanitizer watches.

#include <filesystem>
#include <latch>
#include <thread>

#include "fixtures.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/data/batch.h"
#include "pyflame_vision/graph/plan_cache.h"
#include "pyflame_vision/io/write.h"
#include "pyflame_vision/models/models.h"

namespace pyflame_vision::testing {
namespace {

class Sharing : public ::testing::Test {
 protected:
  static constexpr int kThreads = 8;

  void SetUp() override {
    set_num_threads(4);
    std::filesystem::create_directory(folder);
  }
  void TearDown() override {
    set_num_threads(pool_size_);
    std::filesystem::remove_all(folder);
  }

  static void at_once(const std::function<void(int)>& work) {
    std::latch start(kThreads);
    std::vector<std::jthread> threads(kThreads);
    for (int i = 0; i < kThreads; ++i)
      threads[i] = std::jthread([&, i] {
        start.arrive_and_wait();
        EXPECT_NO_THROW(work(i));
      });
  }

  static transforms::Transform training() {
    using namespace transforms;
    return Compose{{RandomResizedCrop{{24, 24}}, RandomHorizontalFlip{}, TrivialAugmentWide{},
                    ToTensor{}, Normalize{{0.5}, {0.25}}}};
  }

  Generator random{0};
  const std::string folder = concat(::testing::TempDir(), "sharing_test_", getpid());

 private:
  const int pool_size_ = get_num_threads();
};

TEST_F(Sharing, OnePipelineWhileThePlanCacheIsCleared) {
  const transforms::Transform pipeline = training();
  const Image image(noise({60, 70, 3}, DType::uint8, random), Kind::picture, "RGB");
  const auto result = [&](int number) {
    SampleStream draws(0, 0, number);
    return evaluate(pipeline(image, draws));
  };
  std::vector<Tensor> want;
  while (want.size() < 40) want.push_back(result(static_cast<int>(want.size())));
  at_once([&](int thread) {
    for (int number = 0; number < std::ssize(want); ++number) {
      if (number % kThreads == thread) graph::PlanCache::clear();
      EXPECT_TRUE(same_bits(result(number), want[number]));
      EXPECT_EQ(evaluate(pipeline(image)).shape(), want[0].shape());  // The default generator.
    }
  });
}

TEST_F(Sharing, ThePoolAndItsBlocksAmongCallers) {
  const transforms::Transform shrink = transforms::Resize{{200, 220}};
  const Image image = shrink(Image(noise({3, 700, 600}, DType::uint8, random)));
  const Tensor want = evaluate(image);
  at_once([&](int) {
    for (int round = 0; round < 2; ++round) {
      const Tensor got = evaluate(image);
      EXPECT_EQ(std::memcmp(got.bytes(), want.bytes(), want.numel()), 0);
    }
  });
}

TEST_F(Sharing, OneBatchJobAndItsDecodedCache) {
  std::vector<data::Input> files;
  for (int i = 0; i < 12; ++i) {
    const std::string path = concat(folder, '/', i);
    io::write_image(noise({3, 40 + i, 50}, DType::uint8, random), path,
                    static_cast<io::ImageFormat>(i % 3));
    files.emplace_back(path);
  }
  files.emplace_back(folder + "/missing");
  const data::BatchOptions options{.skip_errors = true};
  const data::Batch want = data::BatchJob{training()}.run(files, {}, options);
  const auto cache = std::make_shared<data::DecodedCache>(folder, 1 << 20);
  const data::BatchJob job{training(), {.cache = cache}};
  at_once([&](int thread) {
    for (int round = 0; round < 4; ++round) {
      if (thread == 0 && round == 2) cache->clear();
      const data::Batch got = job.run(files, {}, options);
      EXPECT_EQ(got.skipped.size(), 1);
      EXPECT_TRUE(same_bits(got.stacked.value(), want.stacked.value()));
    }
  });
  EXPECT_GT(cache->info().hits, 0);
}

}  // namespace
}  // namespace pyflame_vision::testing
