# What the API holds about a healthy Service. The tests edit this text, so its layout matters.
diagnosis:
  metadata: {name: diagnosis, generation: 1, annotations: {}}
  spec: {service: web, apiOnly: false}
service:
  metadata: {name: web}
  spec: {type: ClusterIP, selector: {app: web}, clusterIP: 10.96.0.9, clusterIPs: [10.96.0.9], ipFamilies: [IPv4], ports: [{port: 80, targetPort: 8080, protocol: TCP}]}
pods:
- metadata: {name: a, namespace: shop, labels: {app: web}}
  spec: {nodeName: one, terminationGracePeriodSeconds: 30, containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 5}}}}]}
  status: {message: pod a, conditions: [{type: Ready, status: "True"}], phase: Running, startTime: "2025-01-01T00:00:00Z", podIPs: [{ip: 10.0.0.1}]}
- metadata: {name: b, namespace: shop, labels: {app: web}}
  spec: {nodeName: two, terminationGracePeriodSeconds: 30, containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 5}}}}]}
  status: {message: pod b, conditions: [{type: Ready, status: "True"}], phase: Running, startTime: "2025-01-01T00:00:00Z", podIPs: [{ip: 10.0.0.2}]}
slices:
- endpoints: [{addresses: [10.0.0.1], conditions: {ready: true}}]
budgets:
- {metadata: {name: web}, spec: {selector: {}}, status: {expectedPods: 2, desiredHealthy: 1}}
ingresses:
- {metadata: {name: shop, namespace: shop}, spec: {ingressClassName: nginx, defaultBackend: {service: {name: web, port: {number: 80}}}}}
ingressClasses:
- metadata: {name: nginx}
routes:
- kind: HTTPRoute
  metadata: {name: shop, namespace: shop, generation: 2}
  spec: {parentRefs: [{name: edge, namespace: infra}], rules: [{backendRefs: [{port: 80, name: web}]}]}
  status: {parents: [{conditions: [{type: Accepted, status: True, observedGeneration: 2}]}]}
gateways: {infra/edge: {spec: {gatewayClassName: envoy}}}
gatewayClasses: [{metadata: {name: envoy}}]
grants: []
dnsService:
  spec: {clusterIP: 10.96.0.10, ipFamilies: [IPv4], ports: [{port: 53, targetPort: 53, protocol: UDP}]}
dnsPods: [{metadata: {name: dns, namespace: kube-system}, spec: {nodeName: one}, status: {podIPs: [{ip: 10.0.0.53}]}}]
experiments: {}
dnsPolicies: []
otherPolicyKinds: []
