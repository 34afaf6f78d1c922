# What 'iptables -t nat -F' does to kube-proxy. It does not notice, so the agent repairs at twice the objective.
apiVersion: flushpoint.dev/v1alpha1
kind: RuleFlushExperiment
metadata:
  name: nat-flush
spec:
  nodes: {names: [worker-iptables]}
  flush: Rules
