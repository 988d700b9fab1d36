#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/capture/flow_meter.h"
#include "io/flow_stream.h"
#include "io/meter_capture.h"
#include "tests/harness/captures.h"
#include "tests/io/flow_sheets.h"

namespace weir::captures {
namespace {

using namespace std::chrono_literals;
using io::Row;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string to_server(int flags, Index payload = 0, Index port = 5000, Index sequence = 1) {
  return ip("10.0.0.1", "10.0.0.2", kTcp, tcp(port, 80, flags, payload, sequence));
}
std::string to_client(int flags, Index payload = 0, Index port = 5000) {
  return ip("10.0.0.2", "10.0.0.1", kTcp, tcp(80, port, flags, payload));
}
std::string query(Index port = 5001) { return ip("fe80::1", "2001:db8::2", kUdp, udp(port, 53, 30)); }

/// A web request around a name look-up, each packet as `framed` makes it.
std::string visit(const Format& format = {},
                  const std::function<std::string(std::string)>& framed = std::identity()) {
  Capture capture(format);
  double seconds = 0;
  for (const std::string& packet : {to_server(kSyn), to_client(kSyn | kAck), query(), to_server(kAck, 100),
                                    to_client(kFin | kAck, 1000), to_server(kFin | kAck), to_client(kAck)}) {
    capture.add(seconds += 0.25, framed(packet));
  }
  return capture.bytes;
}

const Row kVisit = {"0.250000,1.500000,10.0.0.1,5000,10.0.0.2,80,6,3,3,220,1120,19",
                    "0.750000,0.000000,fe80::1,5001,2001:db8::2,53,17,1,0,78,0,0"};

class Captures : public io::ReadFlows {
 protected:
  /// A line for each flow, with times from `Capture::kFirstSecond` on.
  Row flows(const std::string& capture, const io::ReadOptions& options = {}) {
    std::ostringstream out;
    notes_ = io::meter_capture(save("capture", capture), options, out);
    Row lines;
    for (const std::string_view line : io::split(out.view(), '\n')) {
      if (line.starts_with('1'))
        lines.push_back(join(std::stol(std::string(line)) - Capture::kFirstSecond, line.substr(10)));
    }
    return lines;
  }

  Row notes_;
};

TEST_F(Captures, EveryFormatGivesTheSameFlows) {
  for (const Format& format : {Format{},
                               {.snap = 54},
                               {.pcapng = true},
                               {.big_endian = true},
                               {.pcapng = true, .big_endian = true},
                               {.nanoseconds = true}}) {
    EXPECT_EQ(flows(visit(format)), kVisit);
    EXPECT_THAT(notes_, ElementsAre(HasSubstr("capture: made 2 flows of 7 IP packets")));
  }
  EXPECT_EQ(flows(gzipped(visit())), kVisit);
}

TEST_F(Captures, EveryLinkGivesTheSameFlows) {
  const auto expect = [&](int link, const std::function<std::string(std::string)>& framed) {
    EXPECT_EQ(flows(visit({.link = link}, framed)), kVisit) << link;
  };
  for (const std::string& tags : {std::string(), big(0x81000007, 4), big(0x88A80007, 4) + big(0x81000008, 4)})
    expect(kEthernet, [&](const std::string& packet) { return ethernet(packet, tags); });
  expect(kEthernet, [](const std::string& packet) {
    return join(zeros(12), big(0x8847, 2), zeros(4), big(256, 4), packet);
  });
  expect(kEthernet, [](const std::string& packet) {
    return join(zeros(12), big(0x8864, 2), zeros(6), big(packet[0] == 0x45 ? 0x21 : 0x57, 2), packet);
  });
  expect(kCooked, [](const std::string& packet) { return join(zeros(14), ether_type(packet), packet); });
  expect(kCooked2, [](const std::string& packet) { return join(ether_type(packet), zeros(18), packet); });
  expect(kLoopback, [](const std::string& packet) { return little(2, 4) + packet; });
  EXPECT_THAT(refused(visit({.link = 105})), HasSubstr("flows.csv: the capture's link is 802.11;"));
}

TEST_F(Captures, VlansAreApartAndOtherFramesAreCounted) {
  Capture capture({.link = kEthernet});
  for (const Index vlan : {7, 8, 7}) capture.add(0, ethernet(query(), big(0x81000000 + vlan, 4)));
  capture.add(0, join(zeros(12), big(0x0806, 2), zeros(46))).add(0, ethernet(query()).substr(0, 56));
  EXPECT_THAT(flows(capture.bytes), ElementsAre(HasSubstr(",17,2,0,156,"), HasSubstr(",17,1,0,78,")));
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("of 3 IP packets, and skipped 1 other frame"),
                                  HasSubstr("skipped 1 packet whose headers")));
}

