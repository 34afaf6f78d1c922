# Fills the conntrack table with entries that the kernel cannot evict, and holds it full for 5s.
apiVersion: flushpoint.dev/v1alpha1
kind: ConntrackPressure
metadata:
  name: conntrack-full
spec:
  nodes: {names: [worker-iptables]}
  fillPercent: 100
  duration: 5s
