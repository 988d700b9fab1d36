#include "io/capture/flow_meter.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace weir::io {
namespace {

using Queue = OpenFlows::Queue;

constexpr Microseconds kSecond = 1'000'000;
constexpr Microseconds kForEver = std::numeric_limits<Microseconds>::max();

/// How long a closed connection waits for its last ACK, and a lone SYN for another packet.
constexpr Microseconds kBriefTimeout = 5 * kSecond;

/// How long, and how many, fragmented packets are remembered.
constexpr Microseconds kDatagramTimeout = 30 * kSecond;
constexpr std::size_t kMostDatagrams = 1 << 14;

/// The packets whose flows are fetched from memory together.
constexpr std::size_t kBatch = 32;

constexpr bool asks_to_connect(unsigned flags) { return (flags & (kSyn | kAck)) == kSyn; }

bool is_closed(const Flow& flow) {
  const auto [source, destination] = flow.tcp_flags;
  return (((source | destination) & kRst) | (source & destination & kFin)) != 0;
}

/// A scan leaves these behind. A real client soon sends its SYN again, and then waits ever longer.
bool is_lone_syn(const Flow& flow) {
  return flow.packets[0] + flow.packets[1] == 1 && asks_to_connect(flow.tcp_flags[0]);
}

/// For the first packet that is seen of a flow, which may have begun before the capture did.
bool comes_from_server(const Packet& packet) {
  constexpr unsigned kFirstUserPort = 1024;
  if ((packet.tcp_flags & kAck) == 0) return false;
  const auto [source, destination] = packet.key.ports;
  return (packet.tcp_flags & kSyn) != 0 || (source < kFirstUserPort && destination >= kFirstUserPort);
}

}  // namespace

FlowMeter::FlowMeter(const MeterOptions& options, std::function<void(const Flow&)> ended)
    : idle_timeout_(options.idle_timeout * kSecond),
      active_timeout_(options.active_timeout * kSecond),
      most_flows_(options.most_flows),
      ended_(std::move(ended)) {}

void FlowMeter::add(const Packet& packet) {
  pending_.push_back(packet);
  if (pending_.size() == kBatch) take_pending();
}

void FlowMeter::pass(Microseconds time) {
  take_pending();
  advance(time);
}

void FlowMeter::wait(Microseconds silence) {
  take_pending();
  expire(now_ + silence);
}

void FlowMeter::finish() {
  take_pending();
  end_all();
}

void FlowMeter::take_pending() {
  flows_.prefetch(pending_);
  for (const Packet& packet : pending_) {
    advance(packet.time);
    packet.piece == Piece::kWhole ? add_to_flow(packet) : add_fragment(packet);
  }
  pending_.clear();
}

// Frames may be a little out of order. A long way back, the clock was set or another capture begins.
void FlowMeter::advance(Microseconds time) {
  if (time < now_ - idle_timeout_) {
    end_all();
    now_ = time;
  } else if (time > now_) {
    expire(time);
    now_ = time;
  }
}

void FlowMeter::end_all() {
  while (!oldest_datagrams_.empty()) forget_oldest_datagram();
  std::vector<std::pair<Microseconds, Slot>> starts;
  starts.reserve(flows_.size());
  for (const Queue queue : {Queue::kBrief, Queue::kOrdinary})
    flows_.for_each(queue, [&](Slot slot) { starts.emplace_back(flows_[slot].start, slot); });
  std::ranges::sort(starts);
  for (const auto& [start, slot] : starts) end(slot);
}

void FlowMeter::add_fragment(Packet fragment) {
  if (oldest_datagrams_.size() == kMostDatagrams) forget_oldest_datagram();
  // Only IPv4's id includes the protocol: in IPv6 a later fragment may name an extension header in its place.
  const auto [entry, is_new] = datagrams_.try_emplace(
      {fragment.key.addresses, fragment.key.vlans, fragment.datagram}, Datagram{.seen = now_});
  if (is_new) oldest_datagrams_.push_back(entry);

  Datagram& datagram = entry->second;
  if (fragment.piece == Piece::kFirstFragment) datagram.key = fragment.key;
  if (const std::optional<Packet> early = std::exchange(datagram.early, std::nullopt)) {
    fragment.count += early->count;
    fragment.bytes += early->bytes;
  }
  if (datagram.key) {
    fragment.key = *datagram.key;
    add_to_flow(fragment);
  } else {
    datagram.early = fragment;
  }
}

/// Fragments whose first never came make a flow without ports.
void FlowMeter::forget_oldest_datagram() {
  const Datagrams::iterator oldest = oldest_datagrams_.front();
  if (const std::optional<Packet>& early = oldest->second.early) add_to_flow(*early);
  datagrams_.erase(oldest);
  oldest_datagrams_.pop_front();
}

void FlowMeter::add_to_flow(const Packet& packet) {
  Slot slot = flows_.find(packet.key);
  if (slot != OpenFlows::kNoSlot && asks_to_connect(packet.tcp_flags) && is_closed(flows_[slot]) &&
      packet.sequence != flows_[slot].first_sequence) {  // the ports are used again
    end(std::exchange(slot, OpenFlows::kNoSlot));
  }
  if (slot == OpenFlows::kNoSlot) slot = open(packet);

  Flow& flow = flows_[slot];
  if (packet.time - flow.start >= active_timeout_) {
    ended_(flow);
    flow = {.key = flow.key, .start = packet.time, .end = packet.time};
  }
  const int side = flow.key == packet.key ? 0 : 1;
  flow.start = std::min(flow.start, packet.time);
  flow.end = std::max(flow.end, packet.time);
  flow.packets[side] += packet.count;
  flow.bytes[side] += packet.bytes;
  flow.tcp_flags[side] |= packet.tcp_flags;
  flows_.touch(slot, is_closed(flow) || is_lone_syn(flow) ? Queue::kBrief : Queue::kOrdinary, now_);
}

FlowMeter::Slot FlowMeter::open(const Packet& packet) {
  if (flows_.size() == most_flows_) {
    const Slot brief = flows_.quiet_since(Queue::kBrief, kForEver);
    end(brief != OpenFlows::kNoSlot ? brief : flows_.quiet_since(Queue::kOrdinary, kForEver));
    ++crowded_out_;
  }
  const Slot slot = flows_.insert(comes_from_server(packet) ? packet.key.reversed() : packet.key);
  Flow& flow = flows_[slot];
  flow.start = flow.end = packet.time;
  flow.first_sequence = packet.sequence;
  return slot;
}

void FlowMeter::expire(Microseconds time) {
  while (!oldest_datagrams_.empty() && oldest_datagrams_.front()->second.seen < time - kDatagramTimeout)
    forget_oldest_datagram();
  for (const auto& [queue, timeout] : {std::pair{Queue::kBrief, std::min(kBriefTimeout, idle_timeout_)},
                                       {Queue::kOrdinary, idle_timeout_}}) {
    for (Slot slot = 0; (slot = flows_.quiet_since(queue, time - timeout)) != OpenFlows::kNoSlot;) end(slot);
  }
}

void FlowMeter::end(Slot slot) {
  ended_(flows_[slot]);
  flows_.erase(slot);
}

}  // namespace weir::io
