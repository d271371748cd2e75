#!/usr/bin/env bash
# cluster.sh HOSTS SCRIPT [ARGUMENT...]: runs a bash script on the head node of a cluster made of
# namespaces, in which `mpirun PROGRAM` starts a rank on each of node1, node2 and so on. It needs no
# root, it can reach no real network, and nothing outlives it. Status 77: namespaces are forbidden.
#
#     cluster.sh 4 'on node3 tc qdisc add dev data root tbf rate 20mbit burst 32kb limit 64kb
#                   mpirun weir fleet --interface data --rate 40M'
#
# Host N has 198.18.0.N and fd00:77::N on "data", and 198.19.0.N on "admin", which MPI uses. Each
# network is a bridge on the head node, where N's ports are "dataN" and "adminN".
set -eu
PATH=$PATH:/usr/sbin:/sbin

on() { nsenter --net="/run/$1.net" --uts="/run/$1.uts" "${@:2}"; }

case $1 in
  --as-ssh)
    on "$2" sh -c "${*:3}"
    exit
    ;;
  --inside) shift ;;
  *)
    alone=(unshare --net --uts --mount-proc --pid --fork --kill-child)
    ((EUID == 0)) || alone+=(--map-root-user)
    "${alone[@]}" mount -t tmpfs none /run || exit 77
    exec "${alone[@]}" "$0" --inside "$@"
    ;;
esac

mount -t tmpfs none /run
hostname head
ip -batch - <<END
link set lo up
link add data up type bridge
link add admin up type bridge
address add 198.19.0.254/24 dev admin
END
# Fixed, since all namespaces share the kernel's 1,024 places for neighbours that it has learnt.
mac() { printf 02:77:00:00:00:%02x "$1"; }
neighbours=$(for number in $(seq "$1"); do
  echo "neighbour add 198.18.0.$number lladdr $(mac "$number") dev data"
done)
for number in $(seq "$1"); do
  host=node$number
  touch "/run/$host".{net,uts}
  unshare --net="/run/$host.net" --uts="/run/$host.uts" hostname "$host"
  for network in data admin; do
    echo "link add $network$number up master $network type veth peer $network netns /run/$host.net"
  done | ip -batch -
  on "$host" ip -batch - <<END
link set lo up
link set data address $(mac "$number") up
link set admin up
address add 198.18.0.$number/24 dev data
address add fd00:77::$number/64 dev data nodad
address add 198.19.0.$number/24 dev admin
$neighbours
END
  echo "$host slots=1" >>/run/hosts
done

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_orte_default_hostfile=/run/hosts OMPI_MCA_orte_tmpdir_base=/run
export OMPI_MCA_plm_rsh_agent="$0 --as-ssh" OMPI_MCA_plm_rsh_no_tree_spawn=1
export OMPI_MCA_if_base_do_not_resolve=1 OMPI_MCA_oob_tcp_if_include=admin
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=admin
# The hosts share their cores, and each would bind its rank to the first.
export OMPI_MCA_hwloc_base_binding_policy=none
export -f on
bash -ec "$2" script "${@:3}"
