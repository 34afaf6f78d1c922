image:
  registry: flushpoint.test
  pullPolicy: Never
operator:
  nodeSelector: {kubernetes.io/hostname: control}
echo:
  # As on most clusters. The dual-stack tests make their own Service.
  ipFamilyPolicy: SingleStack
  nodeSelector: {kubernetes.io/hostname: control}
