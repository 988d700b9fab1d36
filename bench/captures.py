"""Compares the flow meter with nfstream and tshark, which must be installed.

python bench/captures.py counts CAPTURE...   flows, IP packets and IP bytes, and the conversations that differ
python bench/captures.py speed CAPTURE       packets per second of CPU time
"""

import argparse
import csv
import resource
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

WEIR_DATA = Path(__file__).parent.parent / "build/bin/weir-data"
TSHARK_FIELDS = [
    "ip.src",
    "ipv6.src",
    "ip.dst",
    "ipv6.dst",
    "ip.proto",
    "ipv6.nxt",
    "ip.len",
    "ipv6.plen",
    "tcp.srcport",
    "tcp.dstport",
    "udp.srcport",
    "udp.dstport",
    "tcp.stream",
]


class Flow(NamedTuple):
    conversation: str
    packets: int
    bytes: int


def conversation(protocol: object, source: str, destination: str, ports: tuple[object, object]) -> str:
    """The same from either side."""
    if str(protocol) not in ("6", "17"):
        ports = (0, 0)
    return " ".join([str(protocol), *sorted([f"{source}:{ports[0]}", f"{destination}:{ports[1]}"])])


def lines_of(command: list[str]) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def weir(capture: str, program: str) -> Iterator[Flow]:
    for row in csv.DictReader(lines_of([program, "meter", capture])):
        ports = (row["source_port"], row["destination_port"])
        yield Flow(
            conversation(row["protocol"], row["source"], row["destination"], ports),
            int(row["source_packets"]) + int(row["destination_packets"]),
            int(row["source_ip_bytes"]) + int(row["destination_ip_bytes"]),
        )


def nfstream(capture: str) -> Iterator[Flow]:
    """With IP bytes, no tunnels and no inspection of payloads. Its timeouts are Weir's."""
    from nfstream import NFStreamer

    for flow in NFStreamer(capture, accounting_mode=1, decode_tunnels=False, n_dissections=0, n_meters=1):
        name = conversation(flow.protocol, flow.src_ip, flow.dst_ip, (flow.src_port, flow.dst_port))
        yield Flow(name, flow.bidirectional_packets, flow.bidirectional_bytes)


def tshark(capture: str) -> Iterator[Flow]:
    """A flow is one of its TCP streams, or else a conversation. It has no timeouts."""
    command = ["tshark", "-nr", capture, "-Y", "ip or ipv6", "-T", "fields", "-E", "occurrence=f"]
    lines = lines_of(command + [f"-e{field}" for field in TSHARK_FIELDS])
    sizes: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row in csv.DictReader(lines, TSHARK_FIELDS, delimiter="\t"):
        protocol = row["ip.proto"] or row["ipv6.nxt"]
        protocol = "58" if protocol == "0" else protocol  # only ICMPv6 is taken to follow hop-by-hop options
        kind, family = "tcp" if protocol == "6" else "udp", "ip" if row["ip.src"] else "ipv6"
        ports = (row[f"{kind}.srcport"], row[f"{kind}.dstport"])
        name = conversation(protocol, row[f"{family}.src"], row[f"{family}.dst"], ports)
        size = int(row["ip.len"]) if family == "ip" else 40 + int(row["ipv6.plen"])
        sizes[name, row["tcp.stream"] if protocol == "6" else ""].append(size)
    for (name, _), packets in sizes.items():
        yield Flow(name, len(packets), sum(packets))


def totals(flows: list[Flow]) -> tuple[int, int, int]:
    return len(flows), sum(flow.packets for flow in flows), sum(flow.bytes for flow in flows)


def counts(capture: str, program: str) -> None:
    meters = {"weir": weir(capture, program), "nfstream": nfstream(capture), "tshark": tshark(capture)}
    conversations: dict[str, dict[str, list[Flow]]] = defaultdict(lambda: {meter: [] for meter in meters})
    for meter, found in meters.items():
        flows = list(found)
        print(Path(capture).name, meter, "flows, packets, bytes:", *totals(flows))
        for flow in flows:
            conversations[flow.conversation][meter].append(flow)
    for name, by_meter in conversations.items():
        if len({totals(flows) for flows in by_meter.values()}) > 1:
            print(" ", name, {meter: totals(flows) for meter, flows in by_meter.items()})


def cpu_seconds(action: Callable[[], object]) -> float:
    def used() -> float:
        uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(use.ru_utime + use.ru_stime for use in uses)

    start = used()
    action()
    return used() - start


def speed(capture: str, program: str) -> None:
    packets = totals(list(weir(capture, program)))[1]
    actions: dict[str, Callable[[], object]] = {
        "weir": lambda: subprocess.run([program, "meter", capture], stdout=subprocess.DEVNULL, check=True),
        "nfstream": lambda: list(nfstream(capture)),
    }
    for meter, action in actions.items():
        print(meter, f"{packets / cpu_seconds(action):,.0f} packets/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=("counts", "speed"), help="as above")
    parser.add_argument("captures", nargs="+", help="pcap or pcapng files")
    parser.add_argument("--program", default=str(WEIR_DATA), help="the path of weir-data")
    flags = parser.parse_args()
    for capture in flags.captures:
        {"counts": counts, "speed": speed}[flags.task](capture, flags.program)


if __name__ == "__main__":
    main()
