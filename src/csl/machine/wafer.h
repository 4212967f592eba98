#pragma once

#include "csl/machine/pe.h"
#include "csl/machine/scheduler.h"

namespace pyflame_vision::csl {

/// All PEs and the fabric between them. Everything that can act is an actor, and the scheduler
/// gives them turns. An actor that cannot go on does nothing, and is woken when that may have
/// changed.
class Wafer {
 public:
  Wafer(const Layout& layout, Schedule schedule);

  const std::vector<Pe>& pes() const { return pes_; }
  /// Puts a command in the streams of the PEs of its region.
  void send(const std::shared_ptr<const Command>& command);
  /// Runs until every copy that was sent is done.
  void finish_copies();
  /// Runs until nothing can.
  void finish();

 private:
  // wafer.cpp
  void wake(const Pe& pe, int actor);
  void take_turn();
  void run_task(Pe& pe, int slot);
  void run_command(Pe& pe);
  void copy(Pe& pe, const Command& command);
  void signal(Pe& pe, Op op, int slot);
  void charge(Pe& pe, Position at, int64_t steps);

  // processor.cpp
  /// Runs a task from an instruction until it ends or waits for the fabric.
  void execute(Pe& pe, int start);

  // fabric.cpp
  Channel& channel(Pe& pe, int color) const;
  void start_transfer(Pe& pe, Position at, const VectorOp& op);
  void open_input(Pe& pe, Transfer& transfer, const uint32_t* dsd);
  void open_output(Pe& pe, Transfer& transfer, const uint32_t* dsd);
  void run_transfer(Pe& pe, int actor);
  void finish_transfer(Pe& pe, int actor);
  Pe* neighbour(const Pe& pe, int direction);
  void run_router(Pe& pe, int color);

  // deadlock.cpp
  /// Throws if anything waits.
  void report_deadlock() const;

  const Layout& layout_;
  Schedule schedule_;
  int64_t steps_ = 0;
  std::vector<Pe> pes_;
  Scheduler scheduler_;
  int64_t open_copies_ = 0;
};

}  // namespace pyflame_vision::csl
