image:
  registry: flushpoint.test
  pullPolicy: Never
operator:
  nodeSelector: {kubernetes.io/hostname: control}
echo:
  nodeSelector: {kubernetes.io/hostname: control}
