# shellcheck shell=bash
# kube-proxy, in both of its usual forms: a pod with its own tools and a config file, and a bare process with flags.

IPTABLES_TOOLS=(iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore)

parse_proxy_options() {
  proxy_version=$KUBERNETES_VERSION sync_period=5s proxy_mode='' proxy_backend=''
  while (($#)); do
    case $1 in
      --proxy-version) proxy_version=${2:-} ;;
      --sync-period) sync_period=${2:-} ;;
      --mode) proxy_mode=${2:-} ;;
      --backend) proxy_backend=${2:-} ;;
      *) usage_error "unknown option '$1'" ;;
    esac
    (($# > 1)) || usage_error "$1 needs a value"
    shift 2
  done
  [[ $sync_period =~ ^([0-9]+(ms|s|m|h))+$ ]] || usage_error "'$sync_period' is not a duration: write it like 5s"
  [[ $proxy_mode =~ ^(|iptables|nftables|none)$ ]] || usage_error "'$proxy_mode' is not a mode"
  [[ $proxy_backend =~ ^(|nft|legacy)$ ]] || usage_error "'$proxy_backend' is not an iptables backend"
}

proxy_minor() { cut -d. -f2 <<<"$proxy_version"; }

# link_iptables FOLDER BACKEND
link_iptables() {
  local tool
  mkdir -p "$1"
  for tool in "${IPTABLES_TOOLS[@]}"; do ln -sf "/usr/sbin/xtables-$2-multi" "$1/$tool"; done
}

build_proxy_image() {
  local root=$STATE/images/kube-proxy extensions programs=(/usr/sbin/{xtables-nft-multi,xtables-legacy-multi,conntrack})
  extensions=$(dirname "$(dpkg-query -L iptables | grep '/libxt_standard.so$')")
  install -D "$(kube_proxy_path "$proxy_version")" "$root/usr/local/bin/kube-proxy"
  install -D -t "$root/usr/sbin" "${programs[@]}"
  link_iptables "$root/usr/sbin" nft
  install -D -t "$root$extensions" "$extensions"/*.so
  copy_libraries "$root" "${programs[@]}" "$extensions"/*.so "$root/usr/local/bin/kube-proxy"
  oci_archive "$root.tar" "$1" "$root" -- --config.env PATH=/usr/local/bin:/usr/sbin
}

start_proxy_pod() {
  local image=flushpoint.test/kube-proxy:$proxy_version
  build_proxy_image "$image"
  load_image "$STATE/images/kube-proxy.tar" "$image" worker-iptables
  sed -e "s|@IMAGE@|$image|; s|@API_SERVER@|$API_SERVER|; s|@PODS@|$PODS4,$PODS6|; s|@SYNC_PERIOD@|$sync_period|" \
    "$REPO/e2e/lab.d/kube-proxy.yaml" | in_hub kubectl apply -f - >/dev/null
  await_proxy worker-iptables
}

# kube-proxy has had an nftables mode since 1.29. With an older one, worker-nftables runs iptables too.
usual_mode() {
  if [[ $1 == worker-nftables ]] && (($(proxy_minor) >= 29)); then echo nftables; else echo iptables; fi
}

start_bare_proxy() {
  local node=$1 mode=${proxy_mode:-$(usual_mode "$1")} tools=$STATE/nodes/$1/proxy-tools
  local program flags=(--iptables-sync-period "$sync_period")
  program=$(kube_proxy_path "$proxy_version")
  if [[ $mode == nftables ]] && (($(proxy_minor) < 31)); then
    # The alpha has no flag for its period.
    cat >"$tools.yaml" <<TEXT
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: $STATE/pki/kube-proxy.kubeconfig}
clusterCIDR: $PODS4,$PODS6
conntrack: {maxPerCore: 0}
featureGates: {NFTablesProxyMode: true}
mode: nftables
nftables: {syncPeriod: $sync_period}
oomScoreAdj: 0
TEXT
    flags=(--config "$tools.yaml")
  fi
  link_iptables "$tools" "${proxy_backend:-nft}"
  daemon "$node" kube-proxy env "PATH=$tools:/usr/sbin:/usr/bin" "$program" --proxy-mode "$mode" "${flags[@]}" \
    --kubeconfig "$STATE/pki/kube-proxy.kubeconfig" --cluster-cidr "$PODS4,$PODS6" \
    --conntrack-max-per-core 0 --oom-score-adj 0
  await_proxy "$node"
}

proxy_synced() {
  local synced
  synced=$(on "$1" curl --silent --max-time 2 http://127.0.0.1:10249/metrics |
    awk '/^kubeproxy_sync_proxy_rules_duration_seconds_count/ { syncs += $2 } END { print syncs + 0 }')
  ((synced >= 2))
}

await_proxy() { await 90 "kube-proxy on $1" proxy_synced "$1"; }

stop_bare_proxy() {
  local node=$1 pid_file=$STATE/logs/$1-kube-proxy.pid backend tool family
  [[ -f $pid_file ]] || return 0
  on "$node" kill -KILL "$(cat "$pid_file")" || true
  await 10 "kube-proxy on $node to end" on "$node" test ! -e "/proc/$(cat "$pid_file")"
  rm "$pid_file"
  for family in ip ip6; do on "$node" nft delete table "$family" kube-proxy 2>/dev/null || true; done
  for backend in nft legacy; do
    for tool in iptables ip6tables; do
      on "$node" "$tool-$backend-save" 2>/dev/null |
        { grep -vE '[: ]KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|FORWARD|POSTROUTING|MARK-MASQ|PROXY-|(SVC|SVL|SEP|EXT|FW)-)' || true; } |
        on "$node" "$tool-$backend-restore"
    done
  done
}

replace_bare_proxy() {
  stop_bare_proxy "$1"
  [[ $proxy_mode == none ]] || start_bare_proxy "$1"
}

start_proxies() {
  local node jobs=()
  start_proxy_pod &
  jobs+=($!)
  for node in control worker-nftables; do
    start_bare_proxy "$node" &
    jobs+=($!)
  done
  wait_all "${jobs[@]}"
  for node in "${WORKERS[@]}"; do add_foreign_rules "$node"; done
}
