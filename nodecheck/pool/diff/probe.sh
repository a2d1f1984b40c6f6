# Tells what a job finds on this node, as lines of topic, key and value. A later line overrules an
# earlier one, so what may hang is first told as hung. A value that starts with ! is a trouble.
# It is given PATIENCE, SECRET_NAMES, NAMED_PATHS, NAMED_WORDS, NAMED_HOSTS and OWNERS.

TOOLS=/usr/bin:/bin:/usr/sbin:/sbin
HUNG='!not answering'
NEWLINE='
'
job_path=$PATH
scratch=${_CONDOR_SCRATCH_DIR:-$PWD}

# One write for each line, so that those of background tasks do not mix.
say() { printf '%s\t%s\t%.3000s\n' "$1" "$2" "$3"; }

# `read` takes a byte at a time, which /proc/sys does not allow.
say_file() { first=$(head -n 1 "$3") && say "$1" "$2" "$first"; }

# Only in a complete list does it mean something that a key is missing.
list() {
    say list "$1" "$HUNG"
    if "$2"; then say list "$1" complete; else say list "$1" '!not available'; fi
}

# In hundredths of a second, by a clock that nobody sets.
now() {
    read -r uptime _ < /proc/uptime || return
    now=${uptime%.*}${uptime#*.}
}

pause() {
    sleep "$1" && return
    now || return
    end=$((now + 100 * $1))
    while now && [ "$now" -lt "$end" ]; do :; done
}

# What hangs is left behind, for HTCondor to end with the job.
with_patience() {
    { "$@"; wait; } 2>&- &
    worker=$!
    { pause "$PATIENCE" && kill -9 "$worker"; } >&- 2>&- &
    timer=$!
    wait "$worker" 2>&-
    kill -9 "$timer"
}

may_be_a_secret() {
    case $2 in '' | "$scratch"/*) return 1 ;; *"$NEWLINE"*) return 0 ;; esac
    set -f
    for pattern in $SECRET_NAMES; do
        case $1 in $pattern) set +f; return ;; esac
    done
    set +f
    return 1
}

say_sum() { say "$1" "$2" "(withheld) $(PATH=$TOOLS cksum)"; }

say_unless_secret() {
    if may_be_a_secret "$2" "$3"; then printf %s "$3" | say_sum "$1" "$2"; else say "$@"; fi
}

each_variable() {
    export -p | while read -r _ name; do
        name=${name%%=*}
        case $name in '' | [0-9]* | *[!A-Za-z0-9_]*) continue ;; esac
        eval "[ -z \"\${$name+set}\" ] || $1 $name \"\$$name\""
    done
}

say_variable() { say_unless_secret variable "$@"; }

variables() { each_variable say_variable; }

# Its numbers are counters and times.
machine_ad() {
    while read -r name _ value; do
        case $value in *[!-+.0-9E]*) say_unless_secret attribute "$name" "$value" ;; esac
    done < "$_CONDOR_MACHINE_AD"
}

limits() {
    while IFS= read -r line; do
        name=${line%%  *}
        set -- ${line#"$name"}
        [ "$1" != unlimited ] || set -- "$1"
        [ "$name" = Limit ] || say limit "${name#Max }" "$1${3:+ $3}"
    done < /proc/self/limits
    while read -r name value; do
        case $name in
        Umask: | SigBlk: | CapBnd: | NoNewPrivs: | Seccomp:) say process "${name%:}" "$value" ;;
        esac
    done < "/proc/$$/status"
}

# Of each limit, the tightest on the way up to the root.
cgroup() {
    for name in memory.max memory.high memory.swap.max memory.limit_in_bytes pids.max cpu.max \
        cpu.cfs_quota_us io.max; do
        least=max
        while IFS=: read -r _ controllers group; do
            while [ -n "$group" ]; do
                file=/sys/fs/cgroup/$controllers$group/$name
                if [ -r "$file" ] && read -r value rest < "$file"; then
                    case $value in
                    *:*) least=$rest ;;
                    [0-9]*) [ "$least" -le "$value" ] || least=$value ;;
                    esac
                fi
                group=${group%/*}
            done
        done < /proc/self/cgroup
        say cgroup "$name" "$least"
    done
    [ -e /sys/fs/cgroup/cgroup.controllers ] && say cgroup version v2 || say cgroup version v1
}

account() {
    say account name "$(id -un)"
    say account id "$(id -u)"
    say_file process oom_score_adj /proc/self/oom_score_adj
    say process niceness "$(nice)"
    say process CPUs "$(OMP_NUM_THREADS='' OMP_THREAD_LIMIT='' nproc)"
    for name in $(id -Gn); do say group "$name" "among its groups"; done
}

owners() {
    for name in $OWNERS; do
        say owner "$name" "$HUNG"
        id -u -- "$name" > /dev/null && say owner "$name" known || say owner "$name" '!unknown'
    done
}

system() {
    say system kernel "$(uname -r -m)"
    say system "time zone" "$(date +%z)"
    say_file system "SELinux mode" /sys/fs/selinux/enforce
    say_file system "GPU driver" /sys/module/nvidia/version
    say system release "$(sed -n 's/^PRETTY_NAME=//p' /etc/os-release)"
    while read -r name amount _; do
        case $name in
        MemTotal:) say size memory "$amount" ;;
        SwapTotal:) say size swap "$amount" ;;
        MemAvailable:) say room memory "$amount" ;;
        esac
    done < /proc/meminfo
    for name in vm/overcommit_memory vm/max_map_count vm/nr_hugepages kernel/shmmax kernel/sem \
        kernel/pid_max kernel/unprivileged_userns_clone kernel/yama/ptrace_scope \
        kernel/apparmor_restrict_unprivileged_userns kernel/perf_event_paranoid \
        kernel/randomize_va_space user/max_user_namespaces user/max_net_namespaces \
        fs/inotify/max_user_instances fs/aio-max-nr crypto/fips_enabled net/core/somaxconn \
        net/ipv4/ip_local_port_range net/ipv4/ip_unprivileged_port_start \
        net/ipv6/conf/all/disable_ipv6 net/ipv6/conf/lo/disable_ipv6; do
        say_file sysctl "$name" "/proc/sys/$name"
    done
}

processor() {
    while IFS=: read -r name value && [ -n "$name" ]; do
        case $name in
        "model name"*) say system processor "${value# }" ;;
        flags* | Features*) for flag in $value; do say flag "$flag" there; done ;;
        esac
    done < /proc/cpuinfo
}

# The driver is woken only for a job that was given a GPU.
gpus() {
    say system GPUs "$(sed -n 's/^Model:[[:space:]]*//p' /proc/driver/nvidia/gpus/*/information)"
    case $CUDA_VISIBLE_DEVICES in '' | -1 | 10000) return ;; esac
    say gpu nvidia-smi "$HUNG"
    said=$(nvidia-smi --query-gpu=name,driver_version,compute_mode --format=csv,noheader 2>&1) ||
        said="!failing (${said##*"$NEWLINE"})"
    say gpu nvidia-smi "${said%%"$NEWLINE"*}"
}

