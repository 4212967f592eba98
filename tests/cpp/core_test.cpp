#include <sys/wait.h>

#include <atomic>
#include <random>
#include <thread>

#include "fixtures.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::testing {
namespace {

int64_t parallel_sum(int64_t count) {
  std::atomic<int64_t> sum = 0;
  parallel_for(count, [&](int64_t i) { parallel_for(2, [&](int64_t j) { sum += i * j; }); });
  return sum;
}

TEST(Errors, NamesStayText) {
  const std::string name = "é猫\n\x1b\x7f\xc2\x9b", shown = R"(é猫\n\x1b\x7f\x9b)";
  EXPECT_EQ(DecodeError(name).what(), shown);
  EXPECT_EQ(TypeError(name).what(), shown);
  EXPECT_TRUE(std::string(FileError(ENOENT, name).what()).starts_with(shown));
  EXPECT_EQ(FileError(ENOENT, name).path, name);
}

TEST(Threads, TheErrorOfTheLowestIndexIsRethrown) {
  try {
    parallel_for(100, [](int64_t i) {
      if (i >= 7) throw std::runtime_error(std::to_string(i));
    });
    FAIL() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "7");
  }
}

TEST(Threads, AForkWhileThePoolWorksLeavesTheChildAPool) {
  const int threads = get_num_threads();
  set_num_threads(4);
  std::atomic<bool> done = false;
  const auto work = [] {
    const Image image(Tensor::empty({3, 300, 300}, DType::uint8));
    evaluate(transforms::Transform(transforms::RandomResizedCrop{{8, 8}})(image));
    return parallel_sum(100) == 4950;
  };
  std::thread busy([&] {
    while (!done) EXPECT_TRUE(work());
  });
  for (int round = 0; round < 50; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(work() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
  busy.join();
  set_num_threads(threads);
}

TEST(Random, TheGeneratorIsTheStandardMt19937) {
  Generator ours(123);
  std::mt19937 standard(123);
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(ours.next_word(), standard());
}

TEST(Tensor, ViewsShareMemoryAndCheckTheirBounds) {
  Generator random(0);
  const Tensor tensor = noise({2, 3, 4}, DType::float32, random);
  const Tensor view = tensor.move_axis(-1, 0).narrow(0, 1, 2).select(1, 1);
  EXPECT_EQ(view.shape(), (Dims{2, 3}));
  EXPECT_FALSE(view.is_contiguous());
  EXPECT_EQ(view.clone().at({1, 2}), tensor.at({1, 2, 2}));
  EXPECT_THROW(tensor.narrow(1, 2, 2), ValidationError);
  EXPECT_THROW(tensor.select(3, 0), ValidationError);
}

TEST(Evaluate, AWrongOutIsRefusedAndAnOverlappingOneIsRight) {
  Generator random(0);
  const Tensor pixels = noise({1, 9, 9}, DType::uint8, random);
  const Image flipped = transforms::Transform(transforms::VerticalFlip{})(Image(pixels));
  EXPECT_THROW(evaluate_into(flipped, Tensor::empty({1, 9, 8}, DType::uint8)), ValidationError);
  EXPECT_THROW(evaluate_into(flipped, Tensor::empty({1, 9, 9}, DType::int8)), ValidationError);
  const Tensor want = evaluate(flipped);
  evaluate_into(flipped, pixels);
  EXPECT_TRUE(same_bits(pixels, want));
}

}  // namespace
}  // namespace pyflame_vision::testing
