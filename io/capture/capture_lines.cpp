#include "io/capture/capture_lines.h"

#include <arpa/inet.h>

#include <atomic>
#include <charconv>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/error.h"
#include "io/capture/flow_meter.h"
#include "io/capture/frame_reader.h"
#include "io/text.h"

namespace weir::io {
namespace {

constexpr std::string_view kHeader =
    "time,duration,source,source_port,destination,destination_port,protocol,source_packets,"
    "destination_packets,source_ip_bytes,destination_ip_bytes,tcp_flags\n";

/// The meter waits while this much text is unread.
constexpr std::size_t kMostUnreadBytes = 512 << 10;

/// How often a silent pipe's flows are checked for timeouts.
constexpr std::chrono::milliseconds kTick{50};

/// A flow in the columns of `kHeader`.
class FlowLine {
 public:
  explicit FlowLine(const Flow& flow) {
    add_seconds(flow.start);
    add_seconds(flow.end - flow.start);
    for (const int side : {0, 1}) {
      add_address(flow.key.addresses[side]);
      if (flow.key.protocol == kTcp || flow.key.protocol == kUdp) {
        add_number(flow.key.ports[side]);
      } else {
        *end_++ = ',';
      }
    }
    add_number(flow.key.protocol);
    for (const Index count : {flow.packets[0], flow.packets[1], flow.bytes[0], flow.bytes[1]})
      add_number(count);
    add_number(flow.tcp_flags[0] | flow.tcp_flags[1], '\n');
  }

  std::string_view text() const { return {letters_.data(), end_}; }

 private:
  void add_number(Index number, char after = ',') {
    const auto small = static_cast<std::uint32_t>(number);  // most are, and 32 bits divide faster
    end_ = (small == number ? std::to_chars(end_, end_ + 20, small) : std::to_chars(end_, end_ + 20, number))
               .ptr;
    *end_++ = after;
  }

  void add_seconds(Microseconds time) {
    add_number(time / 1'000'000);
    char* const point = --end_;
    add_number(1'000'000 + time % 1'000'000);  // its leading 1 makes way for the point
    *point = '.';
  }

  void add_address(const Address& address) {
    if (address[0] == 0 && static_cast<std::uint32_t>(address[1]) == kIpv4Mark) {
      for (const unsigned shift : {32, 40, 48, 56})
        add_number(static_cast<std::uint8_t>(address[1] >> shift), shift == 56 ? ',' : '.');
    } else {
      end_ += std::strlen(inet_ntop(AF_INET6, address.data(), end_, INET6_ADDRSTRLEN));
      *end_++ = ',';
    }
  }

  std::array<char, 2 * INET6_ADDRSTRLEN + 12 * 21> letters_;
  char* end_ = letters_.data();
};

/// What the meter's thread hands to the reader's.
struct Delivery {
  std::string text;
  Index stored_bytes_read = 0;
  bool last = false;
  std::vector<std::string> notes;
  std::exception_ptr fault;
};

/// Passes deliveries between the two threads. Text that is not yet taken is joined with the next.
class Handover {
 public:
  /// Leaves `delivery` without text.
  void give(Delivery& delivery) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.text.size() < kMostUnreadBytes || abandoned_; });
    if (!abandoned_) delivery.text.insert(0, waiting_.text);
    std::swap(delivery, waiting_);
    delivery.text.clear();
    changed_.notify_all();
  }

  /// Waits until `deadline` for text or the end. The old text of `delivery` is dropped.
  void take(Delivery& delivery, Patience::Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return !waiting_.text.empty() || waiting_.last; });
    delivery.text.clear();
    std::swap(delivery, waiting_);
    changed_.notify_all();
  }

  void abandon() {
    const std::scoped_lock lock(mutex_);
    abandoned_ = true;
    changed_.notify_all();
  }
  bool abandoned() const { return abandoned_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Delivery waiting_;
  std::atomic<bool> abandoned_ = false;
};

/// The work of the meter's thread.
class Metering {
 public:
  Metering(ByteSource& bytes, std::string_view start, const MeterOptions& options, const Patience& patience,
           Handover& handover)
      : bytes_(bytes),
        start_(start),
        options_(options),
        patience_(patience),
        handover_(handover),
        meter_(options, [this](const Flow& flow) { write(flow); }) {}

  /// The flows so far are given even after a fault.
  void run() {
    std::exception_ptr fault;
    try {
      read_frames();
    } catch (const Error& error) {
      fault = std::make_exception_ptr(
          Error(join(frames_ > 0 ? join("after packet ", frames_, ", ") : "", error.what())));
    }
    meter_.finish();
    out_.notes = notes();
    out_.last = true;
    out_.fault = fault;
    deliver();
  }

