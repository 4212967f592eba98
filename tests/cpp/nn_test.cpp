#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "pyflame_vision/models/models.h"
#include "pyflame_vision/nn/layers.h"

namespace pyflame_vision::nn {
namespace {

Tensor full_of(const Dims& shape, float value) {
  Tensor tensor = Tensor::empty(shape, DType::float32);
  std::fill_n(tensor.data<float>(), tensor.numel(), value);
  return tensor;
}

class Residual final : public Module {
 public:
  Residual() : Module("Residual") { add("conv", Conv2d(1, 1, {3, 3}, {.padding = {1, 1}})); }
  Value forward(const Value& x) const override { return x + call("conv", x); }
};

TEST(Modules, OnesOwnComputesAndPlansAgainAfterAChange) {
  const ModulePtr model = Sequential({std::make_shared<Residual>(), ReLU6()});
  const Tensor x = full_of({1, 1, 4, 4}, 1);
  for (const float bias : {0.5F, -1.0F}) {
    model->load_state_dict(
        {{"0.conv.weight", full_of({1, 1, 3, 3}, 1)}, {"0.conv.bias", full_of({1}, bias)}});
    EXPECT_EQ((*model)(x).at({0, 0, 0, 0}), 5 + bias);
    EXPECT_EQ((*model)(x).at({0, 0, 1, 1}), 6);
  }
  EXPECT_THROW(model->load_state_dict({}), ValidationError);
  EXPECT_NE(concat(*model).find("(conv): Conv2d(in_channels=1"), std::string::npos);
}

TEST(Modules, ModelsInferShapesAndLoseTheirHeads) {
  const Value input = Value::input({2, 3, 224, 224});
  for (const auto& [name, width] : {std::pair{"wide_resnet50_2", 2048},
                                    {"efficientnet_b2", 1408},
                                    {"mobilenet_v2", 1280},
                                    {"mobilenet_v3_small", 1024},
                                    {"convnext_base", 1024},
                                    {"vit_l_32", 1024}}) {
    const ModulePtr model = models::get_model(name, 7);
    EXPECT_EQ(model->forward(input).shape(), (Dims{2, 7}));
    models::remove_fc(*model);
    EXPECT_EQ(model->forward(input).shape(), (Dims{2, width}));
  }
  EXPECT_THROW(models::get_model("alexnet"), ValidationError);
}

TEST(Modules, ThreadsShareAModel) {
  const ModulePtr model = models::get_model("mobilenet_v3_small");
  const Tensor x = full_of({1, 3, 33, 40}, 0.5F);
  std::array<double, 4> logits{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(logits.size());
    for (double& logit : logits) threads.emplace_back([&] { logit = (*model)(x).at({0, 9}); });
  }
  EXPECT_EQ(std::count(logits.begin(), logits.end(), (*model)(x).at({0, 9})), 4);
  EXPECT_EQ(model->forward_features(x).back().shape(), (Dims{1, 576, 2, 2}));
}

}  // namespace
}  // namespace pyflame_vision::nn
