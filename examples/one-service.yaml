# The smallest fault: one Service loses its rules on one node, for at most 4s. Put your own Service here.
apiVersion: flushpoint.dev/v1alpha1
kind: RuleFlushExperiment
metadata:
  name: one-service
spec:
  nodes: {names: [worker-nftables]}
  flush: Service
  service: {namespace: flushpoint, name: flushpoint-echo, port: http}
  probes: {httpPath: /}
  recoverWithin: 2s
  maxOutage: 4s
  ttlAfterFinished: 24h
