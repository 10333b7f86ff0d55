#!/bin/sh
# A private one-node Slurm on loopback, from Debian's slurmctld, slurmd, slurm-client and munge.
#   one-node-slurm.sh start FOLDER PORT    then export SLURM_CONF=FOLDER/slurm.conf; PORT + 1 is used too
#   one-node-slurm.sh stop FOLDER
set -eu
PATH="$PATH:/usr/sbin"
action=$1
mkdir -p "$2"
folder=$(cd "$2" && pwd)
export SLURM_CONF="$folder/slurm.conf"

stop() {
  if [ -s "$folder/slurmctld.pid" ]; then timeout 10 scancel --user="$(id -un)" || true; fi
  for daemon in slurmd slurmctld munged; do
    [ -s "$folder/$daemon.pid" ] || continue
    pid=$(cat "$folder/$daemon.pid")
    kill "$pid" 2>/dev/null || true
    for _ in $(seq 50); do
      grep -qs '^State:[^Z]*$' "/proc/$pid/status" || break
      sleep 0.1
    done
    rm -f "$folder/$daemon.pid"
  done
}

start() {
  node=$(hostname -s)
  mkdir -p "$folder/state" "$folder/spool"
  cat >"$SLURM_CONF" <<CONF
ClusterName=stemkit
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$1
SlurmdPort=$(($1 + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=${SLURM_MAX_ARRAY:-1001}
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
  (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
  munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munged.pid" \
    --log-file="$folder/munged.log" --seed-file="$folder/munged.seed" 2>/dev/null
  slurmctld
  slurmd -N "$node"
  for _ in $(seq 100); do
    if [ "$(timeout 5 sinfo --noheader --format=%t 2>/dev/null)" = idle ]; then return; fi
    sleep 0.2
  done
  tail "$folder"/*.log >&2
  stop
  exit 1
}

case $action in
  start) start "$3" ;;
  stop) stop ;;
  *) echo "usage: $0 start FOLDER PORT | stop FOLDER" >&2 && exit 2 ;;
esac
