#include "io/synth.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <string>

#include "engine/error.h"
#include "engine/random.h"
#include "io/flow_table.h"
#include "io/records.h"
#include "io/write_rows.h"

namespace weir::io {
namespace {

constexpr std::string_view kHeader =
    "IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,L7_PROTO,IN_BYTES,IN_PKTS,OUT_BYTES,"
    "OUT_PKTS,TCP_FLAGS,CLIENT_TCP_FLAGS,SERVER_TCP_FLAGS,FLOW_DURATION_MILLISECONDS,DURATION_IN,"
    "DURATION_OUT,MIN_TTL,MAX_TTL,LONGEST_FLOW_PKT,SHORTEST_FLOW_PKT,MIN_IP_PKT_LEN,MAX_IP_PKT_LEN,"
    "SRC_TO_DST_SECOND_BYTES,DST_TO_SRC_SECOND_BYTES,RETRANSMITTED_IN_BYTES,RETRANSMITTED_IN_PKTS,"
    "RETRANSMITTED_OUT_BYTES,RETRANSMITTED_OUT_PKTS,SRC_TO_DST_AVG_THROUGHPUT,DST_TO_SRC_AVG_THROUGHPUT,"
    "NUM_PKTS_UP_TO_128_BYTES,NUM_PKTS_128_TO_256_BYTES,NUM_PKTS_256_TO_512_BYTES,"
    "NUM_PKTS_512_TO_1024_BYTES,NUM_PKTS_1024_TO_1514_BYTES,TCP_WIN_MAX_IN,TCP_WIN_MAX_OUT,ICMP_TYPE,"
    "ICMP_IPV4_TYPE,DNS_QUERY_ID,DNS_QUERY_TYPE,DNS_TTL_ANSWER,FTP_COMMAND_RET_CODE,Label,Attack\n";

/// A run of addresses in 10.0.0.0/8, of which the first are by far the busiest.
struct Hosts {
  Index first;
  Index count;
};
constexpr Index kMostHosts = 16'000'000;
constexpr Hosts kClients{0x010001, 20000};
constexpr Hosts kInfected{0x010021, 12};  // clients that also send benign flows
constexpr Hosts kServers{0x020001, 400};
constexpr Hosts kVictims{0x020001, 3};  // the busiest servers
constexpr Hosts kResolvers{0x030001, 2};
constexpr Hosts kAttackers{0x800001, 6};
constexpr Hosts kBotnet{0x810001, 5000};

struct Service {
  Index port;  ///< 0 for any
  Index protocol;
  Index application;  ///< nDPI's number
};
constexpr Index kTcp = 6;
constexpr Index kUdp = 17;
constexpr Service kHttp{80, kTcp, 7};
constexpr Service kTls{443, kTcp, 91};
constexpr Service kSsh{22, kTcp, 92};
constexpr Service kDns{53, kUdp, 5};
constexpr Service kAnyTcp{0, kTcp, 0};
constexpr Service kAnyUdp{0, kUdp, 0};

/// The TCP flags that each side sends.
struct Flags {
  Index client;
  Index server;
};
constexpr Flags kNoFlags{0, 0};
constexpr Flags kClosed{27, 27};
constexpr Flags kLeftOpen{26, 26};
constexpr Flags kRefused{2, 20};
constexpr Flags kUnanswered{2, 0};

/// One kind of traffic. Its amounts are medians.
struct Behaviour {
  std::string_view label;
  double share;  ///< of all flows, in percent
  Hosts sources;
  Hosts destinations;
  Service service;
  Flags flags;
  double packets_in;
  double packet_bytes_in;
  double packets_out;
  double packet_bytes_out;
  double milliseconds;
};

// Each attack has a benign neighbour that it overlaps: a scan and a failed connection, a flood and a game, a
// guessed password and a short login, a slow request and an idle page, a theft and an upload.
constexpr Behaviour kBehaviours[] = {
    {kBenign, 27, kClients, kServers, kTls, kClosed, 14, 160, 18, 900, 900},
    {kBenign, 12, kClients, kServers, kHttp, kClosed, 7, 120, 8, 700, 250},
    {kBenign, 20, kClients, kResolvers, kDns, kNoFlags, 1, 70, 1, 150, 12},
    {kBenign, 3, kClients, kServers, kSsh, kClosed, 60, 110, 55, 260, 20000},
    {kBenign, 3, kClients, kServers, kAnyUdp, kNoFlags, 30, 220, 6, 200, 5000},
    {kBenign, 2, kClients, kServers, kTls, kClosed, 90, 850, 45, 80, 4000},
    {kBenign, 2, kClients, kServers, kHttp, kLeftOpen, 9, 110, 7, 200, 15000},
    {kBenign, 1, kClients, kServers, kAnyTcp, kRefused, 2, 60, 2, 42, 20},
    {"scanning", 5, kAttackers, kServers, kAnyTcp, kRefused, 1, 46, 1, 42, 4},
    {"scanning", 3, kAttackers, kServers, kAnyTcp, kUnanswered, 1, 46, 0, 0, 0},
    {"ddos", 6, kBotnet, kVictims, kHttp, kUnanswered, 4, 56, 0, 0, 600},
    {"ddos", 4, kBotnet, kVictims, kAnyUdp, kNoFlags, 90, 420, 1, 120, 2000},
    {"dos", 6, kAttackers, kVictims, kHttp, kLeftOpen, 16, 75, 6, 90, 50000},
    {"password", 4, kAttackers, kVictims, kSsh, kClosed, 20, 105, 20, 170, 4500},
    {"exfiltration", 2, kInfected, kAttackers, kTls, kClosed, 300, 1200, 110, 60, 9000},
};

/// The random numbers of one flow, in turn.
class Draws {
 public:
  explicit Draws(RandomKey key) : key_(key) {}

