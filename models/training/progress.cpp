#include "models/training/progress.h"

#include <fmt/core.h>
#include <unistd.h>

namespace weir {

void ProgressBar::operator()(const Progress& progress) {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  const char* clear_line = terminal ? "\r\x1b[K" : "";
  const History& history = progress.history;
  const Index done = std::ssize(history.epochs);

  if (progress.epoch_ended) {
    if (done % ceil_div(progress.epochs, 20) != 0 && done != progress.epochs) return;
    const EpochRecord& epoch = history.epochs.back();
    const std::string validation = epoch.validation.flows == 0
                                       ? ""
                                       : join("validation accuracy ", percent(epoch.validation.accuracy),
                                              "  macro-F1 ", percent(epoch.validation.macro_f1), "  ");
    fmt::print(stderr, "{}epoch {}/{}  loss {:.5f}  {}{:.0f} flows/s\n", clear_line, done, progress.epochs,
               epoch.loss, validation, history.flows_per_second());
    return;
  }

  const Clock::time_point now = Clock::now();
  if (steps_++ == 0) started_ = now;
  if (!terminal || steps_ == 1 || now - drawn_ < std::chrono::milliseconds(100)) return;
  drawn_ = now;
  constexpr Index kWidth = 30;
  const Index left = std::chrono::ceil<std::chrono::seconds>((now - started_) / (steps_ - 1) *
                                                             (progress.total_steps - history.steps))
                         .count();
  fmt::print(stderr, "{}epoch {}/{}  [{:<{}}]  {:.0f} flows/s  {}:{:02} left", clear_line, done + 1,
             progress.epochs, std::string(kWidth * history.steps / progress.total_steps, '='), kWidth,
             history.flows_per_second(), left / 60, left % 60);
}

}  // namespace weir