say_sizes() {
    stat -L -c '%s %n' -- "$@" | while read -r bytes file; do say bytes "$file" "$bytes"; done
}

# Sets `state`, by whether the test $2 holds for the file $1.
judge_file() {
    if [ ! -e "$1" ]; then state="!a link to nothing ($1)"
    elif [ ! "$2" "$1" ]; then state="!closed to the job ($1)"
    elif [ ! -s "$1" ]; then state="!an empty file ($1)"
    else state=$1
    fi
}

# From the last folder to the first, so that the one that a shell would find is told last.
programs() {
    set --
    IFS=:
    for folder in $job_path; do case $folder in /*) set -- "$folder" "$@" ;; esac; done
    unset IFS
    for folder; do
        case " $* " in *" /usr$folder "*) [ ! -L "$folder" ] || continue ;; esac
        for file in "$folder"/*; do
            [ -f "$file" ] || [ -L "$file" ] || continue
            judge_file "$file" -x
            say program "${file##*/}" "$state"
            case " $NAMED_WORDS " in *" ${file##*/} "*) say_program "$file" ;; esac
        done
        say_sizes "$folder"/*
    done
    return 0
}

libraries() {
    files=$(ldconfig -p | sed -n 's/.* => //p' | sort)
    IFS=:
    for folder in $LD_LIBRARY_PATH; do
        files="$files$NEWLINE$folder/*.so*"
        case $folder in "$scratch"*) ;; /?*) say_software_in "$folder" & ;; esac
    done
    IFS=$NEWLINE
    set -- $files
    unset IFS
    for file; do
        case $file in *\*) continue ;; esac
        judge_file "$file" -r
        say library "${file##*/}" "$state"
    done
    [ $# != 0 ] && say_sizes "$@" && wait
}

