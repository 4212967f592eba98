#include <bit>
#include <numeric>
#include <span>
#include <sstream>

#include "passes/plan.h"

namespace pyflame_vision::passes {
namespace {

using graph::AffineForm;
using graph::Arithmetic;
using graph::ImageSpec;
using graph::LookupTable;
using graph::Node;
using graph::Point;

// Beyond this, the tables would not stay in the first-level cache.
constexpr int kMostTableChannels = 16;

using Run = std::span<const Node>;

template <class Op>
const Op* op_of(const Node& node) {
  return std::get_if<Op>(&std::get<Point>(node).op);
}

// The longest run of per-channel points at the front that ends in a dtype that tables hold.
Run foldable_prefix(Run nodes, ImageSpec spec) {
  if (spec.dtype != DType::uint8 || spec.channels > kMostTableChannels) return {};
  size_t to_bytes = 0;
  size_t to_floats = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto* point = std::get_if<Point>(&nodes[i]);
    if (point == nullptr || !point->is_per_channel()) break;
    spec = point->output(spec);
    if (spec.dtype == DType::uint8) to_bytes = i + 1;
    if (spec.dtype == DType::float32) to_floats = i + 1;
  }
  // A table of bytes and then arithmetic beat one gather of floats, so the run is cut there.
  return nodes.first(to_bytes != 0 ? to_bytes : to_floats);
}

// A candidate for "cast, scale, shift, scale". The caller checks it against the table.
AffineForm guess_form(Run run, int channel) {
  using enum Arithmetic::Operator;
  AffineForm form;
  bool scaled_or_shifted = false;
  for (const Node& node : run) {
    const auto* step = op_of<Arithmetic>(node);
    if (step == nullptr) continue;
    const double constant = static_cast<float>(step->constant(channel));
    if (step->op == add || step->op == subtract) {
      form.offset = static_cast<float>(step->op == add ? constant : -constant);
    } else {
      const double factor = step->op == multiply ? constant : 1 / constant;
      const auto high = static_cast<float>(factor);
      (scaled_or_shifted ? form.gain_high : form.scale_high) = high;
      (scaled_or_shifted ? form.gain_low : form.scale_low) = static_cast<float>(factor - high);
    }
    scaled_or_shifted = true;
  }
  return form;
}

std::vector<AffineForm> exact_forms(Run run, const LookupTable& table) {
  std::vector<AffineForm> forms;
  for (const auto& entries : table.channels) {
    forms.push_back(guess_form(run, static_cast<int>(forms.size())));
    for (int level = 0; level < LookupTable::kEntries; ++level) {
      const float computed = forms.back()(static_cast<float>(level));
      if (std::bit_cast<uint32_t>(computed) != std::bit_cast<uint32_t>(entries[level])) return {};
    }
  }
  return forms;
}

bool treats_channels_alike(const Node& node) {
  const auto* arithmetic = op_of<Arithmetic>(node);
  return arithmetic != nullptr ? arithmetic->constants.size() == 1
                               : op_of<graph::Lookup>(node) == nullptr;
}

std::string name_of_run(Run run) {
  std::ostringstream name;
  for (const Node& node : run) name << (&node == run.data() ? "" : ", ") << node;
  return std::move(name).str();
}

LookupTable build_table(Run run, ImageSpec spec) {
  // One channel stands for all, until an op tells them apart.
  std::vector<std::array<double, LookupTable::kEntries>> values(1);
  std::iota(values[0].begin(), values[0].end(), 0);
  for (const Node& node : run) {
    const auto& point = std::get<Point>(node);
    if (!treats_channels_alike(node)) values.resize(spec.channels, values[0]);
    std::visit(
        [&]<class Op>(const Op& op) {
          if constexpr (graph::PerChannel<Op>)
            for (int c = 0; c < std::ssize(values); ++c)
              for (double& value : values[c]) value = op.map(value, c, spec.dtype);
        },
        point.op);
    spec = point.output(spec);
  }

  LookupTable table{spec.dtype, {}, {}, [nodes = std::vector(run.begin(), run.end())] {
                      return name_of_run(nodes);
                    }};
  table.channels.reserve(spec.channels);
  for (const auto& entries : values)
    std::copy(entries.begin(), entries.end(), table.channels.emplace_back().begin());
  table.channels.resize(spec.channels, table.channels[0]);
  if (spec.dtype == DType::float32) table.forms = exact_forms(run, table);
  return table;
}

Point fold(Run run, const ImageSpec& input) {
  graph::CacheKey key("points");
  key.add(input.channels);
  for (const Node& node : run) {
    const auto& op = std::get<Point>(node).op;
    key.add(static_cast<uint8_t>(op.index()));
    std::visit(
        [&]<class Op>(const Op& each) {
          if constexpr (graph::PerChannel<Op>) each.identify(key);
        },
        op);
  }
  return {graph::Lookup{
      graph::PlanCache::get<LookupTable>(key, [&] { return build_table(run, input); })}};
}

}  // namespace

void fold_points(std::vector<Node>& nodes, const ImageSpec& input) {
  std::vector<Node> folded;
  folded.reserve(nodes.size());
  ImageSpec spec = input;
  for (size_t i = 0; i < nodes.size();) {
    const Run run = foldable_prefix(Run(nodes).subspan(i), spec);
    const bool worth_folding =
        run.size() > 1 ||
        (run.size() == 1 && !op_of<graph::Lookup>(run[0]) && !op_of<graph::Cast>(run[0]));
    folded.push_back(worth_folding ? fold(run, spec) : std::move(nodes[i]));
    spec = graph::output_of(folded.back(), spec);
    i += worth_folding ? run.size() : 1;
  }
  nodes = std::move(folded);
}

}  // namespace pyflame_vision::passes
