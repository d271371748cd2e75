# shellcheck shell=bash
# What scripts/run and scripts/package share. Meant to be sourced, in the root of the checkout.

source scripts/packages.sh

# To build each back end, and to use it.
declare -A back_end_packages=(
  [dpdk]="libdpdk-dev dpdk"
  [gstreamer]="libgstreamer1.0-dev"
  [mpi]="libopenmpi-dev openmpi-bin"
  [rdma]="libibverbs-dev librdmacm-dev ibverbs-providers"
  [xdp]="libxdp-dev libbpf-dev"
)
all_back_ends=$(printf '%s\n' "${!back_end_packages[@]}" | sort | paste -sd,)

# build_release BACK_ENDS [PACKAGE...]: installs what is missing, and builds in build/release.
# BACK_ENDS is "all", "none", or names with commas between. Any other whose libraries are there is
# built too.
build_release() {
  local name names packages=("${base_packages[@]}" "${@:2}") more
  IFS=', ' read -ra names <<<"${1,,}"
  [[ ${names[*]} != all ]] || names=("${!back_end_packages[@]}")
  [[ ${names[*]} != none ]] || names=()
  for name in "${names[@]}"; do
    if [[ -z $name || -z ${back_end_packages[$name]:-} ]]; then
      echo "--with takes all, none or some of $all_back_ends, not \"$name\"" >&2
      return 2
    fi
    read -ra more <<<"${back_end_packages[$name]}"
    packages+=("${more[@]}")
  done
  install_missing "${packages[@]}"
  cmake --preset release --log-level=WARNING >/dev/null
  cmake --build --preset release >&2
}

# take_back_ends DEFAULT ARGUMENT...: sets `back_ends` from any --with, and `arguments` to the rest.
# shellcheck disable=SC2034
take_back_ends() {
  local default=$1
  back_ends='' arguments=()
  while shift && (($#)); do
    [[ $1 != --with=* ]] || set -- --with "${1#--with=}" "${@:2}"
    if [[ $1 != --with ]]; then
      arguments+=("$1")
    elif [[ ${2:-} ]]; then
      shift
      back_ends+=${back_ends:+,}$1
    else
      echo "--with needs all, none or some of $all_back_ends" >&2
      return 2
    fi
  done
  back_ends=${back_ends:-$default}
}
