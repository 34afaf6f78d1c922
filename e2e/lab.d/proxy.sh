# shellcheck shell=bash
# kube-proxy, in both of its usual forms: a pod with its own tools and a config file, and a bare process with flags.

IPTABLES_TOOLS=(iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore)
# kube-proxy deletes virtual servers that are not its own, except in this range.
FOREIGN_SERVERS=203.0.113.0/24

parse_proxy_options() {
  proxy_version=$KUBERNETES_VERSION sync_period=5s proxy_mode='' proxy_backend=nft proxy_form=process
  process_name=kube-proxy metrics_address=127.0.0.1:10249 min_sync_period=1s extra_flags=()
  while (($#)); do
    case $1 in
      --proxy-version) proxy_version=${2:-} ;;
      --sync-period) sync_period=${2:-} ;;
      --min-sync-period) min_sync_period=${2:-} ;;
      --mode) proxy_mode=${2:-} ;;
      --backend) proxy_backend=${2:-} ;;
      --form) proxy_form=${2:-} ;;
      --process-name) process_name=${2:-} ;;
      --metrics-address) metrics_address=${2:-} ;;
      --flag) extra_flags+=("${2:-}") ;;
      *) usage_error "unknown option '$1'" ;;
    esac
    (($# > 1)) || usage_error "$1 needs a value"
    shift 2
  done
  [[ $sync_period =~ ^([0-9]+(ms|s|m|h))+$ ]] || usage_error "'$sync_period' is not a duration: write it like 5s"
  [[ $proxy_mode =~ ^(|iptables|nftables|ipvs|none)$ ]] || usage_error "'$proxy_mode' is not a mode"
  [[ $proxy_backend =~ ^(nft|legacy)$ ]] || usage_error "'$proxy_backend' is not an iptables backend"
  [[ $proxy_form =~ ^(pod|process)$ ]] || usage_error "'$proxy_form' is neither pod nor process"
  [[ $process_name =~ ^[a-z0-9-]+$ ]] || usage_error "'$process_name' is not a plain name"
}

proxy_minor() { cut -d. -f2 <<<"$proxy_version"; }

# Before 1.29 there is no nftables mode, and recent kernels reject a rule of 1.29's. worker-nftables then runs iptables.
mode_for() {
  if [[ -n $proxy_mode ]]; then
    echo "$proxy_mode"
  elif [[ $1 == control || $1 == "$LATE_NODE" || ($1 == worker-nftables && $(proxy_minor) -lt 30) ]]; then
    echo iptables
  else
    echo "${1#worker-}"
  fi
}

# link_iptables FOLDER: the plain names lead to the chosen backend, as in kube-proxy's image.
link_iptables() {
  local tool backend
  mkdir -p "$1"
  for tool in "${IPTABLES_TOOLS[@]}"; do
    ln -sf "/usr/sbin/xtables-$proxy_backend-multi" "$1/$tool"
    for backend in nft legacy; do ln -sf "/usr/sbin/xtables-$backend-multi" "$1/${tool/tables/tables-$backend}"; done
  done
}

# proxy_config MODE KUBECONFIG. An empty mode means iptables, which is how kubeadm writes it.
proxy_config() {
  cat <<TEXT
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: $2}
clusterCIDR: "$POD_RANGES"
conntrack: {maxPerCore: 0}
metricsBindAddress: "$metrics_address"
mode: "${1#iptables}"
oomScoreAdj: 0
$1: {syncPeriod: $sync_period, minSyncPeriod: 0s}
TEXT
  [[ $1 != nftables ]] || (($(proxy_minor) >= 31)) || echo 'featureGates: {NFTablesProxyMode: true}'
}

