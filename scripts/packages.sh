# shellcheck shell=bash
# The packages that Weir needs, and how the scripts install them. Meant to be sourced.

# To build the library and the command. Debian and Ubuntu share these names.
# shellcheck disable=SC2034
base_packages=(
  cmake g++ ninja-build pkg-config
  libboost-dev libcli11-dev libfmt-dev libjs-chart.js libmnl-dev libsodium-dev
  libtomlplusplus-dev rapidjson-dev
  libdw-dev libpfm4-dev libzydis-dev
)

# To test and lint them.
# shellcheck disable=SC2034
test_packages=(
  libgtest-dev libgmock-dev librapidcheck-dev python3-jsonschema python3-pytest
  busybox-static g++-aarch64-linux-gnu libjemalloc2 linux-perf qemu-system-arm
  ibverbs-providers libibverbs-dev librdmacm-dev perftest qemu-system-x86 xz-utils
  ethtool iperf3 iproute2 nftables systemd time util-linux
  chromium chromium-driver cmark-gfm eslint hyperfine libbenchmark-dev poppler-utils python3-selenium
  lua-check luajit
  libopenmpi-dev openmpi-bin
  bash-completion dpkg-dev file fish locales make man-db mandoc zsh
  libbpf-dev libdpdk-dev librte-meta-mempool librte-meta-net libxdp-dev procps
  gstreamer1.0-plugins-base gstreamer1.0-tools libgstreamer1.0-dev
  libconcurrentqueue-dev libreaderwriterqueue-dev libtbb-dev zlib1g-dev
  clang clang-format clang-tidy-22 flake8 git mypy shellcheck
)

# For ThreadSanitizer and libFuzzer, and the names in their reports.
# shellcheck disable=SC2034
sanitiser_packages=(clang-16 libclang-rt-16-dev llvm-16)

# To run the benchmarks, with the peers that Debian has.
# shellcheck disable=SC2034
bench_packages=(
  coz-profiler ffmpeg make pigz redis-server redis-tools rsync sqlite3 zstd
  dpdk-dev hyperfine iperf3 libbenchmark-tools liburing-dev python3-scipy sockperf
  ethtool iproute2 luajit nftables procps time util-linux xz-utils
  libbpf-dev libdpdk-dev libopenmpi-dev libxdp-dev openmpi-bin
  gstreamer1.0-plugins-base gstreamer1.0-tools libgstreamer1.0-dev
  libreaderwriterqueue-dev zlib1g-dev
)

# install_missing PACKAGE...: says what is missing and installs it. Needs root only if anything is.
install_missing() (
  if ! command -v dpkg-query >/dev/null; then
    echo "This system has no dpkg. Going on, in the hope that it has the likes of: $*" >&2
    return
  fi
  missing=() as_root=() options=()
  for package; do
    # shellcheck disable=SC2016
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  echo "Installing with apt-get: ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root. Run as root: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq >&2
  if [[ ${missing[*]} == *clang-tidy-22* ]] && ! apt-cache show clang-tidy-22 &>/dev/null; then
    sources=$(mktemp -d)
    trap 'rm -r "$sources"' EXIT
    add_security_archive "$sources"
    options=(-o "Dir::Etc::SourceParts=$sources")
    "${as_root[@]}" apt-get "${options[@]}" update -qq >&2
    # Only what Debian's main archive lacks, or later installs could not match the versions.
    options+=(--target-release bookworm)
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get "${options[@]}" install -y -qq --no-install-recommends "${missing[@]}" >&2
)

# add_security_archive FOLDER: copies apt's sources there, and adds the security archive of their
# mirror. Debian 12 has clang-tidy 22 only in that, and a bare debootstrap leaves it out.
add_security_archive() {
  local mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  cp -r /etc/apt/sources.list.d/. "$1"
  [[ $mirror ]] || return 0
  echo "Using the archive bookworm-security too, for this once" >&2
  echo "deb ${mirror%/}-security bookworm-security main" >"$1/weir-security.list"
}
