#pragma once

// One walk of the syntax tree evaluates what is known at compile time, checks types, and emits
// bytecode for the rest. CSL has no recursion, so every call is inlined.

#include <deque>
#include <functional>

#include "csl/compiler/emitter.h"
#include "csl/syntax/sources.h"

namespace pyflame_vision::csl {

struct Symbol {
  enum Storage : uint8_t {
    kUnset,  // A param with no value.
    kValue,
    kLocalRegister,
    kGlobalRegister,
    kMemory,  // The value's integer is the address.
  };
  Storage storage;
  Value value;
  bool writable = false;
};

/// A file with its params set.
struct Module {
  const Syntax* file;
  std::map<std::string_view, Symbol> symbols = {};
};

/// What the layout asks to have compiled for one or more PEs.
struct TileCode {
  Position at;
  const Syntax* file;
  Value params;
};

/// What the compilers of the layout and of all its PEs share.
struct Compilation {
  const CompileOptions& options;
  Sources& sources;
  Layout& layout;
  std::set<std::string>& forms;
  std::vector<TileCode> tile_codes = {};
  /// Indices of `tile_codes`, by file and params.
  std::map<std::string, int> distinct = {};
  std::map<std::string_view, std::pair<Position, int64_t>> memcpy_sizes = {};
  int64_t steps = 0;
};

/// Compiles the layout file, or the program of one PE.
class Compiler {
 public:
  Compiler(Compilation& shared, Program& program)
      : shared_(shared), program_(program), code_(program) {}

  void run_layout(const Syntax& file);
  void compile_tile(const TileCode& tile);

 private:
  /// Where the walk is: among globals, in one of the two kinds of block, or in a function.
  enum class Phase : uint8_t { kGlobals, kLayout, kComptime, kRunTime };

  struct Frame {
    Module* module;
    Phase phase;
    Frame* caller = nullptr;
    const Syntax* function = nullptr;
    Value result = {};
    std::vector<int> returns = {};
    std::map<std::string_view, Symbol> locals = {};
    std::vector<std::string_view> local_order = {};
  };

  struct Signature {
    std::vector<Type> parameters;
    Type result;
  };

  /// A scalar or an array in memory: element `index`, of `count`, from the address `base`.
  struct Place {
    Type type;
    bool writable;
    Value base;
    Value index = known(Kind::kI16, 0);
    int count = 1;
  };

  struct Binding {
    Position at;
    Value task;
    Value id;
  };

  // modules.cpp
  Module& instantiate(Position at, const Syntax& file, const Value& params);
  void declare_param(const Syntax& node, const Value& params);
  void declare_variable(const Syntax& node);
  void declare(const Syntax& node, Symbol symbol);
  Symbol allocate(const Syntax& node, const Value& value);
  const Symbol* find(std::string_view name) const;
  const Symbol& lookup(const Syntax& name);
  void run_blocks(Module& module, Syntax::Kind kind, Phase phase);
  void spend(Position at, int64_t steps);
  void descend(Position at);
  void note(Message form);
  void require(const Syntax& node, Phase phase) const;
  void require_run_time(const Syntax& node) const;

  // statements.cpp. These say whether the statement always returns.
  bool execute(const Syntax& node);
  bool execute_block(const Syntax& node);
  bool execute_if(const Syntax& node);
  void execute_while(const Syntax& node);
  void execute_for(const Syntax& node);
  void execute_assignment(const Syntax& node);
  void execute_return(const Syntax& node);
  void count_up(Position at, const Value& limit, const std::function<void(const Value&)>& body);
  void forget_locals(size_t keep);

  // expressions.cpp. `wanted` gives a type to the literals of a run-time choice.
  Value evaluate(const Syntax& node, const Type& wanted = {});
  Value dispatch(const Syntax& node, const Type& wanted);
  Value evaluate_as(const Syntax& node, const Type& type);
  Value evaluate_known(const Syntax& node, Kind kind);
  static int64_t integer_from(Position at, const Value& value, int64_t low, int64_t high,
                              std::string_view what);
  Value number(const Syntax& node);
  Value read(const Syntax& node, const Symbol& symbol);
  Value field(const Syntax& node);
  Value choice(const Syntax& node, const Type& wanted);
  Value struct_literal(const Syntax& node);
  Value array_literal(const Syntax& node);
  Type evaluate_type(const Syntax& node);
  Type compound_type(const Syntax& node);

