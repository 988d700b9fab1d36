#include "io/capture/packet.h"

#include <pcap/dlt.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace weir::io {
namespace {

static_assert(std::endian::native == std::endian::little, "for the words of an Address");

constexpr unsigned kEtherIpv4 = 0x0800;
constexpr unsigned kEtherIpv6 = 0x86DD;
constexpr unsigned kEtherMpls = 0x8847;
constexpr unsigned kEtherPppoe = 0x8864;

constexpr bool is_vlan_tag(unsigned type) { return type == 0x8100 || type == 0x88A8 || type == 0x9100; }

/// The part of a frame that is still to be read. Ask `has` before reading.
class Bytes {
 public:
  explicit Bytes(const Frame& frame)
      : next_(frame.captured.data()),
        captured_(std::ssize(frame.captured)),
        length_(std::max(frame.length, captured_)) {}

  bool has(Index count) const { return count <= captured_; }
  Index length() const { return length_; }  ///< on the wire

  unsigned byte(Index at) const { return next_[at]; }
  unsigned two(Index at) const { return byte(at) << 8U | byte(at + 1); }
  std::uint32_t four(Index at) const { return two(at) << 16U | two(at + 2); }

  template <class T>
  T raw(Index at) const {
    T value;
    std::memcpy(&value, next_ + at, sizeof(T));
    return value;
  }

  /// Returns false if fewer were captured.
  bool skip(Index count) {
    if (!has(count)) return false;
    next_ += count;
    captured_ -= count;
    length_ -= count;
    return true;
  }

  /// Leaves out the link's padding and trailer.
  void end_at(Index length) {
    length_ = std::min(length_, length);
    captured_ = std::min(captured_, length_);
  }

 private:
  const std::uint8_t* next_;
  Index captured_;
  Index length_;
};

/// Steps over VLAN tags, MPLS labels and a PPPoE session.
Decoded find_ip(Bytes& bytes, const Link& link, Packet& packet) {
  if (!bytes.has(link.bytes)) return Decoded::kUnreadable;
  unsigned type = link.type_at == kNone ? kEtherIpv4 : bytes.two(link.type_at);
  bytes.skip(link.bytes);
  while (is_vlan_tag(type)) {
    if (!bytes.has(4)) return Decoded::kUnreadable;
    packet.key.vlans = (packet.key.vlans & 0xFFFU) << 12U | (bytes.two(0) & 0xFFFU);
    type = bytes.two(2);
    bytes.skip(4);
  }
  if (type == kEtherMpls) {
    for (bool last = false; !last; bytes.skip(4)) {
      if (!bytes.has(4)) return Decoded::kUnreadable;
      last = (bytes.byte(2) & 1U) != 0;
    }
  } else if (type == kEtherPppoe) {
    if (!bytes.has(8)) return Decoded::kUnreadable;
    if (bytes.two(6) != 0x21 && bytes.two(6) != 0x57) return Decoded::kNotIp;
    bytes.skip(8);
  } else if (type != kEtherIpv4 && type != kEtherIpv6) {
    return Decoded::kNotIp;
  }
  return bytes.has(1) ? Decoded::kPacket : Decoded::kUnreadable;
}

Piece piece_of(unsigned offset, bool more_follow) {
  if (offset > 0) return Piece::kLaterFragment;
  return more_follow ? Piece::kFirstFragment : Piece::kWhole;
}

bool read_ipv4(Bytes& bytes, Packet& packet) {
  if (!bytes.has(20)) return false;
  const Index header = Index{4} * (bytes.byte(0) & 15U);
  for (const Index side : {0, 1})
    packet.key.addresses[side] = {0,
                                  std::uint64_t{bytes.raw<std::uint32_t>(12 + 4 * side)} << 32U | kIpv4Mark};
  packet.key.protocol = bytes.byte(9);
  packet.datagram = packet.key.protocol << 16U | bytes.two(4);  // each protocol has ids of its own
  packet.piece = piece_of(bytes.two(6) & 0x1FFFU, (bytes.two(6) & 0x2000U) != 0);
  if (bytes.two(2) != 0) bytes.end_at(bytes.two(2));  // it is 0 where the card is left to cut the segments
  packet.bytes = bytes.length();
  return header >= 20 && bytes.skip(header);
}

bool read_ipv6(Bytes& bytes, Packet& packet) {
  constexpr unsigned kFragment = 44;
  constexpr unsigned kAuthentication = 51;
  constexpr unsigned kNoNextHeader = 59;
  const auto is_extension = [](unsigned type) {  // hop-by-hop options, routing, destination options
    return type == 0 || type == 43 || type == 60 || type == kFragment || type == kAuthentication;
  };
  if (!bytes.has(40)) return false;
  packet.key.addresses = {bytes.raw<Address>(8), bytes.raw<Address>(24)};
  unsigned type = bytes.byte(6);
  if (bytes.two(4) != 0 || type == kNoNextHeader) bytes.end_at(40 + bytes.two(4));  // a jumbogram has 0
  packet.bytes = bytes.length();
  bytes.skip(40);
  while (is_extension(type) && packet.piece != Piece::kLaterFragment) {
    if (!bytes.has(8)) return false;
    Index size = 8 + Index{type == kAuthentication ? 4 : 8} * bytes.byte(1);
    if (type == kFragment) {
      size = 8;
      packet.datagram = bytes.four(4);
      packet.piece = piece_of(bytes.two(2) >> 3U, (bytes.two(2) & 1U) != 0);
    }
    type = bytes.byte(0);
    if (!bytes.skip(size)) return false;
  }
  packet.key.protocol = type;
  return true;
}

bool read_ports(const Bytes& bytes, Packet& packet) {
  const unsigned protocol = packet.key.protocol;
  if ((protocol != kTcp && protocol != kUdp) || packet.piece == Piece::kLaterFragment) return true;
  if (!bytes.has(4)) return false;
  packet.key.ports = {static_cast<std::uint16_t>(bytes.two(0)), static_cast<std::uint16_t>(bytes.two(2))};
  if (protocol == kTcp && bytes.has(14)) {
    packet.sequence = bytes.four(4);
    packet.tcp_flags = bytes.byte(13);
  }
  return true;
}

}  // namespace

std::optional<Link> link_of(int type) {
  switch (type) {
    case DLT_EN10MB:
      return Link{.type_at = 12, .bytes = 14};
    case DLT_LINUX_SLL:
      return Link{.type_at = 14, .bytes = 16};
    case DLT_LINUX_SLL2:
      return Link{.type_at = 0, .bytes = 20};
    case DLT_NULL:  // the number of the address family, which each system chooses for itself
    case DLT_LOOP:
      return Link{.bytes = 4};
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return Link{};
    default:
      return std::nullopt;
  }
}

Decoded decode(const Frame& frame, const Link& link, Packet& packet) {
  Bytes bytes(frame);
  packet.time = frame.time;
  if (const Decoded found = find_ip(bytes, link, packet); found != Decoded::kPacket) return found;
  const unsigned version = bytes.byte(0) >> 4U;
  if (version != 4 && version != 6) return Decoded::kNotIp;
  const bool read = version == 4 ? read_ipv4(bytes, packet) : read_ipv6(bytes, packet);
  return read && read_ports(bytes, packet) ? Decoded::kPacket : Decoded::kUnreadable;
}

}  // namespace weir::io