modules() {
    set -- /usr/lib /usr/lib64 /usr/local/lib /usr/local/lib64
    for root; do
        for folder in "$root"/python*/*-packages/* "$root"/R/*library/*; do
            name=${folder##*/}
            case $name in \* | __pycache__ | *-info) continue ;; esac
            judge_file "$folder" -r
            say module "${name%%.*}" "$state"
        done
    done
    return 0
}

packages() {
    all=$(rpm -qa --qf 'installed %{NAME} %{VERSION}-%{RELEASE}\n')
    [ -n "$all" ] || all=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n') || return
    printf '%s\n' "$all" | sort | while read -r state name version; do
        [ "$state" != installed ] || say package "$name" "$version"
    done
}

system_files() {
    find /etc -xdev -maxdepth 4 ! -type d | head -n 10000 | while IFS= read -r file; do
        if [ ! -e "$file" ]; then say etc "$file" '!a link to nothing'
        elif [ -r "$file" ]; then say etc "$file" there
        else say etc "$file" '!closed to the job'
        fi
    done
    find /etc -xdev -maxdepth 4 -type f -size -2048 -exec cksum {} + |
        while read -r sum _ file; do say etc-content "$file" "(withheld) $sum"; done
}

say_content() { head -c 4000000 < "$1" | say_sum content "$1"; }