TEST_F(Captures, FragmentsJoinTheirFlowInAnyOrder) {
  const auto ipv4 = [](const std::string& payload, Index fragment) {
    return ip("10.0.0.1", "10.0.0.2", kUdp, payload, fragment);
  };
  const auto ipv6 = [](const std::string& payload, Index offset_and_more) {
    const std::string hop_by_hop = join(big(44, 1), big(1, 1), zeros(14));
    return ip("::1", "::2", 0, join(hop_by_hop, big(kUdp, 1), big(offset_and_more, 3), big(9, 4), payload));
  };
  Capture capture;
  capture.add(0, ipv4(udp(7, 53, 8), 0x12000)).add(0, ipv4(zeros(16), 0x10002));
  capture.add(1, ipv4(zeros(16), 0x20004))
      .add(1, ipv4(zeros(16), 0x22002))
      .add(1, ipv4(udp(7, 53, 8), 0x22000));
  capture.add(2, ipv6(zeros(16), 16)).add(2, ipv6(udp(8, 53, 8), 1));
  capture.add(3, ipv4(zeros(16), 0x30002));
  EXPECT_THAT(flows(capture.bytes), ElementsAre("0.000000,1.000000,10.0.0.1,7,10.0.0.2,53,17,5,0,180,0,0",
                                                "2.000000,0.000000,::1,8,::2,53,17,2,0,160,0,0",
                                                "3.000000,0.000000,10.0.0.1,0,10.0.0.2,0,17,1,0,36,0,0"));
}

TEST_F(Captures, FragmentsOfTwoProtocolsMayShareAnId) {
  constexpr int kIcmp = 1;
  const auto fragment = [](int protocol, const std::string& payload, Index id_and_offset) {
    return ip("10.0.0.1", "10.0.0.2", protocol, payload, id_and_offset);
  };
  Capture capture;
  capture.add(0, fragment(kUdp, udp(7, 53, 8), 0x12000)).add(1, fragment(kIcmp, zeros(16), 0x12000));
  capture.add(2, fragment(kUdp, zeros(16), 0x10002)).add(3, fragment(kIcmp, zeros(16), 0x10002));
  EXPECT_THAT(flows(capture.bytes), ElementsAre("0.000000,2.000000,10.0.0.1,7,10.0.0.2,53,17,2,0,72,0,0",
                                                "1.000000,2.000000,10.0.0.1,,10.0.0.2,,1,2,0,72,0,0"));
}

TEST_F(Captures, ASegmentThatTheCardWillCutHasTheFramesLength) {
  EXPECT_THAT(flows(Capture({.snap = 60}).add(0, to_server(kAck, 3000).replace(2, 2, zeros(2))).bytes),
              ElementsAre(HasSubstr(",6,1,0,3040,")));
}

TEST_F(Captures, FlowsEndByTheirTimeouts) {
  Capture capture;
  for (const double seconds : {0, 100, 200, 321, 322}) capture.add(seconds, query());
  const auto starting = [](const auto&... starts) { return ElementsAre(testing::StartsWith(starts)...); };
  EXPECT_THAT(flows(capture.bytes), starting("0.000000,200.", "321.000000,1."));
  EXPECT_THAT(flows(capture.bytes, {.idle_timeout = 500, .active_timeout = 150}),
              starting("0.000000,100.", "200.000000,122."));
  EXPECT_EQ(read(capture.bytes, {.trained_columns = read(capture.bytes, {.idle_timeout = 50}).columns}).rows,
            4);

  // A little disorder is one flow. A clock that is set back does not keep flows open until it catches up.
  Capture stepped;
  for (const double seconds : {1000, 999, 0, 200}) stepped.add(seconds, query());
  EXPECT_THAT(flows(stepped.bytes), starting("999.000000,1.", "0.000000,0.", "200."));
}

