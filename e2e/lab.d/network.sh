# shellcheck shell=bash
# The lab's network. Nothing joins it to the host's, and the hub does not forward, so a packet for a ClusterIP that
# has lost its rules dies there. The ranges are those reserved for benchmarks (RFC 2544, RFC 5180).

NODES=(control worker-iptables worker-nftables)
# shellcheck disable=SC2034 # The lab uses it, and e2e/api does not.
WORKERS=(worker-iptables worker-nftables)
# Started only by 'e2e/lab join'.
LATE_NODE=worker-late
declare -A NODE_NUMBER=([control]=10 [worker-iptables]=11 [worker-nftables]=12 [worker-ipvs]=13 [worker-late]=14)

HUB4=198.18.0.1
HUB6=2001:2::1
PODS4=198.18.128.0/17
PODS6=2001:2:0:100::/56
# shellcheck disable=SC2034 # The other files use them.
HUB=$HUB4 POD_RANGES=$PODS4,$PODS6
SERVICE_RANGES=198.19.0.0/16,2001:2:0:ffff::/112

node_ip4() { echo "198.18.0.${NODE_NUMBER[$1]}"; }
node_ip6() { echo "2001:2::${NODE_NUMBER[$1]}"; }
pod_range4() { echo "198.18.2${NODE_NUMBER[$1]}.0/24"; }
pod_range6() { echo "2001:2:0:1${NODE_NUMBER[$1]}::/64"; }

# route_to_pods MACHINE DEVICE: a real CNI makes its own routes, and the hub then has none.
route_to_pods() {
  local node
  [[ -z ${CNI:-} ]] || return 0
  for node in "${!NODE_NUMBER[@]}"; do
    [[ $node != "$1" ]] || continue
    echo "route add $(pod_range4 "$node") via $(node_ip4 "$node") dev $2"
    echo "route add $(pod_range6 "$node") via $(node_ip6 "$node") dev $2"
  done
}

start_hub() {
  start_machine hub
  on hub sysctl -qew net.ipv4.ip_forward=0 net.ipv6.conf.all.forwarding=0 net.ipv6.conf.default.accept_dad=0 \
    net.bridge.bridge-nf-call-iptables=0 net.bridge.bridge-nf-call-ip6tables=0
  on hub ip -batch - <<TEXT
link add lab0 address 02:00:00:00:00:01 type bridge mcast_snooping 0
address add $HUB4/24 dev lab0
address add $HUB6/64 dev lab0
link set lab0 up
$(route_to_pods hub lab0)
TEXT
}

enable_forwarding() {
  on "$1" sysctl -qew net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0 \
    net.ipv4.conf.all.send_redirects=0 net.ipv4.conf.default.send_redirects=0 \
    net.bridge.bridge-nf-call-iptables=1 net.bridge.bridge-nf-call-ip6tables=1
}

# Passes on the lines of a batch for ip, less those with an IPv4 address on an IPv6-only lab.
in_families() { if [[ -n $IPV6_ONLY ]]; then grep -v ' 198\.18\.'; else cat; fi; }

node_addresses() {
  in_families <<TEXT
address add $(node_ip4 "$1")/24 dev eth0
address add $(node_ip6 "$1")/64 dev eth0 nodad
link set eth0 up
route add default via $HUB4
route add ::/0 via $HUB6
$(route_to_pods "$1" eth0)
TEXT
}

# As flannel does it: pods' packets reach another node through a tunnel whose neighbours are set by hand.
route_through_vxlan() {
  local node own4 own6 peer4 peer6 mac
  own4=$(pod_range4 "$1") own6=$(pod_range6 "$1")
  on "$1" ip -batch - <<TEXT
link add vxlan0 address 02:00:00:00:02:${NODE_NUMBER[$1]} up type vxlan id 1 local $(node_ip4 "$1") dev eth0 dstport 8472 nolearning
address add ${own4%/*}/32 dev vxlan0
address add ${own6%/*}/128 dev vxlan0 nodad
TEXT
  for node in "${NODES[@]}" "$LATE_NODE"; do
    [[ $node != "$1" ]] || continue
    peer4=$(pod_range4 "$node") peer6=$(pod_range6 "$node") mac=02:00:00:00:02:${NODE_NUMBER[$node]}
    on "$1" bridge fdb add "$mac" dev vxlan0 dst "$(node_ip4 "$node")"
    on "$1" ip -batch - <<TEXT
neighbour add ${peer4%/*} lladdr $mac dev vxlan0
neighbour add ${peer6%/*} lladdr $mac dev vxlan0
route replace $peer4 via ${peer4%/*} dev vxlan0 onlink
route replace $peer6 via ${peer6%/*} dev vxlan0 onlink
TEXT
  done
}

connect_node() {
  enable_forwarding "$1"
  in_hub ip link add "node${NODE_NUMBER[$1]}" up master lab0 type veth peer name eth0 netns "$(machine_pid "$1")"
  node_addresses "$1" | on "$1" ip -batch -
  [[ $NETWORK != vxlan ]] || route_through_vxlan "$1"
}

# What CNIs leave on a node: KUBE- chains that are not kube-proxy's, rules ahead of its hooks, a jump into one of its
# chains, and a masquerade rule, which also keeps NAT and conntrack alive when kube-proxy's chains are gone.
foreign_rules() {
  local pods=$1 nodes=$2 mark=$3
  cat <<TEXT
*nat
:CNI-MASQ - [0:0]
:KUBE-HOSTPORTS - [0:0]
-I PREROUTING -m addrtype --dst-type LOCAL -m comment --comment "kube hostport portals" -j KUBE-HOSTPORTS
-A POSTROUTING -s $pods -m comment --comment "cni masquerade" -j CNI-MASQ
-A CNI-MASQ -d $pods -j RETURN
-A CNI-MASQ -d $nodes -j RETURN
-A CNI-MASQ -j MASQUERADE
-A KUBE-HOSTPORTS -s $pods -p tcp --dport 8099 -j $mark
COMMIT
*filter
:KUBE-ROUTER-FORWARD - [0:0]
:KUBE-POD-FW-7KQ2ZJ4XW5N3B6HD - [0:0]
-I FORWARD -m comment --comment "kube-router netpol" -j KUBE-ROUTER-FORWARD
-A KUBE-ROUTER-FORWARD -d $pods -j KUBE-POD-FW-7KQ2ZJ4XW5N3B6HD
-A KUBE-POD-FW-7KQ2ZJ4XW5N3B6HD -p tcp --dport 23 -m conntrack --ctstate NEW -j DROP
-A INPUT -p tcp --dport 23 -j DROP
COMMIT
TEXT
}

add_foreign_rules() {
  local mark=RETURN
  [[ $1 != worker-iptables ]] || mark=KUBE-MARK-MASQ
  foreign_rules "$PODS4" "$HUB4/24" "$mark" | on "$1" iptables-nft-restore --noflush
  foreign_rules "$PODS6" "$HUB6/64" "$mark" | on "$1" ip6tables-nft-restore --noflush
  on "$1" nft -f - <<'TEXT'
table inet host-firewall {
  chain input {
    type filter hook input priority 10; policy accept;
    ct state new tcp dport 513 drop
  }
}
TEXT
}