say_program() {
    say_content "$1"
    for word in $(ldd "$1"); do case $word in /*.so*) say_content "$word" ;; esac; done
}

# A file that was corrupted keeps its name and its size. Data may differ, so it is left out.
say_software_in() {
    told=0
    for file in "$1"/* "$1"/bin/* "$1"/lib/* "$1"/lib64/*; do
        case $file in *.so | *.so.*) ;; *) [ -x "$file" ] || continue ;; esac
        [ -f "$file" ] && [ -r "$file" ] && [ ! -L "$file" ] || continue
        [ $((told += 1)) -le 30 ] || return
        say_content "$file"
    done
}

# Sets `state` to a trouble, and fails, unless the command succeeds.
attempt() {
    said=$( ("$@" > /dev/null) 2>&1) && return
    said=${said%%"$NEWLINE"*}
    case $said in
    *"No such file"* | *nonexistent*) state='!missing' ;;
    *) state="!unreadable (${said##*: })" ;;
    esac
    return 1
}

open_file() { : < "$1"; }

read_file() { head -c 1 < "$1"; }

# Opens nothing but regular files.
judge_path() {
    if [ ! -e "$1" ]; then
        [ -L "$1" ] && state='!a link to nothing' || attempt open_file "$1"
        return
    elif [ -d "$1" ]; then
        attempt open_file "$1" || return
        state='a folder'
        [ -k "$1" ] || [ -n "$(ls -f "$1" | sed -n '3{p;q;}')" ] || state='an empty folder'
    elif [ -f "$1" ]; then
        state='a file'
        case $1 in /dev/* | /proc/* | /sys/*) ;; *)
            attempt read_file "$1" || return
            say_content "$1" ;;
        esac
    elif [ -c "$1" ] || [ -b "$1" ]; then state='a device'
    else state='a socket or a pipe'
    fi
    rights=
    [ ! -r "$1" ] || rights=read
    [ ! -w "$1" ] || rights="${rights:+$rights, }write"
    [ ! -x "$1" ] || rights="${rights:+$rights, }execute"
    state="$state (${rights:-no access})"
}

look_at() {
    say path "$1" "$HUNG"
    judge_path "$1"
    say path "$1" "$state"
    [ -d "$1" ] || return
    if [ -w "$1" ]; then say_room "$1"; fi
    case " $NAMED_PATHS " in *" $1/"*) ;; *" $1 "*) [ -k "$1" ] || say_software_in "$1" ;; esac
}

say_room() {
    set -- "$1" $(stat -f -c '%a %S %c %d' "$1")
    [ $# != 5 ] || say room "$1" $(($2 * $3 / 1024))
    [ "${4:-0}" = 0 ] || say inodes "$1" "$5"
}

look_at_value() {
    case $1=$2 in _CONDOR_* | *[!A-Za-z0-9_./:+@=-]* | *://*) return ;; esac
    ! may_be_a_secret "$@" || return
    IFS=:
    for part in $2; do
        unset IFS
        case $part in "$scratch"*) ;; /?*) look_at "$part" & ;; esac
    done
    unset IFS
    wait
}

look_at_value_aside() { look_at_value "$@" & }

paths() {
    for path in /tmp /var/tmp /dev/shm /run/lock /bin/sh /bin/bash $NAMED_PATHS; do
        look_at "$path" &
    done
    say_room "$PWD"
    each_variable look_at_value_aside
    wait
}

devices() {
    for file in null zero full random urandom tty ptmx fuse kvm kfd nvidiactl nvidia-uvm \
        net/tun infiniband/rdma_cm dri/renderD128 fd stdin stdout; do
        case $file in
        fd | std*) [ -L "/dev/$file" ] && state='a link' || state='!not a link' ;;
        *) judge_path "/dev/$file" ;;
        esac
        say device "/dev/$file" "$state"
    done
}

# A client that its server has cut off may still list folders, so it also opens a file.
try_mount() {
    say mount-state "$1" "$HUNG"
    [ -e "$1/.nodecheck-$$" ]
    state=answering
    if attempt stat -f "$1" && { [ ! -d "$1" ] || attempt ls -f "$1"; }; then
        case $2 in ext? | xfs | btrfs | zfs | tmpfs | overlay | squashfs | vfat) ;; *)
            file=$(find "$1" -xdev -maxdepth 3 -type f -size -2048 -size +0 -perm -004 | head -n 1)
            [ -z "$file" ] || attempt open_file "$file" ;;
        esac
        [ -w "$1" ] && say mount-access "$1" writable || say mount-access "$1" 'not writable'
        [ ! -w "$1" ] || say_room "$1"
    fi
    say mount-state "$1" "$state"
}

mounts() {
    tried=0
    while read -r source point type options _; do
        case $point in
        /dev/shm) ;;
        /proc/* | /sys/* | /dev/* | /run/* | /snap/* | /var/lib/docker/* | /var/lib/containers/* | \
            /var/lib/kubelet/* | */dir_[0-9]*) continue ;;
        *\\*) point=$(printf %b "$point") ;;
        esac
        [ "$type" != autofs ] || { say automount "$point" there; continue; }
        case $source in *:* | //*) type="$type from $source" ;; esac
        say mount "$point" "mounted ($type)"
        say mount-options "$point" "$options"
        case $point in /proc | /sys | /dev | /run) continue ;; esac
        [ $((tried += 1)) -gt 200 ] || try_mount "$point" "$type" &
    done < /proc/self/mounts
}

dotted() { dotted=$((0x$1 & 255)).$((0x$1 >> 8 & 255)).$((0x$1 >> 16 & 255)).$((0x$1 >> 24)); }

# Gateways and the node's own subnets depend on where it stands, so they are not told.
routes() {
    while read -r interface target _ flags _ _ _ mask _; do
        [ "$interface" != Iface ] && [ $((0x$flags & 0x202)) != 0 -o "$interface" = '*' ] || continue
        dotted "$target"; target=$dotted; dotted "$mask"; target=$target/$dotted
        [ "$dotted" != 0.0.0.0 ] || target=default
        [ "$interface" != '*' ] && say route "$target" there || say route "$target" '!refused'
        [ "$target" = default ] || continue
        say_file network MTU "/sys/class/net/$interface/mtu"
        say_file network "speed of the link" "/sys/class/net/$interface/speed"
    done < /proc/net/route
}

