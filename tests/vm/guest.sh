# shellcheck shell=bash
# What the scripts that boot a virtual machine share. Meant to be sourced. It sets `cache`, which
# lasts, and `job`, which is removed at the end.

name=$(basename "$0" .sh)
die() { echo "$name: $*" >&2; exit 125; }
unavailable() { echo "$name: $*" >&2; exit 77; }

need_tools() {
  local tool
  for tool; do command -v "$tool" >/dev/null || unavailable "$tool is not installed"; done
}

# unpack_kernel ARCHITECTURE META-PACKAGE [PACKAGE...]: unpacks Debian's kernel and the packages
# into $job/debian, leaving the host's apt state alone.
unpack_kernel() {
  local architecture=$1 meta=$2 tmp=$job/download kernel package
  shift 2
  echo "$name: preparing the $architecture kernel (once)" >&2
  mkdir -p "$tmp"/{lists/partial,cache/archives/partial}
  touch "$tmp/status"
  local apt=(-qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
    -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$tmp/lists" -o Dir::State::status="$tmp/status" -o Dir::Cache="$tmp/cache")
  apt-get "${apt[@]}" update >&2 || unavailable "cannot fetch the list of $architecture packages"
  kernel=$(apt-cache "${apt[@]:1}" depends "$meta" | awk '/Depends: linux-image/ { print $2 }') ||
    unavailable "apt knows no $meta"
  (cd "$tmp" && apt-get "${apt[@]}" download "$kernel" "$@" >&2) ||
    unavailable "cannot download the $architecture kernel"
  for package in "$tmp"/*.deb; do dpkg-deb -x "$package" "$job/debian"; done
}

# keep_image FOLDER: moves $job/image there, unless another run has got there first.
keep_image() { mv -T "$job/image" "$1" 2>/dev/null || [[ -d $1 ]]; }

# pack_initramfs: from $job/root, whose init is on stdin, to $job/initramfs.
pack_initramfs() {
  cat >"$job/root/init"
  chmod +x "$job/root/init"
  (cd "$job/root" && find . | busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$job/initramfs"
}

cache=${XDG_CACHE_HOME:-$HOME/.cache}/$name
mkdir -p "$cache"
job=$(mktemp -d "$cache/job.XXXXXX")
trap 'rm -rf "$job"' EXIT
