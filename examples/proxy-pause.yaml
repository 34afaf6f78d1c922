# Pauses kube-proxy for 5s. Existing Services keep working; new and changed ones do not.
apiVersion: flushpoint.dev/v1alpha1
kind: ProxyOutageExperiment
metadata:
  name: proxy-pause
spec:
  nodes: {names: [worker-nftables]}
  action: Pause
  duration: 5s