TEST_F(Captures, ConnectionsEndSoonerAndKnowTheirClient) {
  Capture capture;
  capture.add(0, to_server(kSyn))
      .add(0, to_client(kRst | kAck))
      .add(1, to_server(kSyn))
      .add(1, to_client(kRst | kAck));
  capture.add(2, to_server(kSyn, 0, 5000, 77)).add(8, to_server(kSyn, 0, 5000, 77));
  capture.add(9, to_client(kSyn | kAck, 0, 21)).add(10, to_client(kAck, 0, 6000));
  capture.add(11, to_server(kSyn, 0, 5000, 77)).add(30, to_server(kSyn, 0, 5000, 77));
  EXPECT_THAT(flows(capture.bytes),
              ElementsAre("0.000000,1.000000,10.0.0.1,5000,10.0.0.2,80,6,2,2,80,80,22",
                          "2.000000,0.000000,10.0.0.1,5000,10.0.0.2,80,6,1,0,40,0,2",
                          "8.000000,22.000000,10.0.0.1,5000,10.0.0.2,80,6,3,0,120,0,2",
                          "9.000000,0.000000,10.0.0.1,21,10.0.0.2,80,6,0,1,0,40,18",
                          "10.000000,0.000000,10.0.0.1,6000,10.0.0.2,80,6,0,1,0,40,16"));
}

TEST(FlowMeter, AFloodPastTheTableLosesNothingAndSplitsNoConnection) {
  std::vector<Index> packets;
  io::FlowMeter meter({.most_flows = 1000},
                      [&](const io::Flow& flow) { packets.push_back(flow.packets[0]); });
  const io::Packet connection{.key = {.ports = {5000, 22}, .protocol = kTcp}, .tcp_flags = kAck};
  meter.add(connection);
  for (std::uint64_t host = 1; host <= 5000; ++host)
    meter.add({.key = {.addresses = {{{0, host}}}, .protocol = kTcp}, .tcp_flags = kSyn});
  meter.wait(0);
  EXPECT_EQ(packets.size(), 4001);
  EXPECT_EQ(meter.crowded_out(), 4001);
  meter.add(connection);
  meter.finish();
  EXPECT_EQ(std::ranges::count(packets, 1), 5000);
  EXPECT_EQ(std::ranges::count(packets, 2), 1);
}

