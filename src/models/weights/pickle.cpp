#include "models/weights/pickle.h"

#include <map>

namespace pyflame_vision::models {
namespace {

// The names are those of Python's pickletools.
enum class Opcode : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj,
  tuple1 = 0x85,
  tuple2,
  tuple3,
  newtrue,
  newfalse,
  long1,
  long4,
  short_binunicode,
  binunicode8,
  binbytes8,
  empty_set,
  additems,
  frozenset,
  newobj_ex,
  stack_global,
  memoize,
  frame,
  bytearray8,
};

class PickleMachine {
 public:
  using Kind = Pickled::Kind;
  using Items = std::vector<const Pickled*>;

  PickleMachine(const WeightSource& source, int64_t offset, std::deque<Pickled>& values)
      : source_(source), values_(values), position_(offset), buffer_start_(offset) {}

  const Pickled* run() {
    for (;;) {
      const auto opcode = static_cast<Opcode>(number(1));
      if (opcode == Opcode::stop) return pop();
      spend(1);
      step(opcode);
    }
  }
  int64_t position() const { return position_; }

 private:
  // Bounds time and memory. A tensor takes about 35 steps.
  static constexpr int64_t kMostSteps = 1 << 23;
  static constexpr int64_t kLongestName = 1024;
  static constexpr int64_t kBufferSize = 1 << 16;

  template <class... Parts>
  [[noreturn]] void damaged(const Parts&... parts) const {
    source_.refuse("its pickle is damaged at byte ", position_, ": ", parts...);
  }

  void spend(int64_t steps) {
    steps_ += steps;
    if (steps_ > kMostSteps) source_.refuse("its pickle takes over ", kMostSteps, " steps");
  }

  std::string_view take(int64_t length) {
    source_.require(position_, length, "the pickle");
    if (position_ + length > buffer_start_ + std::ssize(buffer_)) {
      const int64_t ahead = std::min(kBufferSize, source_.size() - position_);
      buffer_ = source_.text(position_, std::max(length, ahead), "the pickle");
      buffer_start_ = position_;
    }
    position_ += length;
    return std::string_view(buffer_).substr(position_ - length - buffer_start_, length);
  }
  int64_t number(int length) { return little_endian(take(length)); }

  std::string line() {
    std::string text;
    for (char c = take(1)[0]; c != '\n'; c = take(1)[0]) {
      if (std::ssize(text) == kLongestName) damaged("a name does not end");
      text += c;
    }
    return text;
  }

