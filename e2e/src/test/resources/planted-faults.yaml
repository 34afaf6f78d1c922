# Faults that cut a pod off from a Service. PlantedFault describes the fields and the scripts' variables.
- name: the FORWARD policy is DROP
  command: -A FORWARD
  denies: true
  writer: iptables
  gate: true
  plant: iptables -P FORWARD DROP
  undo: iptables -P FORWARD ACCEPT
  code: DroppedByChainPolicy
  names: [policy DROP, chain FORWARD, table filter]
- name: Docker has set the FORWARD policy
  command: -A FORWARD
  denies: true
  plant: iptables -N DOCKER-USER; iptables -I FORWARD -j DOCKER-USER; iptables -P FORWARD DROP
  undo: iptables -P FORWARD ACCEPT; iptables -D FORWARD -j DOCKER-USER; iptables -X DOCKER-USER
  code: DroppedByChainPolicy
  names: [belongs to Docker]
- name: forwarding is off
  command: ip_forward=1
  writer: unknown
  plant: sysctl -w net.ipv4.ip_forward=0
  undo: sysctl -w net.ipv4.ip_forward=1
  code: StoppedBySysctl
  names: [net.ipv4.ip_forward=0]
- name: the bridge does not call iptables
  command: bridge-nf-call-iptables=1
  writer: unknown
  service: near
  plant: sysctl -w net.bridge.bridge-nf-call-iptables=0
  undo: sysctl -w net.bridge.bridge-nf-call-iptables=1
  code: StoppedBySysctl
  names: [net.bridge.bridge-nf-call-iptables=0]
- name: a foreign rule drops
  command: -I FORWARD 1
  denies: true
  writer: iptables
  plant: iptables -I FORWARD -p tcp --dport 8080 -m comment --comment "it's \$(not) ours" -j DROP
  undo: iptables -D FORWARD -p tcp --dport 8080 -m comment --comment "it's \$(not) ours" -j DROP
  code: DroppedByRule
  names: [$(not) ours, chain FORWARD, table filter]
- name: a foreign ACCEPT comes before kube-proxy's jump
  command: -j KUBE-SERVICES
  denies: true
  writer: iptables
  modes: [iptables]
  plant: iptables -t nat -I PREROUTING -d 198.19.0.0/16 -m comment --comment vpn-bypass -j ACCEPT
  undo: iptables -t nat -D PREROUTING -d 198.19.0.0/16 -m comment --comment vpn-bypass -j ACCEPT
  code: NotTranslated
  names: [vpn-bypass, chain PREROUTING, table nat]
- name: hairpin mode is off
  command: hairpin on
  service: near
  from: near
  plant: bridge link set dev $VETH hairpin off
  undo: bridge link set dev $VETH hairpin on
  code: HairpinOff
  names: [hairpin mode is off, veth]
- name: another table rejects
  command: insert rule
  denies: true
  writer: nft
  plant: nft 'table inet guard { chain through { type filter hook forward priority 5; reject with icmpx admin-prohibited comment "closed"; }; }'
  undo: nft delete table inet guard
  code: DroppedByRule
  names: [table inet guard, chain through, closed, rejected]
- name: old Service rules are left in iptables-legacy
  command: -D PREROUTING
  plant: |
    iptables-legacy-restore --noflush <<TEXT
    *nat
    :KUBE-SERVICES - [0:0]
    :KUBE-SVC-OLD - [0:0]
    :KUBE-SEP-OLD - [0:0]
    -A PREROUTING -m comment --comment "kubernetes service portals" -j KUBE-SERVICES
    -A KUBE-SERVICES -d $CLUSTER_IP -p tcp --dport 80 -j KUBE-SVC-OLD
    -A KUBE-SVC-OLD -j KUBE-SEP-OLD
    -A KUBE-SEP-OLD -p tcp -j DNAT --to-destination 198.18.210.250:8080
    COMMIT
    TEXT
  # The newest nat chain comes first, so in nftables mode it depends on when kube-proxy started.
  modes: [iptables]
  undo: iptables-legacy -t nat -F; iptables-legacy -t nat -X
  code: TranslatedWrongly
  names: [iptables-legacy, KUBE-SEP-OLD, 198.18.210.250:8080, an earlier kube-proxy]
