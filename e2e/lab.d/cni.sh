# shellcheck shell=bash
# Real CNIs, with their agents as plain processes. No package has them, so they come from the folder in FLUSHPOINT_CNI_DIR.
# Each CNI has three functions: NAME_plugin prints its entry in the CNI list, NAME_prepare runs once, and NAME_start on each node.

declare -A CNI_FILES=(
  [calico]='calico-node calico calico-crds.yaml'
  [flannel]='flanneld flannel'
  [kube-router]='kube-router'
)

need_cni() {
  local file missing=()
  [[ -n ${CNI_FILES[$CNI]:-} ]] || usage_error "'$CNI' is not a CNI of the lab: write calico, flannel or kube-router"
  [[ -n ${FLUSHPOINT_CNI_DIR:-} ]] || die "--cni $CNI needs FLUSHPOINT_CNI_DIR, a folder with ${CNI_FILES[$CNI]}: see docs/lab.md"
  for file in ${CNI_FILES[$CNI]}; do
    [[ -x $FLUSHPOINT_CNI_DIR/$file || ($file == *.yaml && -f $FLUSHPOINT_CNI_DIR/$file) ]] || missing+=("$file")
  done
  ((${#missing[@]} == 0)) || die "$FLUSHPOINT_CNI_DIR lacks ${missing[*]}, or a program there is not executable: see docs/lab.md"
  need_packages ipset
}

prepare_cni() {
  local file node
  # kube-router masquerades the traffic to a range that was not there at its start, until its next sync.
  for node in "${NODES[@]}"; do give_pod_ranges "$node"; done
  for file in ${CNI_FILES[$CNI]}; do ln -s "$(realpath "$FLUSHPOINT_CNI_DIR/$file")" "$STATE/cni/$file"; done
  "${CNI}_prepare"
}

give_pod_ranges() {
  [[ $CNI == calico ]] || in_hub kubectl patch node "$1" --patch \
    "spec: {podCIDR: $(pod_range4 "$1"), podCIDRs: [$(pod_range4 "$1"), '$(pod_range6 "$1")']}" >/dev/null
}

# cni_agent NODE COMMAND...: as kubelet would, starts it again when it ends. Felix ends by design when its settings change.
cni_agent() {
  # shellcheck disable=SC2016 # The inner shell expands $@.
  daemon "$1" cni sh -c 'while :; do "$@"; sleep 1; done' cni "${@:2}"
}

calico_plugin() {
  cat <<TEXT
{"type": "calico", "datastore_type": "kubernetes", "nodename": "$1", "mtu": 1430, "policy": {"type": "k8s"},
 "ipam": {"type": "calico-ipam", "assign_ipv4": "true", "assign_ipv6": "true"}, "kubernetes": {"kubeconfig": "$KUBECONFIG"}}
TEXT
}

calico_prepare() {
  ln -s calico "$STATE/cni/calico-ipam"
  in_hub kubectl apply --server-side -f "$STATE/cni/calico-crds.yaml" >/dev/null
  in_hub kubectl wait --for=condition=Established crd --all >/dev/null
}

calico_start() {
  local calico=(env DATASTORE_TYPE=kubernetes "NODENAME=$1" CALICO_NETWORKING_BACKEND=vxlan CLUSTER_TYPE=k8s
    "IP=$(node_ip4 "$1")/24" "CALICO_IPV4POOL_CIDR=$PODS4" CALICO_IPV4POOL_VXLAN=Always CALICO_IPV4POOL_IPIP=Never
    "IP6=$(node_ip6 "$1")/64" "CALICO_IPV6POOL_CIDR=${PODS6%/*}/64" CALICO_IPV6POOL_VXLAN=Always CALICO_IPV6POOL_NAT_OUTGOING=true
    "FELIX_FELIXHOSTNAME=$1" FELIX_IPV6SUPPORT=true FELIX_DEFAULTENDPOINTTOHOSTACTION=ACCEPT FELIX_VXLANMTU=1430 FELIX_VXLANMTUV6=1430
    FELIX_USAGEREPORTINGENABLED=false FELIX_XDPENABLED=false FELIX_HEALTHENABLED=true FELIX_HEALTHHOST=127.0.0.1
    FELIX_LOGFILEPATH=none FELIX_LOGSEVERITYSYS=none "$STATE/cni/calico-node")
  on "$1" mkdir -p /run/calico /var/lib/calico /var/log/calico
  { on "$1" "${calico[@]}" -startup && on "$1" "${calico[@]}" -allocate-tunnel-addrs -allocate-tunnel-addrs-run-once; } \
    >>"$STATE/logs/$1-cni.log" 2>&1 || die "Calico did not start on $1: see $STATE/logs/$1-cni.log"
  cni_agent "$1" "${calico[@]}" -felix
  await 90 "Felix on $1" on "$1" curl --silent --fail http://127.0.0.1:9099/readiness
}

flannel_plugin() { echo '{"type": "flannel", "delegate": {"hairpinMode": true, "isDefaultGateway": true}}'; }

flannel_prepare() {
  echo "{\"Network\": \"$PODS4\", \"EnableIPv6\": true, \"IPv6Network\": \"$PODS6\", \"Backend\": {\"Type\": \"vxlan\"}}" >"$STATE/cni/net-conf.json"
}

flannel_start() {
  cni_agent "$1" env "NODE_NAME=$1" "$STATE/cni/flanneld" --ip-masq --kube-subnet-mgr --kubeconfig-file "$KUBECONFIG" \
    --net-config-path "$STATE/cni/net-conf.json" --iface eth0
  await 60 "flanneld on $1" on "$1" test -f /run/flannel/subnet.env
}

kube-router_plugin() {
  echo '{"name": "kubernetes", "type": "bridge", "bridge": "kube-bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local"}}'
}

kube-router_prepare() { :; }

# It routes by BGP and enforces NetworkPolicies, and leaves Services to kube-proxy.
kube-router_start() {
  local list=$STATE/nodes/$1/cni/10-lab.conflist
  # It adds a line to rt_tables, which must not be the host's.
  cp -r /etc/iproute2 "$STATE/nodes/$1/iproute2"
  on "$1" mount --bind "$STATE/nodes/$1/iproute2" /etc/iproute2
  cni_agent "$1" env "KUBE_ROUTER_CNI_CONF_FILE=$list" "$STATE/cni/kube-router" --kubeconfig "$KUBECONFIG" --hostname-override "$1" \
    --run-router --run-firewall --run-service-proxy=false --bgp-graceful-restart --enable-overlay=false --enable-ipv6 \
    --service-cluster-ip-range "$SERVICE_RANGES" --disable-source-dest-check=false --health-addr 127.0.0.1
  await 60 "kube-router on $1" grep -q subnet "$list"
}