TEST(FlowMeter, FindsEachOpenFlowWhileOthersComeAndGo) {
  Index flows = 0;
  io::FlowMeter meter({.idle_timeout = 1}, [&](const io::Flow& flow) {
    ++flows;
    EXPECT_THAT(flow.packets, ElementsAre(1, 1));
  });
  const auto key_of = [](Index number) {
    return io::FlowKey{.ports = {static_cast<std::uint16_t>(number), 0}};
  };
  for (Index number = 1; number <= 20'900; ++number) {  // a question each millisecond, answered in 0.9 s
    if (number <= 20'000) meter.add({.key = key_of(number), .time = 1000 * number});
    if (number > 900) meter.add({.key = key_of(number - 900).reversed(), .time = 1000 * number});
  }
  meter.finish();
  EXPECT_EQ(flows, 20'000);
}

TEST_F(Captures, ACutOffOneGivesTheFlowsSoFar) {
  const std::string packed = gzipped(visit());
  for (const std::string& whole : {visit(), visit({.pcapng = true}), packed}) {
    const io::FlowTable table = read(whole.substr(0, whole.size() - (whole == packed ? 12 : 5)));
    EXPECT_EQ(table.rows, 2);
    EXPECT_THAT(table.notes, Contains(HasSubstr("flows.csv: the capture is cut off after 6 packets")));
  }
  EXPECT_THAT(refused(visit().substr(0, 10)), HasSubstr("cut off after 0 packets"));
  EXPECT_THAT(refused(Capture().bytes), HasSubstr("made 0 flows of 0 IP packets"));
  EXPECT_THAT(refused(visit() + std::string(99, '\x7F')),
              HasSubstr("flows.csv: after packet 7, the capture cannot be read"));
}

TEST_F(Captures, AreReadLikeTheirFlowsWithPortableFeatures) {
  Capture capture;  // whose flows fill several chunks
  for (Index port = 0; port < 20'000; ++port)
    capture.add(static_cast<double>(port) / 1000, to_server(kSyn, 4, port));
  const io::FlowTable table = read(capture.bytes);
  EXPECT_EQ(table.rows, 20'000);
  EXPECT_EQ(table.layout, "packets");
  EXPECT_EQ(table.columns, io::kPortableColumns);
  EXPECT_EQ(named(table.numbers, "source_bytes").values.back(), io::kept(46));
  EXPECT_EQ(table.times.back(), Capture::kFirstSecond + 19.999);
  std::ostringstream lines;
  io::meter_capture(path("flows.csv"), {}, lines);
  expect_same(read(lines.view()), table);
  EXPECT_THAT(refused(visit(), {.layout = "table"}), HasSubstr("--set features=portable"));
}

TEST_F(Captures, InAFolderYieldToFlowFiles) {
  save("set/a.pcap", visit());
  save("set/b.pcap", visit());
  EXPECT_EQ(io::read_flows(Row{path("set")}).rows, 4);
  const std::string log = save("set/flows.csv", io::Sheet(3).without({"Label", "Attack"}).text());
  const io::FlowTable table = io::read_flows(Row{path("set")});
  EXPECT_EQ(table.rows, 3);
  EXPECT_THAT(table.notes, Contains(HasSubstr("a.pcap: it is a capture, among flow files")));
  EXPECT_EQ(io::read_flows(Row{log, path("set/a.pcap")}).rows, 5);
}

TEST_F(Captures, APipeGivesFlowsWhileItIsOpen) {
  mkfifo(path("pipe").c_str(), 0600);
  const int pipe = open(path("pipe").c_str(), O_RDWR);
  const auto send = [&](std::string_view bytes) {
    ASSERT_EQ(write(pipe, bytes.data(), bytes.size()), std::ssize(bytes));
  };
  std::atomic<bool> stop = false;
  io::FlowStream stream(Row{path("pipe")}, {.reading = {.idle_timeout = 1000}, .stop = &stop});
  const auto next_ports = [&](std::chrono::milliseconds wait) {
    return stream.next(32, wait).value().identities.source_ports;
  };

  // The first flow ends by the time of a later packet, though the pipe pauses within a frame. The second
  // ends by the silence.
  Capture capture;
  capture.add(0, query(1)).add(100, query(2)).add(1099.9, query(3)).add(1099.9, query(4));
  send(std::string_view(capture.bytes).substr(0, capture.bytes.size() - 20));
  std::vector<std::int32_t> ports = next_ports(1ms);
  if (ports.size() == 1) ports.push_back(next_ports(1ms).at(0));
  EXPECT_THAT(ports, ElementsAre(1, 2));
  stop = true;
  EXPECT_THAT(next_ports(1h), ElementsAre(3));
  EXPECT_FALSE(stream.next(32, 1h));
  close(pipe);
}

TEST_F(Captures, RealOnesHaveTheCountsOfNfstream) {
  const char* folder = std::getenv("WEIR_DATA_DIR");
  if (folder == nullptr) GTEST_SKIP() << "WEIR_DATA_DIR is not set";
  struct Counts {
    const char* file;
    Index flows;
    Index packets;
    Index bytes;
  };
  for (const Counts& expected : {Counts{"synscan.pcap", 1994, 2011, 88464},
                                 {"http_ipv6.pcap", 15, 193, 63625},
                                 {"alexa-app.pcapng", 163, 3406, 1382163}}) {
    std::ostringstream out;
    io::meter_capture(join(folder, "/pcap/", expected.file), {}, out);
    io::Sheet sheet(out.str());
    const auto sum = [&](const char* count) {
      Index total = 0;
      for (Index row = 1; row < std::ssize(sheet.rows); ++row)
        total += std::stol(sheet.at(row, join("source_", count))) +
                 std::stol(sheet.at(row, join("destination_", count)));
      return total;
    };
    EXPECT_EQ(std::ssize(sheet.rows) - 1, expected.flows) << expected.file;
    EXPECT_EQ(sum("packets"), expected.packets) << expected.file;
    EXPECT_EQ(sum("ip_bytes"), expected.bytes) << expected.file;
  }
}

}  // namespace
}  // namespace weir::captures