 private:
  void read_frames() {
    FrameReader reader([this](std::span<char> room) { return read_bytes(room); });
    for (Frame frame; reader.next(frame); ++frames_) {
      Packet packet;
      const Decoded decoded = decode(frame, reader.link(), packet);
      decoded == Decoded::kPacket ? meter_.add(packet) : meter_.pass(frame.time);
      not_ip_ += decoded == Decoded::kNotIp ? 1 : 0;
      unreadable_ += decoded == Decoded::kUnreadable ? 1 : 0;
    }
    cut_off_ = cut_off_ || (reader.cut_off() && !patience_.stopped());
  }

  std::size_t read_bytes(std::span<char> room) {
    if (!start_.empty()) return std::exchange(start_, {}).copy(room.data(), room.size());
    for (std::chrono::microseconds silence{};
         !bytes_.ended() && !patience_.stopped() && !handover_.abandoned(); silence += kTick) {
      meter_.wait(patience_.live ? silence.count() : 0);
      if (!out_.text.empty()) deliver();
      patience_.deadline = Patience::Clock::now() + kTick;
      try {
        if (const std::size_t count = bytes_.read(room, patience_); count > 0) return count;
      } catch (const CutOff&) {
        cut_off_ = true;
        break;
      }
    }
    return 0;
  }

  void write(const Flow& flow) {
    ++flows_;
    if (out_.text.append(FlowLine(flow).text()).size() >= kMostUnreadBytes) deliver();
  }

  void deliver() {
    out_.stored_bytes_read = bytes_.stored_bytes_read();
    handover_.give(out_);
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> lines = {join("made ", counted(flows_, "flow"), " of ",
                                           counted(frames_ - not_ip_ - unreadable_, "IP packet"))};
    if (not_ip_ > 0) lines[0] += join(", and skipped ", counted(not_ip_, "other frame"));
    if (unreadable_ > 0)
      lines.push_back(
          join("skipped ", counted(unreadable_, "packet"), " whose headers are damaged or not captured"));
    if (meter_.crowded_out() > 0) {
      lines.push_back(join("ended ", counted(meter_.crowded_out(), "flow"), " early, as ",
                           options_.most_flows, " were open at once"));
    }
    if (cut_off_)
      lines.push_back(
          join("the capture is cut off after ", counted(frames_, "packet"), "; these are the flows so far"));
    return lines;
  }

  ByteSource& bytes_;
  std::string_view start_;
  MeterOptions options_;
  Patience patience_;
  Handover& handover_;
  FlowMeter meter_;
  Delivery out_{.text = std::string(kHeader)};

  Index frames_ = 0;
  Index not_ip_ = 0;
  Index unreadable_ = 0;
  Index flows_ = 0;
  bool cut_off_ = false;
};

}  // namespace

struct CaptureLines::State {
  ByteSource& bytes;
  std::string start;
  MeterOptions options;
  Handover handover;
  Delivery delivery;
  std::string_view unread;  ///< of the delivery's text
  std::jthread thread;

  void meter(const Patience& patience) {
    try {
      Metering(bytes, start, options, patience, handover).run();
    } catch (...) {  // such as a lack of memory
      Delivery failure{.last = true, .fault = std::current_exception()};
      handover.give(failure);
    }
  }
};

CaptureLines::CaptureLines(ByteSource& bytes, std::string start, const MeterOptions& options)
    : state_(new State{.bytes = bytes, .start = std::move(start), .options = options}) {}

CaptureLines::~CaptureLines() { state_->handover.abandon(); }

std::size_t CaptureLines::read(std::span<char> out, const Patience& patience) {
  State& state = *state_;
  if (!state.thread.joinable()) state.thread = std::jthread([&state, patience] { state.meter(patience); });
  if (state.unread.empty() && !state.delivery.last) {
    state.handover.take(state.delivery, patience.deadline);
    state.unread = state.delivery.text;
  }
  if (state.unread.empty() && state.delivery.fault) std::rethrow_exception(state.delivery.fault);
  const std::size_t count = state.unread.copy(out.data(), out.size());
  state.unread.remove_prefix(count);
  return count;
}

bool CaptureLines::ended() const {
  return state_->delivery.last && state_->unread.empty() && !state_->delivery.fault;
}

Index CaptureLines::stored_bytes_read() const { return state_->delivery.stored_bytes_read; }

std::vector<std::string> CaptureLines::notes() const { return state_->delivery.notes; }

}  // namespace weir::io
