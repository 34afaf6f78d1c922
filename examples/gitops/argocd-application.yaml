# Installs the chart that 'make publish' pushed. Put your own registry and version here.
# Argo CD 3 leaves out the chart's EndpointSlices by default: docs/install.md has the remedy.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: flushpoint, namespace: argocd}
spec:
  project: default
  source:
    # With 'chart', Argo CD takes an OCI registry without the oci:// scheme.
    repoURL: registry.example.com/sre
    chart: flushpoint
    targetRevision: 0.3.0
    helm:
      valuesObject:
        watch: {repair: false}
  destination: {server: "https://kubernetes.default.svc", namespace: flushpoint}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata:
      labels: {pod-security.kubernetes.io/enforce: privileged}
