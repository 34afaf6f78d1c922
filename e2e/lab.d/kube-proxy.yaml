# kube-proxy on one node, laid out as kubeadm does it. e2e/lab fills in config.conf and the words between at signs.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lab-node-proxier}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects: [{kind: ServiceAccount, name: kube-proxy, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "@NAME@", namespace: kube-system}
data:
  config.conf: |
  kubeconfig.conf: |
    apiVersion: v1
    kind: Config
    current-context: default
    clusters:
    - name: default
      cluster: {server: "@API_SERVER@", certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt}
    users: [{name: default, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}]
    contexts: [{name: default, context: {cluster: default, user: default}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: "@NAME@", namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: kube-proxy, node: "@NODE@"}
  template:
    metadata:
      labels: {k8s-app: kube-proxy, node: "@NODE@"}
    spec:
      nodeSelector: {kubernetes.io/hostname: "@NODE@"}
      hostNetwork: true
      serviceAccountName: kube-proxy
      tolerations: [{operator: Exists}]
      containers:
      - name: kube-proxy
        image: "@IMAGE@"
        imagePullPolicy: Never
        command: [/usr/local/bin/kube-proxy, --config=/var/lib/kube-proxy/config.conf, --hostname-override=@NODE@]
        securityContext: {privileged: true}
        volumeMounts:
        - {name: config, mountPath: /var/lib/kube-proxy}
        - {name: xtables-lock, mountPath: /run/xtables.lock}
      volumes:
      - {name: config, configMap: {name: "@NAME@"}}
      - {name: xtables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
