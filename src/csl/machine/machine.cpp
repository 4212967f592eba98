// The host's side of a run: commands are checked here before any PE sees them.

#include <algorithm>
#include <mutex>

#include "csl/executable.h"
#include "csl/machine/wafer.h"

namespace pyflame_vision::csl {

struct Machine::State {
  State(std::shared_ptr<const Executable::State> compiled, Schedule schedule)
      : executable(std::move(compiled)), layout(executable->layout), wafer(layout, schedule) {}

  /// After an error the PEs are half-way through something, so every later call repeats it.
  template <class Work>
  void run(Work work) {
    const std::scoped_lock lock(mutex);
    if (failure) std::rethrow_exception(failure);
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  }

  const ExportedName& exported(const std::string& name) const {
    const auto found = layout.names.find(name);
    if (found == layout.names.end()) refuse({"the program does not export '", name, "'"});
    return found->second;
  }

  void copy(Command command, size_t words, bool writes) {
    const auto [x, y, width, height] = command.region;
    const ExportedName& array = exported(command.name);
    if (x < 0 || y < 0 || width < 1 || height < 1 || width > layout.width - x ||
        height > layout.height - y)
      refuse({"the region of ", width, "x", height, " PEs at (", x, ", ", y,
              ") is not inside the rectangle of ", layout.width, "x", layout.height});
    for (int row = y; row < y + height; ++row)
      for (int column = x; column < x + width; ++column)
        if (const Pe& pe = wafer.pes()[row * layout.width + column];
            !pe.program->arrays.contains(command.name))
          pe.fault(array.at, {"it exports no array '", command.name, "'"});
    if (command.bits != (array.type.ends_with("16") ? 16 : 32))
      refuse(array.at, {"'", command.name, "' is ", array.type, ", but the copy has elements of ",
                        command.bits, " bits"});
    if (writes && !array.writable) refuse(array.at, {"'", command.name, "' is not writable"});
    const size_t pes = static_cast<size_t>(width) * height;
    if (words % pes != 0)
      refuse(
          {static_cast<int64_t>(words), " words do not divide among ", width, "x", height, " PEs"});
    command.count = words / pes;
    run([&] {
      wafer.send(std::make_shared<const Command>(std::move(command)));
      wafer.finish_copies();
    });
  }

  std::shared_ptr<const Executable::State> executable;
  const Layout& layout;
  Wafer wafer;
  std::mutex mutex;
  std::exception_ptr failure;
};

Machine::Machine(const Executable& executable, Schedule schedule) {
  if (schedule.step_limit < 1 || schedule.step_limit > INT64_MAX / 64)
    refuse({"the step limit must be from 1 to ", INT64_MAX / 64, ", not ", schedule.step_limit});
  state_ = std::make_unique<State>(executable.state_, schedule);
}
Machine::Machine(Machine&&) noexcept = default;
Machine& Machine::operator=(Machine&&) noexcept = default;
Machine::~Machine() = default;

void Machine::copy_in(const std::string& name, Region region, std::span<const uint32_t> words,
                      int bits) {
  state_->copy({.name = name, .source = words.data(), .region = region, .bits = bits}, words.size(),
               true);
}

void Machine::copy_out(const std::string& name, Region region, std::span<uint32_t> words,
                       int bits) {
  state_->copy({.name = name, .target = words.data(), .region = region, .bits = bits}, words.size(),
               false);
}

void Machine::launch(const std::string& name, const std::vector<uint32_t>& arguments) {
  const ExportedName& function = state_->exported(name);
  for (const Pe& pe : state_->wafer.pes())
    if (!pe.program->functions.contains(name))
      pe.fault(function.at, {"it exports no function '", name, "'"});
  const std::vector<Kind>& kinds = state_->wafer.pes()[0].program->functions.at(name).parameters;
  if (arguments.size() != kinds.size())
    refuse(function.at,
           {"'", name, "' takes ", std::ssize(kinds), " arguments, not ", std::ssize(arguments)});
  for (size_t i = 0; i < kinds.size(); ++i)
    if (arguments[i] > UINT16_MAX &&
        arguments[i] != static_cast<uint32_t>(integer_in(arguments[i], kinds[i])))
      refuse(function.at,
             {"the argument ", arguments[i], " of '", name, "' does not fit ", name_of(kinds[i])});
  const Region all{0, 0, state_->layout.width, state_->layout.height};
  state_->run([&] {
    state_->wafer.send(std::make_shared<const Command>(
        Command{.name = name, .arguments = arguments, .region = all}));
  });
}

void Machine::stop() {
  state_->run([&] { state_->wafer.finish(); });
}

Counters Machine::counters() const {
  const std::scoped_lock lock(state_->mutex);
  Counters most;
  for (const Pe& pe : state_->wafer.pes()) {
    const auto raise = [](int64_t& figure, int64_t own) { figure = std::max(figure, own); };
    raise(most.operations_per_pe, pe.scalar_operations + pe.vector_operations);
    raise(most.wavelets_per_link, std::ranges::max(pe.wavelets_sent));
    raise(most.scalar_operations_per_pe, pe.scalar_operations);
    raise(most.vector_operations_per_pe, pe.vector_operations);
    raise(most.vector_starts_per_pe, pe.vector_starts);
  }
  return most;
}

}  // namespace pyflame_vision::csl
