# e2e/lab fills in the words between at signs.
apiVersion: v1
kind: Namespace
metadata: {name: ingress}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: ingress}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lab-traefik}
rules:
- {apiGroups: [""], resources: [namespaces, nodes, pods, services, secrets, configmaps], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io, networking.k8s.io, gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lab-traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lab-traefik}
subjects: [{kind: ServiceAccount, name: traefik, namespace: ingress}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: traefik, labels: {lab: ingress}, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: ingress}
spec:
  gatewayClassName: traefik
  listeners: [{name: web, protocol: HTTP, port: 8000, allowedRoutes: {namespaces: {from: All}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: traefik, namespace: ingress}
spec:
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      serviceAccountName: traefik
      terminationGracePeriodSeconds: 1
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-iptables, worker-nftables]}]
      volumes: [{name: program, hostPath: {path: "@PROGRAM@", type: File}}]
      containers:
      - name: traefik
        # The program is too large to be worth an image of its own, and needs only this one's loader.
        image: flushpoint.test/haproxy:lab
        command: [/traefik]
        volumeMounts: [{name: program, mountPath: /traefik, readOnly: true}]
        imagePullPolicy: Never
        args:
        - --global.checkNewVersion=false
        - --global.sendAnonymousUsage=false
        - --entryPoints.web.address=:8000
        - --entryPoints.websecure.address=:8443
        - --entryPoints.websecure.http.tls=true
        - --serversTransport.forwardingTimeouts.dialTimeout=1s
        - --providers.providersThrottleDuration=100ms
        - --providers.kubernetesIngress.ingressEndpoint.publishedService=ingress/traefik
        - --providers.kubernetesGateway.statusAddress.service.namespace=ingress
        - --providers.kubernetesGateway.statusAddress.service.name=traefik
        resources: {requests: {cpu: 150m}}
        startupProbe: {tcpSocket: {port: 8000}, periodSeconds: 1, failureThreshold: 60}
---
apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: ingress}
spec:
  type: LoadBalancer
  selector: {app: traefik}
  ports:
  - {name: web, port: 80, targetPort: 8000, nodePort: 30080}
  - {name: websecure, port: 443, targetPort: 8443, nodePort: 30443}
