image:
  # Where the images are, such as registry.example.com/sre. Default: where 'make publish' pushed them with this chart.
  registry: ""
  # Default: the chart's appVersion, pinned to the digests that 'make publish' pushed. A tag here unpins them.
  tag: ""
  # Your own pins, each as sha256:...
  digests: {operator: "", agent: ""}
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# For every object of the chart, and its pods.
commonLabels: {}
commonAnnotations: {}
# For every pod. operator, agent and echo each have their own as well.
podLabels: {}
podAnnotations: {}

# Of the operator and the agents: debug, info, warn or error.
logLevel: info

networkPolicy:
  # Allow Flushpoint's pods the traffic that they need, and no other.
  enabled: false
  # The API servers' own ports, as in 'kubectl -n default get endpointslice kubernetes', and that of their Service.
  apiServerPorts: [443, 6443]
  # Who may read the operator's metrics, as a NetworkPolicy's 'from'. Default: anyone.
  metricsFrom: []

# Refuse every experiment, and leave out the echo Service and the rights that only experiments need. The agent is then not privileged.
diagnoseOnly: false

# No experiment can raise these.
limits:
  # The longest fault on one node, over all its trials.
  maxFaultDuration: 5m
  # The most nodes under fault at once, across all kinds. Other experiments queue.
  maxFaultedNodes: 1
  # The most endpoint changes a second in a ServiceChurnExperiment. Every node's kube-proxy feels them. 0 refuses the kind.
  maxChurnPerSecond: 0
  # The most scratch Services in one. Each takes a ClusterIP while it runs.
  maxChurnServices: 200

watch:
  # Each agent keeps its node's NodeDataplane. It follows every Service and EndpointSlice for that, as kube-proxy does.
  enabled: true
  # Put lost rules back at once, on every node that has an agent.
  repair: false
  # Probe Services from an idle pod on each node, and report ServicesReachable.
  probe: true
  # The Service that is probed beside the cluster DNS, at its lowest TCP port, as NAMESPACE/NAME.
  # Default: the echo Service or, with diagnoseOnly, the cluster DNS over TCP.
  probeService: ""

monitoring:
  # These two need the Prometheus Operator's CRDs.
  podMonitor: false
  rules: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # For all three, such as the label by which your Prometheus picks them.
  labels: {}
  # Where your readers find docs/runbook.md. Each alert's runbook_url is this and its section.
  runbookUrl: ""
  # By an alert's name: enabled, for, expr, labels and annotations. For example:
  # {FlushpointRulesDrifted: {for: 5m, labels: {severity: warning}}, FlushpointServiceWithoutEndpoints: {enabled: false}}
  alerts: {}

diagnosis:
  # Follow a failed connection or probe through the kernel. For a second or so this adds an nftables table, which decides
  # nothing, on the nodes and in the pods of that connection.
  trace: true
  # Put the node's rule, route or setting that stopped the packet, and other namespaces' names, in the diagnosis's own status,
  # for everyone who may read that. If false, they go to a cluster-scoped DiagnosisDetail, which the plugin shows to administrators.
  showNodeDetails: false

# The cluster DNS, which the probes and a ServiceDiagnosis ask.
dns:
  # As NAMESPACE/NAME. Default: the one that is found, which is kube-system/kube-dns on most clusters.
  service: ""
  clusterDomain: cluster.local

kubeProxy:
  # Where kube-proxy serves /proxyMode, /configz and /metrics on each node.
  metricsPort: 10249
  # Used only on nodes whose kube-proxy does not tell its own.
  syncPeriod: ""

operator:
  replicas: 1
  # The Deployment's strategy.
  updateStrategy: {}
  # It also takes minAvailable, which then replaces maxUnavailable.
  podDisruptionBudget: {enabled: false, maxUnavailable: 1}
  podLabels: {}
  podAnnotations: {}
  extraEnv: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  resources:
    requests: {cpu: 20m, memory: 192Mi}
    limits: {memory: 512Mi}

agent:
  # Health and metrics, on the node's own address.
  port: 9797
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%}}
  podLabels: {}
  podAnnotations: {}
  extraEnv: []
  # These four also place the probe pod beside each agent. Fargate and virtual nodes are always left out.
  nodeSelector: {}
  # The probe pod waits out a CNI's NoExecute start-up taint, and so gets past an uncommon NoExecute taint only if its key is named here.
  tolerations: [{operator: Exists}]
  affinity: {}
  # An agent that is evicted cannot restore. On a full node, the agent and its probe pod each preempt a pod of lower priority.
  priorityClassName: system-node-critical
  # There is no CPU limit, since throttling would blur the probes. The memory limit also covers the iptables and nft
  # processes that the agent starts. It is enough for 5,000 Services of 5 endpoints; raise it in proportion beyond that.
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    limits: {memory: 768Mi}

# The Service that an experiment probes unless it names another.
echo:
  replicas: 2
  # NodePort adds the NodePort path to the probes, and opens three ports on every node. ClusterIP opens none.
  serviceType: NodePort
  # A flush covers the address families of the Service that it probes.
  ipFamilyPolicy: PreferDualStack
  # A drain takes one backend at a time. Turn this off if only one node can run them.
  podDisruptionBudget: {enabled: true}
  podLabels: {}
  podAnnotations: {}
  extraEnv: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 192Mi}
