# Evicts one pod behind a Service, and counts the requests that fail. Put your own Service here, and first run
# kubectl label namespace NAMESPACE flushpoint.dev/allow-faults=true
apiVersion: flushpoint.dev/v1alpha1
kind: RolloutExperiment
metadata:
  name: rollout
spec:
  nodes: {names: [worker-iptables, worker-nftables]}
  service: {namespace: flushpoint, name: flushpoint-echo, port: http}
  action: EvictOne
  probes: {httpPath: /}
