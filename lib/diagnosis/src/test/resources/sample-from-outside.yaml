# A LoadBalancer Service, whose address the plugin's machine has asked. Node "three" has no backend.
request: {target: "https://shop.example.com/cart", to: LoadBalancer}
service:
  metadata: {name: web, namespace: shop}
  spec: {type: LoadBalancer, selector: {app: web}, clusterIP: 10.96.0.9, clusterIPs: [10.96.0.9], ipFamilies: [IPv4], ports: [{port: 80, nodePort: 30080, targetPort: 8080, protocol: TCP}]}
  status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}
nodes: {one: 192.0.2.1, two: 192.0.2.2, three: 192.0.2.3}
policies: []
outside:
  addresses: [203.0.113.7]
  source: 198.51.100.9
  requests:
  - {address: "203.0.113.7:443", count: 24, ending: Answered, status: 200, certificate: {names: [shop.example.com], fits: true, issuer: CN=ca, notBefore: 0, notAfter: 2000000000, trusted: true}}
answers:
  one:
    phase: Completed
    proxy: {info: {mode: nftables, version: 1.34.3}, differences: [], paths: []}
    entries:
    - {to: NodePort, protocol: TCP, address: "192.0.2.2:30080", result: Answered}
    - {to: NodePort, protocol: TCP, address: "192.0.2.3:30080", result: Answered}
    requests:
    - {from: one, to: NodePort, address: "192.0.2.2:30080", ending: Answered, status: 200, count: 3}
    - {from: one, to: Backend, address: "10.0.0.1:8080", ending: Answered, status: 200, count: 3}
    - {from: one, to: Backend, address: "10.0.0.2:8080", ending: Answered, status: 200, count: 3}
#arrivals	sender: {node: three, packets: {trace: {arrivalsAt: [30080]}}}
#arrivals	traces:
#arrivals	  one: {trace: {arrivals: [{source: 198.51.100.1, count: 4, failed: 0}]}}
#arrivals	  three:
#arrivals	    trace:
#arrivals	      arrivals:
#arrivals	      - {source: 198.51.100.1, count: 5, failed: 5, failure: {probe: {address: "192.0.2.3:30080"}, ending: the DROP, cause: {kind: DroppedByRule, advice: Mend it.}}}
