"""Two virtual machines, with kernels and clocks of their own, joined by emulated NICs.

Each has an IOMMU, two NUMA nodes of one core, and the NICs below. A cable is a bridge between
two taps, in a network namespace that has nothing else.
"""

from contextlib import ExitStack

from guest import Machine
from harness import runs_of, wait_until
from hosts import add_host, require_tun

TOKEN = "WEIR_TOKEN=correct-horse-battery-staple"
VIRTIO = "virtio-net-pci,disable-legacy=on,iommu_platform=on,romfile=,mq=on,vectors=8"
#: The first is on node 1, and the others on none. The second has no address.
NICS = {"virtio": VIRTIO, "spare": VIRTIO + ",rss=on,hash=on", "intel": "e1000e,romfile="}


def address(nic, end):
    return f"198.18.{list(NICS).index(nic)}.{end}"


def mac(nic, end):
    return f"02:00:00:00:0{list(NICS).index(nic)}:0{end}"


def qemu(end):
    words = f"""
        -machine q35 -device intel-iommu,intremap=on
        -rtc base={2000 + 15 * end}-01-01
        -object memory-backend-ram,id=low,size=512M -numa node,cpus=0,memdev=low
        -object memory-backend-ram,id=high,size=512M -numa node,cpus=1,memdev=high
        -device pxb-pcie,id=node1,bus_nr=128,numa_node=1""".split()
    for index, (nic, model) in enumerate(NICS.items()):
        queues = ",queues=2" if "mq=on" in model else ""
        bus = "pcie.0" if index else "node1"
        words += f"""
            -netdev tap,id={nic},ifname={nic}{end},script=no,downscript=no,vhost=off{queues}
            -device pcie-root-port,id=to-{nic},chassis={index + 1},bus={bus}
            -device {model},netdev={nic},bus=to-{nic},mac={mac(nic, end)}""".split()
    return words


class TwoMachines(ExitStack):
    """`near` runs the clients and `far` the servers. `wiring` is the host that has the cables."""

    def __enter__(self):
        require_tun()
        with ExitStack() as undo:
            undo.push(self)
            self.wiring = add_host(self)
            self.wiring.sysctl("net.ipv6.conf.default.disable_ipv6", 1)
            self.near, self.far = self.both = [Machine(*qemu(end), "--", *self.wiring.prefix)
                                               for end in (1, 2)]
            for machine in self.both:
                self.callback(machine.close)
            for end, machine in enumerate(self.both, 1):
                machine.check("set -e; load virtio_net e1000e\n" + "".join(f"""
                    file=$(grep -l {mac(nic, end)} /sys/class/net/*/address); file=${{file%/*}}
                    ip -batch - <<<"link set ${{file##*/}} name {nic} up
                                    address add {address(nic, end)}/24 dev {nic}"
                    """ for nic in NICS))
            for nic in NICS:
                self.wiring.ip(f"link add {nic} up type bridge",
                               *(f"link set {nic}{end} mtu 9000 master {nic} up" for end in (1, 2)))
            self.await_link("intel")
            undo.pop_all()
        return self

    def await_link(self, interface):
        for machine in self.both:
            wait_until(lambda: machine.check(f"cat /sys/class/net/{interface}/operstate") == "up",
                       f"{interface} has a link")

    def on_both(self, script):
        """In the script, $end is 1 or 2."""
        for end, machine in enumerate(self.both, 1):
            machine.check(f"set -e; end={end}\n{script}")

    def serve(self, *arguments):
        """Returns the server's process id and port."""
        return self.far.start_server("--bind", "0.0.0.0", *arguments, before=TOKEN)

    def runs(self, command, nic, port, *arguments):
        return runs_of(self.near.weir(command, address(nic, 2), "-p", port, *arguments, "--json",
                                      before=TOKEN))
