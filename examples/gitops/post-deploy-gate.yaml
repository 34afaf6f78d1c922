# Fails an Argo CD sync if the Service that was just deployed has a broken hop. It needs argocd-health.yaml.
apiVersion: flushpoint.dev/v1alpha1
kind: ServiceDiagnosis
metadata:
  name: post-deploy-gate
  namespace: flushpoint
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  service: flushpoint-echo
