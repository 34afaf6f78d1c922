# What the agent on node "one" sees from the node's own network.
policies:
- {metadata: {name: guard, namespace: shop}, spec: {podSelector: {}, policyTypes: [Egress]}}
answers:
  one:
    phase: Completed
    conntrack: {entries: 10, limit: 100, usePercent: 10, dropsPerMinute: 0}
    proxy: {info: {mode: nftables, version: 1.34.3}, fullSyncMillis: 5000, differences: [], paths: []}
    listening: [{target: {pod: a, address: 10.0.0.1, port: 8080, protocol: TCP}, addresses: [0.0.0.0], otherPorts: [9090]}]
    attempts:
    - {to: Backend, pod: a, address: "10.0.0.1:8080", outcome: Connected}
    - {to: ClusterIP, address: "10.96.0.9:80", outcome: Connected}
    lookup: {reply: Found, records: []}
