#!/usr/bin/env bash
# A test cluster with MooseFS and GlusterFS, inside one Linux machine. It needs root.
#
#   cluster.sh usable                  says why, and fails, if this machine cannot hold a cluster
#   cluster.sh with COMMAND...         starts a cluster, runs the command, and always ends the cluster
#   cluster.sh up | down | is-up       starts it; ends and removes it; fails unless it runs
#   cluster.sh run h1:2,h2:1 ARGS...   mpirun ARGS, over those hosts and slots
#   cluster.sh on HOST COMMAND...      runs a command on one host
#   cluster.sh traffic                 prints the server's bytes and packets received, then those sent
#
#   cluster.sh kill HOST               ends a host at once, as a power cut would
#   cluster.sh link HOST down|up       cuts or mends a host's cable
#   cluster.sh servers stop|continue   freezes or thaws the file servers
#   cluster.sh fill                    leaves GlusterFS with no free space
#   cluster.sh mend                    undoes all four, and waits until every host can write
#
# The hosts h1 to h4 mount /mnt/moose and /mnt/gluster from the host srv. /mnt/tmp is each host's
# own disk. They see this machine's files too, except those under /mnt and /run. Each has its own
# network, name, mounts, processes and IPC. None has a route out, or DNS.
#
#   CLUSTER_PREFIX   starts the names of the network namespaces. Clusters that differ in it can coexist
#   CLUSTER_STATE    a new folder for the settings and logs; by default $TMPDIR/PREFIX-cluster
#   CLUSTER_SPACE    the size of each file system, which is held in memory; by default 1500m
set -euo pipefail

self=$(readlink -f "$0")
if [[ ${1:-} == with ]]; then
    : "${CLUSTER_PREFIX:=parcgns-$$}"
fi
export CLUSTER_PREFIX=${CLUSTER_PREFIX:-parcgns}
export CLUSTER_STATE=${CLUSTER_STATE:-${TMPDIR:-/tmp}/$CLUSTER_PREFIX-cluster}
prefix=$CLUSTER_PREFIX
state=$CLUSTER_STATE
switch=$prefix-switch
net=10.77.0
clients=(h1 h2 h3 h4)
declare -A address=([h1]=$net.1 [h2]=$net.2 [h3]=$net.3 [h4]=$net.4 [srv]=$net.100)
server=${address[srv]}
gluster_store=/mnt/store-gluster

fail() {
    echo "cluster.sh: $*" >&2
    exit 1
}

await() {
    local deadline=$((SECONDS + 60))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.1
    done
}

# A host's process id is trusted only while it is still that of this script's `boot`.
is_alive() {
    [[ -s $state/$1/pid ]] && grep -qsa "cluster.sh.boot.$1" "/proc/$(<"$state/$1/pid")/cmdline"
}

is_dead() { ! is_alive "$1"; }

on() {
    is_alive "$1" || fail "the host $1 is not up"
    nsenter --target "$(<"$state/$1/pid")" --net --uts --mount --pid --ipc --wd="$PWD" -- "${@:2}"
}

usable() {
    ((EUID == 0)) || fail "only root can make the hosts"
    unshare --net --uts --ipc --mount --pid --fork --mount-proc true || fail "namespaces cannot be made here"
    [[ -c /dev/fuse ]] || fail "there is no /dev/fuse"
}

use_own_names() {
    local file
    for file in hosts resolv.conf nsswitch.conf; do
        mount --bind "$state/$file" "/etc/$file"
    done
}

# Process 1 of a host. When it is killed, the kernel ends the host's processes and drops its mounts.
boot() {
    hostname "$1"
    use_own_names
    for folder in /mnt /run /dev/shm /var/lib/glusterd; do
        mount -t tmpfs tmpfs $folder
    done
    mount --bind "$state/$1/log" /var/log
    mkdir -p /mnt/{moose,gluster,tmp} /var/log/glusterfs
    touch "$state/$1/booted"
    while :; do
        sleep infinity &
        wait
    done
}

