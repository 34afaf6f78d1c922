# Installs the chart that 'make publish' pushed, with Flux 2.6 or later. Put your own registry and version here.
apiVersion: v1
kind: Namespace
metadata:
  name: flushpoint
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: flushpoint, namespace: flushpoint}
spec:
  interval: 1h
  url: oci://registry.example.com/sre/flushpoint
  ref: {tag: 0.3.0}
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: flushpoint, namespace: flushpoint}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: flushpoint}
  # Unlike Helm itself, Flux can upgrade the CRDs.
  install: {crds: CreateReplace}
  upgrade: {crds: CreateReplace}
  values:
    watch: {repair: false}
