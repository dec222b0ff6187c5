"""Lines that change links."""
import time

from . import bit_errors, hosts
from .fabric import SHORTFALL_PERCENT
from .line_group import Lines

HEALTHY = dict.fromkeys(["dead", "max_payload", "delay_ns", "overload_flows"], 0)
HEALTHY |= dict.fromkeys(["slowdown", "loss", "overload_loss", "noise", "corruption"], 0)
HEALTHY |= {"flaky_share": 0}


class LinkLines(Lines):
    def slow(self, links: str, percent: float) -> None:
        """carries only this share of its rate"""
        self._set_links(links, slowdown=1 - percent / 100)

    def lossy(self, links: str, percent: float) -> None:
        """damages this share of packets, which are counted and sent again"""
        self._set_links(links, loss=percent / 100)

    def lossy_under_load(self, links: str, percent: float, other_flows: int = 1) -> None:
        """discards this share of a flow's packets while it carries so many flows already"""
        self._set_links(links, overload_loss=percent / 100, overload_flows=other_flows)

    def noisy(self, links: str, percent: float) -> None:
        """counts a symbol error for this share of packets, and loses none"""
        self._set_links(links, noise=percent / 100)

    def ber(self, links: str, raw_rate: float) -> None:
        """bit errors before FEC; packets are lost from about 5e-4"""
        is_early = not self.world.get(None, "bytes_sent")
        for port in self.topology.links(links):
            bit_errors.set_rate(self.world, port, raw_rate, since_link_up=is_early)

    def corrupt(self, links: str, percent: float = 100) -> None:
        """flips one bit, anywhere, in this share of messages"""
        self._set_links(links, corruption=percent / 100)

    def delay(self, links: str, microseconds: float) -> None:
        """adds latency"""
        self._set_links(links, delay_ns=int(microseconds * 1000))

    def max_packet(self, links: str, payload_bytes: int) -> None:
        """drops larger packets"""
        self._set_links(links, max_payload=payload_bytes)

    def dead(self, links: str) -> None:
        """stays Active and passes SMPs, but nothing else"""
        self._set_links(links, dead=1)

    def cut(self, links: str) -> None:
        """stays Active and passes nothing, so discovery stops there too"""
        self._set_links(links, dead=2)

    def busy(self, links: str, percent: float) -> None:
        """other jobs take this share, as the counters show"""
        now_ns = time.monotonic_ns()
        for port in self.topology.links(links):
            get = self.world.get
            sent = int(
                get(port, "busy")
                * get(port, "bytes_per_ns")
                * (now_ns - get(port, "busy_since_ns"))
            )
            self.world.set(port, xmit_bytes=get(port, "xmit_bytes") + sent)
            self.world.set(port.peer, rcv_bytes=get(port.peer, "rcv_bytes") + sent)
            self.world.set(port, busy_since_ns=now_ns, busy=min(percent / 100, 0.999))

    def heal(self, links: str) -> None:
        """undoes all of the above"""
        self.busy(links, 0)
        self._set_links(links, **HEALTHY)
        for port in self.topology.links(links):
            raw_ber = min(self.world.get(port, "raw_ber"), bit_errors.MOST_SOUND_BER)
            bit_errors.set_rate(self.world, port, raw_ber, since_link_up=False)

    def down(self, links: str) -> None:
        """pulls the cable; OpenSM notices at the next sweep"""
        for port in self.topology.links(links):
            if self.world.get(port, "state") != 1:
                self.fabric.console("Unlink", port)
                for end in port, port.peer:
                    self.world.set(end, link_downed=self.world.get(end, "link_downed") + 1)

    def up(self, links: str) -> None:
        """plugs it in again; it is in Init until the next sweep"""
        for port in self.topology.links(links):
            if self.world.get(port, "state") == 1:
                self.fabric.console("ReLink", port)

    def counter(self, ports: str, name: str, value: int) -> None:
        """sets symbol_errors, rcv_errors, link_downed, xmit_discards, xmit_bytes or the like"""
        self._set_ports(ports, **{name: value})

    def short_counter(self, ports: str, percent: float) -> None:
        """the data counters miss this share of the bytes"""
        self._set_ports(ports, uncounted=percent / 100)

    def wide_counters(self, nodes: str) -> None:
        """PortCountersExtended has the 64-bit error counters too"""
        for node in self.topology.nodes_of(nodes):
            self.world.set(node, has_wide_counters=1)

    def untidy(self, seed: int, percent: float = SHORTFALL_PERCENT) -> None:
        """draws anew by how much sound links fall short: up to 5%, from seed 1, unless set"""
        self.fabric.draw_shortfalls(seed, percent)

    def back_pressure(self, on: int) -> None:
        """a full link holds back the flows on the links before it; 1 unless set"""
        self.world.set(None, back_pressure=on)

    def supports(self, ports: str, rate: str) -> None:
        """claims to support a rate, such as 4xEDR, beyond what the net file enables"""
        lanes, speed = rate.split("x")
        widths = {count: code for code, count in hosts.LANES.items()}[int(lanes)] | 1
        speeds = (2 << ["SDR", "DDR", "QDR", "FDR", "EDR", "HDR"].index(speed)) - 1
        self._set_ports(
            ports,
            supported_widths=widths,
            supported_speeds=speeds & 7,
            supported_ext_speeds=speeds >> 3,
        )
