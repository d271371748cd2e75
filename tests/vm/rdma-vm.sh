#!/usr/bin/env bash
# rdma-vm.sh
#
# A shell, on stdin and stdout, as root in a throw-away virtual machine with two Soft-RoCE devices,
# so that RDMA can be tested on a host with neither the hardware nor KVM. The processor is emulated,
# so timings mean nothing. It ends on "exit", or at the end of its input.
#
# rxe0 (192.0.2.1) and rxe1 (192.0.2.2) are joined by the pair veth0 and veth1. The guest has no
# other network. It sees the host's files at their usual paths; what it writes is lost.
#
# Exit status: 77 if a tool or the kernel cannot be had; 125 if the VM failed or ran past
# RDMA_VM_TIMEOUT seconds (600).
#
# Needs x86-64 Debian with: qemu-system-x86 busybox-static xz-utils iproute2 ibverbs-providers
set -euo pipefail
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"

# rxe asks for crc32 only at run time, so it is no dependency.
modules=(virtio_pci virtio_console 9pnet_virtio 9p overlay crc32_generic veth rdma_rxe sch_netem)

# add_module NAME: puts it into the image after those that it needs, unless it is built in.
add_module() {
  local file needed to=$job/image/modules/$1.ko
  file=$(find "$job/debian" -name "${1//[-_]/[-_]}.ko*" -print -quit)
  [[ $file && ! -e $to ]] || return 0
  xz -dcf "$file" >"$to"
  for needed in $(tr '\0' '\n' <"$to" | sed -n 's/^depends=//p' | tr , ' '); do
    add_module "$needed"
  done
  echo "$1" >>"$job/image/modules/order"
}

[[ $(uname -m) == x86_64 ]] || unavailable "the guest runs the host's programs, which must be x86-64"
need_tools qemu-system-x86_64 busybox xz apt-get
if ldd "$(command -v busybox)" &>/dev/null; then unavailable "it needs busybox-static"; fi

image=$cache/kernel-$(echo "${modules[*]}" | cksum | cut -d' ' -f1)
if [[ ! -d $image ]]; then
  unpack_kernel amd64 linux-image-amd64
  mkdir -p "$job/image/modules"
  # Under emulation the kernel would take seconds to unpack itself.
  packed=$(echo "$job"/debian/boot/vmlinuz-*)
  start=$(LC_ALL=C grep -abo -m1 $'\xfd7zXZ' "$packed" | LC_ALL=C sed -n '1s/:.*//p')
  xz -dc --single-stream < <(tail -c "+$((start + 1))" "$packed") >"$job/image/kernel"
  for module in "${modules[@]}"; do add_module "$module"; done
  keep_image "$image"
fi

mkdir -p "$job"/root/{bin,proc,sys,dev,host,scratch,new}
cp "$(command -v busybox)" "$job/root/bin/"
cp -r "$image/modules" "$job/root/"
pack_initramfs <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
trap 'reboot -f' EXIT
set -e
mount -t proc proc /proc
while read -r module; do insmod "/modules/$module.ko"; done </modules/order

# The host's root, read-only, under a layer in memory.
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose host /host
mount -t tmpfs scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs run /new/run

# Without IPv6 a device's GID 0 comes from its MAC address, and GID 1 is its IPv4 address.
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
ip link set lo up
ip link add type veth
for end in 0 1; do
  ip address add "192.0.2.$((end + 1))/24" dev "veth$end"
  ip link set "veth$end" address "02:00:00:00:00:0$((end + 1))" mtu 9000 up
  # No ARP, which would show in the packet counts.
  arp -i "veth$end" -s "192.0.2.$((2 - end))" "02:00:00:00:00:0$((2 - end))"
done

cp /bin/busybox /new/run/busybox
exec switch_root /new /bin/bash -c '
  export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
  ulimit -l unlimited
  rdma link add rxe0 type rxe netdev veth0 && rdma link add rxe1 type rxe netdev veth1 &&
    cd /run && bash <>/dev/vport0p1 >&0 2>&0 && echo "rdma-vm: done"
  /run/busybox reboot -f'
INIT

# At the end of its own input QEMU hangs up the port, and the guest then waits for ever to write. So
# it reads from a pipe that stays open.
mkfifo "$job/input"
exec 3<>"$job/input"
printf '\nexit 0\n' >"$job/last"
cat - "$job/last" <&0 >&3 &
feeder=$!

timeout --foreground -k 5 "${RDMA_VM_TIMEOUT:-600}" qemu-system-x86_64 \
  -accel tcg,thread=multi -cpu max -smp 2 -m 1024 \
  -nodefaults -nic none -display none -no-reboot -serial "file:$job/console" \
  -device virtio-serial-pci -chardev stdio,id=shell -device virtserialport,chardev=shell,nr=1 \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
  -kernel "$image/kernel" -initrd "$job/initramfs" \
  -append "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable cryptomgr.notests" <&3 || true
kill "$feeder" 2>/dev/null || true
grep -q "rdma-vm: done" "$job/console" || die "the guest stopped early: $(tail -n 20 "$job/console")"
