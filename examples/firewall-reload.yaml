# Removes all of kube-proxy's rules and chains. In iptables mode kube-proxy repairs this within its sync period.
apiVersion: flushpoint.dev/v1alpha1
kind: RuleFlushExperiment
metadata:
  name: firewall-reload
spec:
  nodes: {names: [worker-iptables]}
  flush: Everything
