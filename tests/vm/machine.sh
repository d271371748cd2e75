#!/usr/bin/env bash
# machine.sh [QEMU-OPTION...] [-- WRAPPER...]
#
# A shell, on stdin and stdout, as root in a throw-away virtual machine with Debian's kernel and its
# stock settings. The processor is emulated, so it needs no KVM, and timings mean nothing. It ends on
# "exit", or at the end of its input.
#
# It sees the host's files at their usual paths; what it writes is lost. It has two cores, 1 GiB and no
# network, unless the options give it more. WRAPPER starts QEMU, as nsenter does. "load MODULE..." loads
# the drivers that are listed below.
#
# VM_KERNEL names the package of another kernel than the usual, such as linux-image-6.12-amd64.
# VM_SIW is the path of Soft-iWARP's siw.ko, which Debian does not build.
#
# Exit status: 77 if a tool or the kernel cannot be had; 125 if the VM failed or ran past
# VM_TIMEOUT seconds (600).
#
# Needs x86-64 Debian with: qemu-system-x86 busybox-static xz-utils
set -euo pipefail
# shellcheck source=tests/vm/guest.sh
source "$(dirname "$0")/guest.sh"

modules=(virtio_pci virtio_console 9pnet_virtio 9p overlay
  crc32_generic veth rdma_rxe rdma_ucm crc32c_generic libcrc32c sch_netem virtio_net e1000e vfio-pci vfio_iommu_type1 bonding)

# add_module NAME: puts it into the image with those that it needs, unless it is built in.
add_module() {
  local file needed to=$job/image/modules/$1.ko
  file=$(find "$job/debian" -name "${1//[-_]/[-_]}.ko*" -print -quit)
  [[ $file && ! -e $to ]] || return 0
  xz -dcf "$file" >"$to"
  tr '\0' '\n' <"$to" | sed -n 's/^depends=//p' | tr , ' ' >"$to.needs"
  for needed in $(<"$to.needs"); do add_module "$needed"; done
}

options=()
while (($#)) && [[ $1 != -- ]]; do options+=("$1") && shift; done
[[ $(uname -m) == x86_64 ]] || unavailable "the guest runs the host's programs, which must be x86-64"
need_tools qemu-system-x86_64 busybox xz apt-get
if ldd "$(command -v busybox)" &>/dev/null; then unavailable "it needs busybox-static"; fi

kernel=${VM_KERNEL:-linux-image-amd64}
image=$cache/$kernel-$(echo "${modules[*]}" | cksum | cut -d' ' -f1)
if [[ ! -d $image ]]; then
  unpack_kernel amd64 "$kernel"
  mkdir -p "$job/image/modules"
  packed=$(echo "$job"/debian/boot/vmlinuz-*)
  if grep -q CONFIG_KERNEL_XZ=y "$job"/debian/boot/config-*; then
    # Under emulation such a kernel would take seconds to unpack itself.
    start=$(LC_ALL=C grep -abo -m1 $'\xfd7zXZ' "$packed" | LC_ALL=C sed -n '1s/:.*//p')
    xz -dc --single-stream < <(tail -c "+$((start + 1))" "$packed") >"$job/image/kernel"
  else
    cp "$packed" "$job/image/kernel"
  fi
  for module in "${modules[@]}"; do add_module "$module"; done
  keep_image "$image"
fi

mkdir -p "$job"/root/{bin,proc,sys,dev,run,host,scratch,new}
cp "$(command -v busybox)" "$job/root/bin/"
cp -r "$image/modules" "$job/root/"
if [[ ${VM_SIW-} ]]; then
  cp "$VM_SIW" "$job/root/modules/siw.ko"
  echo ib_core crc32c_generic libcrc32c >"$job/root/modules/siw.ko.needs"
fi
cat >"$job/root/modules/load" <<'LOAD'
#!/run/busybox sh
for module; do
  file=/run/modules/$module.ko
  [ -e "$file" ] && read -r needs <"$file.needs" || continue
  /run/modules/load $needs && /run/busybox insmod "$file" && /run/busybox rm "$file" || exit
done
LOAD
chmod +x "$job/root/modules/load"
pack_initramfs <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
trap 'reboot -f' EXIT
set -e
mount -t proc proc /proc
mount -t tmpfs run /run
mv /modules /run/
cp /bin/busybox /run/
/run/modules/load virtio_pci virtio_console 9pnet_virtio 9p overlay

# The host's root, read-only, under a layer in memory.
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose host /host
mount -t tmpfs scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t devtmpfs dev /new/dev
mount --move /run /new/run
ip link set lo up

exec switch_root /new /bin/bash -c '
  export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/run/modules HOME=/root
  ulimit -l unlimited
  cd /run && bash <>/dev/vport*p1 >&0 2>&0 && echo "machine: done"
  /run/busybox reboot -f'
INIT

# At the end of its own input QEMU hangs up the port, and the guest then waits for ever to write. So
# it reads from a pipe that stays open.
mkfifo "$job/input"
exec 3<>"$job/input"
printf '\nexit 0\n' >"$job/last"
cat - "$job/last" <&0 >&3 &
feeder=$!

timeout --foreground -k 5 "${VM_TIMEOUT:-600}" "${@:2}" qemu-system-x86_64 \
  -accel tcg,thread=multi -cpu max -smp 2 -m 1024 \
  -nodefaults -nic none -display none -no-reboot -serial "file:$job/console" \
  -device virtio-serial-pci -chardev stdio,id=shell -device virtserialport,chardev=shell,nr=1 \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
  -kernel "$image/kernel" -initrd "$job/initramfs" "${options[@]}" \
  -append "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable cryptomgr.notests" <&3 || true
kill "$feeder" 2>/dev/null || true
grep -q "machine: done" "$job/console" || die "the guest stopped early: $(tail -n 20 "$job/console")"