- name: a legacy rule drops
  command: -I FORWARD 2
  denies: true
  plant: iptables-legacy -A FORWARD -p udp -j DROP; iptables-legacy -A FORWARD -p tcp --dport 8080 -m comment --comment old-script -j DROP
  undo: iptables-legacy -F
  code: DroppedByRule
  names: [iptables-legacy, old-script]
- name: large packets are lost between the nodes
  gate: true
  at: hub
  plant: nft 'table bridge switch { chain ports { type filter hook forward priority 0; ip saddr 198.18.128.0/17 ip length > 1400 drop; }; }'
  undo: nft delete table bridge switch
  code: LargePacketsLost
  names: [MTU, 1500 bytes, never arrived at node control]
- name: large answers are dropped
  command: --sport 8080
  denies: true
  plant: iptables -I FORWARD -i eth0 -p tcp -m length --length 1401:65535 -j DROP
  undo: iptables -D FORWARD -i eth0 -p tcp -m length --length 1401:65535 -j DROP
  code: LargePacketsLost
  names: [MTU, the reply, --length 1401]
- name: the pods' DNS queries are dropped
  command: --dport 53
  denies: true
  dns: true
  plant: iptables -I FORWARD -p udp --dport 53 -m comment --comment no-dns -j DROP
  undo: iptables -D FORWARD -p udp --dport 53 -m comment --comment no-dns -j DROP
  code: DnsUnreachableFromPod
  names: [no-dns, chain FORWARD]
- name: IPv6 forwarding is off
  command: forwarding=1
  service: six
  plant: sysctl -w net.ipv6.conf.all.forwarding=0
  undo: sysctl -w net.ipv6.conf.all.forwarding=1
  code: StoppedBySysctl
  names: [net.ipv6.conf.all.forwarding=0]
- name: the backend's node drops the reply
  command: --sport 8080
  at: control
  plant: iptables -I FORWARD -s $BACKEND_IP -d $CLIENT_IP -m comment --comment one-way -j DROP
  undo: iptables -D FORWARD -s $BACKEND_IP -d $CLIENT_IP -m comment --comment one-way -j DROP
  code: DroppedByRule
  names: [on node control, the reply, one-way]
- name: the backend pod has a firewall
  command: -I INPUT 1
  at: control
  plant: $IN_BACKEND iptables -A INPUT -s $CLIENT_IP -j DROP
  undo: $IN_BACKEND iptables -F
  code: DroppedByRule
  names: [in pod shop/far, chain INPUT]
- name: a sidecar's rule leads to no proxy
  plant: $IN_CLIENT iptables -t nat -N ISTIO_REDIRECT; $IN_CLIENT iptables -t nat -A ISTIO_REDIRECT -p tcp -j REDIRECT --to-ports 15001; $IN_CLIENT iptables -t nat -A OUTPUT -j ISTIO_REDIRECT
  undo: $IN_CLIENT iptables -t nat -F; $IN_CLIENT iptables -t nat -X
  code: TranslatedWrongly
  names: [in pod shop/client, ISTIO_REDIRECT, the Istio sidecar]
- name: a blackhole route covers the backend
  command: route del blackhole
  plant: ip route add blackhole $BACKEND_IP
  undo: ip route del blackhole $BACKEND_IP
  code: BadRoute
  names: [blackhole 198.18.210.]
- name: the pod's port has left the bridge
  command: master cni0
  plant: ip link set $VETH nomaster
  undo: ip link set $VETH master cni0; bridge link set dev $VETH hairpin on
  code: LinkBroken
  names: [not a port of the bridge cni0]
- name: conntrack is off for the Service
  command: -t raw -I PREROUTING 1
  denies: true
  plant: iptables -t raw -I PREROUTING -d $CLUSTER_IP -j NOTRACK
  undo: iptables -t raw -F PREROUTING; nft 'add table ip raw; delete table ip raw'
  code: NotTranslated
  names: [NOTRACK, table raw]
- name: the route to the backend's node is missing
  command: route add 198.18.210.0/24 via 198.18.0.10
  plant: ip route del 198.18.210.0/24
  undo: ip route add 198.18.210.0/24 via 198.18.0.10
  code: BadRoute
  names: [is missing, default via]