  // places.cpp
  Place place(const Syntax& node);
  Place element(const Syntax& node);
  Value load(const Syntax& node, const Place& from);
  void store(Position at, const Place& to, const Value& value);
  int16_t address_register(Position at, const Place& place);
  Value address_of(const Syntax& node);

  // operators.cpp
  Value binary(const Syntax& node, std::string_view op, Value left, Value right);
  Value compare(Position at, std::string_view op, const Value& left, const Value& right);
  Value arithmetic(Position at, char op, const Value& left, const Value& right);
  Value negate(const Syntax& node);
  Value logical_not(const Syntax& node);
  Value logical_or(const Syntax& node);
  Value convert(const Syntax& node);
  Value bitcast(const Syntax& node);

  // calls.cpp
  Signature signature(const Value& function);
  static std::string describe(const Signature& signature);
  Value call(const Syntax& node);
  Value invoke(const Syntax& node, const Value& function, const std::vector<Value>& arguments);
  Value invoke_library(const Syntax& node, std::string_view name,
                       const std::vector<Value>& arguments);
  Entry compile_entry(const Value& function);
  void check_unused_functions();
  Value import_module(const Syntax& node);
  Value import_library(const Syntax& node, std::string_view name, const Value& params);

  // builtins.cpp
  Value builtin(const Syntax& node);
  Value is_arch(const Syntax& node);
  Value filled_array(const Syntax& node);
  Value assertion(const Syntax& node);
  void check_members(const Syntax& node, const Value& options, std::string_view what,
                     std::initializer_list<std::string_view> required,
                     std::initializer_list<std::string_view> optional = {});

  // layout_builtins.cpp
  Value set_rectangle(const Syntax& node);
  Tile& tile_at(const Syntax& node);
  Value set_tile_code(const Syntax& node);
  void append_key(const Syntax& node, const Value& value, int64_t column, std::string& key);
  Value set_color_config(const Syntax& node);
  Value export_name(const Syntax& node);
  Value export_symbol(const Syntax& node);

  // task_builtins.cpp
  Value get_handle(const Syntax& node);
  Value get_data_task_id(const Syntax& node);
  Value get_int(const Syntax& node);
  Value initialize_queue(const Syntax& node);
  Value bind_task(const Syntax& node);
  Value signal_task(const Syntax& node);
  int slot_of_id(Position at, const Value& id) const;
  int bound_slot(Position at, const Value& task_or_id) const;
  void compile_tasks();

  // dsd_builtins.cpp
  Value get_dsd(const Syntax& node);
  Value memory_dsd(const Syntax& node, const Value& fields);
  Value fabric_dsd(const Syntax& node, Kind kind, const Value& fields);
  Value with_extent(const Syntax& node, Kind kind, std::array<uint32_t, kDsdWords> words,
                    const Value& extent);
  Value tensor_access(const Syntax& node);
  Value change_dsd(const Syntax& node);
  Value stride(const Syntax& node);

  // vector_builtins.cpp
  Value vector_op(const Syntax& node);
  void read_async_options(const Syntax& node, const Value& options, VectorOp& op);
  Value map(const Syntax& node);

  Compilation& shared_;
  Program& program_;
  Emitter code_;
  Frame* frame_ = nullptr;
  int depth_ = 0;
  bool in_layout_ = false;
  bool has_memcpy_ = false;
  std::deque<Module> modules_;
  std::vector<const Syntax*> importing_;
  std::set<std::pair<const Module*, const Syntax*>> compiled_;
  /// A local array keeps its memory, however often its function is inlined.
  std::map<std::pair<const Module*, const Syntax*>, Symbol> in_memory_;
  std::vector<Binding> bindings_;
  std::vector<std::pair<Position, Value>> blocked_at_start_;
  std::vector<Value> exported_functions_;
};

/// The meaning of a name that CSL defines, such as `f32` or `RAMP`, or null.
const Symbol* find_predefined(std::string_view name);
bool is_reserved_name(std::string_view name);

}  // namespace pyflame_vision::csl