connect() {
    local host=$1 space=$prefix-$1
    ip netns add "$space"
    ip -n "$switch" link add name "to-$host" type veth peer name eth0 netns "$space"
    ip -n "$switch" link set dev "to-$host" master br0 up
    ip -n "$space" address add "${address[$host]}/24" dev eth0
    ip -n "$space" link set dev eth0 up
    ip -n "$space" link set dev lo up
}

power_on() {
    local host=$1
    mkdir -p "$state/$host/log"
    rm -f "$state/$host/booted"
    setsid nsenter --net="/run/netns/$prefix-$host" unshare --uts --ipc --mount --pid --fork --mount-proc \
        "$self" boot "$host" </dev/null &>"$state/$host/log/boot" &
    # Noted before the boot ends, so that `down` finds a host that is still starting.
    await note_pid "$host" $!
    await test -e "$state/$host/booted"
}

note_pid() { pgrep --parent "$2" >"$state/$1/pid"; }

make_store() {
    on srv mkdir "$1"
    on srv mount -t tmpfs -o "size=$(<"$state/space")" tmpfs "$1"
}

serve_moose() {
    local store=/mnt/store-moose
    local common=("WORKING_USER = root" "WORKING_GROUP = root" "NICE_LEVEL = 0")
    make_store $store
    on srv sh -c "mkdir /mnt/meta /mnt/chunkmeta && printf 'MFSM NEW' >/mnt/meta/metadata.mfs"
    echo "$net.0/24 / rw,alldirs,admin,maproot=0:0" >"$state/exports.cfg"
    echo $store >"$state/disks.cfg"
    printf '%s\n' "${common[@]}" "DATA_PATH = /mnt/meta" "EXPORTS_FILENAME = $state/exports.cfg" \
        MATO{ML,CS,CL}"_LISTEN_HOST = $server" >"$state/master.cfg"
    printf '%s\n' "${common[@]}" "DATA_PATH = /mnt/chunkmeta" "HDD_CONF_FILENAME = $state/disks.cfg" \
        "HDD_LEAVE_SPACE_DEFAULT = 16MiB" {MASTER,BIND,CSSERV_LISTEN}"_HOST = $server" >"$state/chunk.cfg"
    on srv mfsmaster -c "$state/master.cfg" start
    on srv mfschunkserver -c "$state/chunk.cfg" start
}

serve_gluster() {
    make_store $gluster_store
    on srv glusterd --xlator-option "*.transport.socket.bind-address=$server"
    await on srv gluster volume list
    on srv gluster --mode=script volume create scratch "$server:$gluster_store/brick" force
    on srv gluster --mode=script volume start scratch
}

mount_both() {
    on "$1" mfsmount /mnt/moose -H "$server" -B "${address[$1]}" -o mfsnice=0
    on "$1" glusterfs --volfile-server="$server" --volfile-id=scratch /mnt/gluster
}

await_writes() {
    local host probe
    for host in "${clients[@]}"; do
        for probe in /mnt/{moose,gluster}/probe-$host; do
            await on "$host" timeout 30 dd if=/dev/zero of="$probe" count=1 conv=fsync
            on "$host" rm "$probe"
        done
    done
}

start() {
    local host
    echo "${CLUSTER_SPACE:-1500m}" >"$state/space"
    echo 127.0.0.1 localhost >"$state/hosts"
    echo nameserver 127.0.0.1 >"$state/resolv.conf"
    printf '%s: files\n' passwd group hosts services protocols >"$state/nsswitch.conf"
    # What mpirun calls in place of ssh.
    printf '#!/bin/sh\nhost=$1; shift; exec "%s" on "$host" sh -c "$*"\n' "$self" >"$state/enter"
    chmod +x "$state/enter"

    ip -n "$switch" link add name br0 type bridge
    ip -n "$switch" link set dev br0 up
    for host in "${!address[@]}"; do
        echo "${address[$host]} $host" >>"$state/hosts"
        connect "$host"
        power_on "$host"
    done
    serve_moose
    serve_gluster
    for host in "${clients[@]}"; do
        mount_both "$host"
    done
    on h1 mfssetgoal 1 /mnt/moose
    on h1 mfssettrashtime 0 /mnt/moose
    await_writes
}

