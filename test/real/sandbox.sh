#!/usr/bin/env bash
# The machine that the node runs on: network, mount, PID, UTS, IPC and cgroup namespaces with no route out, in which
# every file of the host is read-only but for those in FOLDER.
#
#   sandbox.sh hold FOLDER [PID]       Makes it, and removes it and FOLDER on SIGTERM or when the process PID ends.
#   sandbox.sh enter FOLDER COMMAND... Runs a command in it, once FOLDER/ready exists.
#   sandbox.sh remove FOLDER           Removes one whose holder was itself killed.
set -euo pipefail
action=$1 folder=$2
shift 2

# Prints "CONTROLLERS PATH" for each cgroup v1 hierarchy of this process.
hierarchies() { awk -F: '$2 { print $2, $3 }' /proc/self/cgroup; }
# The sandbox's cgroup has two children: `pods` for the kubelet, and `system` for everything else.
join_cgroups() { while read -r group; do echo $BASHPID >"$group/$1/cgroup.procs"; done <"$folder/cgroups"; }

make_cgroups() {
  local controllers path group
  while read -r controllers path; do
    group=/sys/fs/cgroup/${controllers#name=}${path%/}/tributary-node-$$
    echo "$group" >>"$folder/cgroups"
    mkdir "$group"
    case ,$controllers, in
      *,cpuset,*)
        for setting in cpus mems; do cat "$group/../cpuset.$setting" >"$group/cpuset.$setting"; done
        echo 1 >"$group/cgroup.clone_children"
        ;;
      # By default the whole node would get no more CPU than any one process beside it.
      *,cpu,*) echo 4096 >"$group/cpu.shares" ;;
    esac
    mkdir "$group"/{system,pods}
  done < <(hierarchies)
}

remove_everything() {
  # Whoever read this script's errors may be gone.
  trap '' INT TERM HUP PIPE
  set +e
  kill -KILL $(jobs -p) 2>/dev/null
  local group left=yes began=$SECONDS
  while [ -n "$left" ] && [ $((SECONDS - began)) -lt 120 ]; do
    left=
    while read -r group; do
      # The namespaces and their mounts end with their last process.
      find "$group" -name cgroup.procs -exec cat {} + | xargs --no-run-if-empty kill -KILL
      # A frozen process does not die, and runc freezes a container while it changes its limits.
      find "$group" -name freezer.state -exec sh -c 'echo THAWED >"$1"' sh {} \;
      find "$group" -depth -type d -exec rmdir {} +
      [ ! -d "$group" ] || left=yes
    done <"$folder/cgroups" 2>/dev/null
    sleep 0.2
  done
  rm -rf --one-file-system "$folder"
}

# Shows a file with the given content in place of one of the host's.
cover() {
  local file=$folder/covers/${1##*/}
  printf '%s\n' "${@:2}" >"$file"
  mount --bind "$file" "$1"
}

mount_files() {
  mkdir "$folder"/{covers,lib,log,tmp,home}
  local disks point
  disks=$(findmnt --list --noheadings --output TARGET | grep -Ev '^/(proc|sys|dev|run)(/|$)')
  mount --bind "$folder" "$folder"
  # With `bind`, this changes only this namespace's view of each file system.
  while read -r point; do mount -o remount,bind,ro "$point"; done <<<"$disks"
  for point in /run /dev/shm; do mount -t tmpfs tmpfs $point; done
  for point in lib log; do mount --bind "$folder/$point" /var/$point; done

  # Java needs a /tmp that it can write to. A checkout that lies in the host's stays in view.
  mkdir /run/tmp
  mount --bind "$folder/tmp" /run/tmp
  chmod 1777 /run/tmp
  if [[ $0 =~ ^/tmp/[^/]+ ]]; then
    mkdir "/run$BASH_REMATCH"
    mount --rbind "$BASH_REMATCH" "/run$BASH_REMATCH"
  fi
  mount --move /run/tmp /tmp
}

mount_kernel() {
  # A new sysfs shows this network's devices, and new cgroup mounts show only the sandbox's own subtree.
  umount --recursive /sys
  mount -t sysfs sysfs /sys
  mount -o remount,bind,ro /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  local controllers group
  while read -r controllers _; do
    group=/sys/fs/cgroup/${controllers#name=}
    mkdir "$group"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$group"
    echo $$ >"$group/system/cgroup.procs"
  done <<<"$(hierarchies)"

  # Of the kernel's settings, only those of this network namespace stay writable.
  for point in /proc/sys /proc/sys/net; do mount --bind $point $point; done
  mount -o remount,bind,ro /proc/sys
  # The kubelet would set these for the whole machine, and exits if it cannot. It leaves them if they look right.
  cover /proc/sys/vm/overcommit_memory 1
  cover /proc/sys/kernel/panic 10
  cover /proc/sys/kernel/panic_on_oops 1
}

case $action in
  hold)
    mkdir "$folder"
    touch "$folder/cgroups"
    trap remove_everything EXIT
    trap exit INT TERM HUP
    echo $$ >"$folder/holder"
    make_cgroups
    (
      join_cgroups .
      exec unshare --net --mount --uts --ipc --cgroup --pid --kill-child --mount-proc "$0" init "$folder"
    ) &
    echo $! >"$folder/unshare"
    if [ $# -gt 0 ]; then tail --pid="$1" -f /dev/null & fi
    wait -n
    exit
    ;;
  remove)
    [ ! -f "$folder/cgroups" ] || remove_everything
    ;;
  init)
    hostname tributary-node
    mount_files
    mount_kernel
    cover /etc/hosts "127.0.0.1 localhost tributary-node"
    cover /etc/resolv.conf "nameserver 127.0.0.1"
    # The kubelet needs shared mounts. `unshare` has made them private, so they are shared with nothing outside.
    mount --make-rshared /
    ip link set lo up
    touch "$folder/ready"
    # As the first process, this one has to collect the orphans.
    while true; do sleep infinity & wait $! || true; done
    ;;
  enter)
    init=$(pgrep --parent "$(cat "$folder/unshare")")
    join_cgroups system
    export HOME=$folder/home TMPDIR=/tmp STACK_RUN_FOLDER=$folder/run KUBECONFIG=$folder/run/kubeconfig
    exec nsenter --target "$init" --net --mount --uts --ipc --cgroup --pid --wdns="$PWD" "$@"
    ;;
esac
