# What the agents see in a diagnosis from the pod "c".
client:
  metadata: {name: c, namespace: shop, labels: {app: c}}
  spec: {nodeName: three, dnsPolicy: ClusterFirst, containers: [{name: main}]}
  status: {podIPs: [{ip: 10.0.3.1}], containerStatuses: [{name: main, containerID: "containerd://c", state: {running: {}}}]}
policies: []
chart: {trace: true}
answers:
  one:
    phase: Completed
    listening: [{target: {pod: a, address: 10.0.0.1, port: 8080, protocol: TCP}, addresses: [0.0.0.0], otherPorts: []}]
  three:
    phase: Completed
    conntrack: {entries: 10, limit: 100, usePercent: 10, dropsPerMinute: 0}
    proxy: {info: {mode: nftables, version: 1.34.3}, fullSyncMillis: 5000, differences: [], paths: []}
    staleFlows: []
    view:
      pod: shop/c
      name: {query: web, source: its resolv.conf, onlyFullName: false, answer: {reply: Found, records: [10.96.0.9]}}
      probes:
      - {to: ClusterIP, protocol: TCP, address: "10.96.0.9:80", result: Answered}
      - {to: Backend, protocol: TCP, address: "10.0.0.1:8080", result: Answered, fullSize: 1500, bothWays: true}
      - {to: DNS, protocol: UDP, address: "10.96.0.10:53", result: Answered}
#traced	sender:
#traced	  node: three
#traced	  packets:
#traced	    client: {pod: shop/c}
#traced	    trace: {probe: {to: ClusterIP, protocol: TCP, address: "10.96.0.9:80", result: TimedOut}}
#traced	traces:
#traced	  three:
#traced	    trace:
#traced	      probe: {to: ClusterIP, protocol: TCP, address: "10.96.0.9:80", backend: "10.0.0.1:8080", result: TimedOut}
#traced	      observations:
#traced	      - {role: Client, passage: {node: three, pod: shop/c, direction: Request, detail: on eth0, end: Left}, at: c-request}
#traced	      - {role: Node, passage: {node: three, direction: Request, detail: on eth0, end: Left}, at: three-request}
#traced	      - {role: Node, passage: {node: three, direction: Reply, detail: on eth0, end: Left}, at: three-reply}
#traced	      - {role: Client, passage: {node: three, pod: shop/c, direction: Reply, detail: on eth0, end: Delivered}, at: c-reply}
#traced	  one:
#traced	    trace:
#traced	      observations:
#traced	      - {role: Node, passage: {node: one, direction: Request, detail: on eth0, end: Left}, at: one-request}
#traced	      - {role: Backend, passage: {node: one, pod: shop/a, direction: Request, detail: on eth0, end: Delivered}, at: a-request}
#traced	      - {role: Backend, passage: {node: one, pod: shop/a, direction: Reply, detail: on eth0, end: Left}, at: a-reply}
#traced	      - {role: Node, passage: {node: one, direction: Reply, detail: on eth0, end: Left}, at: one-reply}