# Leaves a trap that ends the cluster. It is set only once the names are known to be this cluster's.
up_until_exit() {
    usable
    [[ ! -e /run/netns/$switch ]] || fail "a cluster with the prefix $prefix is up already"
    mkdir "$state"
    trap 'tail "$state/up.log" >&2 || true; down' EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    echo "$prefix" >"$state/prefix"
    ip netns add "$switch"
    (start) &>"$state/up.log"
    trap down EXIT
}

with() {
    up_until_exit
    # In the background, since bash would hold back a signal until a command in the foreground ends.
    setsid "$@" &
    command_group=$!
    trap 'kill -TERM -- "-$command_group" 2>/dev/null || true; down' EXIT
    wait $command_group
}

kill_host() {
    if is_alive "$1"; then
        kill -KILL "$(<"$state/$1/pid")"
    fi
}

down() {
    local host
    trap '' HUP INT TERM
    [[ -e $state/prefix ]] || return 0
    prefix=$(<"$state/prefix")
    for host in "${!address[@]}"; do
        kill_host "$host"
    done
    for host in "${!address[@]}"; do
        await is_dead "$host"
    done
    for host in "${!address[@]}" switch; do
        ip netns delete "$prefix-$host" 2>/dev/null || true
    done
    # A daemon that is still dying may add to its log.
    await rm -rf "$state"
}

# mpirun is on srv, but outside its process namespace: from inside one it could not enter another.
run() {
    is_alive srv || fail "the cluster is not up"
    exec nsenter --net="/run/netns/$prefix-srv" --uts="/proc/$(<"$state/srv/pid")/ns/uts" \
        unshare --mount "$self" launch "$@"
}

launch() {
    use_own_names
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    # Open MPI would otherwise spend most of a short job probing for devices.
    export HWLOC_COMPONENTS=-pci,-linuxio,-opencl,-gl
    exec mpirun --host "$1" --bind-to none --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 \
        --mca plm_rsh_agent "$state/enter" --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
        --mca pml ob1 --mca btl self,vader,tcp \
        --mca btl_tcp_if_include $net.0/24 --mca oob_tcp_if_include $net.0/24 "${@:2}"
}

link() { ip -n "$switch" link set dev "to-$1" "$2"; }

# The servers are daemons, so they are the children of their host's process 1.
servers() {
    local -A signal=([stop]=STOP [continue]=CONT)
    local daemon
    is_alive srv || fail "the cluster is not up"
    for daemon in $(pgrep --parent "$(<"$state/srv/pid")"); do
        kill "-${signal[$1]}" "$daemon"
    done
}

resize_gluster() { on srv mount -o "remount,size=$1" $gluster_store; }

fill() {
    local used
    used=$(on srv df --output=used --block-size=1K $gluster_store | tail -n 1)
    resize_gluster $((used + 64))k
}

mend() {
    local host
    servers continue
    resize_gluster "$(<"$state/space")"
    for host in "${clients[@]}"; do
        link "$host" up
        if is_dead "$host"; then
            power_on "$host"
            mount_both "$host" &>>"$state/up.log"
        fi
    done
    await_writes
}

traffic() { on srv awk '$1 == "eth0:" { print $2, $3, $10, $11 }' /proc/net/dev; }

case ${1:-} in
usable | with | down | run | on | traffic | link | servers | fill | mend | boot | launch) "$@" ;;
up)
    up_until_exit
    trap - EXIT
    ;;
is-up) is_alive srv ;;
kill)
    kill_host "$2"
    await is_dead "$2"
    ;;
*)
    sed -n '2,/^set /s/^# \?//p' "$self" >&2
    exit 2
    ;;
esac
