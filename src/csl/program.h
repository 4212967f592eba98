#pragma once

// What the compiler hands to the machine: a layout, and bytecode for each distinct PE.

#include <array>
#include <map>
#include <vector>

#include "csl/message.h"
#include "csl/types.h"

namespace pyflame_vision::csl {

constexpr int kColors = 24;
constexpr int kQueues = 8;
constexpr int kNone = -1;

/// Tasks are numbered by slot: a local task by its ID, a data task by its colour after those.
constexpr int kFirstDataSlot = 32;
constexpr int kTaskSlots = kFirstDataSlot + kColors;

/// Opposite directions differ in their lowest bit.
enum Direction : uint8_t { kWest, kEast, kNorth, kSouth, kRamp };
constexpr std::array<std::string_view, 5> kDirectionNames = {"WEST", "EAST", "NORTH", "SOUTH",
                                                             "RAMP"};

/// A DSD takes four registers. One on the fabric has its queue and colour in the first and last.
enum DsdWord : uint8_t { kDsdAddress, kDsdLength, kDsdStride, kDsdObject, kDsdWords };
constexpr int kDsdQueue = kDsdAddress;
constexpr int kDsdColor = kDsdObject;

/// d, a and b name registers; x and y are numbers. Signed integers are kept sign-extended.
enum class Op : uint8_t {
  // These write d and nothing else.
  kMove,
  kAdd,  // The result must be from x to y.
  kSubtract,
  kMultiply,
  kArithmetic,  // Any operator x on integers of kind y.
  kAddFloat,
  kSubtractFloat,
  kMultiplyFloat,
  kDivideFloat,
  kNegateFloat,
  kSquareRoot,
  kToFloat,      // From kind x.
  kToInteger,    // From f32 to kind y.
  kConvert,      // From kind x to kind y.
  kReinterpret,  // As kind y.
  kLoad32,       // Element a, of x, from address b.
  kLoad16,       // The same, of kind y.
  kElement,      // The address of element a, of x, from address b; each has y bytes.
  kLoadDsd,      // Element a of DSD b, of kind y.
  kCoordinate,   // The column, or the row if x.
  kMoveDsd,
  kSetAddress,
  kSetLength,
  kSetStride,
  kAddOffset,  // Elements have x bytes.
  kEqual,
  kUnequal,
  kLess,
  kAtMost,
  kLessUnsigned,
  kAtMostUnsigned,
  kEqualFloat,
  kUnequalFloat,
  kLessFloat,
  kAtMostFloat,
  // The comparisons again, in order: jump to x unless they hold.
  kIfEqual,
  kIfUnequal,
  kIfLess,
  kIfAtMost,
  kIfLessUnsigned,
  kIfAtMostUnsigned,
  kIfEqualFloat,
  kIfUnequalFloat,
  kIfLessFloat,
  kIfAtMostFloat,
  kJump,
  kRepeat,   // Jumps back to x, at the cost of y steps.
  kNext,     // Adds 1 to a, and repeats if it is below b.
  kStore32,  // The stores mirror the loads, and read d.
  kStore16,
  kStoreDsd,
  kReset,  // Gives the x bytes at address y the contents they had at the start.
  kSameLength,
  kVector,  // Starts vector operation x.
  kActivate,
  kBlock,
  kUnblock,
  kAssert,
  kUnblockCommands,
  kEnd,  // At the cost of y steps.
};

struct Instruction {
  Op op;
  int16_t d = 0;
  int16_t a = 0;
  int16_t b = 0;
  int32_t x = 0;
  int32_t y = 0;
};

/// A variable in a PE's memory.
struct Object {
  std::string_view name;
  int begin;
  int end;
  Kind element;
  bool writable;
};

/// `@fmacs` and its kin.
struct VectorOp {
  enum Function : uint8_t {
    kCopy,
    kMagnitude,
    kSum,
    kDifference,
    kProduct,
    kGreater,
    kMultiplyAdd,
  };
  struct Operand {
    /// A kind of DSD, or of scalar; void if there is no such operand.
    Kind kind = Kind::kVoid;
    int16_t reg = 0;
  };

  std::string_view name;
  Function function;
  /// The destination, two sources and a scale.
  std::array<Operand, 4> operands = {};
  bool on_fabric = false;
  bool async = false;
  int microthread = kNone;
  /// The slots of the tasks to tell at the end.
  int activate = kNone;
  int unblock = kNone;
};

/// Where a task or an exported function starts. Its arguments go to the first registers.
struct Entry {
  std::string_view name = {};
  int start = kNone;
  std::vector<Kind> parameters = {};
};

struct Program {
  Program() {
    input_colors.fill(kNone);
    output_colors.fill(kNone);
  }
  /// The object that a valid address lies in.
  int object_at(uint32_t address) const;

  std::vector<Instruction> code;
  std::vector<Position> positions;
  std::vector<VectorOp> vector_ops;
  /// The first values of registers -1, -2 and so on: constants and global DSDs and pointers.
  std::vector<uint32_t> fixed;
  int local_registers = 0;
  std::vector<uint8_t> memory;
  std::vector<Object> objects;

  std::array<Entry, kTaskSlots> tasks;
  uint64_t blocked = 0;
  std::array<int, kQueues> input_colors;
  std::array<int, kQueues> output_colors;
  std::map<std::string_view, Entry> functions;
  /// The register of each exported pointer.
  std::map<std::string_view, int16_t> arrays;
};

struct Route {
  uint8_t from = 0;
  /// A bit for each direction; none if the colour has no route.
  uint8_t to = 0;
};

struct Tile {
  int program = kNone;
  std::array<Route, kColors> routes = {};
};

struct ExportedName {
  Position at;
  /// As it is written in CSL.
  std::string type;
  bool writable = false;
};

struct Layout {
  bool wse3 = true;
  int width = 0;
  int height = 0;
  std::vector<Tile> tiles;
  std::vector<Program> programs;
  std::map<std::string_view, ExportedName> names;
};

}  // namespace pyflame_vision::csl
