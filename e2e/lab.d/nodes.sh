# shellcheck shell=bash
# Nodes: containerd and kubelet in a machine with its own /run, /var/lib and /var/log.

PAUSE_IMAGE=flushpoint.test/pause:lab

# kubelet writes these kernel-wide settings unless it reads the values that it wants. It reads them from our files.
KUBELET_SYSCTLS=(vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000)

mount_node_folders() {
  local dir=$STATE/nodes/$1 setting file
  mkdir -p "$dir"/{lib,log,cni,sysctl}
  on "$1" mount -t tmpfs run /run
  on "$1" mount --bind "$dir/lib" /var/lib
  on "$1" mount --bind "$dir/log" /var/log
  for setting in "${KUBELET_SYSCTLS[@]}"; do
    file=$dir/sysctl/$(basename "${setting%=*}")
    echo "${setting#*=}" >"$file"
    on "$1" mount --bind "$file" "/proc/sys/${setting%=*}"
  done
}

cni_config() {
  local plugin='"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true' routes='' ranges
  if [[ -n $CNI ]]; then
    echo "{\"cniVersion\": \"0.3.1\", \"name\": \"lab\", \"plugins\": [$("${CNI}_plugin" "$1"),
      {\"type\": \"portmap\", \"capabilities\": {\"portMappings\": true}}]}"
    return
  fi
  ranges="[{\"subnet\": \"$(pod_range6 "$1")\"}]"
  [[ -n $IPV6_ONLY ]] || ranges="[{\"subnet\": \"$(pod_range4 "$1")\"}], $ranges"
  case $NETWORK in
    routed) plugin='"type": "ptp"' routes=', "routes": [{"dst": "0.0.0.0/0"}, {"dst": "::/0"}]' ;;
    vxlan) plugin+=', "mtu": 1450' ;;
  esac
  cat <<TEXT
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{$plugin, "ipam": {"type": "host-local", "ranges": [$ranges]$routes}}]}
TEXT
}

start_containerd() {
  local dir=$STATE/nodes/$1
  cni_config "$1" >"$dir/cni/10-lab.conflist"
  cat >"$dir/containerd.toml" <<TEXT
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$PAUSE_IMAGE"
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "$STATE/cni"
    conf_dir = "$dir/cni"
TEXT
  # A bridge takes its address from its ports unless it has its own, and would change it as pods come and go.
  [[ $NETWORK == routed || -n $CNI ]] || on "$1" ip link add cni0 address "02:00:00:00:01:${NODE_NUMBER[$1]}" up type bridge mcast_snooping 0
  daemon "$1" containerd env "SSL_CERT_FILE=$STATE/pki/ca.crt" containerd --config "$dir/containerd.toml"
  await 30 "containerd on $1" on "$1" ctr --connect-timeout 1s version
}

start_kubelet() {
  local dir=$STATE/nodes/$1 addresses
  addresses=$(node_ip6 "$1")
  [[ -n $IPV6_ONLY ]] || addresses=$(node_ip4 "$1"),$addresses
  cat >"$dir/kubelet.yaml" <<TEXT
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
clusterDNS: ["$DNS_IP"]
clusterDomain: cluster.local
volumePluginDir: /var/lib/kubelet/volume-plugins
evictionHard: {memory.available: 1Mi, nodefs.available: 1Mi, imagefs.available: 1Mi}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
# The crash tests kill the same containers over and over.
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
TEXT
  # As systemd would, start it again if it crashes.
  # shellcheck disable=SC2016 # The inner shell expands $@.
  daemon "$1" kubelet sh -c 'while :; do kubelet "$@"; sleep 1; done' kubelet --config "$dir/kubelet.yaml" --kubeconfig "$STATE/pki/$1.kubeconfig" \
    --node-ip "$addresses" --housekeeping-interval 1m
}

# load_image ARCHIVE REFERENCE NODE...
load_image() {
  local node jobs=()
  for node in "${@:3}"; do
    import_image "$node" "$1" "$2" &
    jobs+=($!)
  done
  wait_all "${jobs[@]}"
}

import_image() {
  local own_name
  [[ -z $(on "$1" ctr -n k8s.io images list --quiet "name==$3") ]] || return 0
  own_name=$(tar -xOf "$2" index.json | jq -r '.manifests[0].annotations["org.opencontainers.image.ref.name"]')
  on "$1" ctr -n k8s.io images import - <"$2" >/dev/null
  [[ $own_name == "$3" ]] || on "$1" ctr -n k8s.io images tag --force "$own_name" "$3" >/dev/null
}

build_pause_image() {
  install -D "$(find "$RUNTIME" -type f -path '*/bin/busybox')" "$STATE/images/pause/bin/sleep"
  ln "$STATE"/images/pause/bin/{sleep,httpd}
  oci_archive "$STATE/images/pause.tar" "$PAUSE_IMAGE" "$STATE/images/pause" -- \
    --config.entrypoint /bin/sleep --config.cmd inf
}

start_node() {
  start_machine "$1"
  mount_node_folders "$1"
  connect_node "$1"
  start_containerd "$1"
  load_image "$STATE/images/pause.tar" "$PAUSE_IMAGE" "$1"
  start_kubelet "$1"
  await 60 "$1 to be Ready" in_hub kubectl wait --for=condition=Ready "node/$1" --timeout 5s
}

start_nodes() {
  local node jobs=()
  build_pause_image
  for node in "${NODES[@]}"; do
    start_node "$node" &
    jobs+=($!)
  done
  wait_all "${jobs[@]}"
}