network() {
    say network "name servers" "$(sed -n 's/^nameserver *//p' /etc/resolv.conf | sort | xargs)"
    say network "search domains" "$(sed -n 's/^search *//p' /etc/resolv.conf)"
    say network "order of look-ups" "$(sed -n 's/^hosts: *//p' /etc/nsswitch.conf)"
    say_file network "state of the loopback" /sys/class/net/lo/flags
    ipv6=none
    while read -r _ _ _ scope _; do
        case $scope in 00) ipv6=global ;; 10) [ "$ipv6" = global ] || ipv6='for loopback' ;; esac
    done < /proc/net/if_inet6
    say network "IPv6 address" "$ipv6"
}

# What stray processes hold, no job can have.
ports() {
    grep -Eho '^ *[0-9]+: [0-9A-F]+:[0-9A-F]{4} 0+:0000 0[A7]' /proc/net/tcp* /proc/net/udp* |
        while read -r _ address _; do say port $((0x${address#*:})) 'in use'; done
    [ -r /proc/net/tcp ]
}

shared_supplies() {
    set -- $(head -n 1 /proc/sys/kernel/sem) $(head -n 1 /proc/sys/kernel/shmmni)
    [ $# = 5 ] && [ -r /proc/sysvipc/sem ] || return
    say supply "semaphore sets" $(($4 + 1 - $(wc -l < /proc/sysvipc/sem)))
    say supply "shared memory segments" $(($5 + 1 - $(wc -l < /proc/sysvipc/shm)))
}

own_names() {
    read -r own_name < /proc/sys/kernel/hostname
    say own name "$own_name"
    say own scratch "$scratch"
    while read -r _ word kind; do
        [ "$kind" != LOCAL ] || case $address in 127.*) ;; *) say own "$address" "$address" ;; esac
        address=$word
    done < /proc/net/fib_trie
}

try_host() {
    host=${1%:*}
    say host "$host" "$HUNG"
    found=$(getent ahosts "$host")
    case $? in
    0) say host "$host" "$(printf '%s\n' "$found" | sed 's/ .*//' | sort -u | xargs)" ;;
    2) say host "$host" '!not found' ;;
    *) say host "$host" 'not looked up, for lack of getent' ;;
    esac
    [ "$host" != "$1" ] && [ -n "$found" ] && command -v bash > /dev/null || return
    say connection "$1" "$HUNG"
    said=$(bash -c ': < "/dev/tcp/$0/$1"' "$host" "${1##*:}" 2>&1) && said=open ||
        said="!failing (${said##*: })"
    say connection "$1" "$said"
}

hosts() {
    for host in localhost $own_name $NAMED_HOSTS; do try_host "$host" & done
    wait
}

survey() {
    list program programs &
    list library libraries &
    list module modules &
    list package packages &
    list etc system_files &
    list group account &
    list flag processor &
    list port ports &
    for part in system cgroup gpus paths devices network hosts owners shared_supplies; do
        "$part" &
    done
    list route routes
    list mount mounts
}

# The best of several turns, since other jobs come and go.
measure() {
    best=0
    for _ in 1 2 3 4 5 6 7 8; do
        now || return
        end=$((now + 15)) loops=0
        while now && [ "$now" -lt "$end" ]; do
            steps=0
            while [ $((steps += 1)) -lt 100 ]; do :; done
            loops=$((loops + 1))
        done
        [ "$loops" -le "$best" ] || best=$loops
    done
    say cpu-speed "" $((best * 100 * 100 / 15))
    say scratch-state "" "$HUNG"
    best=100000
    for _ in 1 2 3; do
        now; began=$now
        attempt dd if=/dev/zero of=nodecheck-written bs=1048576 count=4 conv=fsync ||
            { say scratch-state "" "!not writable (${said##*: })"; return; }
        now; [ $((now - began)) -ge "$best" ] || best=$((now - began))
    done
    say scratch-state "" writable
    say scratch-speed "" $((4096 * 100 / (best > 2 ? best : 2)))
}

say probe began yes
for topic in program library module package etc group flag port route mount; do
    say list "$topic" '!not available'
done
own_names
limits
list variable variables
list attribute machine_ad
PATH=$TOOLS LC_ALL=C
export PATH LC_ALL
with_patience survey
with_patience measure
say clock "" "$(date +%s)"
say probe ended yes