- name: the bridge has lost its address
  service: near
  plant: ip -4 -o address show cni0 | awk '{print $4}' >/run/cni0; ip -4 address flush dev cni0
  undo: ip address add $(cat /run/cni0) brd + dev cni0; rm /run/cni0
  code: BadRoute
  names: [cni0 has no IPv4 address]
- name: a leaked sandbox has the backend's address
  at: control
  plant: |
    ip netns add leaked
    ip link add vethleaked up master cni0 type veth peer name eth0 netns leaked
    ip -n leaked link set eth0 up
    ip -n leaked address add $BACKEND_IP/24 dev eth0
    ip neigh replace $BACKEND_IP dev cni0 nud reachable lladdr $(ip -n leaked -br link show eth0 | awk '{print $3}')
  undo: ip link del vethleaked; ip netns del leaked; ip neigh del $BACKEND_IP dev cni0
  code: LinkBroken
  names: [vethleaked, something else has the pod's address]
- name: neighbour discovery is dropped
  service: six
  plant: ip6tables -I INPUT -i eth0 -p ipv6-icmp -j DROP; ip -6 neigh flush dev eth0
  undo: ip6tables -D INPUT -i eth0 -p ipv6-icmp -j DROP; ip -6 neigh flush dev eth0
  code: LinkBroken
  names: [neighbour discovery, -p ipv6-icmp -j DROP]
- name: a final REJECT guards the backend's node
  at: control
  service: hosted
  command: -I INPUT
  denies: true
  plant: iptables -A INPUT -i lo -j ACCEPT; iptables -A INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT; iptables -A INPUT -s 198.18.0.0/24 -j ACCEPT; iptables -A INPUT -j REJECT
  undo: iptables -D INPUT -j REJECT; iptables -D INPUT -i lo -j ACCEPT; iptables -D INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT; iptables -D INPUT -s 198.18.0.0/24 -j ACCEPT
  code: DroppedByRule
  names: [-j REJECT, chain INPUT]
- name: a list of banned addresses holds the client
  command: delete element
  denies: true
  plant: nft "table inet bans { set banned { type ipv4_addr; elements = { $CLIENT_IP, $NEAR_IP }; }; chain through { type filter hook forward priority 5; ip saddr @banned drop comment \"fail2ban\"; }; }"
  undo: nft delete table inet bans
  code: DroppedByRule
  names: ['@banned']
- name: a rule drops what a policy has marked
  plant: iptables -N NPM; iptables -I FORWARD -j NPM; iptables -A NPM -p tcp --dport 8080 -j MARK --set-xmark 0x400/0x400; iptables -A NPM -m mark --mark 0x400/0x400 -j DROP
  undo: iptables -D FORWARD -j NPM; iptables -F NPM; iptables -X NPM
  code: DroppedByRule
  names: [chain NPM]
- name: the node's route to its own pods is gone, and a wider one leads to the uplink
  service: near
  command: dev cni0
  plant: ip route add 198.18.208.0/21 dev eth0; ip route del ${CLIENT_IP%.*}.0/24
  undo: ip route del 198.18.208.0/21; ip route replace ${CLIENT_IP%.*}.0/24 dev cni0 proto kernel src ${CLIENT_IP%.*}.1
  code: BadRoute
  names: [Its own route is missing]
- name: the node's route to its own pods is gone, and a wider one is a blackhole
  service: near
  command: dev cni0
  plant: ip route add blackhole 198.18.208.0/21; ip route del ${CLIENT_IP%.*}.0/24
  undo: ip route del 198.18.208.0/21; ip route replace ${CLIENT_IP%.*}.0/24 dev cni0 proto kernel src ${CLIENT_IP%.*}.1
  code: BadRoute
  names: [Its own route is missing]
- name: the backend's redirect works, and its node has no way back
  at: control
  command: route del blackhole
  plant: $IN_BACKEND iptables -t nat -A PREROUTING -p tcp -j DNAT --to 192.0.2.1; $IN_BACKEND ip address add 192.0.2.1 dev lo; ip route add blackhole $CLIENT_IP
  undo: $IN_BACKEND iptables -t nat -F; $IN_BACKEND ip address del 192.0.2.1/32 dev lo; ip route del blackhole $CLIENT_IP
  code: BadRoute
  names: [blackhole]