# build_proxy_image FOLDER REFERENCE
build_proxy_image() {
  local root=$1 extensions programs=(/usr/sbin/{xtables-nft-multi,xtables-legacy-multi,conntrack,nft})
  extensions=$(dirname "$(dpkg-query -L iptables | grep '/libxt_standard.so$')")
  install -D "$(kube_proxy_path "$proxy_version")" "$root/usr/local/bin/kube-proxy"
  install -D -t "$root/usr/sbin" "${programs[@]}"
  install -D -t "$root$extensions" "$extensions"/*.so
  # nft resolves protocol names through this file.
  install -D -m 644 /etc/protocols "$root/etc/protocols"
  link_iptables "$root/usr/sbin"
  copy_libraries "$root" "${programs[@]}" "$extensions"/*.so "$root/usr/local/bin/kube-proxy"
  oci_archive "$root.tar" "$2" "$root" -- --config.env PATH=/usr/local/bin:/usr/sbin
}

pod_name() { if [[ $1 == worker-iptables ]]; then echo kube-proxy; else echo "kube-proxy-$1"; fi; }

start_proxy_pod() {
  local node=$1 tag=$proxy_version-$proxy_backend name
  local image=flushpoint.test/kube-proxy:$tag root=$STATE/images/kube-proxy-$tag
  name=$(pod_name "$node")
  [[ -f $root.tar ]] || build_proxy_image "$root" "$image"
  load_image "$root.tar" "$image" "$node"
  sed -e "s|@NAME@|$name|; s|@NODE@|$node|; s|@IMAGE@|$image|; s|@API_SERVER@|$API_SERVER|" \
    -e '/config.conf: |/r /dev/stdin' "$REPO/e2e/lab.d/kube-proxy.yaml" \
    < <(proxy_config "$(mode_for "$node")" /var/lib/kube-proxy/kubeconfig.conf | sed 's/^/    /') |
    in_hub kubectl apply -f - >/dev/null
}

start_bare_proxy() {
  local node=$1 mode tools flags=(--iptables-sync-period "$sync_period" --iptables-min-sync-period "$min_sync_period")
  mode=$(mode_for "$node")
  # A new folder each time, since the VM caches what it has seen of the host's files.
  tools=$(mktemp -d "$STATE/nodes/$node/proxy-XXXXXX")
  link_iptables "$tools"
  ln -s "$(kube_proxy_path "$proxy_version")" "$tools/$process_name"
  if [[ $mode == ipvs ]]; then
    flags=(--ipvs-sync-period "$sync_period" --ipvs-exclude-cidrs "$FOREIGN_SERVERS")
  elif [[ $mode == nftables ]] && (($(proxy_minor) < 31)); then
    # The alpha has no flag for its period.
    proxy_config nftables "$STATE/pki/kube-proxy.kubeconfig" >"$tools/config.yaml"
    flags=(--config "$tools/config.yaml")
  fi
  daemon "$node" kube-proxy env "PATH=$tools:/usr/sbin:/usr/bin" "$tools/$process_name" --proxy-mode "$mode" "${flags[@]}" \
    --kubeconfig "$STATE/pki/kube-proxy.kubeconfig" --cluster-cidr "$POD_RANGES" \
    --metrics-bind-address "$metrics_address" --conntrack-max-per-core 0 --oom-score-adj 0 "${extra_flags[@]}"
}

# Both families have tried a sync, and one has succeeded.
proxy_synced() {
  on "$1" curl --silent --max-time 5 "http://$metrics_address/metrics" | awk '
    /^kubeproxy_sync_proxy_rules_duration_seconds_count/ { syncs += $2 }
    /^kubeproxy_sync_proxy_rules_last_timestamp_seconds/ { succeeded += $2 }
    END { exit !(syncs >= 2 && succeeded > 0) }'
}

start_proxy() {
  if [[ $proxy_form == pod ]]; then start_proxy_pod "$1"; else start_bare_proxy "$1"; fi
  await 180 "kube-proxy on $1" proxy_synced "$1"
}

# The next kube-proxy may use another mode or backend, and would not remove these.
remove_proxy_rules() {
  on "$1" bash -s <<'TEXT'
for family in ip ip6; do nft delete table $family kube-proxy 2>/dev/null; done
for tool in ip{,6}tables-{nft,legacy}; do
  $tool-save 2>/dev/null |
    grep -vE '[: ]KUBE-(SERVICES|EXTERNAL-SERVICES|NODEPORTS|FORWARD|POSTROUTING|MARK-MASQ|PROXY-|(SVC|SVL|SEP|EXT|FW)-)' |
    $tool-restore || exit
done
TEXT
}

no_proxy_on() { ! on "$1" pgrep --exact kube-proxy; }

stop_proxy() {
  stop_daemon "$1" kube-proxy
  in_hub kubectl -n kube-system delete daemonset "$(pod_name "$1")" --ignore-not-found --cascade=foreground >/dev/null
  await 60 "kube-proxy on $1 to end" no_proxy_on "$1"
  [[ $1 == "$VM" ]] || remove_proxy_rules "$1"
}

start_proxies() {
  local node jobs=()
  proxy_form=pod start_proxy worker-iptables &
  jobs+=($!)
  for node in control worker-nftables; do
    start_proxy "$node" &
    jobs+=($!)
  done
  wait_all "${jobs[@]}"
}