  void push(Pickled value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_integer(int64_t value) { push({.kind = Kind::integer, .number = value}); }
  void push_text(int64_t length) { push({.kind = Kind::text, .text = std::string(take(length))}); }
  void push_items(Kind kind, Items items) { push({.kind = kind, .items = std::move(items)}); }

  void push_long(int64_t length) {
    const std::string_view bytes = take(length);
    if (length > 8) return push({});
    const int spare = length == 0 ? 0 : 64 - 8 * length;
    push_integer(little_endian(bytes) << spare >> spare);
  }

  size_t depth() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }
  Pickled& top() {
    if (depth() == 0) damaged("a value is missing");
    return *stack_.back();
  }
  Items pop(size_t count) {
    if (count > depth()) damaged("a value is missing");
    Items items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  const Pickled* pop() { return pop(1)[0]; }
  Items pop_marked() {
    if (marks_.empty()) damaged("a mark is missing");
    Items items = pop(depth());
    marks_.pop_back();
    return items;
  }

  void recall(int64_t index) {
    const auto found = memo_.find(index);
    if (found == memo_.end()) damaged("it refers to value ", index, ", which it never stored");
    stack_.push_back(found->second);
  }

  void append(const Items& items) {
    Pickled& list = top();
    if (list.kind == Kind::sequence)
      list.items.insert(list.items.end(), items.begin(), items.end());
  }

  void set_items(const Items& items) {
    Pickled& dict = top();
    if (dict.kind == Kind::call) dict = {.kind = Kind::dict};  // A subclass of dict.
    if (dict.kind != Kind::dict || items.size() % 2 != 0) damaged("it fills something not a dict");
    dict.items.insert(dict.items.end(), items.begin(), items.end());
  }

  void record_call(const Items& parts) {
    const Pickled &callee = *parts[0], &arguments = *parts[1];
    if (arguments.kind != Kind::sequence) damaged("a call has no arguments");
    if (callee.kind != Kind::global || callee.text != "collections.OrderedDict")
      return push_items(Kind::call, {&callee, &arguments});
    Items items;
    if (!arguments.items.empty()) {  // Python 2 passed a list of pairs.
      spend(std::ssize(arguments.items[0]->items));
      for (const Pickled* pair : arguments.items[0]->items) {
        if (pair->items.size() != 2) damaged("an OrderedDict is not made of pairs");
        items.insert(items.end(), pair->items.begin(), pair->items.end());
      }
    }
    push_items(Kind::dict, std::move(items));
  }

  void push_global(const std::string& module, const std::string& name) {
    const int64_t length = std::ssize(module) + std::ssize(name);
    if (length > kLongestName) damaged("a name does not end");
    spend(length / 16);
    push({.kind = Kind::global, .text = module + '.' + name});
  }

  void step(Opcode opcode) {
    switch (opcode) {
      using enum Opcode;
      case proto: return void(take(1));
      case frame: return void(take(8));
      case mark: return marks_.push_back(stack_.size());
      case pop:
      case build:  // An object's attributes are dropped.
        return void(this->pop());
      case pop_mark:
      case additems: return void(pop_marked());
      case none: return push({.kind = Kind::none});
      case newtrue:
      case newfalse: return push_integer(opcode == newtrue);
      case binint: return push_long(4);
      case binint1: return push_integer(number(1));
      case binint2: return push_integer(number(2));
      case long1: return push_long(number(1));
      case long4: return push_long(number(4));
      case binfloat: take(8); return push({});
      case frozenset: pop_marked(); return push({});
      case empty_set: return push({});
      case short_binstring:
      case short_binbytes:
      case short_binunicode: return push_text(number(1));
      case binstring:
      case binbytes:
      case binunicode: return push_text(number(4));
      case binunicode8:
      case binbytes8:
      case bytearray8: return push_text(number(8));
      case empty_tuple:
      case empty_list: return push_items(Kind::sequence, {});
      case tuple1:
      case tuple2:
      case tuple3:
        return push_items(Kind::sequence,
                          this->pop(static_cast<int>(opcode) - static_cast<int>(tuple1) + 1));
      case tuple: return push_items(Kind::sequence, pop_marked());
      case append: return this->append(this->pop(1));
      case appends: return this->append(pop_marked());
      case empty_dict: return push_items(Kind::dict, {});
      case setitem: return set_items(this->pop(2));
      case setitems: return set_items(pop_marked());
      case binput:
      case long_binput: return void(memo_[number(opcode == binput ? 1 : 4)] = &top());
      case memoize: return void(memo_[std::ssize(memo_)] = &top());
      case binget:
      case long_binget: return recall(number(opcode == binget ? 1 : 4));
      case global: {
        const std::string module = line();
        return push_global(module, line());
      }
      case stack_global: {
        const Items names = this->pop(2);
        return push_global(names[0]->text, names[1]->text);
      }
      case reduce:
      case newobj: return record_call(this->pop(2));
      case newobj_ex: return record_call(this->pop(3));
      case binpersid: return push_items(Kind::persistent, this->pop(1));
      default: damaged("opcode ", static_cast<int>(opcode), " is not one that weights use");
    }
  }

  const WeightSource& source_;
  std::deque<Pickled>& values_;
  int64_t position_;
  int64_t buffer_start_;
  int64_t steps_ = 0;
  std::string buffer_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::map<int64_t, Pickled*> memo_;
};

}  // namespace

Pickle::Pickle(const WeightSource& source, int64_t offset) {
  PickleMachine machine(source, offset, values_);
  root_ = machine.run();
  end_ = machine.position();
}

}  // namespace pyflame_vision::models