  double uniform() { return key_.uniform(counter_++); }
  Index below(Index bound) { return key_.below(bound, counter_++); }

  /// Log-uniform in [0, bound), which is close to Zipf's law.
  Index skewed(Index bound) {
    return static_cast<Index>(std::pow(static_cast<double>(bound + 1), uniform())) - 1;
  }

  /// Close to log-normal, with `spread` as the deviation of the logarithm.
  double around(double median, double spread) {
    const double bell = 2 * (uniform() + uniform() + uniform() - 1.5);
    return median * std::exp(spread * bell);
  }

 private:
  RandomKey key_;
  Index counter_ = 0;
};

/// What one side of a flow sends.
struct Side {
  Index packets = 0;
  Index packet_bytes = 0;
  Index resent = 0;
  Index milliseconds = 0;
  Index window = 0;

  Index bytes() const { return packets * packet_bytes; }
  Index bytes_per_second() const { return bytes() * 1000 / std::max<Index>(milliseconds, 1000); }
};

Side draw_side(double packets, double packet_bytes, Index milliseconds, bool tcp, Draws& draws) {
  constexpr Index kWindows[] = {64240, 65535, 29200, 8192, 26883, 1024};
  if (packets == 0) return {};
  Side side{.packets = std::max<Index>(std::lround(draws.around(packets, 0.45)), 1),
            .packet_bytes = std::clamp<Index>(std::lround(draws.around(packet_bytes, 0.22)), 40, 1500)};
  if (side.packets > 1) side.milliseconds = milliseconds;
  if (tcp) side.window = kWindows[draws.skewed(std::ssize(kWindows))];
  if (tcp && draws.uniform() < 0.1) side.resent = draws.skewed(side.packets / 4 + 1);
  return side;
}

const Behaviour& draw_behaviour(Draws& draws) {
  double percent = 100 * draws.uniform();
  for (const Behaviour& behaviour : kBehaviours) {
    percent -= behaviour.share;
    if (percent < 0) return behaviour;
  }
  return kBehaviours[0];
}

void put(std::string& text, std::initializer_list<Index> numbers, char after_each = ',') {
  for (const Index number : numbers) {
    append_number(text, number);
    text.push_back(after_each);
  }
}

void put_endpoint(std::string& text, Index host, Index port) {
  put(text, {10, host / 65536, host / 256 % 256}, '.');
  put(text, {host % 256, port});
}

void put_flow(std::string& text, Index hosts, Draws draws) {
  const Behaviour& kind = draw_behaviour(draws);
  const auto one_of = [&](Hosts usual) {
    return hosts > 0 ? 1 + (usual.first + draws.skewed(hosts)) % hosts
                     : usual.first + draws.skewed(usual.count);
  };
  const Index source = one_of(kind.sources);
  const Index destination = one_of(kind.destinations);
  const Index port = kind.service.port != 0 ? kind.service.port : 1 + draws.skewed(65535);
  const bool tcp = kind.service.protocol == kTcp;
  const bool dns = kind.service.application == kDns.application;
  const Index milliseconds = std::lround(draws.around(kind.milliseconds, 0.7));
  const Side in = draw_side(kind.packets_in, kind.packet_bytes_in, milliseconds, tcp, draws);
  const Side out = draw_side(kind.packets_out, kind.packet_bytes_out, milliseconds, tcp, draws);
  const Index ttl = (draws.uniform() < 0.6 ? 64 : 128) - draws.skewed(12);
  const Index longest = std::max(in.packet_bytes, out.packet_bytes);
  const Index shortest = out.packets > 0 ? std::min(in.packet_bytes, out.packet_bytes) : in.packet_bytes;
  const auto sized = [&](Index above, Index up_to) {
    const auto of = [&](const Side& side) { return above < side.packet_bytes && side.packet_bytes <= up_to; };
    return (of(in) ? in.packets : 0) + (of(out) ? out.packets : 0);
  };

  put_endpoint(text, source, 32768 + draws.below(28232));
  put_endpoint(text, destination, port);
  put(text,
      {kind.service.protocol, kind.service.application, in.bytes(), in.packets, out.bytes(), out.packets});
  put(text, {kind.flags.client | kind.flags.server, kind.flags.client, kind.flags.server});
  put(text,
      {milliseconds, in.milliseconds, out.milliseconds, ttl, ttl, longest, shortest, shortest, longest});
  put(text, {in.bytes_per_second(), out.bytes_per_second()});
  put(text, {in.resent * in.packet_bytes, in.resent, out.resent * out.packet_bytes, out.resent});
  put(text, {8 * in.bytes_per_second(), 8 * out.bytes_per_second()});
  put(text, {sized(0, 128), sized(128, 256), sized(256, 512), sized(512, 1024), sized(1024, 1514)});
  put(text, {in.window, out.window, 0, 0});
  put(text, {dns ? draws.below(65536) : 0, dns ? 1 : 0, dns ? 30 * (1 + draws.skewed(120)) : 0, 0});
  text.append(kind.label == kBenign ? "0," : "1,").append(kind.label).push_back('\n');
}

}  // namespace

void write_simulated_flows(std::ostream& out, const SynthOptions& options) {
  require<UsageError>(options.hosts <= kMostHosts, "there are at most ", kMostHosts, " hosts");
  const RandomKey key = RandomKey(options.seed).fork("simulated flows");
  out << kHeader;
  write_rows(out, options.flows,
             [&](std::string& text, Index row) { put_flow(text, options.hosts, Draws(key.fork(row))); });
}

}  // namespace weir::io
