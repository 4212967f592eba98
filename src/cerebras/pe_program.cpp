#include "cerebras/pe_program.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "cerebras/templates.h"
#include "csl/syntax/lexer.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::cerebras {
namespace {

/// What a third party measured with `cslc` for a program that only copies to and from the host.
constexpr int64_t kRuntimeBytes = 4176;
/// No function is recursive, or has a local array.
constexpr int64_t kStackBytes = 1024;
/// For each name, number, operator and branch in a function: one and a half 32-bit instructions.
constexpr int64_t kBytesPerWord = 6;

constexpr std::string_view kKernelFiles[] = {
    "numbers.csl",  "strips.csl", "rounding.csl", "exact.csl",  "remap.csl",
    "exchange.csl", "filter.csl", "warp.csl",     "cast.csl",   "point.csl",
    "power.csl",    "color.csl",  "hue.csl",      "reduce.csl", "nms.csl"};

bool becomes_code(const csl::Token& token) {
  constexpr std::string_view kFree[] = {"(",    ")",  "[",   "]",   "{",   "}",   ",",    ";",
                                        ":",    ".",  "|",   "=",   "var", "fn",  "task", "else",
                                        "void", "i8", "i16", "u16", "i32", "f32", "bool"};
  return token.kind != csl::Token::kEnd && std::ranges::count(kFree, token.text) == 0;
}

/// A template's text between two blank lines at the top level, such as a function with its comment.
struct Paragraph {
  Paragraph(std::string_view in_file, std::string_view whole) : file(in_file), text(whole) {
    const std::vector<csl::Token> tokens = csl::tokenize(file, text);
    int depth = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view word = tokens[i].text;
      depth += word == "{" ? 1 : word == "}" ? -1 : 0;
      if (tokens[i].kind == csl::Token::kName) mentioned.insert(word);
      if (depth == 0 && (word == "fn" || word == "task" || word == "var" || word == "const"))
        defined.push_back(tokens[i + 1].text);
    }
    if (tokens[0].text == "fn" || tokens[0].text == "task")
      words = std::ranges::count_if(tokens, becomes_code);
  }

  std::string_view file;
  std::string_view text;
  std::vector<std::string_view> defined;
  std::set<std::string_view> mentioned;
  int64_t words = 0;
};

void add_paragraphs(std::string_view file, std::vector<Paragraph>& to) {
  std::string_view rest = template_file(file);
  PYFLAME_VISION_ASSERT(!rest.empty());
  size_t end = 0;
  while ((end = rest.find("\n\n", end)) != std::string_view::npos) {
    end += 2;
    if (rest.substr(end).starts_with(' ')) continue;
    to.emplace_back(file, rest.substr(0, end - 1));
    rest.remove_prefix(std::exchange(end, 0));
  }
  to.emplace_back(file, rest);
}

std::vector<Paragraph> paragraphs_of(std::span<const std::string_view> files) {
  std::vector<Paragraph> all;
  for (const std::string_view file : files) add_paragraphs(file, all);
  return all;
}

/// A paragraph that defines nothing, a heading or a `comptime` block, comes with any of its file.
std::vector<const Paragraph*> paragraphs_used_by(const KernelSet& kernels) {
  static const std::vector<Paragraph> all = paragraphs_of(kKernelFiles);
  std::set<std::string_view> names, files;
  for (size_t i = 1; i < kernels.size(); ++i)
    if (kernels[i]) names.insert(kKernels[i].name);
  std::vector<const Paragraph*> used;
  for (size_t before = SIZE_MAX; before != used.size();) {
    before = used.size();
    used.clear();
    for (const Paragraph& part : all) {
      const auto is_named = [&](std::string_view name) { return names.contains(name); };
      if (part.defined.empty() ? !files.contains(part.file)
                               : std::ranges::none_of(part.defined, is_named))
        continue;
      used.push_back(&part);
      files.insert(part.file);
      names.insert(part.mentioned.begin(), part.mentioned.end());
    }
  }
  return used;
}

}  // namespace

std::string definitions_of(const KernelSet& kernels) {
  std::string text;
  for (const Paragraph* part : paragraphs_used_by(kernels)) text.append(part->text) += '\n';
  return text;
}

std::string dispatch_of(const KernelSet& kernels) {
  std::string text;
  for (size_t i = 1; i < kernels.size(); ++i)
    if (kernels[i]) text += concat("    if (kernel == ", i, ") { ", kKernels[i].name, "(); }\n");
  return text;
}

int64_t code_bytes(const KernelSet& kernels) {
  constexpr std::string_view kFrame[] = {"pe.csl"};
  static const std::vector<Paragraph> frame = paragraphs_of(kFrame);
  const std::string dispatch = dispatch_of(kernels);
  int64_t words = std::ranges::count_if(csl::tokenize("pe.csl", dispatch), becomes_code);
  for (const Paragraph& part : frame) words += part.words;
  for (const Paragraph* part : paragraphs_used_by(kernels)) words += part->words;
  return kRuntimeBytes + kStackBytes + kBytesPerWord * words;
}

}  // namespace pyflame_vision::cerebras
